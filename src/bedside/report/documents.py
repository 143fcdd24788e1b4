"""A report written out: as a page, as the start of a paper, and as the summary that ends a run."""

from pathlib import Path
from textwrap import fill

import pandas as pd

from bedside.core import small_cells
from bedside.core.files import whole_folder, write_text
from bedside.core.tables import as_text
from bedside.dataset.filters import offered
from bedside.evaluation.conditions import CONDITIONS
from bedside.evaluation.views import BEFORE_SIMULATION
from bedside.readers.catalog import CATALOG
from bedside.report import charts, formats, templating
from bedside.report.answers import percent
from bedside.report.contents import Report, Topic
from bedside.report.datasets import DatasetFacts
from bedside.report.ranking import leaders

_MAX_UNFOLDED = 3
_COLUMNS = (*small_cells.COLUMNS, "parent", "source", "split", "label_origin", "votes")
_WHERE = """
The report:      reports/index.html
For a paper:     reports/methods.md
Every figure:    reports/results.csv
Runs and models: bedside ui
"""


def render(report: Report) -> str:
    """reports/index.html, which needs no other file and makes no request."""
    environment = templating.environment()
    environment.globals.update(report=report, leaders=leaders, ward_views=[BEFORE_SIMULATION, *CONDITIONS])
    environment.globals.update(inline=charts.inline)
    audits = {name: facts.audit for name, facts in report.datasets.items() if facts.audit}
    latencies_ms = {name: facts.latency_ms for name, facts in report.experiments.items()}
    return environment.get_template("page.html").render(
        costs=[charts.cost_charts(table, latencies_ms) for table in report.tables],
        privacy_chart=charts.privacy_against_accuracy(audits),
        unfolded=[row.results[0].name for table in report.tables[:_MAX_UNFOLDED] for row in leaders(table)[:1]],
    )


def write_methods(report: Report, folder: Path) -> None:
    """reports/methods.md: methods, participants, flow and results."""
    with whole_folder(folder / "figures") as figures:
        for name, facts in report.experiments.items():
            for kind, curve in facts.curves.items():
                (figures / f"{name}.{kind}.svg").write_bytes(curve.svg)
    whole = {name: data.dataset for name, data in report.datasets.items() if data.filtered}
    rows = {name: offered(dataset.manifest("filter", _COLUMNS)) for name, dataset in whole.items()}
    text = templating.markdown("methods.md", report=report, offered=rows, catalog=CATALOG, participants=_participants)
    write_text(folder / "methods.md", text)


def _participants(rows: pd.DataFrame, data: DatasetFacts) -> dict[str, dict[str, str]]:
    """By column and line. The groups are those of the filter's summary and the test's views, and give away no more."""
    own = rows[~(rows["public"].fillna(False) & rows["source"].isin(data.dataset.settings.split.train_only))]
    parts, everyone = {"All": own}, small_cells.groups_by_attribute(own, rows)
    if own["split"].isin(["train", "val"]).any():
        parts["Of whom tested"] = own[own["split"].isin(["test", "cv"])]
    columns = {}
    for heading, part in parts.items():
        people = small_cells.people_of(part)
        total = people[part["subject"].notna() | (not data.names_people)].nunique()
        columns[heading] = column = {"People" if data.names_people else "Pictures or clips": f"{total:,}"}
        for attribute, cells in small_cells.groups_by_attribute(part, rows).items():
            for value, inside in cells.items():
                # The test may pool more values as its others than the whole dataset does.
                if value != small_cells.OTHERS or cells.keys() == everyone.get(attribute, {}).keys():
                    count = people[inside].nunique()
                    column[f"{attribute}: {value}"] = f"{count:,} ({percent(count / total)})"
    return columns


def summary_text(report: Report) -> str:
    """For the terminal: the page's answers, then its tables and decisions."""
    answers = "\n\n".join(
        ["\n".join(map(_wrapped, _opening(report))), *map(_answered, [report.status(), *report.questions()])]
    )
    decisions = "".join(f"\n{_wrapped(line)}" for contest in report.contests for line in contest.lines())
    return f"{answers}\n{formats.terminal(report.tables)}{decisions}\n{_WHERE}"


def summary_markdown(report: Report) -> str:
    """The same, for Prefect."""
    blocks = [as_text(" ".join(_opening(report)))]
    for question in (report.status(), *report.questions()):
        blocks.append(f"#### {question.text}")
        for answer in (*question.first, *question.rest):
            lead = ": ".join(filter(None, [answer.subject, answer.lead]))
            blocks.append(f"**{as_text(lead)}** {as_text(' '.join(answer.details))}")
    decisions = [as_text(line) for contest in report.contests for line in contest.lines()]
    return "\n\n".join([*blocks, "#### Figures and decisions", formats.markdown(report.tables), *decisions]) + "\n"


def _opening(report: Report) -> list[str]:
    return list(filter(None, [report.provenance, report.simulation_notice(), "Ranges in brackets are 95% intervals."]))


def _answered(question: Topic) -> str:
    lines = [question.text]
    for answer in question.first:
        lines.append(_wrapped(f"{answer.subject}: {answer.lead}" if answer.subject else answer.lead, "  "))
        lines += [_wrapped(" ".join(answer.details), "    ")] if answer.details else []
    return "\n".join(lines + [f"  The report has {len(question.rest)} more."] * bool(question.rest))


def _wrapped(text: str, indent: str = "") -> str:
    return fill(text, formats.TERMINAL_COLUMNS, initial_indent=indent, subsequent_indent="    ", break_on_hyphens=False)

"""reports/methods.md: methods, participants, flow and results, to start a paper from. Users' words stay text."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from bedside.core import small_cells
from bedside.core.files import whole_folder, write_text
from bedside.core.intervals import Estimate
from bedside.core.tables import as_text, pipe_table
from bedside.dataset.filters import offered
from bedside.evaluation.results import Result
from bedside.evaluation.views import CONSTANT, VALIDATION
from bedside.report import glossary, narrative
from bedside.report.answers import percent
from bedside.report.contents import Report
from bedside.report.datasets import DatasetFacts
from bedside.report.experiments import ExperimentFacts
from bedside.report.groups import SMALL_CELLS, underserved
from bedside.report.more_people import more_people
from bedside.report.ward import ward_sentence

FILE_NAME, FIGURES = "methods.md", "figures"
_COLUMNS = (*small_cells.COLUMNS, "parent", "source", "split", "label_origin", "votes")
_WITHHELD = "–"
_LEFT_TO_AUTHORS = (
    "Bedside does not know, so add: the setting and dates, who was eligible, ethics approval and consent, how and by "
    "whom the labels were given, and any models that were tried in earlier runs."
)


def write_methods(report: Report, folder: Path) -> None:
    blocks = ["# Methods and results", _paragraph([report.provenance, _LEFT_TO_AUTHORS])]
    if report.gaps:
        blocks.append(_warning(["This is incomplete.", *(gap.lead.replace("`", "") for gap in report.gaps)]))
    for name, data in report.datasets.items():
        if data.filtered:
            blocks += _dataset(data)
            for facts in report.experiments.values():
                if facts.result.experiment.dataset.name == name:
                    blocks += _experiment(facts, data, report)
    metrics = {name: None for facts in report.experiments.values() for name in facts.result.summary.reported}
    meanings = [[name, glossary.metric_meaning(name)] for name in metrics if "/" not in name]
    blocks += [
        "## Statistics",
        _paragraph([narrative.STATISTICS, SMALL_CELLS]),
        _table(["Metric", "Meaning"], meanings),
    ]
    with whole_folder(folder / FIGURES) as figures:
        for name, facts in report.experiments.items():
            for kind, curve in facts.curves.items():
                write_text(figures / f"{name}.{kind}.svg", curve.svg)
    write_text(folder / FILE_NAME, "\n\n".join(filter(None, blocks)) + "\n")


def _dataset(data: DatasetFacts) -> Iterator[str]:
    rows = offered(data.dataset.manifest("filter", _COLUMNS))
    yield f"## Dataset {as_text(data.dataset.name)}"
    yield _marks(data)
    yield _paragraph(narrative.on_data(data, rows))
    yield "### Participants"
    yield from _participants(data, rows)
    yield "### Flow of samples"
    yield _table(["Step", "Samples", "Remaining"], _flow(data))
    splits = data.splits.values()
    counts = {
        "People" if data.names_people else "Pictures or clips": [split.groups for split in splits],
        "Samples kept": [split.kept for split in splits],
        "Samples rejected, but scored": [split.scored_though_rejected for split in splits],
    } | {f"Samples of '{label}'": [split.labels.get(label, 0) for split in splits] for label in data.labels}
    headings = ["", *(glossary.SPLITS[name].capitalize() for name in data.splits)]
    yield _table(headings, ([name, *map("{:,}".format, each)] for name, each in counts.items()))


def _marks(data: DatasetFacts) -> str:
    is_all = all(source.phantom for source in data.dataset.sources.values())
    marks = {
        f"{'The' if is_all else 'Some of the'} data is simulated: it says nothing about real people.": (
            data.dataset.is_simulated
        ),
        "The protocol is leaky: its figures are inflated, and are no estimate for new people.": (
            data.dataset.settings.split.protocol == "leaky"
        ),
    }
    return _warning([mark for mark, holds in marks.items() if holds])


def _participants(data: DatasetFacts, rows: pd.DataFrame) -> Iterator[str]:
    """With the groups of the filter's summary and of the test's views, so that it gives away nothing more."""
    columns = {"All": rows}
    if (is_tested := rows["split"] == "test").any():
        columns["Of whom tested"] = rows[is_tested]
    everyone, lines = small_cells.groups_by_attribute(rows), dict[str, list[str]]()
    for part in columns.values():
        people, groups = small_cells.people_of(part), small_cells.groups_by_attribute(part, rows)
        total = people[part["subject"].notna() | (not data.names_people)].nunique()
        lines.setdefault("People" if data.names_people else "Pictures or clips", []).append(f"{total:,}")
        for attribute, cells in everyone.items():
            own = groups.get(attribute, {})
            for value in cells:
                is_same = value in own and (value != small_cells.OTHERS or own.keys() == cells.keys())
                count = people[own[value]].nunique() if is_same else 0
                cell = f"{count:,} ({percent(count / total)})" if count else _WITHHELD
                lines.setdefault(f"{attribute}: {value}", []).append(cell)
    yield _table(["", *columns], ([name, *cells] for name, cells in lines.items()))
    if everyone:
        yield f"Small groups are pooled as (others), or withheld as {_WITHHELD}."
    else:
        yield "No characteristic, such as age or sex, was recorded for enough people to report it."


def _flow(data: DatasetFacts) -> Iterator[list[str]]:
    assert data.originals
    left = data.originals.found
    yield ["Found", f"{left:,}", f"{left:,}"]
    for kind, reasons in {"Not eligible": data.originals.set_aside, "Unusable": data.originals.unusable}.items():
        for reason, count in reasons.items():
            left -= count
            yield [f"{kind}: {reason}", f"−{count:,}", f"{left:,}"]
    yield ["Kept", f"{left:,}", f"{left:,}"]


def _experiment(facts: ExperimentFacts, data: DatasetFacts, report: Report) -> Iterator[str]:
    result, summary = facts.result, facts.result.summary
    rivals = sum(other.result.details.test_data == result.details.test_data for other in report.experiments.values())
    yield f"### Experiment {as_text(result.name)}"
    yield _marks(data)
    yield _paragraph(narrative.on_model(facts, data, rivals - 1))
    if options := narrative.options_of(result.experiment.settings):
        yield _paragraph([f"The model's options were {options}."])
    yield _paragraph([*facts.scored_on, *(f"The model {result.explain(warning)}." for warning in summary.warnings)])
    yield _figures(result)
    if summary.groups:
        metric, other = summary.metric, "kappa" if summary.scale else "recall"
        columns = {metric: "", f"{metric}_gap": "+", "answered": "", other: ""}
        yield _table(
            ["Group on the test", metric, "gap to the rest", "answered", other],
            ([name, *(_cell(of.get(key), columns[key]) for key in columns)] for name, of in summary.groups.items()),
        )
    yield _paragraph([underserved(summary.groups, summary.metric), *more_people(result)])
    yield _paragraph([ward_sentence(summary)])
    for kind, curve in facts.curves.items():
        yield f"![{kind}]({FIGURES}/{result.name}.{kind}.svg)"
        yield _paragraph([curve.caption])


def _figures(result: Result) -> str:
    summary = result.summary
    views = {"Test": "main", f"Always '{summary.commonest_class}', on the test": CONSTANT["main"]}
    views |= {} if summary.validation_is_test else {"Validation": VALIDATION}
    columns = {heading: summary.views[view] for heading, view in views.items() if view in summary.views}
    lines = ([metric, *(_cell(figures.get(metric)) for figures in columns.values())] for metric in summary.reported)
    return _table(["Metric (95% interval)", *columns], lines)


def _cell(figure: Estimate | None, sign: str = "") -> str:
    return figure.text(sign) if figure else _WITHHELD


def _paragraph(sentences: Iterable[str | None]) -> str:
    return as_text(" ".join(filter(None, sentences)))


def _warning(sentences: Sequence[str]) -> str:
    return f"**{_paragraph(sentences)}**" if sentences else ""


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return pipe_table([*map(as_text, headings)], ([*map(as_text, row)] for row in rows))

"""What ends a run, in the terminal and in Prefect: the page's answers, then its tables and decisions."""

from textwrap import fill

from bedside.core.tables import as_text
from bedside.report.contents import Report, Topic
from bedside.report.formats import TERMINAL_COLUMNS, markdown, terminal

_WHERE = """
The report:      reports/index.html
For a paper:     reports/methods.md
Every figure:    reports/results.csv
Runs and models: bedside ui
"""


def summary_text(report: Report) -> str:
    answers = "\n\n".join(
        ["\n".join(map(_wrapped, _opening(report))), *map(_answered, [report.status(), *report.questions()])]
    )
    decisions = "".join(f"\n{_wrapped(line)}" for contest in report.contests for line in contest.lines())
    return f"{answers}\n{terminal(report.tables)}{decisions}\n{_WHERE}"


def summary_markdown(report: Report) -> str:
    blocks = [as_text(" ".join(_opening(report)))]
    for question in (report.status(), *report.questions()):
        blocks.append(f"#### {question.text}")
        for answer in (*question.first, *question.rest):
            lead = ": ".join(filter(None, [answer.subject, answer.lead]))
            blocks.append(f"**{as_text(lead)}** {as_text(' '.join(answer.details))}")
    decisions = [as_text(line) for contest in report.contests for line in contest.lines()]
    return "\n\n".join([*blocks, "#### Figures and decisions", markdown(report.tables), *decisions]) + "\n"


def _opening(report: Report) -> list[str]:
    return list(filter(None, [report.provenance, report.simulation_notice(), "Ranges in brackets are 95% intervals."]))


def _answered(question: Topic) -> str:
    lines = [question.text]
    for answer in question.first:
        lines.append(_wrapped(f"{answer.subject}: {answer.lead}" if answer.subject else answer.lead, "  "))
        lines += [_wrapped(" ".join(answer.details), "    ")] if answer.details else []
    return "\n".join(lines + [f"  The report has {len(question.rest)} more."] * bool(question.rest))


def _wrapped(text: str, indent: str = "") -> str:
    return fill(text, TERMINAL_COLUMNS, initial_indent=indent, subsequent_indent="    ", break_on_hyphens=False)

"""reports/index.html: one page that needs no other file and makes no request."""

import re
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from bedside.evaluation.conditions import CONDITIONS
from bedside.evaluation.views import BEFORE_SIMULATION, CONSTANT
from bedside.report import answers, glossary
from bedside.report.charts import cost_charts, inline, privacy_against_accuracy
from bedside.report.contents import Report
from bedside.report.ranking import leaders
from bedside.report.ward import ward_sentence

_MAX_UNFOLDED = 3
_CODE = re.compile(r"`([\w .:@-]+)`")


def render(report: Report) -> str:
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    environment.globals.update(report=report, glossary=glossary, leaders=leaders, constant_views=CONSTANT)
    environment.globals.update(ward_views=[BEFORE_SIMULATION, *CONDITIONS], ward_sentence=ward_sentence)
    environment.filters.update(
        prose=_prose,
        linked_lead=_linked_lead,
        inline=_picture,
        number="{:,}".format,
        percent=answers.percent,
        counted=answers.counted,
        listed=answers.listed,
        quoted=answers.quoted,
    )
    audits = {name: facts.audit for name, facts in report.datasets.items() if facts.audit}
    latencies_ms = {name: facts.latency_ms for name, facts in report.experiments.items()}
    return environment.get_template("page.html").render(
        costs=[cost_charts(table, latencies_ms) for table in report.tables],
        privacy_chart=privacy_against_accuracy(audits),
        unfolded=[row.results[0].name for table in report.tables[:_MAX_UNFOLDED] for row in leaders(table)[:1]],
    )


def _prose(sentence: str) -> Markup:
    """With commands and params, which are in backticks, set as code."""
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(sentence))))


def _linked_lead(answer: answers.Answer) -> Markup:
    linked, rest = Markup(), answer.lead
    for name, experiment in answer.experiments.items():
        before, _, rest = rest.partition(name)
        linked += Markup('{}<a href="#experiment-{}">{}</a>').format(before, experiment, name)
    return linked + _prose(rest)


def _picture(path: Path) -> str:
    return inline(path.read_bytes())

"""reports/index.html: one page that needs no other file and makes no request."""

from pathlib import Path

from bedside.evaluation.conditions import CONDITIONS
from bedside.evaluation.views import BEFORE_SIMULATION, CONSTANT
from bedside.report import glossary, templating
from bedside.report.charts import cost_charts, inline, privacy_against_accuracy
from bedside.report.contents import Report
from bedside.report.curves import Curve
from bedside.report.groups import SMALL_CELLS, underserved
from bedside.report.more_people import more_people
from bedside.report.ranking import leaders
from bedside.report.ward import ward_sentence

_MAX_UNFOLDED = 3


def render(report: Report) -> str:
    environment = templating.environment()
    environment.globals.update(report=report, glossary=glossary, leaders=leaders, constant_views=CONSTANT)
    environment.globals.update(ward_views=[BEFORE_SIMULATION, *CONDITIONS], ward_sentence=ward_sentence)
    environment.globals.update(more_people=more_people, underserved=underserved, small_cells=SMALL_CELLS)
    environment.filters.update(inline=_picture)
    audits = {name: facts.audit for name, facts in report.datasets.items() if facts.audit}
    latencies_ms = {name: facts.latency_ms for name, facts in report.experiments.items()}
    return environment.get_template("page.html").render(
        costs=[cost_charts(table, latencies_ms) for table in report.tables],
        privacy_chart=privacy_against_accuracy(audits),
        unfolded=[row.results[0].name for table in report.tables[:_MAX_UNFOLDED] for row in leaders(table)[:1]],
    )


def _picture(plot: Path | Curve) -> str:
    return inline(plot.read_bytes()) if isinstance(plot, Path) else inline(plot.svg.encode(), "svg+xml")

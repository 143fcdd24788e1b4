"""reports/index.html: one page that needs no other file and makes no request."""

from bedside.evaluation.conditions import CONDITIONS
from bedside.evaluation.views import BEFORE_SIMULATION
from bedside.report import charts, templating
from bedside.report.contents import Report
from bedside.report.ranking import leaders

_MAX_UNFOLDED = 3


def render(report: Report) -> str:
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

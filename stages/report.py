"""report: complete the MLflow runs, promote a better model, and write the results."""

from bedside.core.files import write_json, write_text
from bedside.core.parallel import progress
from bedside.core.tables import write_csv
from bedside.core.workspace import Workspace
from bedside.evaluation.comparison import all_tables
from bedside.evaluation.results import COLUMNS, read_results, result_rows
from bedside.pipeline.execution.graph import fill_run_cache
from bedside.pipeline.freshness import fresh_stages
from bedside.pipeline.params import Params
from bedside.privacy.gate import sharing_verdict
from bedside.report.champions import read_contests
from bedside.report.contents import Report
from bedside.report.datasets import DatasetFacts
from bedside.report.documents import render, summary_markdown, summary_text, write_methods
from bedside.report.experiments import ExperimentFacts
from bedside.report.gaps import gaps
from bedside.report.provenance import provenance
from bedside.stages.runner import run_stage
from bedside.tracking.overview import publish_overview
from bedside.tracking.promotion import promote
from bedside.tracking.publication import publish, publish_audit, store_encoders_once
from bedside.tracking.registry import describe_models
from bedside.tracking.store import open_store


def main(workspace: Workspace, params: Params, _key: str) -> None:
    fresh, datasets = fresh_stages(workspace, params), [params.dataset(workspace, name) for name in params.datasets]
    experiments = params.all_experiments(workspace)
    results = read_results(experiments, "export", fresh)
    with open_store(workspace) as client:
        for dataset in datasets:
            if f"audit@{dataset.name}" in fresh:
                publish_audit(client, dataset)
        runs = {name: publish(client, results[name], fresh) for name in progress(results, "publishing")}
        promote(client, [(results[name].experiment, run) for name, run in runs.items()], experiments)
        describe_models(workspace, client)
        publish_overview(workspace, client)
        contests = read_contests(client, experiments, results, runs)
    write_json(workspace.synced, {name: result.details.fingerprint for name, result in results.items()})

    data = {dataset.name: DatasetFacts.read(dataset, fresh) for dataset in datasets}
    report = Report(
        provenance=provenance(workspace),
        gaps=gaps(workspace, params.sources, datasets, experiments, fresh),
        tables=all_tables(results),
        contests=contests,
        datasets=data,
        sharing={key: sharing_verdict(one.dataset, one.audit, params.datasets[key].audit) for key, one in data.items()},
        experiments={
            name: ExperimentFacts.read(result, data, runs[name].data.metrics["latency_ms"])
            for name, result in results.items()
        },
    )
    write_text(workspace.reports / "index.html", render(report))
    write_methods(report, workspace.reports)
    write_csv(workspace.reports / "results.csv", COLUMNS, result_rows(results.values()))
    write_text(workspace.summary_text, summary := summary_text(report))
    write_text(workspace.summary_markdown, summary_markdown(report))
    store_encoders_once(workspace)
    fill_run_cache(workspace)
    print(summary, end="")


if __name__ == "__main__":
    run_stage(main)

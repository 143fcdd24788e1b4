"""evaluate: score a trained model on its test and validation samples, with intervals over people."""

from bedside.core.files import whole_folder, write_json
from bedside.core.workspace import Workspace
from bedside.evaluation import plots
from bedside.evaluation.outcomes import novelty_by_scorer
from bedside.evaluation.results import DETAILS_FILE, PREDICTIONS_FILE, VALIDATION_FILE
from bedside.evaluation.summary import detail, summarize
from bedside.evaluation.testing import Tester
from bedside.evaluation.views import CONSTANT, VALIDATION, constant, headline, side_views
from bedside.pipeline.params import Params
from bedside.stages.runner import run_stage


def main(workspace: Workspace, params: Params, key: str) -> None:
    experiment = params.experiment(workspace, key)
    settings, tester = experiment.settings, Tester(experiment)
    record, protocol = tester.record, experiment.dataset.settings.split.protocol
    classes, title = record.classes, key + " (LEAKY)" * (protocol == "leaky")
    with whole_folder(experiment.folder("evaluate")) as personal, whole_folder(workspace.plots(key)) as shared:
        table, validation, views = tester.as_trained(personal), tester.validation(), {}
        for name, outcomes in {"main": table, VALIDATION: validation}.items():
            views[name] = headline(outcomes, classes)
            views[CONSTANT[name]] = constant(outcomes, classes, tester.commonest_class)
        if (untouched := tester.untouched()) is not None:
            views["untouched"] = headline(untouched, classes)
        views |= side_views(table, classes, settings.evaluate.merge)

        confusion = plots.confusion_counts(table, classes)
        plots.draw_confusion(shared, confusion, title)
        plots.draw_history(shared, record.fits, title)
        if settings.open_set and settings.open_set.unknown:
            from bedside.evaluation.open_set_plots import draw

            draw(shared, novelty_by_scorer(table), (table["truth"] < 0).to_numpy())
        for name, outcomes in {PREDICTIONS_FILE: table, VALIDATION_FILE: validation}.items():
            outcomes.drop(columns=["box", "detections"], errors="ignore").to_parquet(personal / name)
        write_json(personal / DETAILS_FILE, detail(views, record, table, validation, confusion).model_dump())
    summary = summarize(views, record, table, experiment.dataset, tester.commonest_class)
    write_json(workspace.summary("evaluate", key), summary.model_dump())


if __name__ == "__main__":
    run_stage(main)

"""evaluate: score a trained model on its test and validation samples, with intervals over people."""

from bedside.core.files import whole_folder, write_json
from bedside.core.workspace import Workspace
from bedside.dataset.filters import offered
from bedside.evaluation import plots
from bedside.evaluation.inference import Tester
from bedside.evaluation.learning_curve import learning_curve
from bedside.evaluation.metrics import BESIDE_ACCURACY
from bedside.evaluation.outcomes import novelty_by_scorer, shown
from bedside.evaluation.results import DETAILS_FILE, PREDICTIONS_FILE, VALIDATION_FILE, Summary
from bedside.evaluation.summary import detail, summarize
from bedside.evaluation.views import CONSTANT, VALIDATION, accuracy, constant, headline, side_views
from bedside.pipeline.params import Params
from bedside.stages.runner import run_stage
from bedside.training.lineage import unchecked_start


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
        in_ward = tester.in_ward(table, settings.evaluate.ward_photos, personal)
        views |= {name: accuracy(outcomes, classes) for name, outcomes in in_ward.items()}
        views |= side_views(table, classes, settings.evaluate.merge, offered(experiment.dataset.manifest("filter")))
        views |= learning_curve(experiment, validation)

        confusion = plots.confusion_counts(table, classes)
        plots.draw_confusion(shared, confusion, title)
        if scale := settings.scale(classes):
            plots.draw_scores(shared, table, scale, title)
        plots.draw_history(shared, record.fits, title)
        if settings.open_set and settings.open_set.unknown and (rule := record.fits[record.exported].details):
            from bedside.evaluation.open_set_plots import draw

            draw(shared, novelty_by_scorer(shown(table)), (shown(table)["truth"] < 0).to_numpy(), rule.scorer)
        # Champions are compared on what they can be shown.
        for name, outcomes in {PREDICTIONS_FILE: table, VALIDATION_FILE: shown(validation)}.items():
            outcomes.drop(columns=["box", "detections"], errors="ignore").to_parquet(personal / name)
        write_json(personal / DETAILS_FILE, detail(views, record, table, validation, confusion).model_dump())
    summary = summarize(views, record, table, experiment.dataset, tester.commonest_class)
    summary.warnings += unchecked_start(experiment.folder("train"), workspace)
    write_json(workspace.summary("evaluate", key), summary.model_dump())
    write_json(workspace.headline("evaluate", key), _headline(summary))


def _headline(summary: Summary) -> dict[str, float | None]:
    """The test's accuracy, and what it is read against. A scale, a detector and an open set also have their own."""
    test = summary.views["main"]
    return {
        "accuracy": test["accuracy"].value,
        "accuracy_low": test["accuracy"].low,
        "accuracy_high": test["accuracy"].high,
        "validation_accuracy": summary.views[VALIDATION]["accuracy"].value,
        "commonest_class_accuracy": summary.views[CONSTANT["main"]]["accuracy"].value,
    } | {
        metric: test[metric].value for metric in (*BESIDE_ACCURACY, "mae", "kappa", "mAP50", "auroc") if metric in test
    }


if __name__ == "__main__":
    run_stage(main)

import json

from bedside.core.workspace import Workspace
from bedside.tracking import registry
from bedside.tracking.curves import complete_curves, log_epoch
from bedside.tracking.descriptions import describe_models
from bedside.tracking.layout import VIEW_TAG, lay_out_experiments
from bedside.tracking.runs import EXPERIMENT_TAG, log_metrics
from bedside.tracking.store import experiment_id, open_store
from bedside.training.record import Fit, Record


def trained(workspace, client, home, started, **params):
    run = client.create_run(experiment_id(workspace, client, home), started, {EXPERIMENT_TAG: "any"}).info
    for key, value in params.items():
        client.log_param(run.run_id, key, value)
    log_metrics(client, run.run_id, {"accuracy": 0.8, "accuracy_low": 0.7, "accuracy_high": 0.9, "f1": 0.8})
    return run


def view_of(client, home):
    return json.loads(json.loads(client.get_experiment_by_name(home).tags[VIEW_TAG])["state"])


def test_the_latest_table_comes_first_with_accuracy_the_switches_that_differ_and_the_kept_epochs(tmp_path):
    with open_store(workspace := Workspace(tmp_path)) as client:
        rivals = [
            trained(workspace, client, "ward", 3, model="a", seed=0, epochs=5, variant="plain", caa=False),
            trained(workspace, client, "ward", 1, model="a", seed=0, epochs=5, variant="sharp", caa=True, high_pass=2),
            trained(workspace, client, "ward", 1, model="b", seed=0, epochs=9, width=1, **{"options.uib": True}),
        ]
        run = trained(workspace, client, "mats", 2, model="c")
        client.create_run(experiment_id(workspace, client, "someone else's"))
        history = [{"val_accuracy": value} for value in (0.5, 0.9, 0.7)]
        fit = Fit(parameters=1, history=history, best_epoch=2, details=None, weights_bytes=1)
        log_epoch(client, run.run_id, "fold-0", 1, history[0])
        complete_curves(client, run.run_id, Record(fingerprint="", experiment={}, classes=[], fits={"fold-0": fit}))

        assert [experiment.name for experiment in lay_out_experiments(client)] == ["ward", "mats"]
        columns = [column.split("`")[1] for column in view_of(client, "ward")["selectedColumns"]]
        assert columns == ["test_accuracy", "differs", "validation/accuracy", "accuracy", "f1"]
        tags = [client.get_run(rival.run_id).data.tags for rival in rivals]
        assert [of["differs"] for of in tags] == [
            "a, no caa, epochs=5",
            "a, caa, high_pass=2, epochs=5",
            "b, uib, epochs=9",
        ]
        assert tags[0]["test_accuracy"] == "0.800 (0.700 to 0.900)"
        (chart,) = view_of(client, "mats")["compareRunCharts"]
        drawn = (client.get_metric_history(run.run_id, key) for key in chart["selectedMetricKeys"])
        assert [[point.step for point in line] for line in drawn] == [[1, 2, 3], [2]]


def test_a_models_description_holds_for_any_champion_and_keeps_what_a_user_wrote(tmp_path):
    with open_store(workspace := Workspace(tmp_path)) as client:
        client.create_registered_model("ward")
        for card in ("First card", "Second card", None):
            run = trained(workspace, client, "ward", 1)
            if card:
                client.log_text(run.run_id, card, f"model/{registry.BUNDLE_PATH}/MODEL_CARD.md")
            client.create_model_version("ward", f"{run.artifact_uri}/model", run.run_id, {EXPERIMENT_TAG: "any"})

        def described(before=None):
            if before:
                client.update_registered_model("ward", before)
            describe_models(client)
            return client.get_registered_model("ward").description

        ours = described()
        assert "champion" in ours and "card" in ours and "First" not in ours and "Second" not in ours
        assert [client.get_model_version("ward", n).description for n in "12"] == ["First card", "Second card"]
        released = "From the model card of version 1. Open that version for its figures.\n\nFirst card"
        assert described(f"{released}\n\nApproved for bay 2") == f"{ours}\n\nApproved for bay 2"
        assert described("For bay 4") == "For bay 4"

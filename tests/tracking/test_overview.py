import re
from pathlib import Path

import pytest

from bedside.pipeline.studies.catalog import create_workspace
from bedside.pipeline.upgrade import upgrade
from bedside.tracking import registry
from bedside.tracking.overview import publish_overview
from bedside.tracking.registry import OF_A_MODEL, describe_models
from bedside.tracking.runs import EXPERIMENT_TAG, FINGERPRINT_TAG, complete_curves, log_epoch, log_metrics
from bedside.tracking.store import experiment_id, open_store
from bedside.training.lineage import Note
from bedside.training.record import Fit, Record

NOTE = "mlflow.note.content"


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """One store, since creating it takes seconds. Only one test's runs are trainings."""
    return create_workspace(tmp_path_factory.mktemp("workspace"), "empty")


def test_the_latest_table_comes_first_with_what_differs_at_an_address_that_lasts(workspace):
    def trained(home, started, name, accuracy=0.8, **params):
        run = client.create_run(experiment_id(workspace, client, home), started, {EXPERIMENT_TAG: name}, name).info
        for key, value in params.items():
            client.log_param(run.run_id, key, value)
        log_metrics(client, run.run_id, {"accuracy": accuracy, "accuracy_low": 0.5, "accuracy_high": 0.9})
        client.set_terminated(run.run_id, "FINISHED" if accuracy else "FAILED")
        return run.run_id

    with open_store(workspace) as client:
        assert publish_overview(workspace, client) is None
        trained("mats", 5, "nightly", 0.6, model="c")
        trained("mats", 6, "nightly", 0.7, model="c")
        trained("mats", 7, "nightly", None, model="c")
        plain = trained("ward", 9, "plain", model="a", seed=0, epochs=5, variant="plain", caa=False)
        trained("ward", 2, "sharp", model="a", seed=0, epochs=5, variant="sharp", caa=True, blur="<b>|")
        trained("ward", 1, "other", model="b", seed=0, epochs=9, width=1, **{"options.uib": True})
        client.create_run(experiment_id(workspace, client, "someone else's"))
        client.set_tag(plain, NOTE, "Ours")

        page = publish_overview(workspace, client)
        client.delete_run(holder := page.split("/")[5])
        assert publish_overview(workspace, client) == page
        text = Path(client.download_artifacts(holder, "results.md")).read_text()
        tags = client.get_run(plain).data.tags
    assert re.findall("^### (.*)", text, re.MULTILINE) == ["ward", "mats"]
    assert re.findall(r"^\| \[(\w+)\].*? \| (.*?) \| (.*?) \| ", text, re.MULTILINE) == [
        ("plain", "a, no caa, epochs=5", "0.800 (0.500 to 0.900)"),
        ("sharp", r"a, blur=\<b\>\|, caa, epochs=5", "0.800 (0.500 to 0.900)"),
        ("other", "b, uib, epochs=9", "0.800 (0.500 to 0.900)"),
        ("nightly", "", "failed"),
        ("nightly", "", "0.700 (0.500 to 0.900)"),
    ]
    assert [tags[key] for key in ("differs", "test_accuracy", NOTE)] == [
        "a, no caa, epochs=5",
        "0.800 (0.500 to 0.900)",
        "Ours",
    ]


@pytest.fixture
def sharing(tmp_path, monkeypatch):
    """Two workspaces with one server."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/shared.db")
    return [create_workspace(tmp_path / name, "empty") for name in ("ours", "theirs")]


def test_on_a_shared_server_each_workspace_lists_and_tags_only_its_own_runs(sharing):
    ours, theirs = sharing

    def trained(workspace, home, name):
        Note(used=[]).save(workspace, name)
        tags = {EXPERIMENT_TAG: name, FINGERPRINT_TAG: name}
        return client.create_run(experiment_id(workspace, client, home), tags=tags, run_name=name).info.run_id

    def listed(page):
        text = Path(client.download_artifacts(page.split("/")[5], "results.md")).read_text()
        return sorted(re.findall(r"^\| \[(\w+)\]", text, re.MULTILINE))

    with open_store(ours) as client:
        others = [trained(theirs, "ward", "rival"), trained(theirs, "mats", "elsewhere")]
        client.create_run(experiment_id(theirs, client, "by hand"), tags={EXPERIMENT_TAG: "no fingerprint"})
        assert publish_overview(ours, client) is None
        own = trained(ours, "ward", "own")
        page = publish_overview(ours, client)
        assert [NOTE in client.get_run(run).data.tags for run in (own, *others)] == [True, False, False]
        assert NOTE not in client.get_experiment_by_name("mats").tags
        assert listed(publish_overview(theirs, client)) == ["elsewhere", "rival"]
        assert listed(page) == ["own"] and publish_overview(ours, client) == page


def test_an_experiments_link_follows_the_page_unless_a_user_has_written_there(sharing):
    ours, _ = sharing
    Note(used=[]).save(ours, "own")
    earlier = "[Show the results](/#/experiments/1/runs/0a/artifacts/results.md?workflowType=machine_learning)"
    notes = {"left": earlier, "edited": f"{earlier}\n\nAsk Ada"}
    with open_store(ours) as client:
        for name, note in notes.items():
            client.set_experiment_tag(home := experiment_id(ours, client, name), NOTE, note)
            client.create_run(home, tags={EXPERIMENT_TAG: name, FINGERPRINT_TAG: "own"})
        page = publish_overview(ours, client)
    left, edited = (client.get_experiment_by_name(name).tags[NOTE] for name in notes)
    assert page in left and edited == notes["edited"]


def test_on_a_shared_server_a_workspace_describes_and_upgrades_only_its_own_models(sharing):
    ours, theirs = sharing
    with open_store(ours) as client:
        for model in ("ward", "mats"):
            client.create_registered_model(model)
        for at, (owner, model) in enumerate([(ours, "ward"), (theirs, "ward"), (theirs, "mats")]):
            Note(used=[]).save(owner, str(at))
            run = client.create_run(experiment_id(owner, client, model)).info
            client.log_text(run.run_id, "Card", f"model/{registry.BUNDLE_PATH}/MODEL_CARD.md")
            tags = {EXPERIMENT_TAG: "any", FINGERPRINT_TAG: str(at)}
            client.create_model_version(model, f"{run.artifact_uri}/model", run.run_id, tags)
        describe_models(ours, client)
    assert [(one.name, int(one.version)) for one in registry.all_versions(client) if one.description] == [("ward", 1)]
    assert [model.name for model in client.search_registered_models() if model.description] == ["ward"]

    client.update_model_version("mats", "1", "Card")
    released = "From the model card of version 1. Open that version for its figures.\n\nCard"
    client.update_registered_model("mats", released)
    for workspace, description in [(ours, released), (theirs, OF_A_MODEL)]:
        list(upgrade(workspace))
        assert client.get_registered_model("mats").description == description


def test_the_epochs_that_a_run_lacks_are_logged_once(workspace):
    history = [{"val_accuracy": value} for value in (0.5, 0.9, 0.7)]
    fit = Fit(parameters=1, history=history, best_epoch=2, details=None, weights_bytes=1)
    with open_store(workspace) as client:
        run_id = client.create_run(experiment_id(workspace, client, "curves")).info.run_id
        log_epoch(client, run_id, "fold-0", 1, history[0])
        complete_curves(client, run_id, Record(fingerprint="", experiment={}, classes=[], fits={"fold-0": fit}))
        for name in ("fold-0/val_accuracy", "0_training/fold-0_val_accuracy"):
            assert [point.value for point in client.get_metric_history(run_id, name)] == [0.5, 0.9, 0.7]
        assert client.get_run(run_id).data.metrics["kept_epoch"] == 2


def test_a_models_description_holds_for_any_champion_and_keeps_what_a_user_wrote(workspace):
    with open_store(workspace) as client:
        client.create_registered_model("ward")
        for card in ("First\ncard", "| a | b |\n" * 600, None):
            run = client.create_run(experiment_id(workspace, client, "cards")).info
            if card:
                client.log_text(run.run_id, card, f"model/{registry.BUNDLE_PATH}/MODEL_CARD.md")
            client.create_model_version("ward", f"{run.artifact_uri}/model", run.run_id, {EXPERIMENT_TAG: "any"})
        describe_models(workspace, client)
    first, long = (client.get_model_version("ward", number).description for number in "12")
    assert first == "First card" and len(long) <= 5000 and "MODEL_CARD.md" in long.splitlines()[-1]
    assert client.get_registered_model("ward").description == OF_A_MODEL

    released = "From the model card of version 1. Open that version for its figures.\n\nFirst card"
    client.update_registered_model("ward", f"{released}\n\nApproved for bay 2")
    assert any("'ward'" in line for line in list(upgrade(workspace)))
    describe_models(workspace, client)
    assert client.get_registered_model("ward").description == f"{OF_A_MODEL}\n\nApproved for bay 2"

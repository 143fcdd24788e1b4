"""Decisions in a real MLflow store. Each model here is the list of samples that it labels rightly."""

import shutil

import pytest

from bedside.core import manifest
from bedside.core.files import read_json, write_json
from bedside.core.workspace import Workspace
from bedside.dataset.split.partitions import partitions
from bedside.pipeline.params import validate
from bedside.tracking import promotion, registry
from bedside.tracking.runs import FINGERPRINT_TAG
from bedside.tracking.store import experiment_id, open_store
from bedside.tracking.trainees import note_trainees
from bedside.training.record import Fit, Record
from support.rows import row, table

LABELS = "aaaaaabbbb"


def constant(_person, frame):
    return LABELS[frame] == "a"


def scoring(*tenths):
    """Right on so many of each person's ten frames, taking the counts in turn."""
    return lambda person, frame: frame < tenths[person % len(tenths)]


class Study:
    def __init__(self, workspace, client):
        self.workspace, self.client, self.runs, self.split = workspace, client, {}, {}

    def enrol(self, val, train=(), labels=LABELS):
        self.write([(person, {"split": "val" if person in val else "train"}) for person in (*val, *train)], labels)

    def write(self, people, labels=LABELS):
        self.rows = table(
            [
                row(f"{person}-{frame}", f"p{person}", label, group=f"p{person}", **side)
                for person, side in people
                for frame, label in enumerate(labels)
            ]
        )
        self.workspace.dataset("ward", "filter").mkdir(parents=True, exist_ok=True)
        manifest.write(self.workspace.dataset("ward", "filter"), self.rows)

    @property
    def params(self):
        experiments = {name: {"dataset": "ward", "model": "yolo11n"} for name in self.runs}
        datasets = {"ward": {"sources": ["s"], "split": self.split}}
        return validate({"sources": {"s": {}}, "datasets": datasets, "experiments": experiments})

    def train(self, name, is_right):
        home = experiment_id(self.workspace, self.client, "ward")
        self.runs[name] = self.client.create_run(home, tags={FINGERPRINT_TAG: name})
        right = [f"{p}-{frame}" for p in range(100) for frame in range(10) if is_right(p, frame)]
        write_json(self.workspace.experiment(name, "export") / "right.json", right)
        self.client.log_dict(self.runs[name].info.run_id, right, f"model/{registry.BUNDLE_PATH}/right.json")
        val = next(partitions(self.rows, self.params.datasets["ward"].split)).val
        history = [{"val_accuracy": val["sample"].isin(right).mean()}]
        fit = Fit(parameters=1, history=history, best_epoch=1, details=None, weights_bytes=1)
        record = Record(fingerprint=name, experiment={}, classes=["a", "b"], fits={"m": fit})
        record.write(self.workspace.experiment(name, "train"))
        note_trainees(self.params.dataset(self.workspace, "ward"), name)

    def contest(self, **models):
        """The champion's name afterwards."""
        for name, is_right in models.items():
            self.train(name, is_right)
        self.said = promotion.promote(
            self.client, [(self.params.experiment(self.workspace, name), run) for name, run in self.runs.items()]
        )[-1]
        holder = registry.champion(self.client, "ward")
        return holder and holder.tags[FINGERPRINT_TAG]


@pytest.fixture(scope="module")
def empty_store(tmp_path_factory):
    """Creating one takes seconds."""
    workspace = Workspace(tmp_path_factory.mktemp("store"))
    with open_store(workspace) as client:
        client.search_registered_models()
    return workspace.root


@pytest.fixture
def study(empty_store, tmp_path, monkeypatch):
    def right(_dataset, rows, export):
        return rows["sample"].isin(read_json(export / "right.json")).to_numpy()

    monkeypatch.setattr(promotion, "_right", right)
    workspace = Workspace(shutil.copytree(empty_store, tmp_path / "workspace"))
    with open_store(workspace) as client:
        yield Study(workspace, client)


@pytest.mark.parametrize("people", [1, 30])
def test_a_first_champion_must_beat_the_constant_answer(study, people):
    study.enrol(range(people))
    assert study.contest(poor=scoring(3), trial=constant) is None
    assert "0.600 against 0.600 for always the commonest class" in study.said
    assert study.contest(real=scoring(7)) == "real"
    assert "there was no champion" in study.said


def test_validation_with_one_class_crowns_nothing(study):
    study.enrol(range(2), labels="aa")
    assert study.contest(trial=constant) is None
    assert "Add people" in study.said


@pytest.mark.parametrize("people", [1, 3, 5, 10, 19])
def test_a_small_study_ends_with_its_better_model(study, people):
    study.enrol(range(people))
    study.contest(first=scoring(7))
    assert study.contest(better=scoring(10, 10, 3)) == "better"
    assert "the higher score wins, proved or not" in study.said
    assert study.contest(worse=scoring(7)) == "better"
    assert study.contest(equal=scoring(10, 10, 3)) == "better"


def test_with_plenty_of_people_only_a_proved_gain_wins(study):
    study.enrol(range(24))
    study.contest(first=scoring(7))
    assert study.contest(lucky=scoring(10, 10, 3)) == "first"
    assert "a gain must be proved" in study.said
    assert study.contest(good=scoring(8), best=scoring(9)) == "best"
    assert "the gain is proved" in study.said


@pytest.mark.parametrize("people", [2, 24])
def test_an_earlier_store_gives_up_its_constant_champion_to_a_model_it_refused(study, people):
    study.enrol(range(people))
    study.train("trial", constant)
    study.train("real", scoring(10, 3))
    for name, decision in {"trial": "promoted: there was no champion", "real": "not promoted: too few"}.items():
        version = promotion._register(study.client, "ward", name, study.runs[name])
        study.client.set_model_version_tag("ward", version.version, promotion.DECISION_TAG, decision)
    registry.crown(study.client, "ward", "1")
    assert study.contest() == "real"
    assert "the champion, at 0.600, does not beat that" in study.said

    study.client.set_registered_model_alias("ward", registry.CHAMPION, "1")
    assert study.contest() == "trial"  # The user's own choice stands.


def test_a_champion_gets_no_credit_for_people_it_learned_from(study):
    study.enrol([0], train=[1, 2])
    study.contest(first=scoring(7, 10, 10))
    study.enrol([0, 1, 2])
    assert study.contest(second=scoring(8)) == "second"
    assert "on 1 person" in study.said


def test_cross_validation_can_replace_a_champion_that_learned_from_everyone(study):
    study.enrol([50], train=range(9))
    study.contest(first=scoring(8))
    study.split = {"folds": 3}
    study.write([(person, {"split": "cv", "fold": person % 3}) for person in range(9)])
    assert study.contest(worse=scoring(7)) == "first"
    assert study.contest(better=scoring(9)) == "better"
    assert "the champion may have learned from these people" in study.said

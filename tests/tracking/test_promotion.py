"""Decisions in a real MLflow store. Each model here is the list of samples that it labels rightly.

An export is also right on everyone whom it was fitted on, as an overfitted network is.
"""

import shutil
from contextlib import nullcontext
from unittest.mock import Mock

import pandas as pd
import pytest

from bedside.core import manifest
from bedside.core.files import read_json, write_json
from bedside.core.workspace import Workspace
from bedside.dataset.split.partitions import exported_partition, partitions
from bedside.evaluation.results import VALIDATION_FILE
from bedside.pipeline.params import validate
from bedside.tracking import challenge, promotion, registry
from bedside.tracking.erasure import mark
from bedside.tracking.notes import with_descendants
from bedside.tracking.runs import FINGERPRINT_TAG
from bedside.tracking.store import experiment_id, open_store
from bedside.training.lineage import read_note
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
        self.refusing, self.variants, self.nights, self.labels = False, set(), 0, {}

    def enrol(self, val, train=(), labels=LABELS):
        self.write([(person, {"split": "val" if person in val else "train"}) for person in (*val, *train)], labels)

    def cross_validate(self, people, folds=5):
        self.split = {"folds": folds}
        self.write([(person, {"split": "cv", "fold": person % folds}) for person in range(people)])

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
        origin = {"name": "sweep", "variant": "one", "baseline": False}
        experiments = {
            name: {"dataset": "ward", "model": "yolo11n", "ablation": origin if name in self.variants else None}
            for name in self.runs
        }
        datasets = {"ward": {"sources": ["s"], "split": self.split, "labels": self.labels}}
        return validate({"sources": {"s": {}}, "datasets": datasets, "experiments": experiments})

    def add_a_photo(self):
        """Of someone in training."""
        self.nights += 1
        new = table([row(f"99-{self.nights}", "p99", "a", group="p99", split="train")])
        self.rows = pd.concat([self.rows, new], ignore_index=True)
        manifest.write(self.workspace.dataset("ward", "filter"), self.rows)

    def train(self, fingerprint, is_right):
        """`first_again` is another training of the experiment `first`."""
        home, name = experiment_id(self.workspace, self.client, "ward"), fingerprint.partition("_")[0]
        self.runs[name] = self.client.create_run(home, tags={FINGERPRINT_TAG: fingerprint})
        right = [f"{p}-{frame}" for p in range(100) for frame in range(10) if is_right(p, frame)]
        split = self.params.datasets["ward"].split
        learned = exported_partition(self.rows, split, needs_threshold=False).train["sample"].tolist()
        self.client.log_dict(self.runs[name].info.run_id, right + learned, f"model/{registry.BUNDLE_PATH}/right.json")
        val = pd.concat([part.val.assign(fit=part.name) for part in partitions(self.rows, split)], ignore_index=True)
        val["truth"] = (val["label"] == "b").astype(int)
        val = val.assign(predicted=val["truth"].where(val["sample"].isin(right), 1 - val["truth"]))
        val["refused"] = self.refusing
        self.workspace.experiment(name, "evaluate").mkdir(parents=True, exist_ok=True)
        val.drop(columns=["box", "landmarks"]).to_parquet(self.workspace.experiment(name, "evaluate") / VALIDATION_FILE)
        self.client.log_metric(self.runs[name].info.run_id, "val_accuracy", val["sample"].isin(right).mean())
        fit = Fit(parameters=1, history=[], best_epoch=1, details=None, weights_bytes=1)
        record = Record(fingerprint=fingerprint, experiment={}, classes=["a", "b"], fits={"m": fit})
        record.write(self.workspace.experiment(name, "train"))

    def as_the_first_release_left(self, name):
        path = self.workspace.private / f"trainees/{name}.json"
        write_json(path, {"version": 1} | {key: read_json(path)[key] for key in ("fitted", "used")})
        del self.runs[name]

    def contest(self, **models):
        """The champion's name afterwards."""
        for name, is_right in models.items():
            self.train(name, is_right)
        runs = [(self.params.experiment(self.workspace, name), run) for name, run in self.runs.items()]
        promotion.promote(self.client, runs, [experiment for experiment, _ in runs])
        newest = max(registry.all_versions(self.client), key=lambda version: int(version.version))
        self.decision = promotion.decision_on(newest)
        self.said = str(self.decision)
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
    def answers(_dataset, samples, export):
        right = read_json(export / "right.json")
        said = [LABELS[int(sample[-1])] if sample in right else None for sample in samples]
        return pd.DataFrame({"sample": samples, "said": said, "refused": False})

    monkeypatch.setattr(challenge, "_answers", answers)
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


def test_an_evaluation_of_the_first_release_waits_for_a_rerun(study):
    study.enrol([0])
    study.train("old", scoring(9))
    (study.workspace.experiment("old", "evaluate") / VALIDATION_FILE).unlink()
    old = study.params.experiment(study.workspace, "old")
    promotion.promote(study.client, [(old, study.runs["old"])], [old])
    assert registry.all_versions(study.client) == []
    assert "not judged. Run `dvc repro`" in promotion.why_barred(old)


def test_validation_with_one_class_crowns_nothing(study):
    study.enrol(range(2), labels="aa")
    assert study.contest(trial=constant) is None
    assert "Add people" in study.said


@pytest.mark.parametrize("people", [1, 3, 5, 10, 19])
def test_retraining_on_new_data_needs_no_proof_in_a_small_study(study, people):
    study.enrol(range(people))
    study.contest(first=scoring(7))
    study.add_a_photo()
    assert study.contest(first_better=scoring(10, 10, 3)) == "first_better"
    assert "the higher score wins, proved or not" in study.said
    for name, model in {"first_worse": scoring(7), "first_equal": scoring(10, 10, 3)}.items():
        study.add_a_photo()
        assert study.contest(**{name: model}) == "first_better"


@pytest.mark.parametrize("people", [3, 10])
def test_trying_things_moves_no_champion_on_a_gain_within_noise(study, people):
    study.enrol(range(people))
    study.contest(first=scoring(7))
    assert study.contest(other=scoring(10, 10, 3)) == "first"
    assert "could be chance" in study.decision.gist
    assert study.contest(first_edited=scoring(10, 10, 3)) == "first"

    study.add_a_photo()
    assert study.contest(first_retrained=scoring(7), other_retrained=scoring(10, 10, 3)) == "first"
    assert study.contest(first_editedagain=scoring(10, 10, 3)) == "first"
    study.add_a_photo()
    assert study.contest(other_again=scoring(10, 10, 4), first_again=scoring(10, 10, 3)) == "first_again"


def test_no_variant_of_an_ablation_is_promoted_and_none_stands_in_anothers_way(study):
    study.enrol(range(24))
    study.variants = {"early", "late"}
    assert study.contest(early=scoring(9)) is None
    assert study.contest(first=scoring(7)) == "first"
    assert study.contest(good=scoring(9), late=scoring(10)) == "good"
    assert study.decision.outcome is promotion.Outcome.VARIANT


def test_with_plenty_of_people_only_a_proved_gain_wins(study):
    study.enrol(range(24))
    study.contest(first=scoring(7))
    assert study.contest(lucky=scoring(10, 10, 3)) == "first"
    assert "a gain must be proved" in study.said and "could be chance" in study.decision.gist
    assert study.contest(good=scoring(8), best=scoring(9)) == "best"
    assert "the gain is proved" in study.said


@pytest.mark.parametrize("people", [2, 24])
def test_an_earlier_stores_constant_champion_gives_way_to_the_next_model(study, people):
    study.enrol(range(people))
    study.train("trial", constant)
    study.train("real", scoring(10, 3))
    for name, decision in {"trial": "promoted: there was no champion", "real": "not promoted: too few"}.items():
        version = promotion._register(study.client, study.params.experiment(study.workspace, name), study.runs[name])
        study.client.set_model_version_tag("ward", version.version, promotion.DECISION_TAG, decision)
    registry.crown(study.client, "ward", "1")
    assert study.contest() == "trial"
    assert study.contest(next=scoring(10, 3)) == "next"
    assert "the champion, at 0.600, does not beat that" in study.said

    study.client.set_registered_model_alias("ward", registry.CHAMPION, "1")
    assert study.contest() == "trial"  # The user's own choice stands.


def test_a_champion_gets_no_credit_for_people_it_learned_from(study):
    study.enrol([0], train=[1, 2])
    study.contest(first=scoring(7, 10, 10))
    study.enrol([0, 1, 2])
    study.add_a_photo()
    assert study.contest(first_again=scoring(8)) == "first_again"
    assert "on 1 person" in study.said


def test_a_refit_gets_no_credit_for_having_learned_everyone(study):
    study.cross_validate(5)
    assert study.contest(poor=scoring(5)) is None
    assert "0.500 against 0.600 for always the commonest class" in study.said
    assert study.contest(first=scoring(7)) == "first"
    assert set(read_note(study.workspace, "first").fitted) >= {f"p{person}" for person in range(5)}
    study.contest(better=scoring(8))
    assert "+0.100" in study.said


@pytest.mark.parametrize(("before", "after"), [(5, 6), (10, 32)])
def test_a_growing_ward_ends_with_its_better_model(study, before, after):
    study.cross_validate(before)
    study.contest(first=scoring(8))
    study.cross_validate(after)
    del study.runs["first"]
    shutil.rmtree(study.workspace.experiment("first", "evaluate"))
    assert study.contest(worse=scoring(7)) == "first"
    assert "-0.100" in study.said and "scored lower" in study.decision.gist
    study.cross_validate(after + 1)
    assert study.contest(better=scoring(9)) == "better"
    assert "+0.100" in study.said


def test_a_champion_of_the_first_release_is_judged_on_people_it_never_saw(study):
    study.enrol([0, 1], train=[2, 3, 4])
    study.contest(first=scoring(8))
    study.as_the_first_release_left("first")
    study.cross_validate(5)
    assert study.contest(worse=scoring(7)) == "first"
    study.cross_validate(6)
    assert study.contest(better=scoring(9)) == "better"
    assert "+0.100" in study.said


def test_with_nobody_held_out_from_both_each_is_judged_on_its_own_people(study):
    study.enrol([50], train=range(9))
    study.contest(first=scoring(8))
    study.as_the_first_release_left("first")
    study.cross_validate(9, folds=3)
    assert study.contest(worse=scoring(7)) == "first"
    assert study.contest(lucky=scoring(10, 10, 5)) == "first"
    study.cross_validate(8, folds=3)
    assert study.contest(better=scoring(9)) == "better"
    assert "the champion's 0.800, each on its own people" in study.said


def test_with_no_unknown_sample_neither_models_refusals_count_and_the_decision_says_so(study):
    study.refusing = True
    study.enrol([50], train=range(9))
    study.contest(first=scoring(8))
    assert "validation accuracy before refusals 0.800" in study.said
    for name, value in {"accuracy": 0.65, "known_accuracy": 0.8}.items():
        study.client.log_metric(study.runs["first"].info.run_id, f"validation/{name}", value)
    study.as_the_first_release_left("first")
    study.cross_validate(9, folds=3)
    assert study.contest(worse=scoring(7)) == "first"


def test_a_champion_is_shown_the_patients_face_and_the_mat_as_it_learned_it():
    def shown(kind, **bundle):
        predictor, original = Mock(bundle=Mock(kind=kind, anonymize=Mock(size=96), **bundle)), Mock(row={"kind": kind})
        challenge._prediction(predictor, original)
        return predictor, original

    predictor, original = shown("photos")
    predictor.predict_face.assert_called_once_with(original.located().pixels, original.located().scene)
    predictor, original = shown("frames")
    predictor.predict_picture.assert_called_once_with(original.untouched())
    predictor, original = shown("frames", mat=None)
    predictor.predict_pixels.assert_called_once_with(original.load())


def test_a_champion_falls_with_its_parent_and_a_clean_model_takes_over(study, monkeypatch):
    monkeypatch.setattr("bedside.tracking.erasure.open_store", lambda _: nullcontext(study.client))
    monkeypatch.setattr("bedside.tracking.notes.ancestors_of", lambda at: ["parent"] * (at.parent.name == "child"))
    study.enrol(range(24))
    assert study.contest(child=scoring(8), clean=scoring(7)) == "child"
    study.client.set_registered_model_alias("ward", "staging", "1")
    assert mark(study.workspace, with_descendants(study.workspace, ["parent"])) == [
        "demote version 1 of the model 'ward'"
    ]
    assert study.client.get_registered_model("ward").aliases == {}
    assert study.contest() == "clean"

    assert study.contest(later=scoring(9)) == "later"
    mark(study.workspace, ["later"])
    assert registry.champion(study.client, "ward").tags[FINGERPRINT_TAG] == "clean"


def test_on_a_scale_the_lower_error_wins_unless_kappa_falls(study):
    def contest(name, answers):
        """Everyone has eight photos that score 0, and two that score 10."""
        study.train(name, scoring(10))
        rows = pd.read_parquet(path := study.workspace.experiment(name, "evaluate") / VALIDATION_FILE)
        scores = rows["truth"] * 10.0
        expected = scores.map(dict(zip((0, 10), answers, strict=True)))
        rows.assign(score=scores, label=scores.astype(int).astype(str), expected=expected).to_parquet(path)
        record = Record.read(folder := study.workspace.experiment(name, "train"))
        record.model_copy(update={"classes": [str(level) for level in range(11)]}).write(folder)
        return study.contest()

    study.labels = {"ordered": True}
    study.enrol(range(30), labels="aaaaaaaabb")
    assert contest("calm", (0.0, 0.0)) is None
    assert contest("loose", (3.0, 10.0)) is None  # Its 2.4 beats the mean's 3.2, but not the median's 2.
    assert contest("first", (2.0, 10.0)) == "first" and "mae 1.600 against 2.000 for always the median" in study.said
    assert contest("timid", (0.0, 3.0)) == "first" and "kappa" in study.said
    assert contest("better", (1.0, 9.0)) == "better" and "mae -0.600" in study.said


def test_a_champion_whose_note_cannot_be_read_is_not_taken_for_a_stranger(study, monkeypatch):
    def closed(path):
        if path.name == "first.json":
            raise PermissionError
        return read_json(path)

    study.enrol(range(6))
    assert study.contest(first=scoring(7)) == "first"
    monkeypatch.setattr("bedside.access.records.read_json", closed)
    with pytest.raises(PermissionError):
        study.contest(first_again=scoring(9))

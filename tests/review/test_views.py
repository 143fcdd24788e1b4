import io
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from bedside.access.paths import record_path
from bedside.cli.privacy import forget
from bedside.cli.review import read_contents
from bedside.core.errors import BedsideError
from bedside.core.files import read_json, write_json
from bedside.evaluation.plots import confusion_counts
from bedside.faces.scene import AMBIGUOUS
from bedside.models.probe.cross_fitting import held_out_probabilities
from bedside.models.probe.inputs import GEOMETRY, MISSING
from bedside.review.queues import Query
from bedside.sources.labels.store import labels_file
from support.sources import pictures, write


def test_a_name_opens_its_source_dataset_or_experiment(review):
    start = review.session.contents().start
    assert [start(name) for name in (None, "ward", "mats", "model")] == [
        *(Query(scope=scope) for scope in ("dataset/ward", "dataset/ward", "source/mats")),
        Query(scope="dataset/ward", view="mistakes", experiment="model"),
    ]
    with pytest.raises(BedsideError, match="Did you mean 'mats'"):
        start("mat")


@pytest.mark.parametrize(("others", "scope"), [({"own": {"sources": ["ward"]}}, "dataset/own"), ({}, "source/ward")])
def test_a_dataset_of_another_label_column_hides_no_source(ward, others, scope):
    sources = {"ward": {"other_label_columns": ["eyes"]}}
    datasets = {"eyes": {"sources": ["ward"], "labels": {"column": "eyes"}}, **others}
    write_json(ward.workspace.params_file, {"sources": sources, "datasets": datasets, "experiments": {}})
    start = read_contents(ward.workspace).start
    assert start(None) == start("ward") == Query(scope=scope)
    with pytest.raises(BedsideError, match="'eyes'"):
        start("eyes")


def test_filters_narrow_the_list(ward, review):
    rows = ward.split()
    assert review.cards().keys() == rows.keys()
    assert set(review.cards(person="P3", label="neutral")) == {"neutral/P3_0.jpg", ward.MISLABELLED}
    assert list(review.cards(person="P4", label="neutral")) == ["neutral/P4_0.jpg"]
    assert set(review.cards(split="test")) == {file for file, row in rows.items() if row["split"] == "test"} != set()
    assert list(review.cards(reason=AMBIGUOUS)) == list(review.cards(view="faces")) == [ward.CROWDED]


def test_a_wrong_label_is_the_first_suspect_and_an_unlabelled_smile_is_proposed(ward, review):
    suspects = review.cards(view="suspects")
    assert next(iter(suspects)) == ward.MISLABELLED
    assert {card["split"] for card in suspects.values()} == {"train", "val", "test"}
    agreeing = [card["opinion"]["answer"] == card["label"] for card in suspects.values()]
    assert review.get("listing", view="suspects").json()["ranking"]["agreement"] == pytest.approx(np.mean(agreeing))
    proposed = {file: card["opinion"]["answer"] for file, card in review.cards(view="unlabelled").items()}
    assert proposed == {ward.UNLABELLED: "positive"}


def test_the_probe_never_sees_the_person_that_it_judges():
    """Each label follows from who is shown and from nothing else, so only a leak could predict it."""
    rng, people = np.random.default_rng(0), np.repeat(np.arange(60), 4)
    measurements = np.zeros((len(people), GEOMETRY + 100), np.float32)
    measurements[:, MISSING], measurements[:, GEOMETRY:] = 1, rng.normal(size=(60, 100))[people]
    targets = people % 2

    def accuracy(owners):
        said = np.nan_to_num(held_out_probabilities(measurements, targets, owners, 2))
        return np.mean(said.argmax(axis=1) == targets)

    assert accuracy(people) < 0.7 and accuracy(np.arange(len(people))) > 0.9


def test_mistakes_come_worst_first(ward, review):
    assert review.get("listing", view="mistakes").json()["experiment"] is None
    files = [f"neutral/P{person}_0.jpg" for person in range(4)]
    said = pd.DataFrame(
        {
            "sample": map(ward.sample, files),
            "truth": 0,
            "predicted": [1, 0, 1, 0],
            "confidence": [0.6, 0.99, 0.9, 0.95],
            "refused": [False, False, False, True],
            "right": [False, True, False, False],
        }
    )
    # A run has trained it on a new class, and has not evaluated it yet.
    record = {
        "version": 2,
        "fingerprint": "",
        "experiment": {},
        "classes": ["anger", "neutral", "positive"],
        "fits": {},
    }
    write_json(ward.workspace.experiment("model", "train") / "record.json", record)
    folder = ward.workspace.experiment("model", "evaluate")
    write_json(folder / "details.json", {"confusion": confusion_counts(said, ["neutral", "positive"]).to_dict("index")})
    said[:2].to_parquet(folder / "predictions.parquet")
    said[2:].to_parquet(folder / "validation.parquet")
    answers = [(file, card["opinion"]["answer"]) for file, card in review.cards(view="mistakes").items()]
    assert answers == [(files[2], "positive"), (files[0], "positive"), (files[3], None)]


def test_a_source_with_no_labels_can_be_labelled_once_it_is_collected(ward, serve, tmp_path):
    params = read_json(ward.workspace.params_file)
    params["sources"]["new"] = {"one_photo_per_person": True}
    write_json(ward.workspace.params_file, params)
    record_path(ward.workspace, "new", write(tmp_path / "new", pictures("a.png", "b.png") | {"c.png": b"broken"}))
    with pytest.raises(BedsideError, match="dvc repro locate@new"):
        serve("new")
    ward.run("collect", key="new")
    review = serve("new")
    assert review.server.start.view == "unlabelled"
    assert review.cards()["c.png"]["geometry"] is None
    waiting = review.cards(view="unlabelled")
    assert list(waiting) == ["a.png", "b.png"]
    review.change(waiting["a.png"]["id"], "label", "unlabelled", label="negative")
    listing = review.get("listing", view="unlabelled").json()
    assert [label for label, _ in listing["labels"]] == ["positive", "neutral", "negative"]
    assert listing["queue"]["samples"] == [waiting["b.png"]["id"]]
    assert "Label two classes" in listing["ranking"]["problem"]
    assert "prompted" not in labels_file(ward.workspace, "new").read_text()


def test_mat_frames_are_drawn_ranked_and_corrected_by_the_recording(serve):
    review, file = serve("mats"), "sitting/m000_00.csv"
    frame = review.cards(file=file)[file]
    drawn = np.asarray(Image.open(io.BytesIO(review.get(f"picture/{frame['id']}/original").content)).convert("L"))
    assert drawn.shape == (64, 32) and drawn[24:40].mean() > 2 * drawn[:16].mean(), "a sitter's head is off the mat"
    assert review.change(frame["id"], "label", label="left", whole_clip=True) == 5
    assert file in list(review.cards(view="suspects"))[:4]


def test_someone_who_withdraws_during_a_review_disappears(ward, review):
    sample = ward.sample(ward.MISLABELLED)
    assert ward.MISLABELLED in review.cards(view="suspects")
    for withdrawn in ("P3", "P4"):
        answers = "".join(f"P{n},{'withdrawn' if f'P{n}' in ('P3', withdrawn) else 'yes'}\n" for n in [*range(9), 90])
        (ward.photos / "consent.csv").write_text(f"subject,consent\n{answers}")
        for view in ("browse", "suspects"):
            assert {"P2", withdrawn} & {card["person"] for card in review.cards(view=view).values()} == {"P2"}
    assert "P3" not in review.get("listing").text
    assert {review.get(f"picture/{sample}/{which}").status_code for which in ("original", "close-up", "0")} == {409}


def test_forget_erases_a_persons_changes_and_undo_cannot_bring_them_back(ward, review, tmp_path):
    review.change(ward.sample("neutral/P1_0.jpg"), "exclude")
    review.change(sample := ward.sample(ward.MISLABELLED), "label", label="positive")
    review.change(sample, "exclude")
    shutil.copytree(ward.workspace.root / "data", tmp_path / "data")
    shutil.copy(ward.workspace.links("ward"), tmp_path / "links")
    forget("P3", yes=True)
    assert review.get(f"picture/{sample}/original").status_code == 409

    # Even a `forget` that was cut short after its first step hides them.
    shutil.copytree(tmp_path / "data", ward.workspace.root / "data", dirs_exist_ok=True)
    shutil.copy(tmp_path / "links", ward.workspace.links("ward"))
    assert {"P2", "P3"} & {card["person"] for card in review.cards().values()} == {"P2"}
    assert review.undo().status_code == 409
    assert list(read_json(labels_file(ward.workspace, "ward"))["labels"].values()) == [{"excluded": True}]

"""The built-in model's answers, put in a dataset's own words."""

import csv

import numpy as np
import pytest

from bedside.cli.review import Action, labels
from bedside.core.files import read_json, write_json
from bedside.faces.picture import Picture
from bedside.models.builtin import EXPRESSIONS, Reading
from bedside.readers.vocabulary import SEVEN_TO_THREE
from bedside.review import proposals
from bedside.review.proposals import Proposer, classes_of
from bedside.sources.labels.store import labels_file


@pytest.fixture
def always(monkeypatch):
    """Has the model see this expression in every face."""

    def seeing(expression):
        coarse = np.array([name == SEVEN_TO_THREE[expression] for name in ("negative", "neutral", "positive")], float)
        reading = Reading(3 * coarse, np.zeros(0), 0, np.array([name == expression for name in EXPRESSIONS], float))
        monkeypatch.setattr(proposals, "read_face", lambda _: reading)
        monkeypatch.setattr(proposals, "unreadable", lambda _: None)

    return seeing


@pytest.mark.parametrize(
    ("offered", "mapping", "seen", "proposed"),
    [
        ("positive neutral negative", {}, "fear", "negative"),
        ("neutral smiling", {}, "happiness", "smiling"),
        ("neutral smiling", {}, "sadness", None),
        ("neutral pain", {}, "disgust", "pain"),
        ("angry sad happy surprised", {}, "surprise", "surprised"),
        ("angry sad happy", {}, "fear", None),
        ("angry sad neutral", {"angry": "distress", "sad": "distress"}, "sadness", "sad"),
        ("grin blank", {"grin": "positive"}, "happiness", "grin"),
        ("happy neutral", {"happy": None}, "happiness", None),
        ("asleep awake", {}, "neutral", None),
    ],
)
def test_only_a_label_that_the_dataset_has_is_proposed(always, offered, mapping, seen, proposed):
    always(seen)
    opinion = Proposer(classes_of(offered.split(), mapping)).opinion(Picture(np.zeros((1, 1, 3))))
    assert (opinion and opinion.label) == proposed


def test_it_proposes_from_the_first_photo_and_gives_way_to_a_better_probe(ward, serve, always):
    always("neutral")

    def proposed():
        review = serve()
        answers = {file: card["opinion"] for file, card in review.cards(view="unlabelled").items()}
        ranking = review.get("listing", view="unlabelled").json()["ranking"]
        return answers[ward.UNLABELLED]["label"], ranking["is_builtin"]

    assert proposed() == ("positive", False)
    params = read_json(ward.workspace.params_file)
    params["datasets"]["ward"]["labels"] = {"map": {"positive": None}}
    write_json(ward.workspace.params_file, params)
    assert proposed() == ("neutral", True)


def test_an_export_has_proposals_and_accepting_one_counts_as_prompted(ward, always):
    always("happiness")
    labels(Action.EXPORT, "ward", table := ward.workspace.private / "todo.csv")
    with table.open(encoding="utf-8-sig") as file:
        assert [*csv.DictReader(file)] == [{"path": ward.UNLABELLED, "label": "", "proposed": "positive"}]
    table.write_bytes(table.read_bytes().replace(b",,", b",positive,"))
    labels(Action.IMPORT, "ward", table)
    (stored,) = read_json(labels_file(ward.workspace, "ward"))["labels"].values()
    assert stored == {"label": "positive", "origin": "human-labelled", "label_prompted": True}

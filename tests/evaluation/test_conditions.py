"""The simulated ward: what is drawn, and what is said of the figures."""

import numpy as np
import pandas as pd
import pytest

from bedside.core.intervals import Estimate
from bedside.evaluation.conditions import CONDITIONS, simulate
from bedside.evaluation.outcomes import outcomes_of_predict
from bedside.evaluation.results import Summary
from bedside.evaluation.views import BEFORE_SIMULATION, accuracy
from bedside.export.model import Prediction
from bedside.faces.locator import locate_photo
from bedside.faces.scene import MOUTH, RIGHT_BROW, face_size
from bedside.faces.settings import Locate
from bedside.report.ward import ward_sentence
from support.privacy import face


@pytest.fixture(scope="module", params=[0, 1], ids=["upright", "lying"])
def photo(request):
    pixels = np.ascontiguousarray(np.rot90(face(1), request.param))
    return pixels, locate_photo(pixels, Locate(profiles="never")).landmarks_xy


def test_each_condition_is_seeded_and_lies_where_it_should(photo):
    pixels, points = photo
    drawn = {name.removeprefix("simulated-"): simulate(name, *photo, "a") for name in CONDITIONS}

    def changed(name, places):
        x, y = np.atleast_2d(places).astype(int).T
        return np.abs(drawn[name][y, x].astype(int) - pixels[y, x]).max(axis=1) > 25

    for name, first in zip(CONDITIONS, drawn.values(), strict=True):
        assert np.array_equal(simulate(name, *photo, "a"), first)
        assert not np.array_equal(simulate(name, *photo, "b"), first)
    assert np.ptp(drawn["infrared"], axis=2).max() == 0
    assert 0.1 < drawn["dim-light"].mean() / pixels.mean() < 0.4
    assert face_size(points) * len(drawn["distance"]) / len(pixels) == pytest.approx(40, abs=1)
    assert changed("nasal-tube", points[33] + 0.06 * (points[8] - points[33])).all()
    assert changed("oxygen-mask", points[MOUTH]).mean() > 0.5 and not changed("oxygen-mask", points[RIGHT_BROW]).any()
    assert changed("pillow", points[[2, 14]]).sum() == 1 and not changed("pillow", points[[28, 30]]).any()


def test_no_answer_and_unknown_count_as_wrong_unless_the_class_is_unknown():
    scores = {"calm": 0.2, "pain": 0.8}
    rows = pd.DataFrame({"label": ["pain", "calm", "pain", "pain", "asleep"], "group": list("abcde")})
    said = [Prediction(label, 0.8, scores) for label in ("pain", "pain", "unknown")]
    table = outcomes_of_predict(rows, [*said, Prediction(reason="no face"), said[2]], ["calm", "pain"])
    assert table["right"].tolist() == [True, False, False, False, True]
    figures = {name: one.value for name, one in accuracy(table).estimates().items()}
    assert figures == pytest.approx({"accuracy": 0.4, "answered": 0.4, "accuracy_when_answered": 0.5})


@pytest.mark.parametrize(("mask", "distrusted"), [(0.8, False), (0.79, True)])
def test_a_model_is_not_to_be_trusted_where_it_loses_over_ten_points(mask, distrusted):
    values = dict.fromkeys(["main", BEFORE_SIMULATION, *CONDITIONS], 0.9) | {
        "commonest-class": 0.5,
        "simulated-oxygen-mask": mask,
    }
    views = {name: {"accuracy": Estimate(value)} for name, value in values.items()}
    said = ward_sentence(Summary.model_construct(views=views, ward_photos=40))
    assert said.startswith("Do not trust") == distrusted
    assert ("oxygen mask" in said) == distrusted and "simulated" in said and "pillow" not in said
    views["commonest-class"] = views["main"]
    assert "any ward" in ward_sentence(Summary.model_construct(views=views, ward_photos=40))

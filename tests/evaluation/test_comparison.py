import csv
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bedside.core.errors import BedsideError
from bedside.core.intervals import Resampling
from bedside.core.workspace import Workspace
from bedside.evaluation.comparison import all_tables, compare
from bedside.evaluation.results import Details, Result, SideSummary, Summary
from bedside.pipeline.params import validate
from bedside.report.formats import FORMATS

PEOPLE = np.random.default_rng(0).uniform(0.4, 0.9, 30)  # People differ far more than the models below.


def result(name, accuracy, test_data="same"):
    params = validate(
        {
            "sources": {"s": {}},
            "datasets": {"d": {"sources": ["s"]}},
            "experiments": {
                "e": {"dataset": "d", "model": "yolo11n", "ablation": {"name": "sweep", "variant": name.rstrip("012")}}
            },
            "ablations": {"sweep": {"base": "x", "reported": {"accuracy": {"base": 0.84}}}},
        }
    )
    draws = dict.fromkeys(("accuracy", "fpr95"), Resampling(pd.Series(range(30))).mean(accuracy).tolist())
    return Result(
        replace(params.experiment(Workspace(Path()), "e"), name=name),
        Summary(
            protocol="grouped", folds=1, people_identified=True, simulated=True, parameters=10**6, size_mb=4, views={}
        ),
        Details(
            fingerprint="",
            test_data=test_data,
            sizes={"main": {"samples": 90, "groups": 30}},
            confusion={},
            draws=draws,
        ),
    )


def validated(name, validation, test, *, ablation=True, data="same", warnings=()):
    """As results are stored today. Always answering 'calm' scores 0.5."""
    found, chance = result(name, test), {"accuracy": result("", np.full(30, 0.5)).details.draws["accuracy"]}
    draws, size = result("", validation).details.draws, {"samples": 60, "groups": 30}
    found.details.validation = SideSummary(
        data=data, size=size, groups_by_metric={}, draws=draws, constant_draws=chance
    )
    found.details.constant_draws = chance
    found.summary.commonest_class, found.summary.warnings = "calm", list(warnings)
    if ablation:
        return found
    settings = found.experiment.settings.model_copy(update={"ablation": None})
    return replace(found, experiment=replace(found.experiment, settings=settings, ablation=None))


def table(*results):
    return compare(list(results))


def test_pairing_finds_a_small_steady_gain_and_not_a_noisy_one():
    noise = np.tile([0.1, -0.08], 15)
    rows = table(
        result("base", PEOPLE),
        result("up", PEOPLE + 0.02),
        result("noisy", PEOPLE + noise),
        result("down", PEOPLE - 0.02),
    ).rows
    assert [row.verdict for row in rows] == ["baseline", "better", "no clear difference", "worse"]
    assert rows[1].score.low < rows[0].score.value
    assert [row.paper for row in rows] == [0.84, None, None, None]


def test_a_gain_smaller_than_the_spread_of_seeds_is_not_clear():
    shifts = {"base0": -0.03, "base1": 0, "base2": 0.03, "up0": -0.01, "up1": 0.02, "up2": 0.05}
    up = table(*(result(name, PEOPLE + shift) for name, shift in shifts.items())).rows[1]
    assert (up.seeds, up.verdict) == (3, "no clear difference")
    # The pooled two-sample t interval: 2.776 × 0.03 × √(2/3).
    assert (up.difference.value, up.difference.high) == pytest.approx((0.02, 0.088), abs=1e-3)


def test_results_on_different_test_data_are_never_ranked_together():
    results = [result("base", PEOPLE), result("other", PEOPLE, "different")]
    with pytest.raises(BedsideError, match="tested on different data"):
        table(*results)
    assert len(all_tables({found.name: found for found in results})) == 2


def test_names_stay_text_in_every_format():
    found = table(result("base", PEOPLE), result("down", PEOPLE - 0.02))
    found = replace(found, rows=[found.rows[0], replace(found.rows[1], variant="=a|b_[red]&")])
    assert "=a|b_[red]&" in FORMATS["terminal"]([found])
    assert r"=a\|b\_\[red\]\&" in FORMATS["markdown"]([found])
    assert r"=a|b\_[red]\&" in FORMATS["latex"]([found])
    last = list(csv.DictReader(io.StringIO(FORMATS["csv"]([found]))))[-1]
    assert (last["variant"], float(last["difference_value"])) == ("'=a|b_[red]&", pytest.approx(-0.02))


def test_a_metric_says_which_way_is_better():
    results = [result("base", PEOPLE - 0.3), result("higher", PEOPLE)]
    assert [compare(results, metric).rows[1].verdict for metric in ("accuracy", "fpr95")] == ["better", "worse"]


CONSTANT = "always 'calm' (commonest class)"
SHIFTS = {"base": (0, 0), "lucky": (-0.05, 0.05), "sound": (0.05, -0.05)}


def test_validation_decides_the_order_and_the_verdicts_whatever_the_test_says():
    results = {name: validated(name, PEOPLE + v, PEOPLE + t, ablation=False) for name, (v, t) in SHIFTS.items()}
    (found,) = all_tables(results)
    assert [(row.variant, row.verdict) for row in found.rows] == [
        ("sound", "baseline"),
        ("base", "worse"),
        ("lucky", "worse"),
        (CONSTANT, "worse"),
    ]
    assert [row.variant for row in table(*results.values()).rows] == ["base", "sound", "lucky", CONSTANT]


def test_an_ablation_keeps_its_baseline_and_the_csv_its_test_figures():
    tables = all_tables({name: validated(name, PEOPLE + v, PEOPLE + t) for name, (v, t) in SHIFTS.items()})
    base, sound, _, constant = csv.DictReader(io.StringIO(FORMATS["csv"](tables)))
    assert (base["verdict"], sound["verdict"], sound["test_verdict"]) == ("baseline", "better", "worse")
    figures = [float(sound[key]) for key in ("value", "difference_value", "validation_difference_value")]
    assert figures == pytest.approx([PEOPLE.mean() - 0.05, -0.05, 0.05])
    assert float(constant["value"]) == 0.5


@pytest.mark.parametrize("style", FORMATS)
@pytest.mark.parametrize("metric", ["accuracy", "fpr95"])
def test_every_format_has_the_constant_answer_and_the_warnings(style, metric):
    runs = [validated("base0", PEOPLE, PEOPLE, warnings=["never finds the class 'pain'"])]
    text = FORMATS[style]([compare([*runs, validated("base1", PEOPLE, PEOPLE)], metric)])
    assert CONSTANT in text and "never finds the class 'pain' with 1 of 2 seeds" in text


def test_the_constant_answer_is_named_after_the_one_whose_figures_it_shows():
    poor, good = (
        validated(name, PEOPLE + gain, PEOPLE, ablation=False) for name, gain in {"poor": 0, "good": 0.05}.items()
    )
    good.summary.commonest_class, good.details.constant_draws = "pain", result("", np.full(30, 0.3)).details.draws
    constant = compare([poor, good], best_first=True).rows[-1]
    assert (constant.variant, constant.score.value) == ("always 'pain' (commonest class)", pytest.approx(0.3))


def test_other_validation_samples_are_not_paired():
    other = table(validated("base", PEOPLE, PEOPLE), validated("other", PEOPLE + 0.05, PEOPLE, data="other")).rows[1]
    assert (other.verdict, other.validation.difference) == ("validated on other samples", None)


def test_results_of_the_first_release_compare_on_test_and_say_so():
    old = table(result("base", PEOPLE), result("up", PEOPLE + 0.02))
    assert [row.variant for row in old.rows] == ["base", "up"]
    mixed = table(result("base", PEOPLE), validated("up", PEOPLE - 0.1, PEOPLE + 0.02))
    for found in (old, mixed):
        assert found.rows[1].verdict == "better" and "verdicts are from the test" in found.note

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
from bedside.evaluation.results import Details, Result, Summary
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

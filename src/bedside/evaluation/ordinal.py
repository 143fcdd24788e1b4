"""How far a model's scores lie from the true ones, for every bootstrap draw at once."""

import numpy as np
import pandas as pd

from bedside.core.intervals import Resampling
from bedside.core.scale import Scale


def scale_scores(table: pd.DataFrame, classes: list[str], resampling: Resampling) -> dict[str, np.ndarray]:
    """`mae` is of the expected score, and `kappa` of its nearest level. Outcomes of plain classes have neither."""
    if "expected" not in table:
        return {}
    scale, truth, said = Scale(classes), table["score"].to_numpy(float), given_scores(table)
    draws = {}
    for suffix, counted in {"": ~np.isnan(truth), "_when_answered": ~np.isnan(truth + said)}.items():
        errors = np.where(counted, scale.errors(truth, said), 0)
        with np.errstate(invalid="ignore"):
            draws[f"mae{suffix}"] = resampling.mean(errors) / resampling.mean(counted)
        draws[f"kappa{suffix}"] = kappa(scale, resampling, np.where(counted, truth, np.nan), said)
    return draws


def given_scores(table: pd.DataFrame) -> np.ndarray:
    """NaN where a sample got no answer, or `unknown`."""
    return np.where((table["predicted"] < 0) | table["refused"], np.nan, table["expected"].to_numpy(float))


def kappa(scale: Scale, resampling: Resampling, truth: np.ndarray, said: np.ndarray) -> np.ndarray:
    """Cohen's, with quadratic weights, over the samples that have a true score. NaN where all agree on one level."""
    true, given = (scale.values[scale.nearest(each)] for each in (truth, scale.or_far_end(truth, said)))
    counted = ~np.isnan(truth)

    def mean(values: np.ndarray) -> np.ndarray:
        return resampling.mean(values * counted) / resampling.mean(counted)

    with np.errstate(invalid="ignore", divide="ignore"):
        by_chance = mean(true**2 + given**2) - 2 * mean(true) * mean(given)
        return 1 - mean((true - given) ** 2) / np.where(by_chance > 1e-9 * scale.span**2, by_chance, np.nan)

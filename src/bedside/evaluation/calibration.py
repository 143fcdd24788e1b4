"""What a model says against what is so, for a calibration plot."""

import numpy as np
import pandas as pd

from bedside.core.intervals import Estimate, Resampling, estimate_score
from bedside.core.scale import Scale
from bedside.evaluation.ordinal import given_scores
from bedside.evaluation.outcomes import shown

Point = tuple[float, Estimate]
_FEWEST_BINS, _MOST_BINS, _SAMPLES_A_BIN = 2, 10, 20


def calibration(table: pd.DataFrame, classes: list[str]) -> list[Point]:
    """Confidence and the share correct, or on a scale the expected and the true score, in bins of equal count."""
    rows = shown(table[table["truth"] >= 0])
    said, true = rows["confidence"].to_numpy(float), (rows["truth"] == rows["predicted"]).to_numpy(float)
    least, most = 0, 1
    if "expected" in rows:
        said, true, (least, most) = given_scores(rows), rows["score"].to_numpy(float), Scale(classes).values[[0, -1]]
    if not (count := np.isfinite(said).sum()):
        return []
    shares = np.linspace(0, 1, np.clip(count // _SAMPLES_A_BIN, _FEWEST_BINS, _MOST_BINS) + 1)[1:-1]
    bins, points = np.searchsorted(np.nanquantile(said, shares), said), []
    for number in np.unique(bins[np.isfinite(said)]):
        inside = (bins == number) & np.isfinite(said)
        resampling = Resampling(rows["group"][inside])
        observed = estimate_score(resampling.mean(true[inside]), resampling.groups, least, most)
        points.append((round(float(said[inside].mean()), 4), observed.rounded()))
    return points

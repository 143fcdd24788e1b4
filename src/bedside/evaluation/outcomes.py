"""What a model said about each test or validation sample, pooled over folds."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bedside.core.scale import Scale

if TYPE_CHECKING:
    from bedside.export.model import Prediction
    from bedside.training.prediction import Predictions

NOVELTY = "novelty/"
CHOSEN = "chosen"
MISS = -1
_CARRIED = ["sample", "subject", "clip", "group", "duplicate", "content_hash", "label", "attributes", "reason", "box"]


def outcomes(
    rows: pd.DataFrame, predictions: "Predictions", classes: list[str], scorer: str | None, scale: Scale | None = None
) -> pd.DataFrame:
    """`truth` and `predicted` index `classes`; a miss, and the truth of an unknown class, are -1.

    On a scale there are also the true `score` and the `expected` one, whose nearest level is what was predicted.
    """
    scores, table = predictions.scores, rows[_CARRIED]
    predicted = np.where(scores.any(axis=1), scores.argmax(axis=1), MISS)
    if scale:
        table = table.assign(score=rows["score"], expected=scale.expected(scores))
        predicted = scale.nearest(table["expected"])
    confidence = scores[np.arange(len(scores)), predicted]
    refused = False if predictions.unknown is None else predictions.unknown
    table = _judged(table.assign(predicted=predicted, confidence=confidence, refused=refused), classes)
    if predictions.detections is not None:
        table["detections"] = pd.Series(predictions.detections, dtype=object)
    for name, novelty in predictions.novelty.items():
        table[NOVELTY + name] = novelty
    if scorer:
        table[CHOSEN] = predictions.novelty[scorer]
    return table


def outcomes_of_predict(
    rows: pd.DataFrame, said: Sequence["Prediction"], classes: list[str], scale: Scale | None = None
) -> pd.DataFrame:
    """From what an export said of each row. The rows need only a `label`, a `group` and, on a scale, a `score`."""
    likeliest = [max(one.scores, key=one.scores.__getitem__, default=None) for one in said]
    answers = [one.label if one.label in classes else name for one, name in zip(said, likeliest, strict=True)]
    table = rows.assign(
        predicted=pd.Index(classes).get_indexer(pd.Index(answers)),
        confidence=np.array([one.score for one in said], float),
        refused=[one.label not in (None, *classes) for one in said],
        reason=[one.reason for one in said],
    )
    if scale:
        table["expected"] = np.array([one.expected for one in said], float)
    return _judged(table, classes)


def with_unanswered(table: pd.DataFrame, rows: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    """With `rows` that never reached the model."""
    if rows.empty:
        return table
    added = _judged(rows.assign(predicted=MISS, refused=False), classes)
    added = added.assign(seen=False, box=[np.zeros(4)] * len(rows), detections=[np.zeros((0, 6))] * len(rows))
    return pd.concat([table, added.filter(table.columns)], ignore_index=True)


def with_unreadable(table: pd.DataFrame, reasons: Sequence[str | None]) -> pd.DataFrame:
    """`predict` shows no model a face that has such a reason, so what the model said of it does not count."""
    table, given = table.copy(), pd.Series(reasons, table.index, "str")
    table.loc[given.notna(), ["predicted", "confidence", "refused", "right"]] = MISS, np.nan, False, False
    if "detections" in table:
        table["detections"] = table["detections"].where(given.isna(), table["detections"].map(lambda found: found[:0]))
    return table.assign(reason=given.fillna(table["reason"]))


def shown(table: pd.DataFrame) -> pd.DataFrame:
    """The outcomes of the samples that reached the model."""
    return table[table["confidence"].notna()]


def is_answered(table: pd.DataFrame) -> np.ndarray:
    return ((table["predicted"] != MISS) & ~table["refused"]).to_numpy()


def scale_of(table: pd.DataFrame, classes: list[str]) -> Scale | None:
    """The one that these outcomes were made with, if any."""
    return Scale(classes) if "expected" in table else None


def given_scores(table: pd.DataFrame) -> np.ndarray:
    """On a scale. NaN where a sample got no answer, or `unknown`."""
    return np.where(is_answered(table), table["expected"].to_numpy(float), np.nan)


def constant_answer(counts: pd.Series, scale: Scale | None) -> str:
    """The best single answer for labels with these counts. On a scale it is the median, whose mean error is least."""
    if not scale:
        return str(counts.idxmax())
    counts = counts.reindex(scale.levels, fill_value=0)
    return str((counts.cumsum() >= counts.sum() / 2).idxmax())


def dealt(rows: pd.DataFrame, among: str, most: int) -> pd.DataFrame:
    """Some rows, from each value of a column in turn. Ids are hashes, so they are random, and alike for every model."""
    rows = rows.sort_values("sample")
    return rows.loc[rows.groupby(among).cumcount().sort_values(kind="stable").index[:most]]


def captions(table: pd.DataFrame, classes: list[str]) -> list[str]:
    """Each sample's label, and the answer as it was scored. Classes are quoted, since one may be called "right"."""
    lines = []
    for row in table.itertuples():
        answer = "nothing" if row.predicted == MISS else f"'{classes[row.predicted]}'"
        label = f"'{row.label}'" + " (unknown)" * (row.truth < 0)
        lines.append(f"is {label}\n{'refused' if row.refused else f'answered {answer}'}")
    return lines


def novelty_by_scorer(table: pd.DataFrame) -> dict[str, np.ndarray]:
    return {name.removeprefix(NOVELTY): table[name].to_numpy() for name in table if name.startswith(NOVELTY)}


def _judged(table: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    truth = pd.Index(classes).get_indexer(table["label"])
    right = np.where(truth < 0, table["refused"], (truth == table["predicted"]) & ~table["refused"])
    return table.assign(truth=truth, right=right).reset_index(drop=True)

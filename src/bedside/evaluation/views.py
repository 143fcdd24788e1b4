"""Every figure of an experiment, by view and metric, as bootstrap draws."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bedside.core.errors import BedsideError, suggest
from bedside.core.intervals import Estimate, Resampling
from bedside.core.small_cells import reportable_groups
from bedside.evaluation import classification, detection
from bedside.evaluation.conditions import CONDITIONS
from bedside.evaluation.metrics import METRICS, RestsOn, metric_named
from bedside.evaluation.ordinal import scale_scores
from bedside.evaluation.outcomes import CHOSEN, MISS, constant_outcomes, novelty_by_scorer, shown

VALIDATION, WARNING = "validation", "warning"
BEFORE_SIMULATION = "before-simulation"
"""The test photos that get the ward conditions, as they were taken."""
CONSTANT = {"main": "commonest-class", VALIDATION: "validation-commonest-class"}
"""For a view, that of always answering the commonest class on its samples."""


@dataclass(frozen=True)
class View:
    samples: int
    groups: int
    draws: dict[str, np.ndarray]
    groups_by_metric: dict[str, int] = field(default_factory=dict)
    """For the metrics that rest on only some of the groups."""

    def estimates(self) -> dict[str, Estimate]:
        found = {metric: draws for metric, draws in self.draws.items() if not np.isnan(draws[0])}
        return {
            metric: metric_named(metric).estimate(draws, self.groups_by_metric.get(metric, self.groups))
            for metric, draws in found.items()
        }


def headline(table: pd.DataFrame, classes: list[str]) -> View:
    """Accuracy counts a sample that got no answer, and a known sample called unknown, as wrong."""
    resampling = Resampling(table["group"])
    draws = scale_scores(table, classes, resampling) | _accuracies(table, resampling)
    if (table["truth"] >= 0).any():
        draws |= _by_class(table, classes, resampling) | _on_known_classes(table[table["truth"] >= 0])
    if CHOSEN in table:
        draws |= _open_set(shown(table), shown(table)[CHOSEN].to_numpy())
    return View(len(table), resampling.groups, draws, _groups_by_metric(table, classes))


def constant(table: pd.DataFrame, classes: list[str], answer: str) -> View:
    """Always giving `answer`, on the same draws as the table's headline. It has no box, confidence or novelty."""
    given, resampling = constant_outcomes(table, classes, answer), Resampling(table["group"])
    draws = scale_scores(given, classes, resampling) | {"accuracy": resampling.mean(given["right"].to_numpy(float))}
    if len(known := given[given["truth"] >= 0]):
        draws |= _by_class(given, classes, resampling)
        if CHOSEN in table:
            draws["known_accuracy"] = Resampling(known["group"]).mean(known["right"].to_numpy(float))
    return View(len(table), resampling.groups, draws, _groups_by_metric(table, classes))


def accuracy(table: pd.DataFrame) -> View:
    """With the share answered, and none of the headline's other figures."""
    resampling = Resampling(table["group"])
    answering = {"accuracy_when_answered": table["group"][_is_answered(table)].nunique()}
    return View(len(table), resampling.groups, _accuracies(table, resampling), answering)


def side_views(table: pd.DataFrame, classes: list[str], merge: dict[str, dict[str, list[str]]]) -> dict[str, View]:
    subsets = reportable_groups(table)
    if table["seen"].any():
        subsets["unseen"] = ~table["seen"]
    if table["reason"].notna().any():
        subsets["filtered"] = table["reason"].isna()
    views = {name: accuracy(table[mask]) for name, mask in subsets.items() if mask.any()}
    for name, coarse in merge.items():
        if name in (VALIDATION, WARNING, BEFORE_SIMULATION, *CONDITIONS, *CONSTANT.values()):
            raise BedsideError(f"evaluate.merge.{name}: Bedside has a view of that name. Give yours another.")
        known = table[table["truth"] >= 0]
        renamed = {label: merged for merged, labels in coarse.items() for label in labels}
        for label in renamed.keys() - {*classes, *table["label"]}:
            raise BedsideError(f"evaluate.merge.{name}: there is no class '{label}'. {suggest(label, classes)}")
        names = np.array([*(renamed.get(label, label) for label in classes), ""])
        is_right = (names[known["truth"]] == names[known["predicted"]]) & ~known["refused"]
        views[name] = accuracy(known.assign(right=is_right))
    table = shown(table)
    for scorer, novelty in novelty_by_scorer(table).items():
        views[scorer] = View(
            len(table), table["group"].nunique(), _open_set(table, novelty), _groups_by_metric(table, classes)
        )
    return {name: view for name, view in views.items() if name not in ("main", "untouched")}


def _groups_by_metric(table: pd.DataFrame, classes: list[str]) -> dict[str, int]:
    """The recall of a class that two people show is a figure about two people, however many others were tested."""
    is_known = table["truth"] >= 0
    known, unknown = (table["group"][side].nunique() for side in (is_known, ~is_known))
    if not known:
        return {}
    by_class = table[is_known].groupby("truth")["group"].nunique()
    # A mean over classes is as uncertain as one figure about this many people.
    averaged = min(known, round(len(by_class) ** 2 / (1 / by_class).sum()))
    people = {
        RestsOn.ANSWERED: table["group"][_is_answered(table)].nunique(),
        RestsOn.KNOWN_CLASSES: known,
        RestsOn.EACH_CLASS: averaged,
        RestsOn.KNOWN_AND_UNKNOWN: min(known, unknown),
    }
    recalls = {f"recall/{classes[index]}": int(count) for index, count in by_class.items()}
    return recalls | {name: people[metric.rests_on] for name, metric in METRICS.items() if metric.rests_on in people}


def _is_answered(table: pd.DataFrame) -> np.ndarray:
    return ((table["predicted"] != MISS) & ~table["refused"]).to_numpy()


def _accuracies(table: pd.DataFrame, resampling: Resampling) -> dict[str, np.ndarray]:
    is_right, is_answered = table["right"].to_numpy(float), _is_answered(table)
    answered = resampling.mean(is_answered)
    with np.errstate(invalid="ignore"):
        when_answered = resampling.mean(is_right * is_answered) / answered
    return {"accuracy": resampling.mean(is_right), "answered": answered, "accuracy_when_answered": when_answered}


def _by_class(table: pd.DataFrame, classes: list[str], resampling: Resampling) -> dict[str, np.ndarray]:
    """Of the answers as given: a refusal is a miss, and an unknown sample that gets a class counts against it."""
    truth, answered = table["truth"].to_numpy(), np.where(table["refused"], MISS, table["predicted"])
    claimed = classification.confusion(resampling, truth, answered, len(classes)).sum(axis=1)[:, :-1]
    draws = {}
    if "detections" in table:
        detections, boxes = table["detections"].tolist(), np.array(table["box"].tolist())
        draws = detection.mean_average_precision(resampling, detections, boxes, truth)
        # For precision and recall, a detector's label counts only if its box is on the face.
        answered = np.where(detection.top_box_fits(detections, boxes), answered, MISS)
    matrix = classification.confusion(resampling, truth, answered, len(classes))[:, :-1]
    recalls = classification.class_recalls(matrix)
    draws |= classification.macro_scores(matrix, claimed)
    return draws | {f"recall/{label}": recalls[:, index] for index, label in enumerate(classes)}


def _on_known_classes(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Of the likeliest class, whatever the open-set threshold says."""
    right = table["truth"] == table["predicted"]
    draws = {"known_accuracy": Resampling(table["group"]).mean(right.to_numpy())} if CHOSEN in table else {}
    if len(rows := shown(table)):
        draws["calibration_error"] = classification.calibration_error(
            Resampling(rows["group"]), right[rows.index].to_numpy(), rows["confidence"].to_numpy(float)
        )
    return draws


def _open_set(table: pd.DataFrame, novelty: np.ndarray) -> dict[str, np.ndarray]:
    from bedside.models.open_set.metrics import open_set_metrics

    is_unknown = (table["truth"] < 0).to_numpy()
    if is_unknown.all() or not is_unknown.any():
        return {}
    resampling = Resampling(table["group"])
    order = np.argsort(novelty, kind="stable")  # Sorting sorted scores again is quick.
    groups = resampling.group_of_row[order]
    found = [open_set_metrics(novelty[order], is_unknown[order], counts[groups]) for counts in resampling.counts]
    return {metric: np.array([scores[metric] for scores in found]) for metric in found[0]}

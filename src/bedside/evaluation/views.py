"""Every figure of an experiment, by view and metric, as bootstrap draws."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bedside.core.errors import BedsideError, suggest
from bedside.core.intervals import Estimate, Resampling, gap_between
from bedside.core.small_cells import OTHERS, Cells, groups_by_attribute, people_of, pooled
from bedside.evaluation import classification, detection
from bedside.evaluation.conditions import CONDITIONS
from bedside.evaluation.metrics import METRICS, RestsOn, chief_metric, metric_named
from bedside.evaluation.ordinal import scale_scores
from bedside.evaluation.outcomes import CHOSEN, MISS, constant_outcomes, novelty_by_scorer, shown

VALIDATION, WARNING = "validation", "warning"
BEFORE_SIMULATION = "before-simulation"
"""The test photos that get the ward conditions, as they were taken."""
TRAINED_ON = "trained-on-"
"""With a number of people, a point of the learning curve."""
CONSTANT = {"main": "commonest-class", VALIDATION: "validation-commonest-class"}
"""For a view, that of always answering the commonest class on its samples."""


@dataclass(frozen=True)
class View:
    samples: int
    groups: int
    draws: dict[str, np.ndarray]
    groups_by_metric: dict[str, int] = field(default_factory=dict)
    """For the metrics that rest on only some of the groups."""
    differences: dict[str, Estimate] = field(default_factory=dict)
    """From another view, such as a group's gap to everyone else."""

    def estimates(self) -> dict[str, Estimate]:
        found = {metric: draws for metric, draws in self.draws.items() if not np.isnan(draws[0])}
        return {
            metric: metric_named(metric).estimate(draws, self.groups_by_metric.get(metric, self.groups))
            for metric, draws in found.items()
        } | self.differences


def headline(table: pd.DataFrame, classes: list[str]) -> View:
    """Accuracy counts a sample that got no answer, and a known sample called unknown, as wrong."""
    resampling = Resampling(table["group"])
    draws = scale_scores(table, classes, resampling) | _accuracies(table, resampling)
    if (table["truth"] >= 0).any():
        draws |= _by_class(table, classes, resampling) | _on_known_classes(table[table["truth"] >= 0])
    if len(classes) == 2:
        draws |= _two_class_aurocs(table, resampling)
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


def accuracy(table: pd.DataFrame, classes: list[str] | None = None) -> View:
    """With the share answered and, given a scale's `classes`, its errors. It has no figure by class."""
    resampling, answering = Resampling(table["group"]), table["group"][_is_answered(table)].nunique()
    draws = (scale_scores(table, classes, resampling) if classes else {}) | _accuracies(table, resampling)
    people = {name: answering for name in draws if METRICS[name].rests_on is RestsOn.ANSWERED}
    return View(len(table), resampling.groups, draws, people)


def side_views(
    table: pd.DataFrame, classes: list[str], merge: dict[str, dict[str, list[str]]], dataset: pd.DataFrame | None = None
) -> dict[str, View]:
    """`dataset` has the rows of everyone, if not all were tested."""
    views = {
        f"{attribute}={value}": view
        for attribute, cells in groups_by_attribute(table, dataset).items()
        for value, view in _group_views(table, classes, cells)
    }
    for name, left_out in {"unseen": table["seen"], "filtered": table["reason"].notna()}.items():
        if left_out.any() and not left_out.all():
            views[name] = accuracy(table[~left_out], classes)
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


def _group_views(table: pd.DataFrame, classes: list[str], cells: Cells) -> Iterator[tuple[str, View]]:
    """Of one attribute. No group has the recall of a class that too few show in any, since the total would tell it."""
    by_class = {f"recall/{label}": (table["truth"] == index).to_numpy() for index, label in enumerate(classes)}
    recalls = pooled(
        by_class | {OTHERS: (table["truth"] < 0).to_numpy()}, people_of(table).to_numpy(), [*cells.values()]
    )
    reported = [*recalls, "recall"] if by_class.keys() <= recalls.keys() else [*recalls]
    for value, inside in cells.items():
        view = accuracy(rows := table[inside], classes)
        if "expected" not in table and (rows["truth"] >= 0).any():
            found = _by_class(rows, classes, Resampling(rows["group"]))
            draws = view.draws | {name: found[name] for name in reported if name != OTHERS}
            view = replace(view, draws=draws, groups_by_metric=_groups_by_metric(rows, classes))
        if len(rest := table[np.any([*cells.values()], axis=0) & ~inside]):
            metric = chief_metric(view.draws)
            own, others = (each.estimates().get(metric) for each in (view, accuracy(rest, classes)))
            view = replace(view, differences={f"{metric}_gap": gap_between(own, others)} if own and others else {})
        yield value, view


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
        RestsOn.BOTH_SIDES: min(known, unknown) if CHOSEN in table else int(by_class.min()),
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


def _two_class_aurocs(table: pd.DataFrame, resampling: Resampling) -> dict[str, np.ndarray]:
    """A pair with an unanswered sample is ranked wrongly. In an open set, the name `auroc` is the scorer's."""
    from bedside.models.open_set.metrics import curve

    truth, is_answered = table["truth"].to_numpy(), _is_answered(table)
    if not all((is_answered & (truth == side)).any() for side in (0, 1)):
        return {}
    ranked = is_answered & (truth >= 0)
    # A detector's two confidences need not add up to one.
    leaning = (table["confidence"] * (2 * table["predicted"] - 1)).to_numpy(float)[ranked]
    order = np.argsort(leaning, kind="stable")
    leaning, is_second, groups = leaning[order], truth[ranked][order] == 1, resampling.group_of_row[ranked][order]
    when_answered = np.array([curve(leaning, is_second, counts[groups]).area for counts in resampling.counts])
    with np.errstate(invalid="ignore"):
        pairs = np.prod([resampling.mean(ranked & (truth == at)) / resampling.mean(truth == at) for at in (0, 1)], 0)
    return ({} if CHOSEN in table else {"auroc": when_answered * pairs}) | {"auroc_when_answered": when_answered}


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

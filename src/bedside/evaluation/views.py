"""Every figure of an experiment, by view and metric, as bootstrap draws."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bedside.core.errors import BedsideError, suggest
from bedside.core.intervals import Estimate, Resampling, gap_between
from bedside.core.small_cells import OTHERS, Cells, groups_by_attribute, people_of, pooled
from bedside.evaluation import metrics
from bedside.evaluation.conditions import CONDITIONS
from bedside.evaluation.metrics import METRICS, RestsOn, Scores, chief_metric, metric_named
from bedside.evaluation.outcomes import CHOSEN, is_answered, novelty_by_scorer, scale_of, shown

VALIDATION, WARNING = "validation", "warning"
BEFORE_SIMULATION = "before-simulation"
"""The test photos that get the ward conditions, as they were taken."""
TRAINED_ON = "trained-on-"
"""With a number of people, a point of the learning curve."""
CONSTANT = {"main": "commonest-class", VALIDATION: "validation-commonest-class"}
"""For a view, that of always answering the commonest class on its samples."""


@dataclass
class View:
    samples: int
    groups: int
    draws: Scores
    groups_by_metric: dict[str, int]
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
    draws = metrics.overall(table, classes, resampling) | metrics.by_class(table, classes, resampling)
    draws |= metrics.on_known_classes(table)
    if len(classes) == 2:
        draws |= metrics.two_class_aurocs(table, resampling)
    if CHOSEN in table:
        draws |= metrics.open_set(shown(table), shown(table)[CHOSEN].to_numpy())
    return _view(table, draws, classes)


def constant(table: pd.DataFrame, classes: list[str], answer: str) -> View:
    """Always giving `answer`, on the same draws as the table's headline. It has no box, confidence or novelty."""
    at, resampling = classes.index(answer), Resampling(table["group"])
    given = table.assign(predicted=at, confidence=np.nan, refused=False, right=table["truth"] == at)
    if scale := scale_of(table, classes):
        given["expected"] = scale.values[at]
    draws = metrics.overall(given, classes, resampling)
    del draws["answered"], draws["accuracy_when_answered"]
    draws |= metrics.by_class(given.drop(columns="detections", errors="ignore"), classes, resampling)
    return _view(table, draws | metrics.on_known_classes(given), classes)


def accuracy(table: pd.DataFrame, classes: list[str] | None = None) -> View:
    """With the share answered and, given a scale's `classes`, its errors. It has no figure by class."""
    return _view(table, metrics.overall(table, classes, Resampling(table["group"])), classes)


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
        views[scorer] = _view(table, metrics.open_set(table, novelty), classes)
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
        if not scale_of(table, classes):
            found = metrics.by_class(rows, classes, Resampling(rows["group"]))
            view.draws.update({name: found[name] for name in reported if name in found})
        if len(rest := table[np.any([*cells.values()], axis=0) & ~inside]):
            metric = chief_metric(view.draws)
            own, others = (each.estimates().get(metric) for each in (view, accuracy(rest, classes)))
            if own and others:
                view.differences[f"{metric}_gap"] = gap_between(own, others)
        yield value, view


def _view(table: pd.DataFrame, draws: Scores, classes: list[str] | None) -> View:
    """The recall of a class that two people show is a figure about two people, however many others were tested."""
    is_known = table["truth"] >= 0
    known, unknown = (table["group"][side].nunique() for side in (is_known, ~is_known))
    by_class = table[is_known].groupby("truth")["group"].nunique()
    people = {RestsOn.ANSWERED: table["group"][is_answered(table)].nunique()}
    if known:
        people[RestsOn.KNOWN_CLASSES] = known
        # A mean over classes is as uncertain as one figure about this many people.
        people[RestsOn.EACH_CLASS] = min(known, round(len(by_class) ** 2 / (1 / by_class).sum()))
        people[RestsOn.BOTH_SIDES] = min(known, unknown) if CHOSEN in table else int(by_class.min())
    counts = {f"recall/{label}": int(by_class[at]) for at, label in enumerate(classes or []) if at in by_class}
    counts |= {name: people[metric.rests_on] for name, metric in METRICS.items() if metric.rests_on in people}
    return View(len(table), table["group"].nunique(), draws, counts)

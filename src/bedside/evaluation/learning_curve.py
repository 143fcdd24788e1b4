"""What a probe would score on validation, had it learned from a half, a quarter or an eighth of its people."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
from scipy.special import softmax

from bedside.core.errors import BedsideError
from bedside.dataset.split.partitions import partitions, unanswerable
from bedside.evaluation.metrics import METRICS, chief_metric
from bedside.evaluation.outcomes import outcomes, shown, with_unanswered
from bedside.evaluation.views import TRAINED_ON, View, accuracy
from bedside.models.family import ProbeFamily
from bedside.training.folds import at_most
from bedside.training.prediction import Predictions
from bedside.training.stored import StoredExperiment

_HALVINGS, _FEWEST_PEOPLE = 3, 3
# One turn costs less than one fit on all the training samples. Small sets need several, to even out who was drawn.
_MOST_TURNS, _SAMPLES_FOR_ALL_TURNS = 5, 2000


def learning_curve(experiment: StoredExperiment, validation: pd.DataFrame) -> dict[str, View]:
    """By the number of training people. No fit is scored on its test people, and nothing is chosen by the curve.

    `validation` has the trained model's outcomes. They are the last point, and what it left unanswered is so at each.
    """
    split, settings, classes = experiment.dataset.settings.split, experiment.settings, experiment.record().classes
    if not isinstance(settings.family, ProbeFamily) or split.protocol == "leaky":
        return {}
    table = experiment.dataset.manifest("filter")
    table = table[table["parent"].isna()]
    turns = np.clip(_SAMPLES_FOR_ALL_TURNS // len(table), 1, _MOST_TURNS)
    parts = [part for part in islice(partitions(table, split), turns) if len(part.val)]
    parts = [replace(part, train=at_most(settings.train.max_originals, part.train)) for part in parts]
    everyone = round(np.mean([part.train["group"].nunique() for part in parts] or 0))
    sizes = [size for halvings in range(_HALVINGS, 0, -1) if (size := everyone >> halvings) >= _FEWEST_PEOPLE]
    if not sizes:
        return {}
    answered = shown(validation[validation["fit"].isin([part.name for part in parts])])
    needed = table["sample"].isin(pd.concat([answered["sample"], *(part.train["sample"] for part in parts)]))
    refitted, rng, found = _refitting(experiment, classes, table[needed]), np.random.default_rng(settings.seed), []
    for part in parts:
        own, people = validation[validation["fit"] == part.name], np.unique(part.train["group"])
        lost = with_unanswered(own.drop(shown(own).index), unanswerable(table, split, part), classes)
        for _ in range(turns // len(parts)):
            order = rng.permutation(people)  # A smaller set of people lies within the larger ones.
            said = {size: refitted(part.train[part.train["group"].isin(order[:size])], shown(own)) for size in sizes}
            said[everyone] = shown(own)
            found.append({size: pd.concat([of, lost]) for size, of in said.items() if of is not None})
    views = {
        size: accuracy(pd.concat([turn[size] for turn in found], ignore_index=True), classes)
        for size in (*sizes, everyone)
        if all(size in turn for turn in found)
    }
    if not (half := views.get(everyone // 2)):
        return {}
    metric, last = chief_metric(half.draws), views[everyone]
    change = METRICS[metric].difference(last.draws[metric] - half.draws[metric], last.groups)
    last.differences[f"{metric}_change"] = change
    return {f"{TRAINED_ON}{size}": replace(view, draws={metric: view.draws[metric]}) for size, view in views.items()}


def _refitting(
    experiment: StoredExperiment, classes: list[str], rows: pd.DataFrame
) -> Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame | None]:
    """Fits the probe to some of `rows`, which are measured once, and gives its outcomes on others."""
    settings, samples, scale = experiment.settings, experiment.samples(rows), experiment.settings.scale(classes)
    # Not imported, or an edit to the probe would evaluate every model again.
    measured = settings.family.module("fit").measurements(settings, samples)
    fit_head = settings.family.module("head").fit_head

    def refitted(train: pd.DataFrame, validated: pd.DataFrame) -> pd.DataFrame | None:
        seen, unseen = (pd.Index(samples.rows["sample"]).get_indexer(part["sample"]) for part in (train, validated))
        targets, people = samples.targets(classes)[seen], train["group"].to_numpy(str)
        try:
            head = fit_head(measured[seen], targets, people, len(classes), settings.train.balance, settings.seed, scale)
        except BedsideError:  # They show too few classes.
            return None
        said = Predictions(softmax(head.logits(measured[unseen]), axis=1), unknown=validated["refused"].to_numpy())
        return outcomes(samples.rows.iloc[unseen], said, classes, None, scale)

    return refitted

"""From an experiment's outcomes to what is stored of them."""

import numpy as np
import pandas as pd

from bedside.core.files import digest
from bedside.core.intervals import Estimate, Resampling, estimate_score
from bedside.dataset.split.partitions import REFIT
from bedside.dataset.stored import StoredDataset
from bedside.evaluation.outcomes import given_scores, scale_of, shown
from bedside.evaluation.results import Details, Draws, SideSummary, Size, Summary
from bedside.evaluation.shortcomings import shortcomings
from bedside.evaluation.views import BEFORE_SIMULATION, CONSTANT, VALIDATION, View
from bedside.training.record import Record

_FEWEST_BINS, _MOST_BINS, _SAMPLES_A_BIN = 2, 10, 20


def summarize(
    views: dict[str, View], record: Record, table: pd.DataFrame, dataset: StoredDataset, commonest: str
) -> Summary:
    fit, scale = record.fits[record.exported], scale_of(table, record.classes)
    figures = {name: {key: one.rounded() for key, one in view.estimates().items()} for name, view in views.items()}
    return Summary(
        protocol=dataset.settings.split.protocol,
        folds=record.folds,
        people_identified=bool(table["subject"].notna().all()),
        simulated=dataset.is_simulated,
        parameters=fit.parameters,
        size_mb=round(fit.weights_bytes / 1e6, 3),
        views=figures,
        refitted=record.exported == REFIT,
        commonest_class=commonest,
        ward_photos=views[BEFORE_SIMULATION].samples if BEFORE_SIMULATION in views else 0,
        warnings=[str(one) for one in shortcomings(figures, commonest)],
        validation_is_test=not any(name.startswith("val_") for fit in record.fits.values() for name in fit.history[-1]),
        scale=tuple(scale.values[[0, -1]]) if scale else None,
    )


def detail(
    views: dict[str, View], record: Record, table: pd.DataFrame, validation: pd.DataFrame, confusion: pd.DataFrame
) -> Details:
    sizes = {name: Size(samples=view.samples, groups=view.groups) for name, view in views.items()}
    return Details(
        fingerprint=record.fingerprint,
        test_data=_digest(table),
        sizes=sizes,
        groups_by_metric=views["main"].groups_by_metric,
        confusion=confusion.to_dict("index"),
        draws=_stored(views["main"]),
        constant_draws=_stored(views[CONSTANT["main"]]),
        calibration=calibration(table, record.classes),
        validation=SideSummary(
            data=_digest(validation),
            size=sizes[VALIDATION],
            groups_by_metric=views[VALIDATION].groups_by_metric,
            draws=_stored(views[VALIDATION]),
            constant_draws=_stored(views[CONSTANT[VALIDATION]]),
        ),
    )


def calibration(table: pd.DataFrame, classes: list[str]) -> list[tuple[float, Estimate]]:
    """Confidence and the share correct, or on a scale the expected and the true score, in bins of equal count."""
    rows = shown(table[table["truth"] >= 0])
    if scale := scale_of(rows, classes):
        rows, ends = rows.assign(said=given_scores(rows), true=rows["score"]).dropna(subset="said"), scale.values
    else:
        rows, ends = rows.assign(said=rows["confidence"], true=rows["truth"] == rows["predicted"]), np.array([0, 1])
    if rows.empty:
        return []
    shares = np.linspace(0, 1, np.clip(len(rows) // _SAMPLES_A_BIN, _FEWEST_BINS, _MOST_BINS) + 1)[1:-1]
    rows, points = rows.astype({"said": float, "true": float}), []
    for _, inside in rows.groupby(np.searchsorted(np.quantile(rows["said"], shares), rows["said"])):
        resampling = Resampling(inside["group"])
        observed = estimate_score(resampling.mean(inside["true"].to_numpy()), resampling.groups, ends[0], ends[-1])
        points.append((round(float(inside["said"].mean()), 4), observed.rounded()))
    return points


def _digest(table: pd.DataFrame) -> str:
    known = (table["truth"] >= 0).tolist()
    contents = table["content_hash"].fillna(table["sample"])  # A file that could not be read has none.
    return digest(sorted(zip(contents, table["label"], table["group"], known, strict=True)))


def _stored(view: View) -> Draws:
    return {
        metric: [None if np.isnan(value) else round(value, 6) for value in draws.tolist()]
        for metric, draws in view.draws.items()
        if "/" not in metric
    }

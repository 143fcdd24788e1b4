"""From an experiment's outcomes to what is stored of them."""

import numpy as np
import pandas as pd

from bedside.core.files import digest
from bedside.core.intervals import Estimate
from bedside.core.scale import Scale
from bedside.dataset.split.partitions import REFIT
from bedside.dataset.stored import StoredDataset
from bedside.evaluation.calibration import calibration
from bedside.evaluation.metrics import METRICS, chief_metric
from bedside.evaluation.results import Details, Draws, SideSummary, Size, Summary
from bedside.evaluation.views import BEFORE_SIMULATION, CONSTANT, VALIDATION, View
from bedside.training.record import Record


def summarize(
    views: dict[str, View], record: Record, table: pd.DataFrame, dataset: StoredDataset, commonest: str
) -> Summary:
    fit = record.fits[record.exported]
    return Summary(
        protocol=dataset.settings.split.protocol,
        folds=record.folds,
        people_identified=bool(table["subject"].notna().all()),
        simulated=dataset.is_simulated,
        parameters=fit.parameters,
        size_mb=round(fit.weights_bytes / 1e6, 3),
        views={
            name: {metric: estimate.rounded() for metric, estimate in view.estimates().items()}
            for name, view in views.items()
        },
        refitted=record.exported == REFIT,
        commonest_class=commonest,
        ward_photos=views[BEFORE_SIMULATION].samples if BEFORE_SIMULATION in views else 0,
        warnings=shortcomings(views, commonest),
        validation_is_test=not any(name.startswith("val_") for fit in record.fits.values() for name in fit.history[-1]),
        scale=tuple(Scale(record.classes).values[[0, -1]]) if "expected" in table else None,
    )


def shortcomings(views: dict[str, View], commonest: str) -> list[str]:
    """What a headline can hide: that a constant answer does as well, or that a class is never recognized."""
    metric = chief_metric(views["main"].draws)
    sign = 1 if METRICS[metric].higher_is_better else -1

    def figure(view: str) -> Estimate:
        return views[view].estimates()[metric]

    def beats_constant(value: float | None, view: str) -> bool:
        return value is not None and sign * value > sign * figure(CONSTANT[view]).value

    sides, found, answer = {"validation": VALIDATION, "test": "main"}, [], f"always answering '{commonest}'"
    if failed := [side for side, view in sides.items() if not beats_constant(figure(view).value, view)]:
        found.append(f"is no better than {answer} on {' and '.join(failed)} data")
    elif not all(beats_constant(end, "main") for end in (figure("main").low, figure("main").high)):
        found.append(f"is not clearly better than {answer} on test data")
    if metric != "accuracy":
        return found
    # Validation speaks for a class that no test sample shows.
    figures = views[VALIDATION].estimates() | views["main"].estimates()
    recalls = {name.removeprefix("recall/"): of.value for name, of in figures.items() if name.startswith("recall/")}
    return found + [f"never finds the class '{label}'" for label in sorted(recalls) if recalls[label] == 0]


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

"""From an experiment's outcomes to what is stored of them."""

import numpy as np
import pandas as pd

from bedside.core.files import digest
from bedside.dataset.stored import StoredDataset
from bedside.evaluation.results import Details, Size, Summary
from bedside.evaluation.views import View
from bedside.training.record import Record


def summarize(views: dict[str, View], record: Record, table: pd.DataFrame, dataset: StoredDataset) -> Summary:
    fit = record.fits[record.exported]
    return Summary(
        protocol=dataset.settings.split.protocol,
        folds=len(record.fits),
        people_identified=bool(table["subject"].notna().all()),
        simulated=dataset.is_simulated,
        parameters=fit.parameters,
        size_mb=round(fit.weights_bytes / 1e6, 3),
        views={
            name: {metric: estimate.rounded() for metric, estimate in view.estimates().items()}
            for name, view in views.items()
        },
    )


def detail(views: dict[str, View], record: Record, table: pd.DataFrame, confusion: pd.DataFrame) -> Details:
    known = table["truth"] >= 0
    return Details(
        fingerprint=record.fingerprint,
        test_data=digest(
            sorted(zip(table["content_hash"], table["label"], table["group"], known.tolist(), strict=True))
        ),
        sizes={name: Size(samples=view.samples, groups=view.groups) for name, view in views.items()},
        groups_by_metric=views["main"].groups_by_metric,
        confusion=confusion.to_dict("index"),
        draws={
            metric: [None if np.isnan(value) else round(value, 6) for value in draws.tolist()]
            for metric, draws in views["main"].draws.items()
            if "/" not in metric
        },
    )

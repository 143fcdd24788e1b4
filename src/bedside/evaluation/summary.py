"""From an experiment's outcomes to what is stored of them."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from bedside.evaluation.results import FORMAT_VERSION
from bedside.evaluation.views import View
from bedside.files import digest
from bedside.training.record import Record


def summarize(
    views: dict[str, View], record: Record, table: pd.DataFrame, protocol: str, simulated: bool
) -> dict[str, Any]:
    fit = record.fits[record.exported]
    return {
        "protocol": protocol,
        "folds": len(record.fits),
        "people_identified": bool(table["subject"].notna().all()),
        "simulated": simulated,
        "parameters": fit.parameters,
        "size_mb": round(fit.weights_bytes / 1e6, 3),
        "views": {
            name: {
                metric: {key: value if value is None else round(value, 4) for key, value in asdict(estimate).items()}
                for metric, estimate in view.estimates().items()
            }
            for name, view in views.items()
        },
    }


def detail(views: dict[str, View], record: Record, table: pd.DataFrame, confusion: pd.DataFrame) -> dict[str, Any]:
    known = table["truth"] >= 0
    tested = sorted(zip(table["content_hash"], table["label"], table["group"], known.tolist(), strict=True))
    return {
        "version": FORMAT_VERSION,
        "fingerprint": record.fingerprint,
        "test_data": digest(tested),
        "sizes": {name: {"samples": view.samples, "groups": view.groups} for name, view in views.items()},
        "groups_by_metric": views["main"].groups_by_metric,
        "confusion": confusion.to_dict("index"),
        "draws": {
            metric: [None if np.isnan(value) else round(value, 6) for value in draws.tolist()]
            for metric, draws in views["main"].draws.items()
            if "/" not in metric
        },
    }

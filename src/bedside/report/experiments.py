"""One experiment in detail: what it was scored on, where it errs, and what an open set refuses."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from bedside.core.intervals import Estimate, Resampling, estimate_share, groups_needed
from bedside.evaluation.metrics import METRICS
from bedside.evaluation.results import PREDICTIONS_FILE, VALIDATION_FILE, Result
from bedside.evaluation.views import VALIDATION
from bedside.models.open_set.detector import NoveltyRule
from bedside.report.answers import counted, listed, percent_with_interval, quoted
from bedside.report.charts import Chart, curves
from bedside.report.datasets import DatasetFacts, SplitCounts
from bedside.report.templating import say

_MISTAKES_NAMED, _WIDTHS_GIVEN = 3, 3
_WIDTHS = [digit * 10.0**power for power in range(4, -5, -1) for digit in (5, 2, 1)]


@dataclass(frozen=True)
class Refusals:
    """Of an open-set model on the test. A share is None where the test has no such sample."""

    decision: NoveltyRule
    """That of the exported model."""
    known: Estimate | None
    unknown: Estimate | None

    def sentence(self) -> str:
        shares = {"unknown": self.unknown, "known": self.known}
        parts = [f"{percent_with_interval(share)} of {kind} samples" for kind, share in shares.items() if share]
        return f"On test it refuses {' and '.join(parts)}."


@dataclass(frozen=True)
class ExperimentFacts:
    result: Result
    data: DatasetFacts
    latency_ms: float
    scored_on: list[str]
    """Sentences that account for every sample of the dataset's test and validation splits."""
    refusals: Refusals | None

    @classmethod
    def read(cls, result: Result, datasets: Mapping[str, DatasetFacts], latency_ms: float) -> Self:
        data = datasets[result.experiment.dataset.name]
        folder, record = result.experiment.folder("evaluate"), result.experiment.record()
        tested = pd.read_parquet(folder / PREDICTIONS_FILE, columns=["label", "group", "truth", "refused"])
        scored_on = [_accounted(result, "main", tested["label"], data.splits.get("test") or data.splits.get("cv"))]
        if result.details.validation and not result.summary.validation_is_test:
            labels = pd.read_parquet(folder / VALIDATION_FILE, columns=["label"])["label"]
            scored_on.insert(0, _accounted(result, VALIDATION, labels, data.splits.get("val")))
        decision, is_known = record.fits[record.exported].details, tested["truth"] >= 0
        refusals = Refusals(decision, _refused(tested[is_known]), _refused(tested[~is_known])) if decision else None
        return cls(result, data, latency_ms, scored_on, refusals)

    @property
    def description(self) -> str:
        settings, summary = self.result.experiment.settings, self.result.summary
        training = say("training", self.result, self.data)
        testing = say("testing", settings, summary, self.data.dataset.shows_faces)
        return " ".join(filter(None, [say("model", settings, summary), training, testing]))

    @property
    def params(self) -> dict[str, Any]:
        """Without paths, which may name a person or a machine. Most of a probe's hold for only some encoders."""
        settings = self.result.experiment.settings
        is_probe, left_out = settings.family.reads_originals, {"pretrained", "encoder", "device"}
        return {
            name: value
            for part in ([settings.options] if is_probe else [settings.train, settings.options])
            for name, value in part.model_dump(mode="json", exclude=left_out, exclude_defaults=is_probe).items()
            if value is not None
        }

    @property
    def plots(self) -> list[Path]:
        """Without the confusion matrix, which the page sets as a table."""
        return [path for path in sorted(self.result.plots.glob("*.png")) if path.stem != "confusion"]

    @cached_property
    def curves(self) -> dict[str, Chart]:
        return dict(curves(self.result))

    @property
    def pictures_of_people(self) -> list[Path]:
        experiment = self.result.experiment
        return sorted(experiment.folder("evaluate").glob("*.png")) if experiment.dataset.is_public else []

    def people_needed(self) -> dict[float, int]:
        """How many test people, in all, would narrow its interval to each of the next round widths."""
        name, details = self.result.summary.metric, self.result.details
        figure, metric, draws = self.result.main[name], METRICS[name], np.array(details.draws[name], float)
        if figure.low is None or figure.high is None:
            return {}
        return {
            width: _rounded_up(groups_needed(draws, details.test.size.groups, width, metric.least, metric.most))
            for width in [width for width in _WIDTHS if width < 0.9 * (figure.high - figure.low)][:_WIDTHS_GIVEN]
        }

    def commonest_mistakes(self) -> list[tuple[str, str, int]]:
        """The true class, the answer, and how often."""
        cells = self.result.details.confusion.items()
        wrong = [(true, said, count) for true, row in cells for said, count in row.items() if count and said != true]
        return sorted(wrong, key=lambda mistake: -mistake[2])[:_MISTAKES_NAMED]


def _accounted(result: Result, view: str, labels: pd.Series, split: SplitCounts | None) -> str:
    """Under cross-validation there is no validation split: each fold holds out some of its training people."""
    size, name = result.details.sizes[view], "Validation" if view == VALIDATION else "Test"
    text = f"{name}: {counted(size.samples, 'sample')} of {result.people(size.groups)}"
    if split is None:
        return f"{text}, pooled over the folds, where a sample counts once for each fold that held it out."
    left_out, total, changes = sorted(split.labels.keys() - set(labels)), sum(split.labels.values()), []
    if others := sum(split.labels[label] for label in left_out):
        changes.append(f"less {others:,} of {listed(quoted(left_out))}, which this model is not scored on there")
    if (copies := size.samples - (total - others)) > 0:
        changes.append(f"plus {counted(copies, 'augmented copy', 'augmented copies')}")
    return f"{text}. That is the split's {total:,}, {', '.join(changes)}." if changes else f"{text}."


def _rounded_up(count: int) -> int:
    step = 10 ** max(len(str(count)) - 2, 0)
    return step * math.ceil(count / step)


def _refused(rows: pd.DataFrame) -> Estimate | None:
    if rows.empty:
        return None
    resampling = Resampling(rows["group"])
    return estimate_share(resampling.mean(rows["refused"].to_numpy(float)), resampling.groups)

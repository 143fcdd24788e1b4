"""What was found of a model on new data, as a table, a page and lines for the terminal."""

from collections import Counter
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from bedside.core.files import whole_folder, write_text
from bedside.core.intervals import Estimate
from bedside.core.tables import write_csv
from bedside.evaluation.drift import Drift, Profile, Verdict
from bedside.evaluation.home import FILE, Home
from bedside.evaluation.measures import MeasuringModel, measure_named
from bedside.evaluation.metrics import chief_metric
from bedside.evaluation.results import COLUMNS, figure_rows
from bedside.evaluation.views import View
from bedside.report.answers import Answer, Tone, counted, percent_with_interval
from bedside.report.glossary import metric_meaning
from bedside.report.templating import environment

FILES = {"results.csv", "index.html", FILE}
_TONES = {Verdict.DRIFT: Tone.BAD, Verdict.CANNOT_TELL: Tone.CAUTION, Verdict.NO_DRIFT: Tone.GOOD}


@dataclass
class Findings:
    """Aggregates only: it names no file and nobody."""

    model: MeasuringModel
    home: Home
    baseline: Home
    """What drift is judged against: the model's home, or an earlier evaluation."""
    samples: int
    people: int | None
    """None if nothing says whose the files are."""
    rejected: Counter[str]
    """The samples that got no answer, by reason. Those with a label count as wrong."""
    left_out: Counter[str]
    """What may not be used or is no sample, and so counts nowhere."""
    profile: Profile
    drift: Drift
    views: dict[str, View] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        return self.drift.verdict

    def counts(self) -> dict[str, dict[str, Any]]:
        """The views that need no labels."""
        return {
            "verdict": {str(self.verdict): 1},
            "moved": dict.fromkeys(self.drift.moved, 1),
            "size": {"samples": self.samples} | ({"people": self.people} if self.people else {}),
            "measures": {name: one.mean for name, one in self.profile.items()},
            "baseline-measures": {name: one.mean for name, one in self.baseline.profile.items()},
        }

    def figures(self) -> dict[str, dict[str, Estimate]]:
        """By view and metric, as results.csv has them."""
        views = {name: view.estimates() for name, view in self.views.items()} | {"home": self.home.figures}
        rest = {"rejected": self.rejected, "left-out": self.left_out, "warning": dict.fromkeys(self.warnings, 1)}
        views |= {name: {key: Estimate(one) for key, one in of.items()} for name, of in (self.counts() | rest).items()}
        return {name: {key: one.rounded() for key, one in view.items()} for name, view in views.items()}

    def results(self) -> pd.DataFrame:
        """What results.csv holds."""
        return pd.DataFrame(self._rows(), columns=list(COLUMNS))

    def answers(self) -> list[Answer]:
        against = [f"It is compared with {self.baseline.about}."] * (self.verdict != Verdict.CANNOT_TELL)
        drift = Answer("", self.drift.why, against, _TONES[self.verdict])
        warnings = [Answer("", warning, tone=Tone.CAUTION) for warning in self.warnings]
        scored = f"{self.views['main'].samples:,}" if self.views else "none"
        read = Answer("", f"It read {counted(self.samples, 'sample')}, and scored {scored} by label.", self._losses())
        return [*([self._score()] if self.views else []), drift, *warnings, read]

    def write(self, out: Path) -> None:
        """`home.json` lets a later evaluation take this one as its baseline."""
        page = environment().from_string((files(__package__) / "page.html").read_text(encoding="utf-8"))
        words = {"chief_metric": chief_metric, "metric_meaning": metric_meaning, "measure_named": measure_named}
        with whole_folder(out) as folder:
            write_csv(folder / "results.csv", COLUMNS, self._rows())
            write_text(folder / "index.html", page.render(found=self, figures=self.figures(), **words))
            Home(fingerprint=self.model.fingerprint, about="an earlier evaluation", profile=self.profile).write(folder)

    def _rows(self) -> list[dict[str, Any]]:
        about = {"experiment": self.model.bundle.name, "dataset": "new-data", "protocol": "external"}
        return figure_rows(about | self.model.bundle.experiment.model_dump(include={"model", "seed"}), self.figures())

    def _score(self) -> Answer:
        view, figures = self.views["main"], self.views["main"].estimates()
        details = [f"It answers {percent_with_interval(figures['answered'])}, and a missing answer counts as wrong."]
        if self.home.figures:
            details.append(f"On {self.home.about}, it had {_chief(self.home.figures)}.")
        if unseen := self.views.get("unseen"):
            details.append(f"Without whom and what it learned from, it has {_chief(unseen.estimates())}.")
        if not self.people:
            details.append("Without subject ids each file counts as a person, so the intervals may be too narrow.")
        people = f" of {counted(view.groups, 'person', 'people')}" * bool(self.people)
        return Answer("", f"The model has {_chief(figures)} on {counted(view.samples, 'sample')}{people}.", details)

    def _losses(self) -> list[str]:
        return [
            f"{title}: {'; '.join(f'{reason} ({count:,})' for reason, count in reasons.most_common())}."
            for title, reasons in {"Rejected": self.rejected, "Left out": self.left_out}.items()
            if reasons
        ]


def _chief(figures: dict[str, Estimate]) -> str:
    if "mae" in figures:
        return f"a mean error of {figures['mae'].text()}"
    return f"an accuracy of {percent_with_interval(figures['accuracy'])}"

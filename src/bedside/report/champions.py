"""Who holds the alias `champion` of each registered model, and why."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from bedside.evaluation.results import Result
from bedside.evaluation.views import VALIDATION
from bedside.report.wording import Answer, Tone, listed
from bedside.tracking import registry
from bedside.tracking.promotion import Decision, decision_on, model_name, why_barred
from bedside.tracking.runs import EXPERIMENT_TAG
from bedside.training.stored import StoredExperiment

_FORGOTTEN = "it learned from a person who has since been forgotten"


@dataclass(frozen=True)
class Entry:
    version: int
    experiment: str
    decision: Decision
    accuracy: float | None
    """On validation. None for a model of an earlier run, which the report has no result of."""

    @property
    def title(self) -> str:
        return f"{self.experiment} (version {self.version})"


@dataclass(frozen=True)
class Contest:
    model: str
    champion: Entry | None
    others: list[Entry]
    """Of this run, the best on validation first."""
    barred: dict[str, str]
    """Why, by experiment."""

    @property
    def entries(self) -> list[Entry]:
        return [*filter(None, [self.champion]), *self.others]

    def answer(self) -> Answer:
        if self.champion is None:
            return Answer(self.model, "There is no champion.", [self._why_vacant()], Tone.BAD)
        challenger = self._challenger(self.champion)
        details = list(self._why(self.champion, challenger))
        if self.champion.accuracy is None:
            details.append("The champion comes from an earlier run, so the figures here are not its own.")
        return Answer(self.model, f"{self.champion.title} {'stays' if challenger else 'is'} champion.", details)

    def lines(self) -> list[str]:
        """Every decision in full, for the terminal."""
        holder = f"version {self.champion.version} ({self.champion.experiment})" if self.champion else "vacant"
        decisions = [f"  version {entry.version} ({entry.experiment}): {entry.decision}" for entry in self.entries]
        barred = [f"  {name}: {why}" for name, why in self.barred.items()]
        return [f"{self.model}@champion is {holder}", *decisions, *barred]

    def _challenger(self, champion: Entry) -> Entry | None:
        """The model that a reader would expect in its place: one that challenged it since, or that scores higher."""

        def is_rival(entry: Entry) -> bool:
            if entry.decision.challenged and entry.version > champion.version:
                return True
            return not entry.decision.wins and (entry.accuracy or 0) > (champion.accuracy or 1)

        return next(filter(is_rival, self.others), None)

    def _why(self, champion: Entry, challenger: Entry | None) -> Iterator[str]:
        if not champion.decision.wins or (challenger and challenger.decision.wins):
            yield "It was chosen by hand, in `bedside ui` or with `bedside rollback`."
        elif challenger:
            yield f"{challenger.title} was not promoted: {challenger.decision.gist}."
        else:
            yield f"It was promoted: {champion.decision.gist}."
            tied = [e for e in self.others if e.accuracy == champion.accuracy and not e.decision.challenged]
            if tied:
                yield f"It tied with {listed([e.experiment for e in tied])}, and was listed first."

    def _why_vacant(self) -> str:
        if self.others:
            best = self.others[0]
            if best.decision.wins:
                return f"{best.title} was promoted, but no longer has the alias. Give it to a version in `bedside ui`."
            return f"{best.title} cannot be champion: {best.decision.gist}."
        if self.barred:
            return "{} was {}.".format(*next(iter(self.barred.items())))
        return "None of its experiments has an up-to-date result."


def read_contests(
    client: MlflowClient,
    experiments: Sequence[StoredExperiment],
    results: Mapping[str, Result],
    runs: Mapping[str, Run],
) -> list[Contest]:
    """Also where every experiment has failed, since the champion of an earlier run is still the one deployed."""
    versions = registry.all_versions(client)
    current = {run.info.run_id: results[name] for name, run in runs.items()}
    contests = []
    for model in dict.fromkeys(map(model_name, experiments)):
        own = [version for version in versions if version.name == model]
        holder = registry.champion(client, model) if own else None
        others = [v for v in own if v.run_id in current and not (holder and holder.run_id == v.run_id)]
        entries = sorted((_entry(v, current) for v in others), key=lambda e: (-(e.accuracy or 0), e.version))
        finished = [result.experiment for result in results.values() if model_name(result.experiment) == model]
        barred = {experiment.name: why for experiment in finished if (why := why_barred(experiment))}
        contests.append(Contest(model, _entry(holder, current) if holder else None, entries, barred))
    return contests


def _entry(version: ModelVersion, current: Mapping[str, Result]) -> Entry:
    if registry.FORGOTTEN_TAG in version.tags:
        decision = Decision(False, _FORGOTTEN, _FORGOTTEN)
    else:
        decision = decision_on(version) or Decision(False, "it was never judged", "it was never judged")
    figures = current[version.run_id].summary.views.get(VALIDATION) if version.run_id in current else None
    experiment = version.tags.get(EXPERIMENT_TAG, version.name)
    return Entry(int(version.version), experiment, decision, figures["accuracy"].value if figures else None)

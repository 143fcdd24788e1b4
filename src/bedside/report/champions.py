"""Who holds the alias `champion` of each registered model, and why."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from bedside.evaluation.metrics import METRICS
from bedside.evaluation.results import Result
from bedside.evaluation.views import VALIDATION
from bedside.export.retired import WHY
from bedside.report.answers import Answer, Tone, listed
from bedside.tracking import registry
from bedside.tracking.promotion import Decision, Outcome, decision_on, last_promoted, model_name, why_barred
from bedside.tracking.runs import EXPERIMENT_TAG, FORGOTTEN_TAG
from bedside.training.stored import StoredExperiment

_FORGOTTEN = f"it {WHY}"
_UNJUDGED = "it was never judged"
_CHALLENGED = (Outcome.REFUSED, Outcome.UNFIT)


@dataclass(frozen=True)
class RegisteredVersion:
    version: int
    experiment: str
    decision: Decision
    result: Result | None
    """None for a model of an earlier run."""
    is_forgotten: bool

    @property
    def title(self) -> str:
        return f"{self.experiment} (version {self.version})"

    @property
    def merit(self) -> float:
        """On validation, where higher is better. It is the lowest for a model that has no such figure here."""
        if not self.result or not (figures := self.result.summary.views.get(VALIDATION)):
            return -math.inf
        metric = self.result.summary.metric
        return METRICS[metric].merit(figures[metric].value)

    @property
    def outcome(self) -> str:
        """One that is withdrawn may well have been promoted before."""
        return f"withdrawn: {_FORGOTTEN}" if self.is_forgotten else str(self.decision)


@dataclass(frozen=True)
class Contest:
    model: str
    champion: RegisteredVersion | None
    last_promoted: RegisteredVersion | None
    """The champion, unless a rollback, a hand or its retirement has taken the alias from it."""
    others: list[RegisteredVersion]
    """Of this run, the best on validation first."""
    barred: dict[str, str]
    """Why, by experiment."""

    @property
    def entries(self) -> list[RegisteredVersion]:
        return [*filter(None, [self.champion]), *self.others]

    def answer(self) -> Answer:
        if (champion := self.champion) is None:
            is_exploring = self.others and all(entry.decision.outcome is Outcome.VARIANT for entry in self.others)
            is_by_design = (self.barred or is_exploring) and not self.last_promoted
            tone = Tone.PLAIN if is_by_design else Tone.BAD
            return Answer(self.model, "There is no champion.", list(self._why_vacant()), tone)
        if champion.is_forgotten:
            return Answer(self.model, f"{champion.title} is champion, though {_FORGOTTEN}.", tone=Tone.BAD)
        verb, why = self._why_held(champion)
        named = {champion.experiment: champion.experiment} if champion.result else {}
        earlier = [] if named else ["The champion comes from an earlier run, so the figures here are not its own."]
        return Answer(self.model, f"{champion.title} {verb} champion.", [why, *earlier], experiments=named)

    def lines(self) -> list[str]:
        """Every decision in full, for the terminal."""
        holder = f"version {self.champion.version} ({self.champion.experiment})" if self.champion else "vacant"
        decisions = [f"  version {entry.version} ({entry.experiment}): {entry.outcome}" for entry in self.entries]
        barred = [f"  {name}: {why}" for name, why in self.barred.items()]
        return [f"{self.model}@champion is {holder}", *decisions, *barred]

    def _why_held(self, champion: RegisteredVersion) -> tuple[str, str]:
        """Whether it "is" or "stays" champion, and why."""
        if (last := self.last_promoted) and last.is_forgotten and champion.decision.wins:
            return "is", f"It was champion before, and stands in for {last.title}, which {WHY}."
        if not self.last_promoted or self.last_promoted.version != champion.version:
            return "is", "It was chosen by hand, in `bedside ui` or with `bedside rollback`."
        refused = [entry for entry in self.others if not entry.decision.wins]
        # A reader would expect in its place a model that has challenged it since, or one that scores higher.
        for entry in refused:
            has_challenged = entry.decision.outcome in _CHALLENGED and entry.version > champion.version
            if has_challenged or entry.merit > champion.merit > -math.inf:
                return "stays", _refusal(entry)
        gave_way = [entry for entry in refused if entry.decision.outcome is Outcome.OUTRANKED]
        tied = [entry.experiment for entry in gave_way if entry.merit == champion.merit > -math.inf]
        tie = f" It tied with {listed(tied)}, and was listed first." if tied else ""
        return "is", f"It was promoted: {champion.decision.gist}.{tie}"

    def _why_vacant(self) -> Iterator[str]:
        if last := self.last_promoted:
            yield f"{last.title} was champion, but {_FORGOTTEN if last.is_forgotten else 'its alias was removed'}."
        if refused := [entry for entry in self.others if not entry.decision.wins and entry != last]:
            yield _refusal(refused[0])
        if not self.others:
            barred = (f"{name} was {why}." for name, why in self.barred.items())
            yield next(barred, "None of its experiments has an up-to-date result.")
        elif last and not last.is_forgotten:
            yield "A version is judged only once. To choose one yourself, give it the alias in `bedside ui`."


def _refusal(entry: RegisteredVersion) -> str:
    return f"{entry.title} was not promoted: {entry.decision.gist}."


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
        entries = sorted((_entry(v, current) for v in others), key=lambda e: (-e.merit, e.version))
        finished = [result.experiment for result in results.values() if model_name(result.experiment) == model]
        barred = {experiment.name: why for experiment in finished if (why := why_barred(experiment))}
        champion, promoted = (_entry(v, current) if v else None for v in (holder, last_promoted(own)))
        contests.append(Contest(model, champion, promoted, entries, barred))
    return contests


def _entry(version: ModelVersion, current: Mapping[str, Result]) -> RegisteredVersion:
    is_forgotten = FORGOTTEN_TAG in version.tags
    why = _FORGOTTEN if is_forgotten else _UNJUDGED
    decision = (not is_forgotten and decision_on(version)) or Decision(Outcome.REFUSED, why, why)
    result = current.get(version.run_id)
    # A version that was registered in MLflow's own pages has none of our tags.
    experiment = result.name if result else version.tags.get(EXPERIMENT_TAG, version.name)
    return RegisteredVersion(int(version.version), experiment, decision, result, is_forgotten)

"""Registering new models, and holding the contest for each registered model's champion."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from bedside.core.files import digest
from bedside.evaluation.results import VALIDATION_FILE, EvaluatedExperiment
from bedside.tracking import registry
from bedside.tracking.challenge import Decision, Outcome, Validation, challenge
from bedside.tracking.notes import note_answers
from bedside.tracking.runs import EXPERIMENT_TAG, FINGERPRINT_TAG, FORGOTTEN_TAG
from bedside.training.stored import StoredExperiment

DECISION_TAG, GIST_TAG = "bedside.decision", "bedside.decision_gist"
OUTCOME_TAG, DATA_TAG = "bedside.decision_outcome", "bedside.data"
_VARIANT = "it is part of an ablation. To deploy it, give its settings to an ordinary experiment"

Entrant = tuple[EvaluatedExperiment, Validation, ModelVersion]


def model_name(experiment: StoredExperiment) -> str:
    """A dataset's experiments compete. An open-set model knows other classes, so it competes only with its own past."""
    dataset = experiment.dataset.name
    return f"{dataset}.{experiment.name}" if experiment.settings.open_set else dataset


def decision_on(version: ModelVersion) -> Decision | None:
    """The one that its tags hold. Earlier releases stored only `VERDICT: REASON`."""
    if DECISION_TAG not in version.tags:
        return None
    verdict, _, reason = version.tags[DECISION_TAG].partition(": ")
    outcome = version.tags.get(OUTCOME_TAG) or (verdict if verdict == Outcome.PROMOTED else Outcome.REFUSED)
    return Decision(Outcome(outcome), version.tags.get(GIST_TAG, reason), reason)


def last_promoted(versions: Iterable[ModelVersion]) -> ModelVersion | None:
    """Of one model's versions."""
    promoted = [version for version in versions if (decision := decision_on(version)) and decision.wins]
    return max(promoted, key=lambda version: int(version.version), default=None)


def why_barred(experiment: StoredExperiment) -> str | None:
    """What keeps a finished experiment out of the contest."""
    if experiment.dataset.settings.split.protocol == "leaky":
        return "never promoted, since its protocol is leaky"
    if not (experiment.folder("evaluate") / VALIDATION_FILE).is_file():
        return "evaluated by an earlier release, so not judged. Run `dvc repro`"
    return None


def promote(
    client: MlflowClient, runs: Iterable[tuple[EvaluatedExperiment, Run]], declared: Collection[StoredExperiment]
) -> None:
    """Register the runs that are new, and tag each version with the decision on it.

    `declared` are all the experiments in params.yaml, finished or not.
    """
    versions = {version.run_id: version for version in registry.all_versions(client)}
    rivals = defaultdict(list)
    for experiment, run in runs:
        if why_barred(experiment):
            continue
        validation = Validation(experiment)
        note_answers(experiment, run.data.tags[FINGERPRINT_TAG], validation.rows)
        version = versions.get(run.info.run_id) or _register(client, experiment, run)
        rivals[model_name(experiment)].append((experiment, validation, version))

    for model, entries in rivals.items():
        _hold_contest(client, model, entries, {one.name for one in declared if model_name(one) == model})


def _hold_contest(client: MlflowClient, model: str, entries: list[Entrant], declared: set[str]) -> None:
    """The champion's own experiment goes first. Of the others only the best challenges, or one would win by luck."""
    holder, last = registry.champion(client, model), registry.last_crowned(client, model)
    retired = last if last and FORGOTTEN_TAG in last.tags else None
    titled = declared.intersection(version.tags.get(EXPERIMENT_TAG) for version in (holder, retired) if version)
    known_data = _judged_data(client, model, titled)
    entries = sorted(entries, key=lambda entry: (entry[0].name not in titled, -entry[1].rows["right"].mean()))
    challenger = None
    for experiment, validation, version in entries:
        if not _may_challenge(version, holder, retired):
            continue
        is_titled = experiment.name in titled
        if experiment.settings.ablation and not is_titled:
            decision = Decision(Outcome.VARIANT, _VARIANT, _VARIANT)
        elif challenger:
            reason = f"{challenger} is at least as good on validation"
            decision = Decision(Outcome.OUTRANKED, reason, reason)
        else:
            # Once the champion's experiment has left params.yaml, any other carries on its work.
            is_routine = (is_titled or not titled) and _data_of(experiment) not in known_data
            decision = challenge(client, validation, registry.champion(client, model), is_routine=is_routine)
            challenger = None if is_titled or decision.outcome is Outcome.UNFIT else experiment.name
        if decision.wins:
            registry.crown(client, model, version.version)
        tags = {OUTCOME_TAG: decision.outcome.value, GIST_TAG: decision.gist, DECISION_TAG: str(decision)}
        for key, value in tags.items():
            client.set_model_version_tag(model, version.version, key, value)


def _judged_data(client: MlflowClient, model: str, experiments: set[str]) -> set[str | None]:
    """The data on which these experiments, or else any, have already had their turn."""
    judged = (version.tags for version in registry.usable(client, model).values() if DECISION_TAG in version.tags)
    return {tags.get(DATA_TAG) for tags in judged if not experiments or tags.get(EXPERIMENT_TAG) in experiments}


def _may_challenge(version: ModelVersion, holder: ModelVersion | None, retired: ModelVersion | None) -> bool:
    """A version is judged once, unless the champion that it lost to has been retired, and none stands in."""
    if FORGOTTEN_TAG in version.tags or (holder and holder.run_id == version.run_id):
        return False
    decision = decision_on(version)
    return decision is None or bool(retired and not holder and not decision.wins)


def _register(client: MlflowClient, experiment: StoredExperiment, run: Run) -> ModelVersion:
    if not client.search_registered_models(f"name = '{(model := model_name(experiment))}'"):
        client.create_registered_model(model)
    tags = {key: run.data.tags[key] for key in (FINGERPRINT_TAG, FORGOTTEN_TAG) if key in run.data.tags}
    tags |= {EXPERIMENT_TAG: experiment.name, DATA_TAG: _data_of(experiment)}
    return client.create_model_version(model, f"{run.info.artifact_uri}/{registry.MODEL_PATH}", run.info.run_id, tags)


def _data_of(experiment: StoredExperiment) -> str:
    """A digest of its labelled originals, which no setting of the split, blur, augmentation or filter changes."""
    rows = experiment.dataset.manifest("filter", ["content_hash", "label", "parent"])
    originals = rows[rows["parent"].isna()].dropna(subset=["content_hash", "label"])
    return digest(sorted(zip(originals["content_hash"], originals["label"], strict=True)))[:32]

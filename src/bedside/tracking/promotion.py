"""Registering new models, and deciding on validation data whether one replaces the champion."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from bedside.core.errors import BedsideError
from bedside.core.intervals import Resampling, estimate_difference
from bedside.core.parallel import progress
from bedside.dataset.split.partitions import PARTITION_COLUMNS, partitions
from bedside.dataset.stored import StoredDataset
from bedside.export.predictor import UNKNOWN, Predictor
from bedside.sources.originals import in_reading_order, originals_of
from bedside.tracking import registry
from bedside.tracking.publishing import MODEL_PATH
from bedside.tracking.runs import EXPERIMENT_TAG, FINGERPRINT_TAG
from bedside.tracking.trainees import fitted_on
from bedside.training.stored import StoredExperiment

DECISION_TAG = "bedside.decision"
RULES_TAG, RULES_VERSION = "bedside.decision_rules", "2"
MAX_VALIDATION_SAMPLES = 3000
# With fewer validation people even a large gain can seldom be proved, so asking for proof would keep any first model.
PLENTY_OF_PEOPLE = 20
# With fewer people, even winning on every one of them could be chance (a sign test at 5%).
MIN_VALIDATION_GROUPS = 5
_BY_HAND = "To decide yourself, move the alias in `bedside ui`"


@dataclass(frozen=True)
class Decision:
    wins: bool
    reason: str
    beats_constant: bool = True

    def __str__(self) -> str:
        return f"{'promoted' if self.wins else 'not promoted'}: {self.reason}"


Entrant = tuple[StoredExperiment, ModelVersion]


def model_name(experiment: StoredExperiment) -> str:
    """A dataset's experiments compete. An open-set model knows other classes, so it competes only with its own past."""
    dataset = experiment.dataset.name
    return f"{dataset}.{experiment.name}" if experiment.settings.open_set else dataset


def promote(client: MlflowClient, runs: Iterable[tuple[StoredExperiment, Run]]) -> list[str]:
    """Register the runs that are new, and return a line for each decision that stands."""
    versions = {version.run_id: version for version in registry.all_versions(client)}
    rivals, lines = defaultdict(list), []
    for experiment, run in runs:
        if experiment.dataset.settings.split.protocol == "leaky":
            lines.append(f"{experiment.name}: never promoted, since its protocol is leaky")
            continue
        if run.info.run_id not in versions:
            versions[run.info.run_id] = _register(client, model_name(experiment), experiment.name, run)
        rivals[model_name(experiment)].append((experiment, versions[run.info.run_id]))

    for model, entries in rivals.items():
        _hold_contest(client, model, entries)
        holder = registry.champion(client, model)
        title = f"version {holder.version} ({holder.tags.get(EXPERIMENT_TAG)})" if holder else "vacant"
        lines.append(f"{model}@champion is {title}")
        for experiment, version in entries:
            tags = client.get_model_version(model, version.version).tags
            decision = tags.get(DECISION_TAG, "learned from a forgotten person")
            lines.append(f"  version {version.version} ({experiment.name}): {decision}")
    return lines


def paired_decision(candidate: np.ndarray, holder: np.ndarray, groups: pd.Series, people: int) -> Decision:
    """From whether each was right on the same samples. `people` counts all of validation, compared here or not."""
    resampling = Resampling(groups)
    gain = estimate_difference(resampling.mean(candidate.astype(float) - holder), resampling.groups)
    compared = "1 person" if resampling.groups == 1 else f"{resampling.groups} people"
    found = f"validation accuracy {gain.text('+')} against the champion on {compared}"
    if resampling.groups >= MIN_VALIDATION_GROUPS and gain.low is not None and gain.low > 0:
        return Decision(True, f"{found}; the gain is proved")
    if people < PLENTY_OF_PEOPLE:
        rule = f"with under {PLENTY_OF_PEOPLE} validation people the higher score wins, proved or not"
        return Decision(bool(candidate.sum() > holder.sum()), f"{found}; {rule}")
    return Decision(False, f"{found}; with {people} validation people a gain must be proved")


def _hold_contest(client: MlflowClient, model: str, entries: list[Entrant]) -> None:
    """Only the best newcomer challenges: of many challengers, one would win by luck."""
    holder = registry.champion(client, model)
    waiting = [(one, v) for one, v in entries if _is_undecided(v) and not (holder and holder.run_id == v.run_id)]
    challenger = None
    for experiment, version in sorted(waiting, key=lambda entry: -_validation_accuracy(entry[0])):
        if challenger:
            decision = Decision(False, f"{challenger} is at least as good on validation")
        else:
            decision = _challenge(experiment, holder)
            challenger = experiment.name if decision.beats_constant else None
        if decision.wins:
            registry.crown(client, model, version.version)
        client.set_model_version_tag(model, version.version, DECISION_TAG, str(decision))
        client.set_model_version_tag(model, version.version, RULES_TAG, RULES_VERSION)


def _is_undecided(version: ModelVersion) -> bool:
    """A refusal under earlier rules does not stand. A model that won and was rolled back does not challenge again."""
    tags = version.tags
    decided = tags.get(RULES_TAG) == RULES_VERSION or tags.get(DECISION_TAG, "").startswith("promoted")
    return not decided and registry.FORGOTTEN_TAG not in tags


def _register(client: MlflowClient, model: str, name: str, run: Run) -> ModelVersion:
    if not client.search_registered_models(f"name = '{model}'"):
        client.create_registered_model(model)
    tags = {key: run.data.tags[key] for key in (FINGERPRINT_TAG, registry.FORGOTTEN_TAG) if key in run.data.tags}
    source = f"{run.info.artifact_uri}/{MODEL_PATH}"
    return client.create_model_version(model, source, run.info.run_id, tags | {EXPERIMENT_TAG: name})


def _validation_accuracy(experiment: StoredExperiment) -> float:
    fit = (record := experiment.record()).fits[record.exported]
    return fit.history[fit.best_epoch - 1]["val_accuracy"]


def _challenge(experiment: StoredExperiment, holder: ModelVersion | None) -> Decision:
    rows, dataset = _validation_rows(experiment), experiment.dataset
    if rows["label"].nunique() < 2:
        reason = f"validation has under two classes, so no model can beat a constant answer. Add people. {_BY_HAND}"
        return Decision(False, reason, beats_constant=False)
    ours = _right(dataset, rows, experiment.folder("export"))
    constant = rows["label"].value_counts().max()
    found = f"validation accuracy {ours.mean():.3f} against {constant / len(rows):.3f} for always the commonest class"
    if ours.sum() <= constant:
        return Decision(False, f"{found}; a champion must beat that. Train longer, or add data", beats_constant=False)
    if holder is None:
        return Decision(True, f"{found}; there was no champion")
    try:
        with registry.fetched(holder) as export:
            theirs = _right(dataset, rows, export)
    except BedsideError as error:
        return Decision(False, f"the champion cannot be run here ({error}) {_BY_HAND}")
    if theirs.sum() <= constant:
        return Decision(True, f"{found}; the champion, at {theirs.mean():.3f}, does not beat that")
    return _duel(rows, ours, theirs, fitted_on(experiment.workspace, holder.tags.get(FINGERPRINT_TAG, "")))


def _duel(rows: pd.DataFrame, ours: np.ndarray, theirs: np.ndarray, learned: set[str] | None) -> Decision:
    """On the people whom the champion did not learn from. If they are too few, on all, which can only favour it."""
    people = rows["group"].nunique()
    new = ~(rows["subject"].isin(learned or ()) | rows["content_hash"].isin(learned or ())).to_numpy()
    needed = 1 if people < PLENTY_OF_PEOPLE else MIN_VALIDATION_GROUPS
    if learned is not None and rows["group"][new].nunique() >= needed:
        return paired_decision(ours[new], theirs[new], rows["group"][new], people)
    decision = paired_decision(ours, theirs, rows["group"], people)
    return Decision(decision.wins, f"{decision.reason}; the champion may have learned from these people")


def _validation_rows(experiment: StoredExperiment) -> pd.DataFrame:
    dataset = experiment.dataset
    table = dataset.manifest("filter", [*PARTITION_COLUMNS, "source", "subject", "content_hash"])
    rows = next(partitions(table, dataset.settings.split)).val
    classes, open_set = experiment.record().classes, experiment.settings.open_set
    rows = rows.assign(
        label=rows["label"].replace(dict.fromkeys(open_set.validation_unknown if open_set else [], UNKNOWN))
    )
    rows = rows[rows["label"].isin([*classes, UNKNOWN])]
    return rows.sort_values("sample").head(MAX_VALIDATION_SAMPLES)  # Ids are hashes, so this is a random sample.


def _right(dataset: StoredDataset, rows: pd.DataFrame, export: Path) -> np.ndarray:
    """From the originals, as `bedside predict` runs: two models may have been trained on different anonymizations."""
    originals = in_reading_order(originals_of(dataset.workspace, dataset.sources, rows.to_dict("records")))
    predictor = Predictor(export)
    found = {one.row["sample"]: predictor.predict_pixels(one.load()) for one in progress(originals, "validating")}
    # With no unknown sample to refuse, counting refusals would crown the model that refuses least.
    counts_refusals = rows["label"].eq(UNKNOWN).any()
    said = {
        s: p.label if counts_refusals else max(p.scores, key=p.scores.__getitem__, default=None)
        for s, p in found.items()
    }
    return (rows["sample"].map(said) == rows["label"]).to_numpy(bool)

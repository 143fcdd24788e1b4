"""Registering new models, and deciding on validation data whether one replaces the champion."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from bedside.config.params import Params
from bedside.config.workspace import Workspace
from bedside.dataset import manifest
from bedside.dataset.partitions import PARTITION_COLUMNS, partitions
from bedside.errors import BedsideError
from bedside.evaluation.intervals import Resampling, estimate
from bedside.evaluation.results import with_interval
from bedside.export.predictor import UNKNOWN, Predictor
from bedside.parallel import progress
from bedside.sources.originals import Originals
from bedside.tracking import registry
from bedside.tracking.publishing import MODEL_PATH
from bedside.tracking.runs import EXPERIMENT_TAG, FINGERPRINT_TAG
from bedside.tracking.trainees import fitted_on
from bedside.training.record import Record

DECISION_TAG = "bedside.decision"
MAX_VALIDATION_SAMPLES = 3000
# With fewer people, even winning on every one of them could be chance (a sign test at 5%).
MIN_VALIDATION_GROUPS = 5
_BY_HAND = "To decide yourself, move the alias in `bedside ui`"


def model_name(params: Params, name: str) -> str:
    """A dataset's experiments compete. An open-set model knows other classes, so it competes only with its own past."""
    experiment = params.experiments[name]
    return f"{experiment.dataset}.{name}" if experiment.open_set else experiment.dataset


def promote(workspace: Workspace, client: MlflowClient, params: Params, runs: dict[str, Run]) -> list[str]:
    """Register the runs that are new, and return a line for each decision that stands."""
    versions = {version.run_id: version for version in registry.all_versions(client)}
    rivals, lines = defaultdict(list), []
    for name, run in runs.items():
        if params.datasets[params.experiments[name].dataset].split.protocol == "leaky":
            lines.append(f"{name}: never promoted, since its protocol is leaky")
            continue
        if run.info.run_id not in versions:
            versions[run.info.run_id] = _register(client, model_name(params, name), name, run)
        rivals[model_name(params, name)].append((name, versions[run.info.run_id]))

    for model, entries in rivals.items():
        undecided = [(name, v) for name, v in entries if not {DECISION_TAG, registry.FORGOTTEN_TAG} & set(v.tags)]
        # Only the best newcomer challenges: of many challengers, one would win by luck.
        undecided.sort(key=lambda entry: -_validation_accuracy(workspace, entry[0]))
        for rank, (name, version) in enumerate(undecided):
            lost = f"not promoted: {undecided[0][0]} is at least as good on validation"
            decision = lost if rank else _challenge(workspace, client, params, name, version)
            client.set_model_version_tag(model, version.version, DECISION_TAG, decision)
        holder = registry.champion(client, model)
        title = f"version {holder.version} ({holder.tags.get(EXPERIMENT_TAG)})" if holder else "vacant"
        lines.append(f"{model}@champion is {title}")
        for name, version in entries:
            tags = client.get_model_version(model, version.version).tags
            lines.append(
                f"  version {version.version} ({name}): {tags.get(DECISION_TAG, 'learned from a forgotten person')}"
            )
    return lines


def paired_decision(candidate: np.ndarray, holder: np.ndarray, groups: pd.Series) -> tuple[bool, str]:
    """From whether each was right on the same samples."""
    if groups.nunique() < MIN_VALIDATION_GROUPS:
        return False, f"only {groups.nunique()} validation people are new to the champion, too few. {_BY_HAND}"
    resampling = Resampling(groups)
    gain = estimate(resampling.mean(candidate.astype(float) - holder), resampling.groups)
    account = (
        f"validation accuracy {with_interval(asdict(gain), '+')} against the champion on {resampling.groups} people"
    )
    return gain.low is not None and gain.low > 0, account


def _register(client: MlflowClient, model: str, name: str, run: Run) -> ModelVersion:
    if not client.search_registered_models(f"name = '{model}'"):
        client.create_registered_model(model)
    tags = {key: run.data.tags[key] for key in (FINGERPRINT_TAG, registry.FORGOTTEN_TAG) if key in run.data.tags}
    source = f"{run.info.artifact_uri}/{MODEL_PATH}"
    return client.create_model_version(model, source, run.info.run_id, tags | {EXPERIMENT_TAG: name})


def _validation_accuracy(workspace: Workspace, name: str) -> float:
    fit = next(iter(Record.read(workspace.experiment(name, "train")).fits.values()))
    return fit.history[fit.best_epoch - 1]["val_accuracy"]


def _challenge(workspace: Workspace, client: MlflowClient, params: Params, name: str, version: ModelVersion) -> str:
    holder = registry.champion(client, version.name)
    if holder is None:
        wins, account = True, "there was no champion"
    elif (learned := fitted_on(workspace, holder.tags.get(FINGERPRINT_TAG, ""))) is None:
        wins, account = False, "the champion was trained elsewhere, so it may have seen the validation people"
    else:
        rows, dataset = _validation_rows(workspace, params, name, learned), params.experiments[name].dataset
        ours = _right(workspace, params, dataset, rows, workspace.experiment(name, "export"))
        try:
            with registry.fetched(holder) as export:
                wins, account = paired_decision(ours, _right(workspace, params, dataset, rows, export), rows["group"])
        except BedsideError as error:
            wins, account = False, f"the champion cannot be run here ({error}) {_BY_HAND}"
    if wins:
        registry.crown(client, version.name, version.version)
    return f"{'promoted' if wins else 'not promoted'}: {account}"


def _validation_rows(workspace: Workspace, params: Params, name: str, learned: set[str]) -> pd.DataFrame:
    dataset = params.experiments[name].dataset
    table = manifest.read(workspace.dataset(dataset, "filter"), [*PARTITION_COLUMNS, "subject", "content_hash"])
    rows = next(partitions(table, params.datasets[dataset].split)).val
    classes, open_set = Record.read(workspace.experiment(name, "train")).classes, params.experiments[name].open_set
    rows = rows.assign(
        label=rows["label"].replace(dict.fromkeys(open_set.validation_unknown if open_set else [], UNKNOWN))
    )
    rows = rows[rows["label"].isin([*classes, UNKNOWN])]
    rows = rows[~rows["subject"].isin(learned) & ~rows["content_hash"].isin(learned)]
    return rows.sort_values("sample").head(MAX_VALIDATION_SAMPLES)  # Ids are hashes, so this is a random sample.


def _right(workspace: Workspace, params: Params, dataset: str, rows: pd.DataFrame, export: Path) -> np.ndarray:
    """From the originals, as `bedside predict` runs: two models may have been trained on different anonymizations."""
    predictor, originals = Predictor(export), Originals(workspace, params, params.datasets[dataset].sources)
    samples = sorted(rows["sample"], key=originals.order)
    found = {s: predictor.predict_pixels(originals.handle(s).load()) for s in progress(samples, "validating")}
    # With no unknown sample to refuse, counting refusals would crown the model that refuses least.
    counts_refusals = rows["label"].eq(UNKNOWN).any()
    said = {
        s: p.label if counts_refusals else max(p.scores, key=p.scores.__getitem__, default=None)
        for s, p in found.items()
    }
    return (rows["sample"].map(said) == rows["label"]).to_numpy(bool)

"""Taking the models that learned from someone who has left out of MLflow."""

from collections.abc import Collection
from contextlib import suppress

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from bedside.core.workspace import Workspace
from bedside.export.retired import Retired, StoredModel
from bedside.tracking.registry import MODEL_PATH, all_versions, champion, fetched, replace_champion
from bedside.tracking.runs import EXPERIMENT_TAG, FINGERPRINT_TAG, FORGOTTEN_TAG
from bedside.tracking.store import has_store, open_store, server_uri

_DELETED_TAG = "bedside.model_deleted"


def trainings_of(workspace: Workspace, private: Collection[str], public: Collection[str]) -> set[str]:
    """The fingerprints of the trainings that may have used private data, going by the names of their datasets.

    A dataset that has left params.yaml counts, but not on a server, where it may be another workspace's.
    """
    if not has_store(workspace):
        return set()
    with open_store(workspace) as client:
        trained = [
            (run.data.tags, run.data.params.get("dataset")) for run in _runs(client) if EXPERIMENT_TAG in run.data.tags
        ]
        trained += [(version.tags, version.name) for version in all_versions(client)]
    return {
        tags[FINGERPRINT_TAG]
        for tags, dataset in trained
        if FINGERPRINT_TAG in tags and (dataset in private if server_uri() else dataset not in public)
    }


def only_marked(workspace: Workspace) -> set[str]:
    """The fingerprints of the trainings whose models were marked and kept, as earlier releases did."""
    if not has_store(workspace):
        return set()
    with open_store(workspace) as client:
        tagged = [run.data.tags for run in _runs(client)]
    return {tags[FINGERPRINT_TAG] for tags in tagged if FORGOTTEN_TAG in tags and _DELETED_TAG not in tags}


def mark(workspace: Workspace, fingerprints: Collection[str], *, dry_run: bool = False) -> list[str]:
    """Tag their runs and versions, and take their aliases. Returns a line for each version."""
    if not (fingerprints and has_store(workspace)):
        return []
    with open_store(workspace) as client:
        runs = {run.info.run_id: run for run in _runs(client) if run.data.tags[FINGERPRINT_TAG] in fingerprints}
        # A version that was registered by hand has its run, but none of our tags.
        theirs = [v for v in all_versions(client) if v.run_id in runs or v.tags.get(FINGERPRINT_TAG) in fingerprints]
        lines = []
        for version in theirs:
            holder = champion(client, version.name)
            verb = "demote" if holder and holder.version == version.version else "mark"
            lines.append(f"{verb} version {version.version} of the model '{version.name}'")
        if dry_run:
            return lines
        for version in theirs:
            client.set_model_version_tag(version.name, version.version, FORGOTTEN_TAG, "true")
        for name in {version.name for version in theirs}:
            replace_champion(client, name)
        for run in runs.values():
            _tag(client, run, FORGOTTEN_TAG)
    return lines


def delete_logged(workspace: Workspace, retired: Retired) -> None:
    """The files of retired models. Their figures stay, and their checksums go on the list."""
    if not (retired.trainings and has_store(workspace)):
        return
    with open_store(workspace) as client:
        for run in _runs(client):
            fingerprint = run.data.tags[FINGERPRINT_TAG]
            if fingerprint not in retired.trainings or _DELETED_TAG in run.data.tags:
                continue
            artifacts = get_artifact_repository(run.info.artifact_uri)
            if artifacts.list_artifacts(MODEL_PATH):
                # It may be half gone.
                with suppress(MlflowException, OSError), fetched(f"{run.info.artifact_uri}/{MODEL_PATH}") as export:
                    retired.add({fingerprint: StoredModel.at(export).checksums()})
                artifacts.delete_artifacts(MODEL_PATH)
            _tag(client, run, _DELETED_TAG)


def _runs(client: MlflowClient) -> list[Run]:
    """With those deleted in the UI, which keep their files."""
    homes = [experiment.experiment_id for experiment in client.search_experiments(ViewType.ALL)]
    return list(client.search_runs(homes, f"tags.`{FINGERPRINT_TAG}` != ''", ViewType.ALL, max_results=50_000))


def _tag(client: MlflowClient, run: Run, key: str) -> None:
    """A deleted run takes no tag."""
    if run.info.lifecycle_stage == "active":
        client.set_tag(run.info.run_id, key, "true")

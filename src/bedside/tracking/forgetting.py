"""Marking the models that learned from a person who is to be forgotten."""

from collections.abc import Collection

from mlflow.entities import ViewType

from bedside.core.workspace import Workspace
from bedside.tracking.registry import CHAMPION, FORGOTTEN_TAG, all_versions
from bedside.tracking.runs import EXPERIMENT_TAG, FINGERPRINT_TAG, runs_with
from bedside.tracking.store import open_store, server_uri
from bedside.tracking.trainees import erase, trainings_with, with_descendants


def mark_trained_on(workspace: Workspace, keys: Collection[str], *, dry_run: bool = False) -> list[str]:
    """`keys` are the person's subject id and content hashes. Returns a line for each run marked or model demoted."""
    fingerprints = trainings_with(workspace, keys)
    lines = mark(workspace, fingerprints, dry_run=dry_run)
    for fingerprint in [] if dry_run else fingerprints:
        erase(workspace, fingerprint, keys)
    return lines


def trainings_of(workspace: Workspace, private: Collection[str], public: Collection[str]) -> set[str]:
    """The fingerprints of the trainings that may have used private data, going by the names of their datasets.

    A dataset that has left params.yaml counts, but not on a server, where it may be another workspace's.
    """
    if not (server_uri() or workspace.mlflow.exists()):
        return set()
    with open_store(workspace) as client:
        homes = [experiment.experiment_id for experiment in client.search_experiments(ViewType.ALL)]
        runs = [run for run in client.search_runs(homes, max_results=50_000) if EXPERIMENT_TAG in run.data.tags]
        trained = [(run.data.tags, run.data.params.get("dataset")) for run in runs]
        trained += [(version.tags, version.name) for version in all_versions(client)]
    return {
        tags[FINGERPRINT_TAG]
        for tags, dataset in trained
        if FINGERPRINT_TAG in tags and (dataset in private if server_uri() else dataset not in public)
    }


def mark(workspace: Workspace, fingerprints: Collection[str], *, dry_run: bool = False) -> list[str]:
    """These trainings, and those that started from them."""
    if not fingerprints:
        return []
    fingerprints, lines = with_descendants(workspace, fingerprints), []
    with open_store(workspace) as client:
        homes = [experiment.experiment_id for experiment in client.search_experiments(ViewType.ALL)]
        for fingerprint in fingerprints:
            for run in runs_with(client, homes, fingerprint):
                lines.append(f"mark the run '{run.info.run_name}' ({run.info.run_id[:8]})")
                if not dry_run:
                    client.set_tag(run.info.run_id, FORGOTTEN_TAG, "true")
        for version in all_versions(client):
            if version.tags.get(FINGERPRINT_TAG) not in fingerprints:
                continue
            is_champion = str(client.get_registered_model(version.name).aliases.get(CHAMPION)) == str(version.version)
            lines.append(
                f"{'demote' if is_champion else 'mark'} version {version.version} of the model '{version.name}'"
            )
            if not dry_run:
                client.set_model_version_tag(version.name, version.version, FORGOTTEN_TAG, "true")
                if is_champion:
                    client.delete_registered_model_alias(version.name, CHAMPION)
    return lines

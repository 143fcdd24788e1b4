"""The descriptions that MLflow shows for registered models and their versions, taken from the model cards."""

import tempfile
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from bedside.export.bundle import CARD_FILE
from bedside.tracking.registry import BUNDLE_PATH, all_versions
from bedside.tracking.runs import EXPERIMENT_TAG

_MAX_LENGTH = 5000  # Of MLflow's database column.
_OF_A_MODEL = "Deploy the version with the alias `champion`. Open a version for its model card and figures."


def describe_models(client: MlflowClient) -> None:
    """A version gets its card, and a model words that hold whichever is champion. What a user has written stays."""
    for version in all_versions(client):
        if EXPERIMENT_TAG not in version.tags:
            continue
        if (card := version.description or _card(version)) and not version.description:
            client.update_model_version(version.name, version.version, card)
        present = client.get_registered_model(version.name).description
        # Release 0.2 quoted the card of whichever version was champion then.
        opening = f"From the model card of version {version.version}. Open that version for its figures."
        quoted = "\n\n".join([opening, *card.split("\n\n")[:2]])
        if (text := present.replace(quoted, _OF_A_MODEL) if present else _OF_A_MODEL) != present:
            client.update_registered_model(version.name, text)


def _card(version: ModelVersion) -> str:
    """Empty where its files have been deleted."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            path = get_artifact_repository(version.source).download_artifacts(f"{BUNDLE_PATH}/{CARD_FILE}", folder)
        except (MlflowException, OSError):
            return ""
        # MLflow's Markdown does not take a backslash as escaping a tag, and a class's name must stay text.
        return Path(path).read_text(encoding="utf-8").replace("\\<", "&lt;")[:_MAX_LENGTH]

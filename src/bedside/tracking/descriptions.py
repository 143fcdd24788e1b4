"""The descriptions that MLflow shows for registered models and their versions, taken from the model cards."""

import re
import tempfile
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from bedside.export.bundle import CARD_FILE
from bedside.tracking.registry import BUNDLE_PATH, all_versions
from bedside.tracking.runs import EXPERIMENT_TAG

OF_A_MODEL = "Deploy the version with the alias `champion`. Open a version for its model card and figures."
_MAX_LENGTH = 5000  # Of MLflow's database column.
_CUT_SHORT = f"\n\n**The rest, with the model's limits, is in {CARD_FILE} among the run's artifacts.**"


def describe_models(client: MlflowClient) -> None:
    """A version gets its card, and a model words that hold whichever is champion. What a user has written stays."""
    ours = [version for version in all_versions(client) if EXPERIMENT_TAG in version.tags]
    for version in ours:
        if not version.description and (card := _card(version)):
            client.update_model_version(version.name, version.version, _as_description(card))
    for name in {version.name for version in ours}:
        if not client.get_registered_model(name).description:
            client.update_registered_model(name, OF_A_MODEL)


def _card(version: ModelVersion) -> str:
    """Empty where its files have been deleted."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            path = get_artifact_repository(version.source).download_artifacts(f"{BUNDLE_PATH}/{CARD_FILE}", folder)
        except (MlflowException, OSError):
            return ""
        return Path(path).read_text(encoding="utf-8")


def _as_description(card: str) -> str:
    """In the Markdown of MLflow's descriptions, which differs from the usual in three ways."""
    # A backslash does not escape every sign, and a class's name must stay text.
    text = re.sub(r"\\(.)", lambda escape: f"&#{ord(escape[1])};", card)
    text = re.sub(r"(?<=[^\n|])\n(?=[^\n|])", " ", text)  # A line's end would break the paragraph.
    text = re.sub(r"(?<![|-]) \| ", "&emsp; | ", text)  # Nothing else keeps a table's cells apart.
    return text if len(text) <= _MAX_LENGTH else text[: _MAX_LENGTH - len(_CUT_SHORT)].rpartition("\n")[0] + _CUT_SHORT

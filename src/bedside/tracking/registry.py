"""MLflow's model registry: a model for each dataset, whose alias `champion` is the one to deploy."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from bedside.access.identity.unfinished import require_finished
from bedside.core.errors import BedsideError, suggest
from bedside.core.files import whole
from bedside.core.workspace import Workspace
from bedside.export.bundle import CARD_FILE
from bedside.export.retired import WHY
from bedside.tracking.runs import FORGOTTEN_TAG, is_own_training
from bedside.tracking.store import open_store

CHAMPION = "champion"
MODEL_PATH, BUNDLE_PATH = "model", "data/export"
_SUCCESSION_TAG = "bedside.champions"
OF_A_MODEL = "Deploy the version with the alias `champion`. Open a version for its model card and figures."
_MAX_LENGTH = 5000  # Of MLflow's database column.
_CUT_SHORT = f"\n\n**The rest, with the model's limits, is in {CARD_FILE} among the run's artifacts.**"


def all_versions(client: MlflowClient) -> list[ModelVersion]:
    return list(client.search_model_versions(max_results=10_000))


def own_versions(workspace: Workspace, client: MlflowClient) -> list[ModelVersion]:
    return [version for version in all_versions(client) if is_own_training(workspace, version.tags)]


def usable(client: MlflowClient, name: str) -> dict[str, ModelVersion]:
    """A model's versions that are not retired, by number."""
    return {str(v.version): v for v in all_versions(client) if v.name == name and FORGOTTEN_TAG not in v.tags}


def champion(client: MlflowClient, name: str) -> ModelVersion | None:
    version = client.get_registered_model(name).aliases.get(CHAMPION)
    return None if version is None else client.get_model_version(name, version)


def crown(client: MlflowClient, name: str, version: str) -> None:
    _set_succession(client, name, [*_succession(client, name), str(version)])


def last_crowned(client: MlflowClient, name: str) -> ModelVersion | None:
    """It may have lost the alias since."""
    last = _succession(client, name)[-1:]
    return next((v for v in all_versions(client) if v.name == name and str(v.version) in last), None)


def replace_champion(client: MlflowClient, name: str) -> None:
    """Take every alias from the model's retired versions. The latest clean champion before one stands in for it."""
    clean = usable(client, name)
    for alias, version in client.get_registered_model(name).aliases.items():
        if str(version) in clean:
            continue
        if alias == CHAMPION:
            succession = [*(one for one in _succession(client, name) if one != str(version)), str(version)]
            client.set_registered_model_tag(name, _SUCCESSION_TAG, json.dumps(succession))
            if earlier := [one for one in succession if one in clean]:
                client.set_registered_model_alias(name, alias, earlier[-1])
                continue
        client.delete_registered_model_alias(name, alias)


def roll_back(workspace: Workspace, name: str) -> ModelVersion:
    """Make the previous champion the champion again, passing over any that has been retired."""
    require_finished(workspace)
    with open_store(workspace) as client:
        _require_model(client, name)
        current = champion(client, name)
        others = usable(client, name).keys() - {str(current and current.version)}
        earlier = [version for version in _succession(client, name) if version in others]
        if not earlier:
            raise BedsideError(f"'{name}' has no earlier champion to go back to. See its versions in `bedside ui`.")
        _set_succession(client, name, earlier)
        workspace.synced.unlink(missing_ok=True)  # The report names the champion.
        return client.get_model_version(name, earlier[-1])


@contextmanager
def fetched(source: str, part: str = BUNDLE_PATH) -> Iterator[Path]:
    """A temporary copy of the export, or another part, of the model that is logged at `source`."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(get_artifact_repository(source).download_artifacts(part, folder))


def resolve(workspace: Workspace, reference: str) -> Path:
    """The export folder of `NAME@ALIAS`, kept in the workspace for the next call."""
    name, _, alias = reference.removeprefix("models:/").partition("@")
    with open_store(workspace) as client:
        _require_model(client, name)
        aliases = client.get_registered_model(name).aliases
        if alias == CHAMPION and alias not in aliases:
            last = last_crowned(client, name)
            why = f" The last one {WHY}." if last and FORGOTTEN_TAG in last.tags else ""
            raise BedsideError(f"'{name}' has no champion.{why} Run `dvc repro`, and see the report for the choice.")
        if alias not in aliases:
            raise BedsideError(f"The model '{name}' has no alias '{alias}'. {suggest(alias, aliases)}")
        version = client.get_model_version(name, aliases[alias])
    if FORGOTTEN_TAG in version.tags:
        raise BedsideError(f"{reference} {WHY}. Give the alias to another version in `bedside ui`.")
    target = workspace.state / "fetched" / f"{version.run_id}-{version.version}"
    if not target.is_dir():
        with fetched(version.source) as folder, whole(target) as draft:
            shutil.move(folder, draft)
    return target


def describe_models(workspace: Workspace, client: MlflowClient) -> None:
    """A version gets its card, and a model words that hold whichever is champion. What a user has written stays."""
    for version in (ours := own_versions(workspace, client)):
        if not version.description and (card := _card(version)):
            client.update_model_version(version.name, version.version, _as_description(card))
    for name in {version.name for version in ours}:
        if not client.get_registered_model(name).description:
            client.update_registered_model(name, OF_A_MODEL)


def _card(version: ModelVersion) -> str:
    """Empty where its files have been deleted."""
    with suppress(MlflowException, OSError), fetched(version.source, f"{BUNDLE_PATH}/{CARD_FILE}") as card:
        return card.read_text(encoding="utf-8")
    return ""


def _as_description(card: str) -> str:
    """In the Markdown of MLflow's descriptions, which differs from the usual in three ways."""
    # A backslash does not escape every sign, and a class's name must stay text.
    text = re.sub(r"\\(.)", lambda escape: f"&#{ord(escape[1])};", card)
    text = re.sub(r"(?<=[^\n|])\n(?=[^\n|])", " ", text)  # A line's end would break the paragraph.
    text = re.sub(r"(?<![|-]) \| ", "&emsp; | ", text)  # Nothing else keeps a table's cells apart.
    return text if len(text) <= _MAX_LENGTH else text[: _MAX_LENGTH - len(_CUT_SHORT)].rpartition("\n")[0] + _CUT_SHORT


def _require_model(client: MlflowClient, name: str) -> None:
    names = [model.name for model in client.search_registered_models(max_results=1000)]
    if name not in names:
        raise BedsideError(f"No model is registered as '{name}'. {suggest(name, names)}")


def _succession(client: MlflowClient, name: str) -> list[str]:
    return list(json.loads(client.get_registered_model(name).tags.get(_SUCCESSION_TAG, "[]")))


def _set_succession(client: MlflowClient, name: str, versions: list[str]) -> None:
    client.set_registered_model_tag(name, _SUCCESSION_TAG, json.dumps(versions))
    client.set_registered_model_alias(name, CHAMPION, versions[-1])

"""Making a workspace from a study."""

from importlib.resources import files
from pathlib import Path

from dulwich.repo import Repo

from bedside.core.errors import BedsideError, suggest
from bedside.core.files import write_text
from bedside.core.workspace import Workspace
from bedside.pipeline.params_file import write_ablations_out

_PIPELINE = "pipeline"
# What a workspace holds besides params.yaml and dvc.yaml. An existing ignore file is added to.
IGNORES = {
    ".gitignore": (
        "# Back up private/, but never to git. A report on public data shows pictures of people.\n"
        "/private/\n/data/\n/reports/\n/dvc_plots/\n.bedside/\n.partial-*\n"
    ),
    ".dvcignore": ".partial-*\n.venv/\n.bedside/*\n!.bedside/plan\n!.bedside/mlflow\n",
    ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
}
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"


def study_names() -> list[str]:
    names = (entry.name.removesuffix(".yaml") for entry in files(__package__).iterdir() if entry.name.endswith(".yaml"))
    return sorted(name for name in names if name != _PIPELINE)


def study_text(name: str) -> str:
    return files(__package__).joinpath(f"{name}.yaml").read_text(encoding="utf-8")


def pipeline_text() -> str:
    """Of dvc.yaml."""
    return study_text(_PIPELINE)


def create_workspace(root: Path, study: str) -> Workspace:
    if study not in study_names():
        raise BedsideError(f"Unknown study '{study}'. {suggest(study, study_names())}")
    if root.exists() and not root.is_dir():
        raise BedsideError(f"{root} is a file. Name a folder for the workspace.")
    new = {"params.yaml": study_text(study), "dvc.yaml": pipeline_text(), ".dvc/config": DVC_CONFIG}
    if taken := [name for name in new if (root.resolve() / name).exists()]:
        raise BedsideError(f"{root} already has {taken[0]}, which is left as it is. Name a new folder.")
    for name, text in IGNORES.items():
        before = (root / name).read_text(encoding="utf-8") + "\n" if (root / name).is_file() else ""
        write_text(root / name, before + text)
    for name, text in new.items():
        write_text(root / name, text)
    workspace = Workspace.find(root)
    if not (root / ".git").exists():
        Repo.init(str(root), default_branch=b"main").close()
    write_ablations_out(workspace)
    return workspace

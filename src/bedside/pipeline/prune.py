"""Removing what entries that have left params.yaml produced. DVC itself leaves it behind."""

from ruamel.yaml import YAML

from bedside.core.files import remove, whole
from bedside.core.workspace import Workspace
from bedside.pipeline.params import Params

_STAGES = {
    "sources": ("collect", "locate"),
    "datasets": ("split", "anonymize", "audit", "augment", "filter"),
    "experiments": ("train", "evaluate", "export"),
}


def prune(workspace: Workspace, params: Params) -> list[str]:
    """Returns what went. Ledgers, MLflow runs and the DVC cache stay, so putting an entry back restores it."""
    removed = []
    for section, stages in _STAGES.items():
        for folder in sorted((workspace.root / "data" / section).glob("*")):
            outputs = [folder / stage for stage in stages if (folder / stage).is_dir()]
            if outputs and folder.name not in getattr(params, section):
                extra = [workspace.plots(folder.name), workspace.checkpoints(folder.name)] * (section == "experiments")
                extra += [workspace.headline(stage, folder.name) for stage in stages]
                for path in [*outputs, *extra, *(workspace.summary(stage, folder.name) for stage in stages)]:
                    remove(path)
                if not any(folder.iterdir()):  # Anything else in it is the user's.
                    folder.rmdir()
                removed.append(f"{section}.{folder.name}")
    lock = workspace.root / "dvc.lock"
    if lock.is_file():
        live = {
            f"{stage}@{name}"
            for section, stages in _STAGES.items()
            for stage in stages
            for name in getattr(params, section)
        }
        document = YAML().load(lock)
        for stage in [stage for stage in document["stages"] if "@" in stage and stage not in live]:
            del document["stages"][stage]
        with whole(lock) as draft:
            YAML().dump(document, draft)
    return removed

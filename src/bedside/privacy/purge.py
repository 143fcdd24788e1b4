"""Deleting all that a workspace has derived from a person. A rerun can rebuild it; decisions about them stay."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd

from bedside.access.identity import links
from bedside.access.identity.people import keep_matches_of
from bedside.core import memo
from bedside.core.files import PARTIAL_PREFIX, file_digest, read_json, remove, whole
from bedside.core.workspace import Workspace
from bedside.export.bundle import BUNDLE_FILE
from bedside.export.retired import Retired, StoredModel, export_marks
from bedside.models.pretrained import RECORD_FILE
from bedside.privacy.traces import DvcCache, Tables, Traces, read_tables
from bedside.tracking.erasure import delete_logged, mark, only_marked
from bedside.tracking.notes import erase_notes, trainings_with, with_descendants
from bedside.training.lineage import read_note

OUTPUTS = {"sources": 1, "joined": 1, "datasets": 1, "experiments": 2}
"""The folders of data/, and how far below each lies what is deleted as a whole."""
_WEIGHTS = (".onnx", ".safetensors")


def all_tables(workspace: Workspace, cache: DvcCache) -> Tables:
    data = workspace.root / "data"
    outputs = {path for top in (data, *map(data.joinpath, OUTPUTS)) for path in top.rglob("*.parquet")}  # With links.
    private = [*workspace.private.glob("links/*.parquet"), *filter(Path.exists, [withdrawn_rows(workspace)])]
    return read_tables([*sorted(private), *sorted(outputs), *cache.objects().values()])


def withdrawn_rows(workspace: Workspace) -> Path:
    """The ids of the samples of those who have withdrawn, by which `forget` can still find their labels and splits."""
    return workspace.private / "withdrawn.parquet"


def keep_withdrawn(workspace: Workspace, rows: pd.DataFrame) -> None:
    """Without their files' names. No rows leave no file."""
    if rows.empty:
        remove(withdrawn_rows(workspace))
        return
    with whole(withdrawn_rows(workspace)) as draft:
        rows.drop(columns=["file", "reason"]).drop_duplicates().astype("string").to_parquet(draft, index=False)


class Purge:
    """Making one changes nothing; `carry_out` does."""

    def __init__(self, workspace: Workspace, cache: DvcCache, traces: Traces) -> None:
        self._workspace, self._cache, self._traces = workspace, cache, traces
        # `reset` marks models too, but leaves no note of them.
        earlier = {fingerprint for fingerprint in only_marked(workspace) if read_note(workspace, fingerprint)}
        self.trainings = with_descendants(workspace, earlier.union(trainings_with(workspace, traces.keys)))
        self.sources = [path.stem for path in traces.tables if path == workspace.links(path.stem)]
        self._outputs = self._find_outputs()

    def steps(self) -> list[str]:
        return [
            *(f"delete {path.relative_to(self._workspace.root)}" for path in self._outputs),
            f"delete the models of {len(self.trainings)} training(s), and their copies anywhere in the workspace",
            *mark(self._workspace, self.trainings, dry_run=True),
            "delete their data and those models from the DVC cache",
            "delete all checkpoints, unfinished files, error logs and reports; interrupted training starts afresh",
        ]

    def is_theirs(self, source: str, link: links.Link) -> bool:
        return link["sample"] in self._traces.tables.get(self._workspace.links(source), ())

    def carry_out(self) -> None:
        """Safe to repeat if interrupted: models are refused first, and the links that find the rest go last."""
        workspace = self._workspace
        self.delete_copies()
        linked = links.by_source(workspace)
        remaining = {name: [row for row in rows if not self.is_theirs(name, row)] for name, rows in linked.items()}
        memo.keep_only(workspace, {row["content_hash"] for rows in remaining.values() for row in rows})
        keep_matches_of(workspace, remaining)
        for path in self._outputs:  # Half a folder might have lost the table that shows whose pictures it holds.
            remove(aside := path.with_name(PARTIAL_PREFIX + path.name))
            path.rename(aside)
        for path in scratch(workspace):
            remove(path)
        for name in self.sources:
            links.write(workspace, name, remaining[name])

    def delete_copies(self) -> None:
        """Those in DVC's cache, and every copy of a retired model."""
        retired = self._retire()
        for path in self._cache.copies_of(self._traces.tables, self._traces.samples, retired):
            remove(path)
        for path in _model_copies(self._workspace, retired):
            remove(path)
            with suppress(OSError):
                path.parent.rmdir()

    def _retire(self) -> Retired:
        workspace, retired = self._workspace, Retired(self._workspace)
        retired.add(dict.fromkeys(self.trainings, ()))
        trained = [path.parent for path in workspace.root.glob(f"data/experiments/*/train/{RECORD_FILE}")]
        for model in [*map(StoredModel.at, trained), *self._cache.models().values()]:
            if model.fingerprint and model.fingerprint in retired.trainings:
                retired.add({model.fingerprint: model.checksums()})
        for export in (folder.with_name("export") for folder in trained):
            for fingerprint in export_marks(export) & retired.trainings.keys():
                retired.add({fingerprint: StoredModel.at(export).checksums()})
        mark(workspace, retired.trainings)
        delete_logged(workspace, retired)
        erase_notes(workspace, retired.trainings)
        return retired

    def _find_outputs(self) -> list[Path]:
        """Whole sources and datasets, and before them the evaluations on those datasets."""
        workspace, found = self._workspace, set()
        for path in self._traces.tables:
            if path.is_relative_to(data := workspace.root / "data"):
                top, *below = path.relative_to(data).parts
                found.add(data.joinpath(top, *below[: OUTPUTS.get(top, 1)]))
        for record in workspace.root.glob(f"data/experiments/*/train/{RECORD_FILE}"):
            if workspace.dataset_folder(read_json(record)["experiment"]["dataset"]) in found:
                found.add(record.parents[1] / "evaluate")
        return sorted(filter(Path.exists, found), key=lambda path: (path.name != "evaluate", path))


def scratch(workspace: Workspace) -> list[Path]:
    """What may hold anyone's data in a form that cannot be searched."""
    data = workspace.root / "data"
    folders = (data, *map(data.joinpath, OUTPUTS), workspace.private, workspace.state)
    unfinished = [path for folder in folders for path in folder.rglob(f"{PARTIAL_PREFIX}*")]
    checkpoints = workspace.state.glob("checkpoints/*")
    return [*unfinished, *checkpoints, workspace.private / "logs", workspace.reports, workspace.synced]


def _model_copies(workspace: Workspace, retired: Retired) -> Iterator[Path]:
    """Their files, under any name: quantized, packed, fetched or copied by hand."""
    root = workspace.root
    linked = filter(Path.is_symlink, (root / "data", root / "data/experiments", workspace.state))
    for top in (root, *linked) if retired.trainings else ():
        for place, folders, names in os.walk(top):
            folder = Path(place)
            is_other_project = "pyvenv.cfg" in names or (".dvc" in folders and folder != root)
            model = StoredModel.at(folder) if {BUNDLE_FILE, RECORD_FILE}.intersection(names) else None
            if is_other_project or folder.name in (".git", ".dvc"):
                folders.clear()
            elif model and model.marks:
                own = model.own_paths()
                folders[:] = [name for name in folders if folder / name not in own]
                yield from own * retired.has_any(model.marks)
            else:
                loose = (folder / name for name in names if name.endswith(_WEIGHTS))
                yield from (path for path in loose if path.is_file() and retired.has_any({file_digest(path)}))

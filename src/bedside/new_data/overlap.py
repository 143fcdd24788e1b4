"""Which new samples a model has learned from. Only its workspace's private tables can tell."""

from contextlib import suppress

import pandas as pd

from bedside.access.identity import links
from bedside.access.identity.ids import PUBLIC_IDS
from bedside.access.identity.secret import LostSecretError, stored_ids
from bedside.core import manifest
from bedside.core.workspace import Workspace
from bedside.dataset.split.groups import near_copies
from bedside.export.model import Model
from bedside.export.retired import export_marks, homes_of
from bedside.readers.vocabulary import tidy
from bedside.training.lineage import read_note


def overlap(model: Model, rows: pd.DataFrame) -> pd.DataFrame | None:
    """For each row, whether it is a training `picture` or a near copy, and has a training `person`'s id.

    The trainings that the model started from count too. None if no workspace here has a note of them.
    """
    for workspace in homes_of(model.folder):
        with suppress(PermissionError):
            if notes := list(filter(None, (read_note(workspace, mark) for mark in export_marks(model.folder)))):
                return _overlap(workspace, {key for note in notes for key in note.fitted or note.used}, rows)
    return None


def _overlap(workspace: Workspace, fitted: set[str], rows: pd.DataFrame) -> pd.DataFrame:
    keys = [PUBLIC_IDS]
    with suppress(LostSecretError):  # A workspace of public data has none.
        keys.append(stored_ids(workspace))
    linked = (link for source in links.by_source(workspace).values() for link in source)
    names = {tidy(link["subject_name"]) for link in linked if link["subject"] in fitted}
    names |= {name for name in rows["subject"].dropna().unique() for ids in keys if ids.subject(name) in fitted}
    copies = rows["content_hash"].map(lambda sha256: any(ids.content(sha256) in fitted for ids in keys))
    columns = ["content_hash", "near_hash"]
    collected = workspace.root.glob(f"data/sources/*/collect/{manifest.FILE_NAME}")
    tables = (manifest.read(file.parent, columns) for file in collected)
    pictures = [table[table["content_hash"].isin(fitted)] for table in tables]
    near = near_copies(pd.concat([rows[columns], *pictures]))
    alike = rows["content_hash"].map(lambda sha256: not fitted.isdisjoint(near.get(sha256, ())))
    return pd.DataFrame({"picture": copies | alike, "person": rows["subject"].isin(names - {None})})

"""The samples of a source that may be shown: nobody who has been forgotten, or whose consent does not stand today."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from bedside.access.admission import NOT_ADMITTED, admit
from bedside.access.consent.documents import surroundings
from bedside.access.consent.questions import naming_files
from bedside.access.identity import links
from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.core.workspace import Workspace
from bedside.media.tree import Tree
from bedside.readers.entry import Entry
from bedside.readers.files import is_picture_or_video
from bedside.readers.inventory import claimed_entries
from bedside.readers.settings import FACE_KINDS, Source
from bedside.sources.origin import open_tree
from bedside.sources.originals import Original, in_reading_order

Watch = Callable[[Iterable[Path]], None]
"""A reader gives it the files that it depends on, before it opens them."""
_MAX_TABLES_WATCHED = 500


class Sample:
    def __init__(self, original: Original, listed: Entry) -> None:
        self.original, self.row, self.link = original, original.row, original.link
        self.id, self.source, self.clip = self.row["sample"], self.row["source"], self.row["clip"]
        self.sha256 = self.link["sha256"]
        """None where the file was never opened, or could not be read."""
        self.listed = replace(listed, sha256=self.sha256)
        """With the source's own label. The manifest's has the corrections of earlier runs in it."""

    @property
    def is_located(self) -> bool:
        """`locate` has found the patient's face."""
        return self.row["kind"] in FACE_KINDS and self.row["box"] is not None and self.row["trusted"] is not None

    @property
    def faces_xyxy(self) -> list[list[float]]:
        """Those that could be the patient's, from left to right. A box that the source marks has settled that."""
        if self.row["kind"] != "photos" or self.listed.box:
            return []
        edges = [*(self.row["box"] or ()), *(self.row["other_boxes"] or ())]
        return sorted(edges[start : start + 4] for start in range(0, len(edges), 4))


def read_samples(workspace: Workspace, name: str, source: Source, watch: Watch) -> dict[str, Sample]:
    """By id, in the order of their files."""
    folders = [workspace.source(name, stage) for stage in ("locate", "collect")]
    watch([workspace.links(name), workspace.private / "exclusions.json", workspace.private / "sources.json"])
    watch(folder / manifest.FILE_NAME for folder in folders)
    folder = next((folder for folder in folders if (folder / manifest.FILE_NAME).is_file()), None)
    if folder is None:
        raise BedsideError(f"Source '{name}' has not been collected. Run `dvc repro locate@{name}` first.")
    tree = open_tree(workspace, name, source)
    watch(_consent_files(tree, source))
    listed = {(entry.file, entry.part): entry for entry in claimed_entries(tree, source)}
    # The page also shows files that their reader rejects.
    with naming_files():
        admitted = admit(tree, source, (replace(one, reason=None) for one in listed.values()), [workspace], name)
    shown = {entry.file for entry in admitted.entries if not entry.reason}
    linked = {link["sample"]: link for link in links.read(workspace, name)}

    table = manifest.read(folder)
    originals = []
    # As Python numbers, landmarks would take most of the memory.
    for row, landmarks in zip(manifest.each_row(table.assign(landmarks=None)), table["landmarks"], strict=True):
        row["landmarks"] = landmarks
        if (link := linked.get(row["sample"])) and link["content_hash"] == row["content_hash"]:
            originals.append(Original(row, link, tree, source))
    samples = {}
    for original in in_reading_order(originals):
        link = original.link
        entry = listed.get((link["file"], link["part"])) or listed.get((link["file"], None))
        is_admitted = link["file"] in shown and not admitted.check.knows(link["sha256"])
        if entry and is_admitted and original.row["reason"] not in NOT_ADMITTED:
            samples[link["sample"]] = Sample(original, entry)
    return samples


def _consent_files(tree: Tree, source: Source) -> list[Path]:
    """Whatever may be a register, and the folders in which a new one would appear."""
    if tree.is_zip:
        return [tree.path]
    tree = surroundings(tree, (), source)
    others = [file for file in tree.files if not is_picture_or_video(file)]
    # Where there are thousands, they are recordings or boxes in subfolders.
    tables = sorted(others, key=lambda file: file.count("/"))[:_MAX_TABLES_WATCHED]
    folders = sorted({file.rpartition("/")[0] for file in tree.files}, key=len)[:_MAX_TABLES_WATCHED]
    return [tree.folder, *(tree.folder / name for name in (*tables, *folders))]

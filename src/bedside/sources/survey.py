"""What a path holds, found without a workspace and without writing anything."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bedside.config.params import validate
from bedside.config.source import FACE_KINDS, Kind, Source
from bedside.errors import BedsideError
from bedside.sources.layouts import mat
from bedside.sources.listing import layout_of, list_entries
from bedside.sources.reader import Entry
from bedside.sources.register import UnclearConsent
from bedside.sources.registry import load_reader
from bedside.sources.scan import Found, scan
from bedside.sources.subjects import likely_pattern
from bedside.sources.tree import Tree
from bedside.sources.vocabulary import EXPRESSIONS, POSTURES, is_known_class, tidy, words_of

# Squares this small have been cut out around a face already.
_CROP_SIDE = 112


@dataclass(frozen=True)
class Survey:
    path: Path
    format: str
    kind: Kind
    kept: list[Entry]
    rejected: list[Entry]

    @property
    def subjects(self) -> set[str]:
        return {name for entry in self.kept if (name := tidy(entry.subject))}

    @property
    def labels(self) -> Counter[str]:
        return Counter(entry.label for entry in self.kept if entry.label)

    @property
    def is_anonymous_benchmark(self) -> bool:
        """Its publisher gives no subject ids, so there are none for the user to supply."""
        is_fer_folders = all(re.search(r"/(Training|PublicTest|PrivateTest)_\d+\.jpg$", one.file) for one in self.kept)
        return self.format in ("raf-db", "affectnet", "fer2013") or is_fer_folders

    def counts(self) -> dict[str, Any]:
        return {
            "format": self.format,
            "kind": self.kind,
            "samples": len(self.kept),
            "subjects": len(self.subjects),
            "labels": dict(sorted(self.labels.items())),
            "rejected": dict(sorted(Counter(entry.reason or "" for entry in self.rejected).items())),
        }

    def paths(self) -> list[Path]:
        """What was pointed at and, for a table, the files that it lists and the folders that they will be joined in."""
        path = self.path.resolve()
        if self.format != "sheet" or not path.is_file():
            return [path]
        files = [path, *((path.parent / one.file).resolve() for one in (*self.kept, *self.rejected))]
        return [*dict.fromkeys(file.parent for file in files), *files]

    def notes(self) -> list[str]:
        """What would surprise someone who only read the counts."""
        notes = []
        if unlabelled := len(self.kept) - self.labels.total():
            notes.append(
                f"{unlabelled:,} samples have no label, so they stay out of training. Labels come from class folders, "
                "a table with `path` and `label` columns, or `bedside labels`."
            )
        if self.format in ("folders", "mat") and self._has_doubtful_class():
            notes.append(
                "Some folders may be named after people, and the run stops rather than make classes of them. Sort the "
                "files into a folder for each class, or confirm a real class under the dataset's `labels.map`."
            )
        words = {word for label in self.labels for word in words_of(label)}
        if self.kind in FACE_KINDS and words & POSTURES and words.isdisjoint(EXPRESSIONS):
            notes.append(
                "The classes are postures, but the photos are treated as faces and blurred. For whole bodies, give "
                "--kind posture-photos, which stores them unblurred."
            )
        if nameless := [entry.file for entry in self.kept if not entry.subject]:
            guess = likely_pattern(nameless, set(self.labels))
            advice = f" --subject-pattern '{guess[0]}' would find {guess[1]:,} people." if guess else ""
            notes.append(f"{len(nameless):,} samples have no subject id.{advice}")
        if len({re.sub(r"(?<!\d)0+(?=\d)", "", name) for name in self.subjects}) < len(self.subjects):
            notes.append(
                "Some subject ids differ only in leading zeros, like 7 and 007. They count as different people."
            )
        return notes

    def _has_doubtful_class(self) -> bool:
        shown = Counter(label for label, subject in {(one.label, tidy(one.subject)) for one in self.kept} if subject)
        return any(shown[label] < 2 and not is_known_class(label) for label in self.labels)


def survey(path: Path, settings: dict[str, Any]) -> Survey:
    """`settings` are keys of a source in params.yaml. The format and kind are worked out unless given."""
    if not path.exists():
        raise BedsideError(f"There is nothing at {path}. Check the path.")
    if path.is_file() and path.suffix.lower() in (".yaml", ".yml", ".json"):
        # A detection set is often pointed at by its description.
        folder = path.resolve().parent
        path = folder.parent if folder.name == "annotations" else folder
    source = _checked(settings)
    tree = Tree(path, source.encoding)
    layout = layout_of(tree, source)
    usual = "frames" if source.grid else load_reader(layout).KIND
    source = _checked({"kind": usual, **settings, "format": layout})
    try:
        entries = list_entries(tree, source)
    except UnclearConsent as error:
        raise BedsideError(
            f"{error.file}: {error.problem} If it has nothing to do with consent, give --unrelated-table with its "
            "name, or list it under the source's `unrelated_tables`. That goes to git, so write * for a person's name."
        ) from None
    only_recordings = all(one.file.lower().endswith(mat.SUFFIXES) for one in entries)
    if source.kind != "frames" and layout == "sheet" and only_recordings:
        return survey(path, settings | {"kind": "frames"})
    found = list(scan(tree, source, entries))
    kept = [one for one in found if not one.entry.reason]
    kind = source.kind if "kind" in settings or usual == "frames" else _kind_of(kept, usual)
    return Survey(path, layout, kind, [one.entry for one in kept], [one.entry for one in found if one.entry.reason])


def _checked(settings: dict[str, Any]) -> Source:
    try:
        return validate({"sources": {"x": settings}, "datasets": {}, "experiments": {}}).sources["x"]
    except BedsideError as error:
        raise BedsideError(str(error).partition("sources.x.")[2]) from None


def _kind_of(kept: list[Found], usual: Kind) -> Kind:
    """Never `posture-photos`: they are stored unblurred, so only the user may choose that kind."""
    if any(one.entry.box for one in kept):
        return "photos"
    small = sum(one.width == one.height and (one.width or 0) <= _CROP_SIDE for one in kept)
    return "face-crops" if small > 0.9 * len(kept) else usual

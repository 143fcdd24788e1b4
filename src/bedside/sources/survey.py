"""What a path holds, found without writing anything."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

from bedside.access.admission import admit, workspaces_around
from bedside.access.consent.questions import naming_files
from bedside.core.errors import BedsideError
from bedside.core.numerals import in_order
from bedside.core.settings import checked
from bedside.core.workspace import Workspace
from bedside.media.mats.settings import Head
from bedside.media.table import column_name
from bedside.media.tree import Tree
from bedside.readers.entry import Entry
from bedside.readers.inventory import claimed_entries, layout_of
from bedside.readers.layouts import mat
from bedside.readers.registry import load_reader
from bedside.readers.settings import FACE_KINDS, Declared, Kind, Source
from bedside.readers.subjects import likely_pattern
from bedside.readers.typos import likely_typos, several_in_one
from bedside.readers.vocabulary import EXPRESSIONS, POSTURES, is_known_class, tidy, words_of
from bedside.sources.mat_preview import draw_frames

# Squares this small have been cut out around a face already.
_CROP_SIDE = 112


@dataclass(frozen=True)
class Survey:
    """What a path holds. `format` is its layout."""

    path: Path
    format: str
    kind: Kind
    kept: list[Entry] = field(repr=False)
    left_out: list[Entry] = field(repr=False)
    """Each with its `file`, `part` and `reason`."""
    source: Source = field(repr=False)

    @property
    def samples(self) -> int:
        """Those that can be used."""
        return len(self.kept)

    @property
    def subjects(self) -> int:
        return len(self._names)

    @property
    def labels(self) -> dict[str, int]:
        """The samples of each class."""
        return self.labels_in(None)

    def labels_in(self, column: str | None) -> dict[str, int]:
        """The same for one of a table's other label columns."""
        name = column_name(column or "")
        counts = Counter(filter(None, ((one.label_cells or {}).get(name, one.label) for one in self.kept)))
        return {label: counts[label] for label in in_order(counts)}

    @property
    def rejected(self) -> dict[str, int]:
        """The samples that were left out, by reason."""
        return dict(sorted(Counter(entry.reason or "" for entry in self.left_out).items()))

    @property
    def is_anonymous_benchmark(self) -> bool:
        """Its publisher gives no subject ids, so there are none for the user to supply."""
        is_fer_folders = all(re.search(r"/(Training|PublicTest|PrivateTest)_\d+\.jpg$", one.file) for one in self.kept)
        return self.format in ("raf-db", "affectnet", "fer2013", "ferplus") or is_fer_folders

    @property
    def clips_across_splits(self) -> int:
        """Recordings, and pictures with copies, that the set's own split puts on more than one side."""
        places = {(one.clip, one.official_split) for one in self.kept if one.clip and one.official_split}
        return sum(sides > 1 for sides in Counter(clip for clip, _ in places).values())

    def counts(self) -> dict[str, object]:
        """What `bedside inspect --json` prints."""
        return {key: getattr(self, key) for key in ("format", "kind", "samples", "subjects", "labels", "rejected")}

    def draw(self, file: str | Path) -> None:
        """A few mat frames, with the head and sides marked, as a PNG file that only its owner can read."""
        draw_frames(Tree(self.path, self.source.encoding), self.source, self.kept, Path(file))

    def paths(self) -> list[Path]:
        """What was pointed at and, for a table, the files that it lists and the folders that they will be joined in."""
        path = self.path.resolve()
        if self.format != "sheet" or not path.is_file():
            return [path]
        files = [path, *((path.parent / one.file).resolve() for one in (*self.kept, *self.left_out))]
        return [*dict.fromkeys(file.parent for file in files), *files]

    def notes(self) -> list[str]:
        """What would surprise someone who only read the counts."""
        notes, labels = [], self.labels
        read = {file.partition("/")[0] for file in Tree(self.path, self.source.encoding).files}
        if unread := {name for one in self.path.glob("[!.]*/[!.]*") if (name := one.parent.name) not in read}:
            notes.append(f"Not read, as a bin, a snapshot, a workspace or the like: {', '.join(sorted(unread))}.")
        if unlabelled := self.samples - sum(labels.values()):
            notes.append(
                f"{unlabelled:,} samples have no label, so they stay out of training. Labels come from class folders, "
                "a table's `label` column or the one that --label-column names, or `bedside labels`."
            )
        people = Counter(label for label, subject in {(one.label, tidy(one.subject)) for one in self.kept} if subject)
        if self.format in ("folders", "mat") and any(people[one] < 2 and not is_known_class(one) for one in labels):
            notes.append(
                "Some folders may be named after people, and the run stops rather than make classes of them. Sort the "
                "files into a folder for each class, or confirm a real class under the dataset's `labels.map`."
            )
        notes += [
            f"'{typo}' looks like a mistyped '{meant}', and the run stops rather than make a class of it. Correct it, "
            "or say what it means under the dataset's `labels.map`."
            for typo, meant in likely_typos(labels).items()
        ]
        notes += sorted(several_in_one(labels).values())[:1]
        if shared := self.clips_across_splits:
            notes.append(
                f"The set's own split has copies or parts of {shared:,} picture(s) or recording(s) in two splits. "
                "The dataset's `split: {protocol: grouped}` keeps them together."
            )
        words = {word for label in labels for word in words_of(label)}
        if self.kind in FACE_KINDS and words & POSTURES and words.isdisjoint(EXPRESSIONS):
            notes.append(
                "The classes are postures, but the photos are treated as faces and blurred. For whole bodies, give "
                "--kind posture-photos, which stores them unblurred."
            )
        if nameless := [entry.file for entry in self.kept if not entry.subject]:
            guess = likely_pattern(nameless, set(labels))
            advice = f" --subject-pattern '{guess[0]}' would find {guess[1]:,} people." if guess else ""
            notes.append(f"{len(nameless):,} samples have no subject id.{advice}")
        if len({re.sub(r"(?<!\d)0+(?=\d)", "", name) for name in self._names}) < self.subjects:
            notes.append(
                "Some subject ids differ only in leading zeros, like 7 and 007. They count as different people."
            )
        return notes

    @property
    def _names(self) -> set[str]:
        return {name for entry in self.kept if (name := tidy(entry.subject))}


def inspect(
    path: str | Path,
    *,
    format: str | None = None,
    kind: Kind | None = None,
    label_column: str | None = None,
    other_label_columns: Sequence[str] = (),
    subject_pattern: str | None = None,
    grid: Sequence[int] | None = None,
    head: Head | None = None,
    mirrored: bool | None = None,
    encoding: str | None = None,
    **declared: Unpack[Declared],
) -> Survey:
    """Say what a folder, zip file, table or single file holds. Nothing is written.

    The keywords mean what they do for a source in params.yaml; the format and the kind are worked out unless given.
    Inside a workspace, its sources' consent and the people that it has forgotten count too.
    """
    given: dict[str, object] = {"format": format, "kind": kind, "subject_pattern": subject_pattern, "grid": grid}
    given |= {"head": head, "mirrored": mirrored, "encoding": encoding, **declared}
    given |= {"label_column": label_column, "other_label_columns": other_label_columns}
    return survey(Path(path), {key: value for key, value in given.items() if value}, workspaces_around(Path(path)))


def survey(
    path: Path, settings: dict[str, Any], workspaces: Sequence[Workspace] = (), name: str | None = None
) -> Survey:
    """`settings` are keys of a source in params.yaml. The format and kind are worked out unless given.

    The `workspaces` and the `name` are as for `admit`.
    """
    path = pointed_at(path)
    source = checked(Source, **settings)
    tree = Tree(path, source.encoding)
    layout = layout_of(tree, source)
    usual = "frames" if source.grid else load_reader(layout).KIND
    source = checked(Source, **{"kind": usual, **settings, "format": layout})
    entries = claimed_entries(tree, source)
    only_recordings = all(one.file.lower().endswith(mat.SUFFIXES) for one in entries)
    if source.kind != "frames" and layout == "sheet" and only_recordings:
        return survey(path, settings | {"kind": "frames"}, workspaces, name)
    with naming_files():
        found = admit(tree, source, entries, workspaces, name).scanned()
    kept = [one for one in found if not one.reason]
    kind = source.kind
    # Never `posture-photos`: they are stored unblurred, so only the user may choose that kind.
    if "kind" not in settings and usual != "frames":
        small = sum(one.width == one.height and (one.width or 0) <= _CROP_SIDE for one in kept)
        kind = "photos" if any(one.box for one in kept) else "face-crops" if small > 0.9 * len(kept) else usual
    return Survey(path, layout, kind, kept, [one for one in found if one.reason], source)


def pointed_at(path: Path) -> Path:
    if not path.exists():
        raise BedsideError(f"There is nothing at {path}. Check the path.")
    if path.is_file() and path.suffix.lower() in (".yaml", ".yml", ".json", ".data"):
        # A detection set is often pointed at by its description.
        folder = path.resolve().parent
        return folder.parent if folder.name == "annotations" else folder
    return path

"""Graded blur of a folder of photos, outside the pipeline."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bedside.anonymize.blur import GradedBlur
from bedside.anonymize.key_file import check_destinations, opaque_name, write_key
from bedside.anonymize.settings import Anonymize
from bedside.core import shards
from bedside.core.errors import BedsideError, Rejected
from bedside.core.files import whole_folder
from bedside.core.git_exclude import hide_if_in_workspace
from bedside.core.parallel import map_in_order
from bedside.core.settings import checked
from bedside.core.workspace import Workspace
from bedside.faces import weights
from bedside.faces.geometry import size_of
from bedside.faces.locating import DECODE_SIDE, locate_faces
from bedside.faces.scene import NO_FACE
from bedside.sources.admission import Admission, ContentCheck
from bedside.sources.files.images import decode
from bedside.sources.files.media import media_files
from bedside.sources.files.tree import Tree
from bedside.sources.layouts.reader import Entry
from bedside.sources.settings import Source

_DEFAULT = Anonymize()


@dataclass(frozen=True)
class Blurred:
    """What `blur` did. The key file has a row for each file."""

    written: int
    all_over: dict[str, int]
    """Of those written, how many got the background's blur everywhere, by reason."""
    rejected: dict[str, int]
    """By reason."""


def blur(
    source: str | Path,
    out: str | Path,
    key: str | Path,
    *,
    size: int = _DEFAULT.size,
    strength: float = _DEFAULT.strength,
    face_crops: bool = False,
    thorough: bool = False,
    subject_pattern: str | None = None,
    unrelated_tables: Sequence[str] = (),
) -> Blurred:
    """Blur the photos of a folder or zip file into the new folder `out`, under names that tell nothing.

    The patient's features get a light blur, and everything else a strong one. `key` is a new CSV file, outside `out`,
    that links the results to their originals. `face_crops` says that each picture is already cut to one face, and
    `thorough` looks for profiles beside a face that is turned to the camera. The result is still personal data.
    """
    path, out, key = Path(source), Path(out), Path(key)
    anonymizer = GradedBlur(checked(Anonymize, size=size, strength=strength))
    reading = checked(
        Source,
        kind="face-crops" if face_crops else "photos",
        locate={"profiles": "always" if thorough else "fallback"},
        subject_pattern=subject_pattern,
        unrelated_tables=unrelated_tables,
    )
    _check_places(path, out, key)
    admission = Admission(tree := Tree(path), Workspace.around(Path.cwd()))
    entries = admission.admitted(map(Entry, media_files(tree)), reading)
    if not entries:
        raise BedsideError(f"There are no photos in {path}. Check that it is the right place.")
    weights.shape_predictor(reading.locate.landmark_model)
    named = sorted(((opaque_name(), entry) for entry in entries), key=lambda pair: pair[0])
    work = _Work(tree, reading, anonymizer, admission.content_check)
    results, rows = map_in_order(work, [entry for _, entry in named], "blur", batch=4), []
    with whole_folder(out.resolve(), owner_only=True) as folder:
        for (name, entry), (encoded, reason) in zip(named, results, strict=True):
            output = f"{name}.{shards.suffix(encoded)}" if encoded else None
            if encoded and output:
                (folder / output).write_bytes(encoded)
            rows.append((entry.file, output, reason))
        write_key(key, rows)
        all_over, rejected = (
            Counter(reason for _, output, reason in rows if reason and bool(output) == kept) for kept in (True, False)
        )
        if rejected.total() == len(rows):
            causes = "; ".join(f"{reason}: {count}" for reason, count in rejected.most_common())
            raise BedsideError(f"Every file was rejected ({causes}). {key} lists them.")
    hide_if_in_workspace(out, key)
    return Blurred(len(rows) - rejected.total(), dict(all_over.most_common()), dict(rejected.most_common()))


def _check_places(path: Path, out: Path, key: Path) -> None:
    if not path.exists():
        raise BedsideError(f"{path} does not exist. Name a folder, a zip file or a photo.")
    if out.resolve().is_relative_to(path.resolve()):
        raise BedsideError("OUT is inside IN, where blurred photos would mix with originals. Name a folder elsewhere.")
    check_destinations(out, key)


@dataclass(frozen=True)
class _Work:
    tree: Tree
    source: Source
    anonymizer: GradedBlur
    check: ContentCheck

    def __call__(self, entry: Entry) -> tuple[bytes | None, str | None]:
        """The blurred file if there is one, and a reason or remark."""
        if entry.reason:
            return None, entry.reason
        try:
            self.check(data := self.tree.read(entry.file))
            pixels = decode(data, max(DECODE_SIDE, self.anonymizer.settings.size))
        except Rejected as rejection:
            return None, str(rejection)
        scene = locate_faces(pixels, self.source.kind, self.source.locate)
        if scene.reason == NO_FACE:
            return None, NO_FACE
        return shards.encode(self.anonymizer.anonymize(pixels, size_of(pixels), scene).pixels), scene.reason

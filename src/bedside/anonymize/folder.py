"""Graded blur of a folder of photos and videos, outside the pipeline."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Unpack

import numpy as np

from bedside.access.admission import ContentCheck, admit, workspaces_around
from bedside.access.consent.questions import naming_files
from bedside.anonymize.blur import GradedBlur
from bedside.anonymize.key_file import check_destinations, opaque_name, write_key
from bedside.anonymize.settings import Anonymize
from bedside.core import shards
from bedside.core.errors import BedsideError, Rejected
from bedside.core.files import whole_folder
from bedside.core.git_exclude import hide_if_in_workspace
from bedside.core.parallel import map_in_order
from bedside.core.settings import checked
from bedside.faces import weights
from bedside.faces.geometry import size_of
from bedside.faces.locator import decode_side, locate_crop, locate_photo
from bedside.faces.scene import NO_FACE, Scene
from bedside.media.images import decode
from bedside.media.tree import Tree
from bedside.media.video import DAMAGED, ENDS_EARLY, Video
from bedside.readers.entry import Entry
from bedside.readers.files import container_of, media_files
from bedside.readers.layouts.video import identified
from bedside.readers.settings import Declared, Source
from bedside.sources.patient_photo import descriptor_in

_DEFAULT = Anonymize()


@dataclass(frozen=True)
class Blurred:
    """What `blur` did. The key file has a row for each file."""

    written: int
    all_over: dict[str, int]
    """Of those written, how many got the background's blur everywhere, by reason."""
    rejected: dict[str, int]
    """By reason."""
    note: str | None = None
    """Why dlib found the faces, where YuNet would have."""
    cut_short: int = 0
    """Of those written, how many are videos whose end was missing from the file."""
    damaged: int = 0
    """Of those written, how many are videos with a stretch that could not be read, and is grey in the result."""


def blur(
    source: str | Path,
    out: str | Path,
    key: str | Path,
    *,
    size: int = _DEFAULT.size,
    strength: float = _DEFAULT.strength,
    face_crops: bool = False,
    thorough: bool = False,
    detector: Literal["dlib", "yunet"] | None = None,
    patient: str | Path | None = None,
    subject_pattern: str | None = None,
    encoding: str = "utf-8",
    **declared: Unpack[Declared],
) -> Blurred:
    """Blur the photos and videos of a folder or zip file into the new folder `out`, under names that tell nothing.

    The patient's features get a light blur, and everything else a strong one. The patient is the person in the photo
    `patient`, or else a face that is alone in a photo or recurs in a video. `key` is a new CSV file, outside `out`,
    that links the results to their originals. `face_crops` says that each photo is already cut to one face, and
    `thorough` looks harder for profiles and small faces. The detector is YuNet if its weights can be had. The last
    keywords are a source's, and serve to apply consent. The result is still personal data.
    """
    path, out, key = Path(source), Path(out), Path(key)
    anonymizer = GradedBlur(checked(Anonymize, size=size, strength=strength))
    _check_places(path, out, key)
    if patient and face_crops:
        raise BedsideError("--patient chooses among faces, and --face-crops looks for none. Leave one of them out.")
    note = None
    if detector is None:
        detector, note = ("dlib", None) if face_crops else weights.best_detector()
    reading = checked(
        Source,
        kind="face-crops" if face_crops else "photos",
        locate={"detector": detector} | ({"profiles": "always", "search_size": 640} if thorough else {}),
        subject_pattern=subject_pattern,
        encoding=encoding,
        **declared,
    )
    tree = Tree(path, encoding)
    with naming_files():
        admitted = admit(tree, reading, map(Entry, media_files(tree)), workspaces_around(path))
    if not (entries := admitted.entries):
        raise BedsideError(f"There are no photos or videos in {path}. Check that it is the right place.")
    weights.preload(reading.locate.landmark_model)
    known = descriptor_in(Path(patient), reading.locate, reading, admitted.check) if patient else None
    named = sorted(((opaque_name(), entry) for entry in entries), key=lambda pair: pair[0])
    with whole_folder(out.resolve(), owner_only=True) as folder:
        work = _Work(tree, reading, anonymizer, known, admitted.check, folder)
        batch = 1 if any(container_of(entry.file, reading) for entry in entries) else 6
        results = map_in_order(work, named, "blur", batch)
        rows = [(entry.file, *result) for (_, entry), result in zip(named, results, strict=True)]
        write_key(key, rows)
        all_over, rejected = (
            Counter(reason for _, output, reason in rows if reason and bool(output) == kept) for kept in (True, False)
        )
        if rejected.total() == len(rows):
            causes = "; ".join(f"{reason}: {count}" for reason, count in rejected.most_common())
            raise BedsideError(f"Every file was rejected ({causes}). {key} lists them.")
    hide_if_in_workspace(out, key)
    written, cut_short, damaged = len(rows) - rejected.total(), all_over.pop(ENDS_EARLY, 0), all_over.pop(DAMAGED, 0)
    return Blurred(written, dict(all_over.most_common()), dict(rejected.most_common()), note, cut_short, damaged)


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
    patient: np.ndarray | None
    check: ContentCheck
    folder: Path

    def __call__(self, named: tuple[str, Entry]) -> tuple[str | None, str | None]:
        """The name of the blurred file if there is one, and a reason or remark."""
        name, entry = named
        target = self.folder / f"{name}.mp4"
        try:
            if entry.reason:
                raise Rejected(entry.reason)
            if not identified(self.tree, replace(entry, container=container_of(entry.file, self.source))).container:
                return self._photo(name, entry.file)
            from bedside.anonymize.video import blur_video  # PyAV is slow to import.

            film, locate = Video(self.tree, entry.file, None), self.source.locate
            remark = blur_video(film, target, locate, self.anonymizer.settings, self.patient, self.check)
        except Rejected as rejection:
            target.unlink(missing_ok=True)
            return None, str(rejection)
        return target.name, remark

    def _photo(self, name: str, file: str) -> tuple[str, str | None]:
        self.check(data := self.tree.read(file))
        pixels = decode(data, decode_side(self.anonymizer.settings.size))
        scene = self._scene(pixels)
        encoded = shards.encode(self.anonymizer.anonymize(pixels, size_of(pixels), scene).pixels)
        (target := self.folder / f"{name}.{shards.suffix(encoded)}").write_bytes(encoded)
        return target.name, scene.reason

    def _scene(self, pixels: np.ndarray) -> Scene:
        if self.source.kind == "face-crops":
            return locate_crop(pixels, self.source.locate)
        if (scene := locate_photo(pixels, self.source.locate, self.patient)).reason == NO_FACE:
            raise Rejected(NO_FACE)
        return scene

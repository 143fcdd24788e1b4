"""Saving work on a video: a face is sought where it lay, and a room is searched only when it has changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bedside.faces.detection import NEARBY
from bedside.faces.face import Face
from bedside.faces.geometry import resize, shrunk, size_of, warp
from bedside.faces.locator import find_again, find_faces
from bedside.faces.settings import Locate
from bedside.faces.sightings import Sighting, in_one_place

# The likeness of two people's thumbnails is under 0.9.
LEAST_LIKENESS = 0.95
_THUMBNAIL_SIDE, _THUMBNAIL_FACE_SIDE = 24, 18
# In grey levels, and as a share of the picture's range, of any part of a room or a face.
_LEAST_CHANGE, _LEAST_SHARE_CHANGED, _ROOM_WH = 2, 0.06, (64, 48)
# A face in a dim corner of a bright room can appear with less change than that.
MAX_FRAMES_UNSEARCHED = 30
# Blankets and screens never stop moving, so searches are rationed: one is earned in so many frames or seconds.
_STEPS_A_SEARCH, _MOST_SAVED = 12, 4
_MAX_EMPTY_PLACES = 3


@dataclass(frozen=True)
class _Place:
    """Where a head lies, or once lay."""

    face: Face
    appearance: np.ndarray
    is_empty: bool = False


class Follower:
    """For the frames of one video, in order."""

    def __init__(self, settings: Locate, video: str) -> None:
        self._settings, self._video = settings, video
        self._places: list[_Place] = []
        self._recognized: list[tuple[Sighting, np.ndarray]] = []
        self._room, self._unsearched = np.zeros(_ROOM_WH[::-1]), MAX_FRAMES_UNSEARCHED
        self._saved_searches, self._seconds = float(_MOST_SAVED), 0.0

    def faces_in(self, pixels: np.ndarray, seconds: float) -> list[Face]:
        """A face in which nothing has moved is the same object as before."""
        before = self._faces()
        self._keep([self._revisited(pixels, place) for place in self._places])
        followed, room = self._faces(), shrunk(pixels, _ROOM_WH).mean(axis=2)
        for face in before + followed:  # A head that moves is no change in the room.
            cells = _cells(face.detection.box_xyxy(NEARBY) * np.tile(np.divide(_ROOM_WH, size_of(pixels)), 2))
            self._room[cells] = room[cells]
        earned, self._seconds = max(1, seconds - self._seconds) / _STEPS_A_SEARCH, seconds
        self._saved_searches, self._unsearched = min(self._saved_searches + earned, _MOST_SAVED), self._unsearched + 1
        is_due = len(followed) < len(before) or self._unsearched > MAX_FRAMES_UNSEARCHED
        if is_due or (self._saved_searches >= 1 and _has_changed(self._room, room)):
            found = [_Place(face, _appearance(pixels, face)) for face in find_faces(pixels, self._settings)]
            self._keep(found + self._places)
            self._room, self._unsearched, self._saved_searches = room, 0, max(0, self._saved_searches - 1)
        return self._faces()

    def sightings(self, pixels: np.ndarray, faces: Sequence[Face], seconds: float) -> list[Sighting]:
        self._recognized = [self._recognize(pixels, face, seconds) for face in faces]
        return [sighting for sighting, _ in self._recognized]

    def _faces(self) -> list[Face]:
        return [place.face for place in self._places if not place.is_empty]

    def _revisited(self, pixels: np.ndarray, place: _Place) -> _Place:
        if not _has_changed(place.appearance, now := _appearance(pixels, place.face)):
            return place
        face = find_again(pixels, self._settings, place.face.detection)
        return _Place(face, _appearance(pixels, face)) if face else _Place(place.face, now, is_empty=True)

    def _keep(self, places: list[_Place]) -> None:
        """Of those that overlap, the first with a face."""
        self._places = []
        for place in sorted(places, key=lambda place: place.is_empty):
            if not any(place.face.detection.overlaps(kept.face.detection) for kept in self._places):
                self._places.append(place)
        del self._places[len(self._faces()) + _MAX_EMPTY_PLACES :]

    def _recognize(self, pixels: np.ndarray, face: Face, seconds: float) -> tuple[Sighting, np.ndarray]:
        """With its thumbnail from when the recognizer last ran."""
        thumbnail, box = _thumbnail(pixels, face), face.box_xyxy
        for known, before in self._recognized:
            if (
                known.clear == face.trusted
                and in_one_place(known.box_xyxy, box)
                and before @ thumbnail >= LEAST_LIKENESS
            ):
                return replace(known, box_xyxy=box, seconds=seconds), before
        return replace(Sighting.of(pixels, face), video=self._video, seconds=seconds), thumbnail


def _appearance(pixels: np.ndarray, face: Face) -> np.ndarray:
    """What lies in its box, coarsely enough that the sensor's noise averages out."""
    patch = pixels[_cells(face.box_xyxy)]
    return resize(patch if patch.size else pixels, (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE)).mean(axis=2)


def _cells(box_xyxy: np.ndarray) -> tuple[slice, slice]:
    left, top, right, bottom = box_xyxy.clip(0).astype(int)
    return np.s_[top : bottom + 1, left : right + 1]


def _has_changed(before: np.ndarray, now: np.ndarray) -> bool:
    """In any part of it."""
    return bool(np.abs(now - before).max() >= max(_LEAST_CHANGE, _LEAST_SHARE_CHANGED * np.ptp(before)))


def _thumbnail(pixels: np.ndarray, face: Face) -> np.ndarray:
    """Of length one about its mean, so that the product of two is their correlation."""
    view = face.view(_THUMBNAIL_FACE_SIDE, _THUMBNAIL_SIDE)
    levels = warp(pixels, view, (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE)).astype(np.float32)
    levels = (levels - levels.mean(axis=(0, 1))).ravel()
    return levels / max(float(np.linalg.norm(levels)), 1)

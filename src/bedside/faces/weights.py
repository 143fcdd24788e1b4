"""The pretrained models that find and recognize faces: finding them, checking them, and loading each once a process."""

import bz2
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import dlib
import numpy as np

from bedside.core.download import fetch, hub_file
from bedside.core.errors import BedsideError, DownloadError
from bedside.core.files import file_digest, whole
from bedside.core.parallel import meanwhile
from bedside.core.workspace import Workspace

FOLDER_VARIABLE = "BEDSIDE_MODELS"
DOWNLOAD_URL, HUB_URL = "https://dlib.net/files", "https://huggingface.co"
LANDMARKS = "shape_predictor_68_face_landmarks.dat"
CNN_DETECTOR = "mmod_human_face_detector.dat"
RECOGNIZER = "dlib_face_recognition_resnet_model_v1.dat"
YUNET, YUNET_REPOSITORY = "face_detection_yunet_2023mar.onnx", "opencv/face_detection_yunet"
SHA256 = {
    YUNET: "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    LANDMARKS: "fbdc2cb80eb9aa7a758672cbfdda32ba6300efe9b6e6c7a299ff7e736b11b92f",
    CNN_DETECTOR: "4cb19393e2fbaf2b1609a9319ad5386618c886a6234ec1b971f3e87c85d87fe6",
    RECOGNIZER: "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
}


_other_folders: list[Path] = []
_hog_detector: dlib.fhog_object_detector | None = None


def also_look_in(folder: Path) -> None:
    """For the rest of this process."""
    if folder.is_dir() and folder not in _other_folders:
        _other_folders.append(folder)


def find(name: str) -> Path:
    """A standard model's file: from BEDSIDE_MODELS, the development package or an earlier download, else fetched."""
    downloaded = _download_folder() / name
    for path in (*(folder / name for folder in _local_folders()), downloaded):
        if path.is_file():
            if file_digest(path) != SHA256[name]:
                raise BedsideError(f"{name} is damaged, or is another model. Replace it with {address_of(name)}.")
            return path
    _download(name, downloaded)
    return downloaded


def address_of(name: str) -> str:
    """From its makers."""
    if name == YUNET:
        return f"{HUB_URL}/{YUNET_REPOSITORY}/resolve/main/{name}"
    return f"{DOWNLOAD_URL}/{name}.bz2"


def best_detector() -> tuple[Literal["dlib", "yunet"], str | None]:
    """YuNet if its weights are here or can be fetched. Otherwise dlib, and a line that says why."""
    try:
        find(YUNET)
    except DownloadError:
        return (
            "dlib",
            f"{YUNET} is not in {FOLDER_VARIABLE} and could not be downloaded, so dlib finds the faces, slowly.",
        )
    return "yunet", None


def landmark_file(own_model: str | None) -> Path:
    if own_model is None:
        return find(LANDMARKS)
    found = next((folder / own_model for folder in _local_folders() if (folder / own_model).is_file()), None)
    if found is None:
        raise BedsideError(f"locate.landmark_model: no {own_model}. Set {FOLDER_VARIABLE} to the folder that holds it.")
    return found


def preload(own_model: str | None) -> None:
    """Before workers are forked, so that they share what is slow to load."""
    global _hog_detector
    if _hog_detector is None:
        with meanwhile(hog_detector) as unpacked:
            shape_predictor(own_model)
            _hog_detector = unpacked()
    shape_predictor(own_model)


def hog_detector() -> dlib.fhog_object_detector:
    global _hog_detector
    _hog_detector = _hog_detector or dlib.get_frontal_face_detector()
    return _hog_detector


@cache
def shape_predictor(own_model: str | None) -> dlib.shape_predictor:
    file = landmark_file(own_model)
    # A fit reads all over the model, and is a quarter quicker in huge pages, which NumPy asks for. Once glibc has freed
    # one such block it keeps two smaller ones, and the model is loaded into those.
    np.empty(31 * 2**20, np.uint8)
    [np.empty(30 * 2**20, np.uint8) for _ in range(2)]
    try:
        return dlib.shape_predictor(str(file))
    except RuntimeError:
        raise BedsideError(f"{own_model} is not a dlib shape predictor. Name a 68-point .dat file.") from None


def _local_folders() -> list[Path]:
    named = [Path(folder)] if (folder := os.environ.get(FOLDER_VARIABLE)) else []
    # Importing this package fails under current setuptools, so it is only located.
    package = find_spec("face_recognition_models")
    return _other_folders + named + ([Path(package.origin).parent / "models"] if package and package.origin else [])


def _download_folder() -> Path:
    try:
        return Workspace.find().state / "weights"
    except BedsideError:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "bedside", "weights")


def _download(name: str, target: Path) -> None:
    try:
        with whole(target) as draft, TemporaryDirectory() as scratch:
            draft.write_bytes(_served(name, Path(scratch)))
            if file_digest(draft) != SHA256[name]:
                raise ValueError
    except (DownloadError, ImportError, OSError, ValueError) as error:
        is_packed = name != YUNET
        from_pip = " Or run `pip install face-recognition-models`, which holds a copy." if is_packed else ""
        raise DownloadError(
            f"Could not download {name} with the right checksum. Fetch {address_of(name)} on another machine"
            f"{', unpack it,' * is_packed} and set {FOLDER_VARIABLE} to its folder.{from_pip}"
        ) from error


def _served(name: str, scratch: Path) -> bytes:
    if name == YUNET:
        return hub_file(YUNET_REPOSITORY, name, cache=scratch).read_bytes()
    fetch(address_of(name), scratch / name, None)
    return bz2.decompress((scratch / name).read_bytes())

"""An export folder: the network as ONNX, and everything else that is needed to use it as plain data."""

import sys
from pathlib import Path

from pydantic import ValidationError

from bedside.anonymize.settings import Anonymize
from bedside.core.errors import BedsideError, refuse_newer
from bedside.core.files import file_digest, read_json, write_json
from bedside.core.settings import Section
from bedside.faces.settings import Locate
from bedside.media.mats.settings import Head
from bedside.models import pretrained
from bedside.models.experiment import Experiment
from bedside.readers.settings import Kind

FORMAT_VERSION = 3
BUNDLE_FILE, NETWORK_FILE, CARD_FILE = pretrained.BUNDLE_FILE, pretrained.NETWORK_FILE, "MODEL_CARD.md"
WEIGHTS_FOLDER = "weights"
"""Where a packed export keeps the weights that find faces."""


class Mat(Section):
    """The mat that a model was trained on, as its recordings have it."""

    grid: tuple[int, int]
    head: Head | None
    mirrored: bool | None
    load: float
    """A usual frame's total, once levelled."""
    headward: float
    """How far a usual frame's load lies towards the top of the model's input."""


class Bundle(Section):
    name: str
    fingerprint: str | None = None
    """Of its training, by which any copy is known if it is retired. Formats 1 and 2 lack it."""
    experiment: Experiment
    """Its model and options say how an example becomes the network's input."""
    classes: list[str]
    kind: Kind
    locate: Locate
    any_detector: bool = False
    """It has learned nothing from `locate.detector`, so the best one that is at hand finds its faces."""
    anonymize: Anonymize
    """What a new picture gets first. For a model that reads originals it is `none`, however they were stored."""
    basis_md5: str | None
    """Of a surrogate's basis. That is personal data, so the export only says which one it needs."""
    grid: tuple[int, int] | None
    """Rows and columns of its training frames, with the head at the top."""
    mat: Mat | None = None
    """Format 1 lacks it, and its models learned from frames that were not levelled."""
    open_set: dict[str, str | float] | None
    """The scorer, and the threshold above which a sample is unknown."""


def write_bundle(folder: Path, bundle: Bundle) -> None:
    """Call it last: it records the checksums of the files that are already in `folder`."""
    checksums = {path.name: file_digest(path) for path in sorted(folder.iterdir()) if path.name != BUNDLE_FILE}
    write_json(folder / BUNDLE_FILE, {"version": FORMAT_VERSION, **bundle.model_dump(mode="json"), "sha256": checksums})


def bundle_to_run(folder: Path, detector: str | None = None) -> Bundle:
    """With the best detector here, if it takes any. The weights of a packed export are found from now on."""
    from bedside.faces import weights

    bundle = read_bundle(folder)
    weights.also_look_in(folder / WEIGHTS_FOLDER)
    if not bundle.any_detector:
        return bundle
    detector, note = (detector, None) if detector else weights.best_detector()
    if note:
        print(note, file=sys.stderr)
    return bundle.model_copy(update={"locate": bundle.locate.model_copy(update={"detector": detector})})


def read_bundle(folder: Path) -> Bundle:
    try:
        stored = read_json(folder / BUNDLE_FILE)
        refuse_newer(version := stored.pop("version"), FORMAT_VERSION, str(folder))
        if version == 1:  # It also held the params of evaluation, and chose the patient by size.
            del stored["experiment"]["evaluate"], stored["experiment"]["ablation"], stored["locate"]["patient_ratio"]
        present = {path.name: path for path in folder.iterdir()}
        for name, checksum in stored.pop("sha256").items():
            if name != CARD_FILE and (name not in present or file_digest(present[name]) != checksum):
                raise BedsideError(f"{name} in {folder} is missing or damaged. Copy the whole export again.")
        return Bundle.model_validate(stored)
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"])) or "the keys"
        raise BedsideError(f"This Bedside cannot use {key} in {folder / BUNDLE_FILE}. Export it again.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise BedsideError(f"{folder / BUNDLE_FILE} is damaged. Copy the whole export again.") from None

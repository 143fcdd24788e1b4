"""A probe's frozen encoder, in ONNX Runtime.

An export keeps its encoder as a file of its own, which is the same for every probe on that encoder. Beside another
encoder it keeps the `builtin` that read its expressions, since a later release may retrain that.
"""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from onnxruntime import InferenceSession

from bedside.core.files import file_digest
from bedside.faces.alignment import aligned_face
from bedside.faces.picture import Picture
from bedside.faces.scene import Scene
from bedside.models.builtin import builtin_session, read_face
from bedside.models.experiment import Experiment
from bedside.models.pretrained import BUILTIN, BUILTIN_FOLDER, NETWORK_FILE
from bedside.models.probe.settings import Options
from bedside.models.runtime import network_input, open_session

FILE_NAME, BUILTIN_FILE = "encoder.onnx", "builtin-encoder.onnx"
EXPERIMENT_KEY, PARAMETERS_KEY, FEATURES = "bedside.experiment", "bedside.parameters", "features"
# The mean and the spread that levels from 0 to 255 are brought to floats by.
_LEVELS = {
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
    "0-1": (0, 255),
    "centred": (127.5, 127.5),
    "0-255": (0, 1),
}
_TYPES = {"tensor(uint8)": np.uint8, "tensor(float16)": np.float16, "tensor(double)": np.float64}
BLANK = Picture(np.zeros((64, 64, 3), np.uint8), Scene(np.array([0.0, 0, 64, 64])))


def pixel_row(options: Options, picture: Picture) -> np.ndarray:
    """What DINOv2 and timm encoders take. Doubtful landmarks still give the roll, which a box does not."""
    face = aligned_face(picture, options.image_size).pixels
    return (face.transpose(2, 0, 1) if options.colour else cv2.cvtColor(face, cv2.COLOR_RGB2GRAY)).ravel()


def with_metadata(model: Any, experiment: Experiment | None = None) -> bytes:
    """An ONNX model that states its size and, if Bedside trained it, how it is shown a face."""
    del model.metadata_props[:]
    model.metadata_props.add(key=PARAMETERS_KEY, value=str(sum(math.prod(one.dims) for one in model.graph.initializer)))
    if experiment:
        model.metadata_props.add(key=EXPERIMENT_KEY, value=experiment.model_dump_json())
    return model.SerializeToString()


class OnnxEncoder:
    def __init__(self, content: bytes, checksum: str, options: Options) -> None:
        """`content` has the output `features`. If Bedside trained it, its metadata say how it is shown a face."""
        self.content, self.options = content, options
        is_installed = checksum == file_digest(BUILTIN_FOLDER / NETWORK_FILE)
        self.session = builtin_session() if is_installed else open_session(content)
        self.is_builtin = is_installed or options.encoder == BUILTIN
        stated = self.session.get_modelmeta().custom_metadata_map
        self.parameters = int(stated.get(PARAMETERS_KEY, 0))
        self._experiment = Experiment.model_validate_json(stated[EXPERIMENT_KEY]) if EXPERIMENT_KEY in stated else None

    @classmethod
    def of_export(cls, folder: Path, options: Any) -> Callable[[Picture], np.ndarray] | None:
        """Earlier exports hold DINOv2 or a timm model inside their network, which then takes the pixels."""
        if (file := folder / FILE_NAME).is_file():
            return cls(file.read_bytes(), file_digest(file), options)
        return partial(pixel_row, options) if getattr(options, "published_name", None) else None

    def __call__(self, picture: Picture) -> np.ndarray:
        if self.is_builtin:
            return read_face(picture, self.session).features
        (taken,) = self.session.get_inputs()
        views = self._views(picture, taken.shape)
        feeds = ({taken.name: view.astype(_TYPES.get(taken.type, np.float32))} for view in views)
        found = np.mean([self.session.run([FEATURES], feed)[0][0] for feed in feeds], axis=0, dtype=np.float32)
        # Maps are averaged over their places, and tokens over the sequence.
        return found.mean(axis={3: (1, 2), 2: (0,)}.get(found.ndim, ()))

    def _views(self, picture: Picture, shape: list[int | str | None]) -> list[np.ndarray]:
        """For a user's file, the aligned face in the size, the channels and their order that it states."""
        if self._experiment:
            return [network_input(picture, self._experiment)]
        if self.options.published_name:
            return [pixel_row(self.options, picture)[None]]
        options, is_planar = self.options, shape[1] in (1, 3)
        _, channels, *sides = shape if is_planar else [shape[0], shape[3], *shape[1:3]]
        height, width = (side if isinstance(side, int) else options.image_size for side in sides)
        face = cv2.resize(aligned_face(picture, max(height, width)).pixels, (width, height)).astype(np.float32)
        if channels == 1 or not options.colour:
            face[:] = cv2.cvtColor(face, cv2.COLOR_RGB2GRAY)[..., None]
        mean, spread = _LEVELS["0-255" if self.session.get_inputs()[0].type == "tensor(uint8)" else options.levels]
        face = (face - mean) / spread
        batch = (face.mean(axis=2, keepdims=True) if channels == 1 else face)[None]
        views = [batch, batch[:, :, ::-1]] if options.mirror else [batch]
        return [view.transpose(0, 3, 1, 2) if is_planar else view for view in views]


def builtin_of(export: Path, encoder: Callable[[Picture], np.ndarray] | None) -> InferenceSession | None:
    """The export's own copy, which may be its `encoder`. An earlier export that has none asks the installed one."""
    if (file := export / BUILTIN_FILE).is_file():
        encoder = OnnxEncoder(file.read_bytes(), file_digest(file), Options())
    return encoder.session if isinstance(encoder, OnnxEncoder) and encoder.is_builtin else None

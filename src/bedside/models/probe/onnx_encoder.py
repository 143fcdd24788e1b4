"""Encoders that run in ONNX Runtime, before the probe's network: `builtin`, an earlier training, or an ONNX file.

An export keeps its encoder as a file of its own, which is the same for every probe on that encoder.
"""

from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import cv2
import numpy as np

from bedside.core.errors import BedsideError
from bedside.core.files import file_digest, read_json
from bedside.core.workspace import Workspace
from bedside.faces.alignment import aligned_face
from bedside.faces.picture import Picture
from bedside.faces.scene import Scene
from bedside.models.builtin import read_face
from bedside.models.experiment import Experiment
from bedside.models.pretrained import BUILTIN_FOLDER, BUNDLE_FILE, NETWORK_FILE, RECORD_FILE, local_weights
from bedside.models.probe.settings import Options
from bedside.models.runtime import network_input, open_session
from bedside.readers.settings import FACE_KINDS

FILE_NAME = "encoder.onnx"
EXPERIMENT_KEY, _FEATURES = "bedside.experiment", "features"
# The mean and the spread that levels from 0 to 255 are brought to floats by.
_LEVELS = {
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
    "0-1": (0, 255),
    "centred": (127.5, 127.5),
    "0-255": (0, 1),
}
_TYPES = {"tensor(uint8)": np.uint8, "tensor(float16)": np.float16, "tensor(double)": np.float64}
_BLANK = Picture(np.zeros((64, 64, 3), np.uint8), Scene(np.array([0.0, 0, 64, 64])))


class OnnxEncoder:
    def __init__(self, content: bytes, checksum: str, options: Options) -> None:
        """`content` has the output `features`. If Bedside trained it, its metadata say how it is shown a face."""
        self.content, self.checksum, self.options = content, checksum, options
        self._session = None if checksum == file_digest(BUILTIN_FOLDER / NETWORK_FILE) else open_session(content)
        stated = self._session and self._session.get_modelmeta().custom_metadata_map.get(EXPERIMENT_KEY)
        self._experiment = Experiment.model_validate_json(stated) if stated else None

    @classmethod
    def of_export(cls, folder: Path, options: Any) -> Self | None:
        file = folder / FILE_NAME
        return cls(file.read_bytes(), file_digest(file), options) if file.is_file() else None

    @cached_property
    def width(self) -> int:
        return len(self(_BLANK))

    def __call__(self, picture: Picture) -> np.ndarray:
        if self._session is None:
            return read_face(picture).features
        (taken,) = self._session.get_inputs()
        views = [network_input(picture, self._experiment)] if self._experiment else self._views(picture, taken.shape)
        feeds = ({taken.name: view.astype(_TYPES.get(taken.type, np.float32))} for view in views)
        found = np.mean([self._session.run([_FEATURES], feed)[0][0] for feed in feeds], axis=0, dtype=np.float32)
        # Maps are averaged over their places, and tokens over the sequence.
        return found.mean(axis={3: (1, 2), 2: 0}.get(found.ndim, ()))

    def _views(self, picture: Picture, shape: list[int | str | None]) -> list[np.ndarray]:
        """The aligned face, in the size, the channels and their order that the file states."""
        assert self._session
        options, is_planar = self.options, shape[1] in (1, 3)
        _, channels, *sides = shape if is_planar else [shape[0], shape[3], *shape[1:3]]
        height, width = (side if isinstance(side, int) else options.image_size for side in sides)
        face = cv2.resize(aligned_face(picture, max(height, width)).pixels, (width, height)).astype(np.float32)
        if channels == 1 or not options.colour:
            face[:] = cv2.cvtColor(face, cv2.COLOR_RGB2GRAY)[..., None]
        mean, spread = _LEVELS["0-255" if self._session.get_inputs()[0].type == "tensor(uint8)" else options.levels]
        face = (face - mean) / spread
        batch = (face.mean(axis=2, keepdims=True) if channels == 1 else face)[None]
        views = [batch, batch[:, :, ::-1]] if options.mirror else [batch]
        return [view.transpose(0, 3, 1, 2) if is_planar else view for view in views]


def encoder_file(name: str) -> Path:
    """An ONNX file, or a training's weights."""
    start = workspace.root if (workspace := Workspace.around(Path.cwd())) else Path.cwd()
    if file := local_weights(name, start):
        return file
    raise BedsideError("options.encoder was not found. Give an experiment's name, a train folder or an ONNX file.")


def encoder_for(options: Options) -> OnnxEncoder:
    assert options.pretrained
    file = encoder_file(options.pretrained)
    return _opened(file, file.stat().st_mtime_ns, options)


@lru_cache(maxsize=2)
def _opened(file: Path, modified: int, options: Options) -> OnnxEncoder:
    try:
        content = file.read_bytes() if file.parent == BUILTIN_FOLDER else _converted(file)
        encoder = OnnxEncoder(content, file_digest(file), options)
        assert encoder.width  # A trial run, while its failure can still be explained.
        return encoder
    except BedsideError:
        raise
    except Exception as error:  # Protobuf and ONNX Runtime each have errors of their own.
        raise BedsideError(
            "options.encoder is damaged, or does not take a batch of pictures as its only input. Give a training's "
            "folder, or an ONNX file whose input is like 1 × 3 × 224 × 224."
        ) from error


def _converted(file: Path) -> bytes:
    import onnx

    is_onnx = file.suffix.lower() == ".onnx"
    description = file.with_name(BUNDLE_FILE) if is_onnx else file.parents[1] / RECORD_FILE
    if is_onnx and not (file.name == NETWORK_FILE and description.exists()):
        model = onnx.load(file)
        if _FEATURES not in (output.name for output in model.graph.output):
            _add_features(model.graph)
        return model.SerializeToString()
    stored = read_json(description)
    experiment = Experiment.model_validate({key: stored["experiment"][key] for key in ("dataset", "model", "options")})
    if _FEATURES not in experiment.family.outputs or FACE_KINDS[0] not in experiment.family.kinds:
        raise BedsideError(f"options.encoder: {experiment.model} gives no features of a face. Name a classifier.")
    with TemporaryDirectory() as scratch:
        model = onnx.load(file if is_onnx else _written(file, experiment, stored["classes"], Path(scratch, FILE_NAME)))
    onnx.helper.set_model_props(model, {EXPERIMENT_KEY: experiment.model_dump_json()})
    return model.SerializeToString()


def _written(weights: Path, experiment: Experiment, classes: list[str], path: Path) -> Path:
    from safetensors.torch import load_file

    from bedside.models.conversion import write_onnx

    network = experiment.family.build(experiment, classes)
    network.load_state_dict(load_file(weights))
    write_onnx(network.eval(), network_input(_BLANK, experiment), list(experiment.family.outputs), path)
    return path


def _add_features(graph: Any) -> None:
    """Of a classifier, they are what its last linear layer takes. Any other network's first output is."""
    from onnx import helper

    name, makers = graph.output[0].name, {output: node for node in graph.node for output in node.output}
    node = makers.get(name)
    while node and node.op_type in ("Softmax", "LogSoftmax", "Sigmoid", "Add", "Identity"):
        node = next((makers[each] for each in node.input if each in makers), None)
    name = node.input[0] if node and node.op_type in ("Gemm", "MatMul") else name
    if _FEATURES not in makers:
        graph.node.append(helper.make_node("Identity", [name], [_FEATURES]))
    graph.output.append(helper.make_empty_tensor_value_info(_FEATURES))

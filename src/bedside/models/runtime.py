"""An exported network in ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime

from bedside.core.parallel import cores
from bedside.faces.picture import Picture
from bedside.models.experiment import Experiment

INPUT = "input"


def network_input(picture: Picture, experiment: Experiment) -> np.ndarray:
    """A batch of one, prepared by the code that prepared the training data."""
    return experiment.family.input_of(picture, experiment)[None]


def open_session(model: Path | bytes, threads: int | None = None) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or cores()
    # Most of a prediction is finding and blurring the face, which idle threads that spin would slow down.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    content = model if isinstance(model, bytes) else model.read_bytes()
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])

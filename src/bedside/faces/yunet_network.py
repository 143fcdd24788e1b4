"""YuNet's network in ONNX Runtime, which gives what OpenCV's `FaceDetectorYN` gives in half the time."""

import re
from functools import cache

import cv2
import numpy as np
import onnxruntime

from bedside.faces import weights

_STRIDES, _MOST_OVERLAP = (8, 16, 32), 0.3
# In ONNX's wire format: the tag of a dimension's size, and a tag that means nothing there.
_SIZE_TAG, _UNKNOWN_TAG = rb"(?<=\n[\x02\x03])\x08", b"\x20"


def detect(pixels: np.ndarray, least_score: float) -> np.ndarray:
    """A row for each face: a box's corner and size, the eyes, the tip of the nose, the mouth's corners, and a score."""
    height, width = pixels.shape[:2]
    planes = np.zeros((1, 3, height + -height % _STRIDES[-1], width + -width % _STRIDES[-1]), np.float32)
    planes[0, ::-1, :height, :width] = cv2.split(pixels)
    outputs, levels = _session().run(None, {"input": planes}), []
    for level, stride in enumerate(_STRIDES):
        is_face, is_object, boxes, points = (output[0] for output in outputs[level :: len(_STRIDES)])
        scores = np.sqrt(is_face * is_object)
        if (cells := np.flatnonzero(scores >= least_score)).size:
            cells_xy = np.column_stack(np.divmod(cells, planes.shape[3] // stride)[::-1])
            size_wh = np.exp(boxes[cells, 2:])
            in_cells = [cells_xy + boxes[cells, :2] - size_wh / 2, size_wh, np.tile(cells_xy, 5) + points[cells]]
            levels.append(np.hstack([stride * np.hstack(in_cells), scores[cells]]))
    rows = np.vstack([np.empty((0, 15)), *levels])
    rows = rows[np.isfinite(rows).all(axis=1)]
    return rows[list(cv2.dnn.NMSBoxes(rows[:, :4].astype(int), rows[:, 14], least_score, _MOST_OVERLAP))]


@cache
def _session() -> onnxruntime.InferenceSession:
    """On one thread, which survives a fork."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_mem_pattern = 1, False
    # The file, whose checksum is fixed, declares sizes for 640 px. The `onnx` package would take long to import.
    of_any_size = re.sub(_SIZE_TAG, _UNKNOWN_TAG, weights.find(weights.YUNET).read_bytes())
    return onnxruntime.InferenceSession(of_any_size, options, providers=["CPUExecutionProvider"])

"""From a network's raw output to a score for each class. Only NumPy, so that a small computer can run it."""

import numpy as np

MIN_CONFIDENCE = 0.001  # Ultralytics' floor when it measures mAP


def softmax(logits: np.ndarray) -> np.ndarray:
    """Over the last axis."""
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def best_confidences(candidates: np.ndarray) -> np.ndarray:
    """Each class's best, from a detector's images × (4 box numbers + classes) × anchors. Zeros for a miss."""
    scores = candidates[:, 4:].max(axis=2)
    return scores * (scores.max(axis=1, keepdims=True) > MIN_CONFIDENCE)

"""Batches of pictures and boxes for a detector."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from bedside.dataset.examples import Examples
from bedside.models.stock_yolo.inputs import prepare
from bedside.models.stock_yolo.settings import Options
from bedside.parallel import cores

CACHE_BYTES = 2**29
MAX_READERS = 8


@dataclass(frozen=True)
class Batch:
    pixels: np.ndarray
    """Images × size × size × RGB bytes."""
    boxes_xyxy: np.ndarray
    """One box an image, as shares of the size."""
    targets: np.ndarray


class Pictures:
    """Examples at a detector's input size. As many as fit in CACHE_BYTES are decoded only once."""

    def __init__(self, examples: Examples, classes: list[str], options: Options, size: int) -> None:
        self._examples, self._options, self._size = examples, options, size
        self._targets = examples.targets(classes)
        self._capacity = CACHE_BYTES // (3 * size * size)
        self._cache: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def __len__(self) -> int:
        return len(self._examples)

    def batch(self, indices: np.ndarray) -> Batch:
        pixels, boxes = zip(*map(self._picture, indices), strict=True)
        return Batch(np.stack(pixels), np.stack(boxes), self._targets[indices])

    def batches(self, groups: Sequence[np.ndarray]) -> Iterator[Batch]:
        """Threads read a few batches ahead, so that a GPU does not wait for a set that is too large to cache."""
        readers = min(cores(), MAX_READERS)
        with ThreadPoolExecutor(readers) as pool:
            pending: deque[Future[Batch]] = deque()
            for indices in groups:
                pending.append(pool.submit(self.batch, indices))
                if len(pending) > readers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _picture(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        if index in self._cache:
            return self._cache[index]
        example = self._examples.load(index)
        window = prepare(example, self._options, self._size)
        picture = window.pixels, window.as_shares(np.asarray(example.box_xyxy))
        if index < self._capacity:
            self._cache[index] = picture
        return picture


def jittered(batch: Batch, amount: float, rng: np.random.Generator) -> Batch:
    """Each picture scaled and shifted by up to `amount`, and mirrored half the time. Its box follows."""
    count, size = batch.pixels.shape[:2]
    scale_xy = rng.uniform(1 - amount, 1 + amount, (count, 1)) * np.ones(2)
    scale_xy[:, 0] *= rng.choice([-1, 1], count)
    shift_xy = 0.5 - 0.5 * scale_xy + rng.uniform(-amount, amount, (count, 2))
    # Boxes measure from a pixel's edge, and OpenCV from its centre.
    offsets = shift_xy * size + (scale_xy - 1) / 2
    pixels = [
        cv2.warpAffine(picture, np.c_[np.diag(scale), offset], (size, size), borderMode=cv2.BORDER_REPLICATE)
        for picture, scale, offset in zip(batch.pixels, scale_xy, offsets, strict=True)
    ]
    corners = np.sort(batch.boxes_xyxy.reshape(-1, 2, 2) * scale_xy[:, None] + shift_xy[:, None], axis=1)
    return Batch(np.stack(pixels), corners.clip(0, 1).reshape(-1, 4).astype(np.float32), batch.targets)

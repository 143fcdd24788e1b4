"""A network's prepared inputs, which of them an epoch draws, and their way to the device."""

import json
import multiprocessing
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import pandas as pd
import torch
from torch.utils.data import DataLoader, Dataset

from bedside.core.files import whole
from bedside.core.parallel import cores, progress
from bedside.dataset.samples import Samples
from bedside.models.experiment import Experiment

CACHE_BYTES = 2**34
MAX_READERS = 8
HELD_SHARE = 0.5
"""The most of a GPU's free memory that inputs may take."""
_CHUNK = 64

Batch = tuple[torch.Tensor, ...]
"""Inputs, classes, and whatever else the model's loss needs."""


class Inputs(Dataset[Batch]):
    """Samples as a network takes them, a batch at a time.

    Each is prepared once, into the file `cache`, which a resumed fit finds again. Those that would take it past
    CACHE_BYTES, or past half the free disk, are prepared whenever they are drawn.
    """

    def __init__(self, samples: Samples, experiment: Experiment, classes: list[str], cache: Path) -> None:
        self._samples, self._experiment, self._cache = samples, experiment, cache
        self._classes, self._targets = classes, samples.targets(classes)
        self._layout = np.dtype([("", part.dtype, part.shape) for part in self._arrays(0)])
        self.rows = samples.rows[["clip", "group", "parent"]].assign(target=self._targets, mat=_mats(samples.rows))
        """Those in use, indexed by their position among the samples."""
        if not cache.exists():
            with whole(cache) as draft:
                self._write(draft)
        self._cached = cache.stat().st_size // self._layout.itemsize
        self._held: Batch | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, positions: np.ndarray) -> Batch:
        records, is_cached = np.empty(len(positions), self._layout), positions < self._cached
        records[is_cached] = np.memmap(self._cache, self._layout, "r")[positions[is_cached]]
        records[~is_cached] = np.array([self._arrays(position) for position in positions[~is_cached]], self._layout)
        inputs, *truth = (np.ascontiguousarray(records[name]) for name in self._layout.names or ())
        return tuple(map(torch.from_numpy, (inputs, self._targets[positions], *truth)))

    @property
    def targets(self) -> np.ndarray:
        return self.rows["target"].to_numpy()

    def with_soft_labels(self) -> Self:
        """For training: on a scale, or if any sample has votes, batches give each class's share, not the class."""
        votes, scale = self._samples.rows["votes"], self._experiment.scale(self._classes)
        if votes.isna().all() and not scale:
            return self
        shares = (scale.soft_labels if scale else np.eye(len(self._classes))).astype(np.float32)[self._targets]
        for position in np.flatnonzero(votes.notna()):
            given = json.loads(votes.iloc[position])
            counts = np.array([given.get(name, 0) for name in self._classes])
            shares[position] = counts / counts.sum()
        other = copy(self)
        other._targets = shares
        return other

    def held_on(self, device: torch.device) -> Self:
        """With every sample in the device's memory, if they fit there."""
        count = len(self._samples)
        if count * self._layout.itemsize > HELD_SHARE * torch.cuda.mem_get_info(device)[0]:
            return self
        held = tuple(part.new_empty((count, *part.shape[1:]), device=device) for part in self[np.arange(1)])
        for start in progress(range(0, count, _CHUNK), "filling the GPU"):
            for stored, part in zip(held, self[np.arange(start, min(start + _CHUNK, count))], strict=True):
                stored[start : start + _CHUNK] = part
        other = copy(self)
        other._held = held
        return other

    def where(self, mask: np.ndarray | pd.Series) -> Self:
        return self._of(self.rows[mask])

    def thinned(self, samples_per_clip: int | None, rng: np.random.Generator) -> Self:
        """At most so many random rows of each clip, and every row that has no clip."""
        if samples_per_clip is None:
            return self
        shuffled = self.rows.iloc[rng.permutation(len(self.rows))]
        drawn = shuffled["clip"].isna() | (shuffled.groupby("clip").cumcount() < samples_per_clip)
        return self._of(shuffled[drawn].sort_index())

    def shuffled(self, balance: float, rng: np.random.Generator, repeats: float = 1) -> Self:
        """So many times as many rows. Mats take turns, so that each has the same share of every batch."""
        mats = [np.flatnonzero(self.rows["mat"] == mat) for mat in np.unique(self.rows["mat"])]
        orders = [own[balanced_order(self.targets[own], balance, rng, repeats * len(self) / len(mats))] for own in mats]
        length = min(map(len, orders))
        return self._of(self.rows.iloc[np.column_stack([order[:length] for order in orders]).ravel()])

    def batches(self, count: int, device: torch.device) -> Iterator[Batch]:
        """So many, of nearly equal size. Workers read ahead whenever the device would otherwise wait."""
        if held := self._held:
            positions = torch.tensor(self.rows.index.to_numpy(), device=device)
            return (tuple(part[group] for part in held) for group in positions.tensor_split(count))
        on_gpu = device.type == "cuda"
        # A CPU reading from the cache has nothing to wait for, and a Dask worker may not start processes.
        would_wait = on_gpu or self._cached < len(self._samples)
        readers = min(cores(), MAX_READERS) if would_wait and not multiprocessing.current_process().daemon else 0
        if readers:
            cv2.setNumThreads(1)  # OpenCV's threads do not survive a fork.
        groups = np.array_split(self.rows.index.to_numpy(), count)
        # With no generator of its own, the loader would draw from the one that seeds the jitter and the dropout.
        loader = DataLoader(
            self, batch_size=None, sampler=groups, num_workers=readers, pin_memory=on_gpu, generator=torch.Generator()
        )
        return (tuple(part.to(device, non_blocking=True) for part in batch) for batch in loader)

    def _of(self, rows: pd.DataFrame) -> Self:
        other = copy(self)
        other.rows = rows
        return other

    def _arrays(self, position: int) -> tuple[np.ndarray, ...]:
        return self._experiment.family.training_arrays(self._samples.load(position), self._experiment)

    def _write(self, path: Path) -> None:
        room = min(CACHE_BYTES, shutil.disk_usage(path.parent).free // 2)
        count = min(len(self._samples), max(1, room // self._layout.itemsize))
        # Written, not mapped: a full disk is then an error to report, where a map would die of SIGBUS.
        with path.open("wb") as file, ThreadPoolExecutor(cores()) as threads:
            for start in progress(range(0, count, _CHUNK), "preparing batches"):
                chunk = threads.map(self._arrays, range(start, min(start + _CHUNK, count)))
                file.write(np.array(list(chunk), self._layout).tobytes())


def _mats(rows: pd.DataFrame) -> pd.Series:
    """A number for each row's mat. A public source is one, and so are private frames of one grid. Photos get -1."""
    keys = [rows["source"].where(rows["public"].fillna(False), ""), "height", "width"]
    return rows.groupby(keys, dropna=False).ngroup().where(rows["kind"] == "frames", -1)


def balanced_order(
    targets: np.ndarray, balance: float, rng: np.random.Generator, length: float | None = None
) -> np.ndarray:
    """One epoch's positions, with each class's share proportional to its count ** (1 - balance).

    A sample repeats only once every other sample of its class has been drawn.
    """
    classes, counts = np.unique(targets, return_counts=True)
    shares = counts ** (1.0 - balance)
    quotas = np.round(shares / shares.sum() * (length or len(targets))).astype(int)
    drawn = [
        np.resize(rng.permutation(np.flatnonzero(targets == target)), quota)
        for target, quota in zip(classes, quotas, strict=True)
    ]
    return rng.permutation(np.concatenate(drawn))

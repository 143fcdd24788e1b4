"""A dataset's untouched pictures, read from their sources into memory, and the memo of what is measured on them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bedside.core import manifest
from bedside.core.memo import memo_file, remembered_among
from bedside.dataset.samples import Samples
from bedside.dataset.stored import StoredDataset
from bedside.faces.locator import decode_side
from bedside.faces.picture import Picture
from bedside.sources.originals import Original, memo_keys, originals_of

Measure = Callable[[Iterable[Picture], int], Iterable[np.ndarray]]


class DatasetOriginals:
    """The ways back from a dataset's samples. Each is looked up once, however many folds ask."""

    def __init__(self, dataset: StoredDataset) -> None:
        self.dataset, self._found = dataset, dict[str, Original]()

    @cached_property
    def located(self) -> pd.DataFrame:
        """Later manifests have the geometry of the stored picture, and a surrogate's landmarks are not the person's."""
        return manifest.kept(self.dataset.manifest("split"))

    def samples(self, rows: pd.DataFrame) -> "OriginalSamples":
        return OriginalSamples(self, rows)

    def of(self, samples: list[str]) -> list[Original]:
        if new := set(samples) - self._found.keys():
            rows = manifest.to_rows(self.located[self.located["sample"].isin(new)])
            found = originals_of(self.dataset.workspace, self.dataset.sources, rows)
            self._found |= {one.row["sample"]: one for one in found}
        return [self._found[sample] for sample in samples]


class OriginalSamples(Samples):
    """Without the augmented copies, which are made from stored pictures and have no original."""

    def __init__(self, known: DatasetOriginals, rows: pd.DataFrame) -> None:
        super().__init__(known.dataset.root, rows[rows["parent"].isna()])
        self._known, self._dataset = known, known.dataset

    def load(self, index: int, min_side: int | None = None) -> Picture:
        """Decoded as `predict` decodes it, whatever `min_side`."""
        return self._originals[index].located(decode_side(self._dataset.settings.anonymize.size))

    def where(self, mask: Any) -> "OriginalSamples":
        return OriginalSamples(self._known, self.rows[mask])

    def measured(self, measure: Measure, module: str, settings: object) -> Iterator[np.ndarray]:
        """The memo loses whoever has left the dataset, by withdrawing consent for example."""
        kept = set(self._known.located["content_hash"])
        return measured(self._dataset, self._originals, kept, measure, module, settings)

    @cached_property
    def _originals(self) -> list[Original]:
        return self._known.of(self.rows["sample"].tolist())


def measured(
    dataset: StoredDataset,
    originals: Sequence[Original],
    kept: set[str],
    measure: Measure,
    module: str,
    settings: object,
) -> Iterator[np.ndarray]:
    """Each one's float32 measurements. `measure`, of `module`, is given those not in the memo and their count.

    The dataset's memo drops the pictures whose content hashes are not in `kept`.
    """
    side = decode_side(dataset.settings.anonymize.size)

    def work(positions: list[int]) -> Iterator[bytes]:
        return (each.tobytes() for each in measure((originals[at].located(side) for at in positions), len(positions)))

    memo, keys = memo_file(dataset.workspace, "measure", dataset.name), memo_keys(originals, module, [settings, side])
    return (np.frombuffer(each, np.float32) for each in remembered_among(memo, work, keys, kept))

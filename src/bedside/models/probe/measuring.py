"""What is measured on a face: the probe's input, and then `builtin`'s expressions. It is personal data.

A dataset's untouched pictures are read from their sources into memory, and a private memo keeps their readings.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bedside.core import manifest
from bedside.core.memo import memo_file, remembered_among
from bedside.core.parallel import progress
from bedside.dataset.samples import Samples
from bedside.dataset.stored import StoredDataset
from bedside.faces.locator import decode_side
from bedside.faces.picture import Picture
from bedside.models.builtin import EXPRESSIONS, read_face
from bedside.models.pretrained import BUILTIN
from bedside.models.probe.encoder_files import encoder_checksum
from bedside.models.probe.inputs import GEOMETRY, prepare, with_mirror_image
from bedside.models.probe.settings import NO_ENCODER, Options
from bedside.sources.originals import Original, memo_keys, originals_of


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
        self.known = known

    @cached_property
    def originals(self) -> list[Original]:
        return self.known.of(self.rows["sample"].tolist())

    def load(self, index: int, min_side: int | None = None) -> Picture:
        """Decoded as `predict` decodes it, whatever `min_side`."""
        return self.originals[index].located(decode_side(self.known.dataset.settings.anonymize.size))

    def where(self, mask: Any) -> "OriginalSamples":
        return OriginalSamples(self.known, self.rows[mask])


def readings(options: Options, samples: Iterable[Picture]) -> np.ndarray:
    """A row for each face, from the dataset's memo if they are its originals."""
    if not isinstance(samples, OriginalSamples):
        return np.stack([reading(options, picture) for picture in progress(samples, "measuring")])
    # The memo loses whoever has left the dataset, by withdrawing consent for example.
    kept = set(samples.known.located["content_hash"])
    return np.stack(_remembered(options, samples.known.dataset, samples.originals, kept))


def reading(options: Options, picture: Picture) -> np.ndarray:
    """The same for all the probes that have the same `memo_settings`."""
    return np.concatenate([prepare(picture, _shared(options)), read_face(picture).expressions])


def parts_of(options: Options, rows: np.ndarray, ordered: object = False) -> tuple[np.ndarray, np.ndarray]:
    """From readings, what the head of a probe with these options takes, and the expressions."""
    inputs = rows[:, : GEOMETRY if options.encoder == NO_ENCODER else None if ordered else -len(EXPRESSIONS)]
    return with_mirror_image(inputs) if options.mirror else inputs, rows[:, -len(EXPRESSIONS) :]


def memo_settings(options: Options) -> object:
    shared = _shared(options)
    return [shared.model_dump(exclude={"unknown"}), encoder_checksum(shared), encoder_checksum(Options())]


def measure_originals(
    options: Options, dataset: StoredDataset, originals: Sequence[Original], kept: set[str]
) -> list[np.ndarray]:
    """Through the memo that the dataset's trainings use, which keeps only the content hashes in `kept`."""
    # At once, so that the memo is locked only briefly and `bedside forget` can get at it.
    rows = _remembered(options, dataset, originals, kept, at_once=True)
    return [parts_of(options, row[None])[0][0] for row in rows]


def _shared(options: Options) -> Options:
    """`builtin` runs for the expressions anyway, and no option changes what it sees."""
    return Options(mirror=False) if options.encoder in (BUILTIN, NO_ENCODER) else options


def _remembered(
    options: Options, dataset: StoredDataset, originals: Sequence[Original], kept: set[str], at_once: bool = False
) -> list[np.ndarray]:
    """Each one's reading. New ones are stored as they come or, with `at_once`, when all are there."""
    side = decode_side(dataset.settings.anonymize.size)

    def read(positions: list[int]) -> Iterable[bytes]:
        new = (reading(options, originals[at].located(side)).tobytes() for at in progress(positions, "measuring"))
        return list(new) if at_once else new

    memo = memo_file(dataset.workspace, "measure", dataset.name)
    keys = memo_keys(originals, __name__, [memo_settings(options), side])
    return [np.frombuffer(each, np.float32) for each in remembered_among(memo, read, keys, kept)]

"""What is measured on a face: the probe's input, and then `builtin`'s expressions. It is personal data."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from bedside.core.parallel import progress
from bedside.dataset.stored import StoredDataset
from bedside.faces.picture import Picture
from bedside.models.builtin import EXPRESSIONS, read_face
from bedside.models.pretrained import BUILTIN
from bedside.models.probe.encoder_files import encoder_checksum
from bedside.models.probe.inputs import GEOMETRY, prepare, with_mirror_image
from bedside.models.probe.originals import OriginalSamples, measured
from bedside.models.probe.settings import NO_ENCODER, Options
from bedside.sources.originals import Original


def readings(options: Options, samples: Iterable[Picture]) -> np.ndarray:
    """A row for each face, from the dataset's memo if they are its originals."""
    if isinstance(samples, OriginalSamples):
        return np.stack(list(samples.measured(partial(_read_all, options), __name__, memo_settings(options))))
    return np.stack(list(_read_all(options, samples, None)))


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

    def measure(pictures: Iterable[Picture], count: int) -> list[np.ndarray]:
        # All at once, so that the memo is locked only briefly and `bedside forget` can get at it.
        return list(_read_all(options, pictures, count))

    found = measured(dataset, originals, kept, measure, __name__, memo_settings(options))
    return [parts_of(options, row[None])[0][0] for row in found]


def _shared(options: Options) -> Options:
    """`builtin` runs for the expressions anyway, and no option changes what it sees."""
    return Options(mirror=False) if options.encoder in (BUILTIN, NO_ENCODER) else options


def _read_all(options: Options, pictures: Iterable[Picture], count: int | None) -> Iterator[np.ndarray]:
    return (reading(options, picture) for picture in progress(pictures, "measuring", count))

"""An export's network in 8-bit integers, and what that costs on the validation samples."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from onnxruntime import quantization

from bedside.core.errors import BedsideError
from bedside.core.files import whole_folder, write_text
from bedside.core.intervals import Resampling, estimate, estimate_share
from bedside.core.manifest import kept
from bedside.core.parallel import progress
from bedside.dataset.samples import Samples
from bedside.dataset.split.partitions import REFIT, partitions
from bedside.export.bundle import BUNDLE_FILE, CARD_FILE, NETWORK_FILE, read_bundle, write_bundle
from bedside.export.predictor import Predictor
from bedside.models.probe.onnx_encoder import FILE_NAME as ENCODER_FILE
from bedside.models.runtime import INPUT, network_input
from bedside.training.stored import StoredExperiment

CALIBRATION_SAMPLES, VALIDATION_SAMPLES = 64, 2000
MAX_POINTS_LOST = 1
# With fewer, a copy that is a point worse loses no answer over one time in twenty.
ENOUGH_TO_COUNT = 300


@dataclass(frozen=True)
class Trial:
    """Whether each validation sample was labelled rightly, and its group.

    On a scale, an answer is right but for its error, as a share of the scale's `span`.
    """

    right_in_fp32: np.ndarray
    right_in_int8: np.ndarray
    groups: pd.Series
    trained_on: bool = False
    """A refit has learned from everyone, so its accuracy here says nothing of new people."""
    score_lost: float = 0
    """The mean fall in the right class's score. It shows in every sample, so it can speak where they are few."""
    span: float | None = None

    @property
    def passed(self) -> bool:
        if len(self.groups) < ENOUGH_TO_COUNT and 100 * self.score_lost >= MAX_POINTS_LOST:
            return False
        return bool(100 * (self.right_in_fp32.sum() - self.right_in_int8.sum()) < MAX_POINTS_LOST * len(self.groups))

    def __str__(self) -> str:
        int8, fp32 = self._figure(self.right_in_int8), self._figure(self.right_in_fp32)
        which = (
            "samples that it was trained on, so only the difference counts" if self.trained_on else "validation samples"
        )
        found = f"{int8} in int8 and {fp32} in fp32, on {len(self.groups)} {which}"
        if self.span:
            return f"mean error is {found}"
        return f"accuracy is {found}. The right class's mean score changes by {-self.score_lost:+.3f}"

    def _figure(self, right: np.ndarray) -> str:
        draws = Resampling(self.groups)
        if self.span:
            return estimate(draws.mean(self.span * (1 - right)), draws.groups).text()
        return estimate_share(draws.mean(right), draws.groups).text()


def quantize(experiment: StoredExperiment, out: Path) -> Trial:
    """Write an int8 copy of an experiment's export to `out`, unless it is less accurate by a point or more."""
    if out.resolve().exists():
        raise BedsideError(f"{out} already exists. Name a new folder.")
    with whole_folder(out) as folder:
        trial = try_int8(experiment, folder)
        if not trial.passed:
            raise BedsideError(f"{experiment.name} loses too much: its {trial}. Keep to the fp32 export.")
    return trial


def try_int8(experiment: StoredExperiment, folder: Path) -> Trial:
    """Fill `folder` with the int8 export, however it scores."""
    export = experiment.folder("export")
    bundle = read_bundle(export)
    if bundle.open_set:
        raise BedsideError(
            f"{experiment.name} has an open-set threshold, which rounding would move. Keep to the fp32 export."
        )
    if not getattr(bundle.experiment.options, "published_name", True):
        raise BedsideError(
            f"{experiment.name} has no DINOv2 or timm encoder, so there is nothing to shrink. Keep to the fp32 export."
        )
    train, val = fitting_samples(experiment, bundle.classes)
    for beside in set(export.iterdir()) - {export / BUNDLE_FILE, export / CARD_FILE}:
        shutil.copyfile(beside, folder / beside.name)
    if bundle.experiment.family.reads_originals:  # Earlier exports hold the encoder inside their network.
        write_uncalibrated_int8(folder / (ENCODER_FILE if (export / ENCODER_FILE).is_file() else NETWORK_FILE))
    else:
        calibration = (network_input(picture, bundle.experiment) for picture in train)
        write_int8(export / NETWORK_FILE, progress(calibration, "calibrating", len(train)), folder / NETWORK_FILE)
    write_bundle(folder, bundle)
    (right, score), (right_in_int8, score_in_int8) = _tried(export, val), _tried(folder, val)
    is_refit, scale = experiment.record().exported == REFIT, bundle.experiment.scale(bundle.classes)
    trial = Trial(
        right, right_in_int8, val.rows["group"], is_refit, score - score_in_int8, scale.span if scale else None
    )
    note = f"\n## int8\n\nThis copy is quantized. The figures above are of the fp32 model. Its {trial}.\n"
    write_text(folder / CARD_FILE, (export / CARD_FILE).read_text(encoding="utf-8") + note)
    return trial


def fitting_samples(experiment: StoredExperiment, classes: list[str]) -> tuple[Samples, Samples]:
    """Some training and some validation samples. Under cross-validation they are the first fold's."""
    dataset = experiment.dataset
    part = next(partitions(dataset.manifest("filter"), dataset.settings.split))

    def some(rows: pd.DataFrame, most: int) -> Samples:
        known = experiment.samples(rows[rows["label"].isin(classes)]).rows
        return experiment.samples(known.sample(min(most, len(known)), random_state=0))

    return some(part.train, CALIBRATION_SAMPLES), some(kept(part.scored_val), VALIDATION_SAMPLES)


def write_int8(fp32: Path, calibration: Iterable[np.ndarray], path: Path) -> None:
    """Convolutions and linear layers only: a detector's last steps hold pixels and confidences in one tensor."""
    feeds = ({INPUT: batch} for batch in calibration)
    # It writes beside its input, which must not be the export.
    shutil.copyfile(fp32, path)
    quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
    quantization.quantize_static(
        path,
        path,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        op_types_to_quantize=["Conv", "Gemm"],
        per_channel=True,
        # Full-range weights overflow on processors without VNNI, where the model would then differ from the one judged.
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )


def write_uncalibrated_int8(path: Path) -> None:
    """Ranges are found anew at each prediction, so nothing of an untouched picture is kept. The head stays in fp32."""
    # ONNX Runtime's integer convolution takes unsigned weights.
    quantization.quantize_dynamic(
        path,
        path,
        op_types_to_quantize=["Conv", "MatMul"],
        per_channel=True,
        reduce_range=True,
        weight_type=quantization.QuantType.QUInt8,
    )


def _tried(export: Path, val: Samples) -> tuple[np.ndarray, float]:
    """How right each answer is, and the mean score of the right class. A scale's error shows in every sample."""
    predictor = Predictor(export)
    said = [predictor.predict_picture(picture) for picture in progress(val, "validating", len(val))]
    if scale := predictor.scale:
        expected = np.array([found.expected for found in said], float)
        return 1 - scale.errors(val.rows["score"].to_numpy(), expected) / scale.span, 0
    pairs = list(zip(said, val.rows["label"], strict=True))
    score = np.mean([found.scores.get(label, 0) for found, label in pairs])
    return np.array([found.label == label for found, label in pairs]), float(score)

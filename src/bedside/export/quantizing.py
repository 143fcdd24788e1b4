"""An export's network in 8-bit integers, and what that costs on the validation samples."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from onnxruntime import quantization

from bedside.config.params import Params
from bedside.config.workspace import Workspace
from bedside.dataset import manifest
from bedside.dataset.examples import Examples
from bedside.dataset.partitions import partitions
from bedside.errors import BedsideError
from bedside.evaluation.intervals import Resampling, estimate_share
from bedside.export.bundle import CARD_FILE, NETWORK_FILE, read_bundle, write_bundle
from bedside.export.predictor import Predictor
from bedside.export.runtime import INPUT, network_input
from bedside.files import whole_folder, write_text
from bedside.parallel import progress

CALIBRATION_SAMPLES, VALIDATION_SAMPLES = 64, 2000
MAX_POINTS_LOST = 1


@dataclass(frozen=True)
class Trial:
    """Whether each validation sample was labelled rightly, and its group."""

    right_in_fp32: np.ndarray
    right_in_int8: np.ndarray
    groups: pd.Series

    @property
    def passed(self) -> bool:
        return bool(100 * (self.right_in_fp32.sum() - self.right_in_int8.sum()) < MAX_POINTS_LOST * len(self.groups))

    def __str__(self) -> str:
        draws = Resampling(self.groups)

        def accuracy(right: np.ndarray) -> str:
            found = estimate_share(draws.mean(right), draws.groups)
            return f"{found.value:.3f}" + ("" if found.low is None else f" ({found.low:.3f} to {found.high:.3f})")

        int8, fp32 = accuracy(self.right_in_int8), accuracy(self.right_in_fp32)
        return f"{int8} in int8 and {fp32} in fp32, on {len(self.groups)} validation samples"


def quantize(workspace: Workspace, params: Params, name: str, out: Path) -> Trial:
    """Write an int8 copy of an experiment's export to `out`, unless it is less accurate by a point or more."""
    if out.exists():
        raise BedsideError(f"{out} already exists. Name a new folder.")
    with whole_folder(out) as folder:
        trial = try_int8(workspace, params, name, folder)
        if not trial.passed:
            raise BedsideError(f"{name} loses too much: its accuracy is {trial}. Keep to the fp32 export.")
    return trial


def try_int8(workspace: Workspace, params: Params, name: str, folder: Path) -> Trial:
    """Fill `folder` with the int8 export, however it scores."""
    export = workspace.experiment(name, "export")
    bundle = read_bundle(export)
    if bundle.open_set:
        raise BedsideError(f"{name} has an open-set threshold, which rounding would move. Keep to the fp32 export.")
    train, val = fitting_samples(workspace, params, name, bundle.classes)
    calibration = (network_input(example, bundle.experiment) for example in train)
    write_int8(export / NETWORK_FILE, progress(calibration, "calibrating", len(train)), folder / NETWORK_FILE)
    write_bundle(folder, bundle)
    trial = Trial(_right(export, val), _right(folder, val), val.rows["group"])
    note = f"\n## int8\n\nThis copy is quantized. The figures above are of the fp32 model. Accuracy is {trial}.\n"
    write_text(folder / CARD_FILE, (export / CARD_FILE).read_text(encoding="utf-8") + note)
    return trial


def fitting_samples(workspace: Workspace, params: Params, name: str, classes: list[str]) -> tuple[Examples, Examples]:
    """Some of those that the exported model was trained on, and of those that it was validated on."""
    dataset = params.experiments[name].dataset
    part = next(partitions(manifest.read(workspace.dataset(dataset, "filter")), params.datasets[dataset].split))

    def some(rows: pd.DataFrame, most: int) -> Examples:
        known = rows[rows["label"].isin(classes)]
        return Examples(workspace.dataset_folder(dataset), known.sample(min(most, len(known)), random_state=0))

    return some(part.train, CALIBRATION_SAMPLES), some(part.val, VALIDATION_SAMPLES)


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


def _right(export: Path, val: Examples) -> np.ndarray:
    predictor = Predictor(export)
    said = [predictor.predict_example(example).label for example in progress(val, "validating", len(val))]
    return np.array(said, object) == val.rows["label"].to_numpy(object)

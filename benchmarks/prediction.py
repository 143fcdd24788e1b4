"""One frame on one core: ONNX Runtime beside PyTorch eager, the whole path, and what int8 gains and loses.

python benchmarks/prediction.py                           untrained networks at their papers' sizes
python benchmarks/prediction.py WORKSPACE EXPERIMENT...   trained models, on their validation samples
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from bedside.core.environment import keep_state_in
from bedside.core.workspace import Workspace
from bedside.export.bundle import NETWORK_FILE
from bedside.export.predictor import Predictor
from bedside.faces.locator import DECODE_SIDE, locate_photo
from bedside.faces.picture import Picture
from bedside.faces.settings import Locate
from bedside.models.conversion import write_onnx
from bedside.models.experiment import Experiment
from bedside.models.registry import MODELS
from bedside.models.runtime import INPUT, network_input, open_session
from bedside.pipeline.params import planned_params
from bedside.sources.originals import originals_of
from bedside.sources.phantoms import faces as phantom_faces
from bedside.training.prediction import load_network
from bedside.training.quantization import fitting_samples, try_int8, write_int8
from bedside.training.record import Record
from measuring import print_table

PAPER_MODELS = ("safe-yolo", "yolo11n", "sge-efficientnet", "eau-cnn", "posture-cnn")
FRAMES = 20


def milliseconds(work: Callable[[Any], object], frames: Sequence[Any]) -> list[float]:
    work(frames[0])
    times = []
    for frame in frames:
        start = time.perf_counter()
        work(frame)
        times.append(1000 * (time.perf_counter() - start))
    return times


@torch.inference_mode()
def beside_eager(network: torch.nn.Module, inputs: Sequence[np.ndarray], *onnx_files: Path) -> list[str]:
    eager = statistics.median(milliseconds(network, list(map(torch.from_numpy, inputs))))
    cells, feeds = [f"{eager:.3g}"], [{INPUT: batch} for batch in inputs]
    for path in onnx_files:
        ours = statistics.median(milliseconds(partial(open_session(path).run, None), feeds))
        cells += [f"{ours:.3g}", f"{eager / ours:.1f}×"]
    return cells


def untrained(name: str, scratch: Path) -> list[str]:
    model, experiment = MODELS[name], Experiment(dataset="any", model=name)
    if "frames" in model.kinds:
        example = Picture(np.random.default_rng(0).uniform(size=(64, 32)))
    else:
        pixels = phantom_faces.draw(0, "neutral")
        scene = locate_photo(pixels, Locate())
        example = Picture(pixels, scene)
    network = model.build(experiment, sorted(phantom_faces.EXPRESSIONS)).eval()
    inputs = [network_input(example, experiment)] * FRAMES
    fp32, int8 = scratch / "fp32.onnx", scratch / "int8.onnx"
    write_onnx(network, inputs[0], ["output"], fp32)
    write_int8(fp32, inputs[:1], int8)
    return [name, *beside_eager(network, inputs, fp32, int8)]


def trained(workspace: Workspace, name: str, scratch: Path) -> list[str]:
    params, export = planned_params(workspace), workspace.experiment(name, "export")
    experiment, predictor = params.experiments[name], Predictor(export)
    classes, models = predictor.bundle.classes, workspace.experiment(name, "train")
    _, val = fitting_samples(params.experiment(workspace, name), classes)
    inputs = [network_input(example, experiment) for example in islice(val, FRAMES)]
    exported = models / Record.read(models).exported
    network = load_network(exported, experiment, classes)

    photographed = val.rows[val.rows["parent"].isna()].head(3 * FRAMES).to_dict("records")
    originals = originals_of(workspace, params.dataset(workspace, experiment.dataset).sources, photographed)
    frames = [original.load(DECODE_SIDE) for original in originals]
    whole_path = f"{1000 / statistics.mean(milliseconds(predictor.predict_pixels, frames)):.0f}"
    if experiment.open_set:
        return [name, *beside_eager(network, inputs, export / NETWORK_FILE), "", "", whole_path, ""]
    trial = try_int8(params.experiment(workspace, name), scratch)
    speeds = beside_eager(network, inputs, export / NETWORK_FILE, scratch / NETWORK_FILE)
    return [name, *speeds, whole_path, f"{trial}: {'kept' if trial.passed else 'refused'}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workspace", type=Path, nargs="?")
    parser.add_argument("experiments", nargs="*")
    arguments = parser.parse_args()
    os.environ["BEDSIDE_WORKERS"] = "1"
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    threadpool_limits(1)
    header = ["Model", "Eager, ms", "ONNX Runtime, ms", "Ratio", "int8, ms", "Ratio"]
    with tempfile.TemporaryDirectory() as folder:
        keep_state_in(Workspace(Path(folder)))
        if arguments.workspace is None:
            print_table(header, (untrained(name, Path(folder)) for name in PAPER_MODELS))
        else:
            found = Workspace(arguments.workspace.resolve())
            names = arguments.experiments or planned_params(found).experiments
            header += ["Whole path, frames a second", "Accuracy"]
            print_table(header, (trained(found, name, Path(tempfile.mkdtemp(dir=folder))) for name in names))

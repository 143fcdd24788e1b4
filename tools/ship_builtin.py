"""Put the model of the study `builtin` into the package, with three classes and its weights in float16.

    bedside init WORKSPACE --study builtin && (cd WORKSPACE && dvc repro)
    python tools/ship_builtin.py WORKSPACE

Then run tools/builtin_home.py, and bring the figures in the package's MODEL_CARD.md up to date.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from bedside.evaluation import home
from bedside.export.bundle import read_bundle, write_bundle
from bedside.models.builtin import EXPRESSIONS
from bedside.models.conversion import write_onnx
from bedside.models.pretrained import BUILTIN_FOLDER, NETWORK_FILE
from bedside.models.probe.onnx_encoder import with_metadata
from bedside.models.small_resnet.inputs import SIDE
from bedside.readers.vocabulary import SEVEN_TO_THREE
from bedside.training.prediction import load_network

CLASSES = ["negative", "neutral", "positive"]
# FER+'s smiles are broad, so a faint one would count as neutral. Chosen on its validation faces and the CMU faces.
WEIGHTS = (1.0, 1.0, 3.0)


class Merged(torch.nn.Module):
    """A class gets the weighted sum of its expressions' probabilities. Surprise belongs to none."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        logits, features, covered = self.network(inputs)
        members = ([at for at, name in enumerate(EXPRESSIONS) if SEVEN_TO_THREE[name] == one] for one in CLASSES)
        merged = torch.stack([logits[:, columns].logsumexp(1) for columns in members], 1)
        return merged + torch.tensor(WEIGHTS).log(), features, covered, logits.softmax(1)


def halve(model: onnx.ModelProto) -> None:
    """Only the file shrinks: ONNX Runtime widens the weights again as it loads them."""
    for weight in model.graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT and len(weight.dims) == 4:
            name, half = weight.name, f"{weight.name}.half"
            weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight).astype(np.float16), half))
            model.graph.node.insert(0, helper.make_node("Cast", [half], [name], to=onnx.TensorProto.FLOAT))


def ship(experiment: Path, folder: Path) -> None:
    bundle = read_bundle(experiment / "export")
    assert bundle.classes == list(EXPRESSIONS)
    network = Merged(load_network(experiment / "train" / "model", bundle.experiment, bundle.classes)).eval()
    outputs = ["logits", "features", "covered", "expressions"]
    write_onnx(network, np.zeros((1, 1, SIDE, SIDE), np.uint8), outputs, folder / NETWORK_FILE)
    halve(model := onnx.load(folder / NETWORK_FILE))
    # By this, a probe's copy still works after a later release has replaced `builtin`.
    (folder / NETWORK_FILE).write_bytes(with_metadata(model, bundle.experiment))
    (folder / home.FILE).unlink(missing_ok=True)
    write_bundle(folder, bundle.model_copy(update={"classes": CLASSES, "any_detector": True}))


if __name__ == "__main__":
    ship(Path(sys.argv[1], "data", "experiments", "builtin"), BUILTIN_FOLDER)

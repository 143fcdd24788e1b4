"""A probe's head as a training stores it, and as an export does."""

from pathlib import Path
from typing import cast

import numpy as np
import safetensors.numpy

from bedside.core.errors import BedsideError
from bedside.core.files import whole
from bedside.models.experiment import Experiment
from bedside.models.pretrained import NETWORK_FILE, TRAINED_FILE
from bedside.models.probe import onnx_encoder
from bedside.models.probe.encoder_files import encoder_checksum, encoder_for
from bedside.models.probe.head import LinearHead
from bedside.models.probe.settings import NO_ENCODER, Options
from bedside.models.runtime import INPUT, open_session

_OPSET, _IR_VERSION = 17, 8


def save_head(folder: Path, head: LinearHead, options: Options) -> None:
    checksum = np.frombuffer(bytes.fromhex(encoder_checksum(options)), np.uint8)
    with whole(folder / TRAINED_FILE) as draft:
        draft.write_bytes(
            safetensors.numpy.save({"weight": head.weight, "bias": head.bias, "encoder_checksum": checksum})
        )


def load_head(folder: Path, options: Options) -> LinearHead:
    stored = safetensors.numpy.load_file(folder / TRAINED_FILE)
    if stored["encoder_checksum"].tobytes().hex() != encoder_checksum(options):
        raise BedsideError(
            "The encoder's weights are not those that this probe was trained with. Put those back, or train it "
            "again with `dvc repro --force --single-item train@NAME`."
        )
    return LinearHead(stored["weight"], stored["bias"])


def export_head(trained: Path, experiment: Experiment, inputs: np.ndarray, folder: Path) -> float:
    """With its encoder. Returns the largest difference on `inputs`, relative to the logit where that is above 1."""
    options = cast(Options, experiment.options)
    head = load_head(trained, options)
    (folder / NETWORK_FILE).write_bytes(network := _as_onnx(head, *experiment.family.outputs))
    if options.encoder != NO_ENCODER:
        (folder / onnx_encoder.FILE_NAME).write_bytes(encoder_for(options).content)
    session, ours = open_session(network, threads=1), head.logits(inputs)
    theirs = np.concatenate([session.run(None, {INPUT: row[None]})[0] for row in inputs])
    return float(np.max(np.abs(theirs - ours) / np.maximum(np.abs(ours), 1)))


def _as_onnx(head: LinearHead, logits: str, probabilities: str) -> bytes:
    """For one face a call. Its row begins with the state of its landmarks, which picks one of the linear maps."""
    from onnx import TensorProto, helper, numpy_helper

    states, classes, width = head.weight.shape
    constants = {
        "weight": head.weight.reshape(-1, width),
        "bias": head.bias.ravel(),
        "shape": np.array([states, classes], np.int64),
        "first": np.arange(states, dtype=np.int64),
    }
    nodes = [
        helper.make_node("Gemm", [INPUT, "weight", "bias"], ["all"], transB=1),
        helper.make_node("Reshape", ["all", "shape"], ["by_state"]),
        helper.make_node("Gather", [INPUT, "first"], ["state"], axis=1),
        helper.make_node("MatMul", ["state", "by_state"], [logits]),
        helper.make_node("Softmax", [logits], [probabilities], axis=1),
    ]
    taken, *given = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, length])
        for name, length in {INPUT: width, logits: classes, probabilities: classes}.items()
    )
    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "probe", [taken], given, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
    return model.SerializeToString()

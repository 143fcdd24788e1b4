"""One fit of a probe: making it from faces, storing it, asking it and exporting it."""

from collections.abc import Iterable
from pathlib import Path
from typing import cast

import numpy as np
import safetensors.numpy
from scipy.special import log_softmax, softmax
from threadpoolctl import threadpool_limits

from bedside.core.errors import BedsideError
from bedside.core.files import whole
from bedside.dataset.samples import Samples
from bedside.faces.picture import Picture
from bedside.models.experiment import Experiment
from bedside.models.pretrained import BUILTIN, NETWORK_FILE, TRAINED_FILE
from bedside.models.probe import onnx_encoder
from bedside.models.probe.encoder_files import encoder_checksum, encoder_for
from bedside.models.probe.familiar import Familiar
from bedside.models.probe.head import LinearHead, fit_head
from bedside.models.probe.measuring import parts_of, readings
from bedside.models.probe.settings import NO_ENCODER, Options
from bedside.models.runtime import INPUT, open_session

_OPSET, _IR_VERSION = 17, 8


def fit(experiment: Experiment, classes: list[str], train: Samples, val: Samples, out: Path) -> dict[str, float]:
    """The head learns from `train` alone. `val` is scored, and has a say in the limit for `unknown`."""
    options, balance, scale = cast(Options, experiment.options), experiment.train.balance, experiment.scale(classes)
    targets, people = train.targets(classes), train.rows["group"].to_numpy(str)
    (seen, shown), (unseen, held_out) = (parts_of(options, readings(options, of), scale) for of in (train, val))
    with threadpool_limits(1):  # The same weights on any share of the machine.
        head = fit_head(seen, targets, people, len(classes), balance, experiment.seed, scale)
    _save_head(out, head, options)
    if options.unknown:
        Familiar.fit(shown, targets, people, held_out[~val.rows["group"].isin(people)]).save(out)
    for name, weight in zip(classes, head.weight.swapaxes(0, 1), strict=True):
        if not (scale or weight.any()):
            print(f"'{name}' was not learned: too few training people show it clearly. Add people who do.", flush=True)
    said, truth = head.logits(unseen), val.targets(classes)
    measures = {
        "train_loss": _log_loss(head.logits(seen), targets),
        "val_loss": _log_loss(said, truth),
        "val_accuracy": float(np.mean(said.argmax(axis=1) == truth)),
    }
    if scale:
        measures["val_mae"] = float(scale.errors(val.rows["score"], scale.expected(softmax(said, axis=1))).mean())
    return measures


def size_of(options: Options, folder: Path) -> tuple[int, int]:
    """The parameters and the bytes of the fit in `folder`, with its frozen encoder."""
    head = _load_head(folder, options)
    parameters, size = head.weight.size + head.bias.size, head.weight.nbytes + head.bias.nbytes
    if options.encoder == NO_ENCODER:
        return parameters, size
    encoder = encoder_for(options)
    return parameters + encoder.parameters, size + len(encoder.content)


def measurements(experiment: Experiment, samples: Iterable[Picture]) -> np.ndarray:
    """What its head takes."""
    options = cast(Options, experiment.options)
    return parts_of(options, readings(options, samples), experiment.ordered)[0]


def answers(experiment: Experiment, folder: Path, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """For readings: the logits of the fit in `folder`, and which faces it calls unknown."""
    options = cast(Options, experiment.options)
    (inputs, expressions), familiar = parts_of(options, rows, experiment.ordered), Familiar.load(folder)
    return _load_head(folder, options).logits(inputs), familiar.is_unknown(expressions) if familiar else None


def export_head(trained: Path, experiment: Experiment, inputs: np.ndarray, folder: Path) -> float:
    """With its encoders. Returns the largest difference on `inputs`, relative to the logit where that is above 1."""
    options = cast(Options, experiment.options)
    head = _load_head(trained, options)
    (folder / NETWORK_FILE).write_bytes(network := _as_onnx(head, *experiment.family.outputs))
    if options.encoder != NO_ENCODER:
        (folder / onnx_encoder.FILE_NAME).write_bytes(encoder_for(options).content)
    if options.encoder != BUILTIN and (options.unknown or experiment.ordered):
        (folder / onnx_encoder.BUILTIN_FILE).write_bytes(encoder_for(Options()).content)
    session, ours = open_session(network, threads=1), head.logits(inputs)
    theirs = np.concatenate([session.run(None, {INPUT: row[None]})[0] for row in inputs])
    return float(np.max(np.abs(theirs - ours) / np.maximum(np.abs(ours), 1)))


def _log_loss(said: np.ndarray, targets: np.ndarray) -> float:
    return float(-log_softmax(said, axis=1)[np.arange(len(targets)), targets].mean())


def _save_head(folder: Path, head: LinearHead, options: Options) -> None:
    checksum = np.frombuffer(bytes.fromhex(encoder_checksum(options)), np.uint8)
    stored = {"weight": head.weight, "bias": head.bias, "encoder_checksum": checksum}
    with whole(folder / TRAINED_FILE) as draft:
        draft.write_bytes(safetensors.numpy.save(stored))


def _load_head(folder: Path, options: Options) -> LinearHead:
    stored = safetensors.numpy.load_file(folder / TRAINED_FILE)
    if stored["encoder_checksum"].tobytes().hex() != encoder_checksum(options):
        raise BedsideError(
            "The encoder's weights are not those that this probe was trained with. Put those back, or train it "
            "again with `dvc repro --force --single-item train@NAME`."
        )
    return LinearHead(stored["weight"], stored["bias"])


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

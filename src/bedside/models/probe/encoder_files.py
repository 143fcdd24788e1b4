"""From the weights or the ONNX file that `options.encoder` names to an encoder that an export can hold."""

from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bedside.core.download import hub_file
from bedside.core.errors import BedsideError
from bedside.core.files import digest, file_digest, read_json, whole
from bedside.core.fingerprints import code_fingerprint
from bedside.core.workspace import Workspace
from bedside.models.experiment import Experiment
from bedside.models.pretrained import (
    BUILTIN_FOLDER,
    BUNDLE_FILE,
    HUB_OWNER,
    NETWORK_FILE,
    RECORD_FILE,
    WEIGHTS_FILE,
    local_weights,
)
from bedside.models.probe.onnx_encoder import BLANK, FEATURES, FILE_NAME, OnnxEncoder, with_metadata
from bedside.models.probe.settings import DINOV2, NO_ENCODER, Options
from bedside.models.runtime import network_input
from bedside.readers.settings import FACE_KINDS


def encoder_file(options: Options) -> Path:
    """An ONNX file, a training's weights, or published ones."""
    if options.published_name:
        return encoder_weights(options.published_name)
    start = workspace.root if (workspace := Workspace.around(Path.cwd())) else Path.cwd()
    if options.pretrained and (file := local_weights(options.pretrained, start)):
        return file
    raise BedsideError("options.encoder was not found. Give an experiment's name, a train folder or an ONNX file.")


def encoder_weights(name: str = DINOV2) -> Path:
    """Published ones: from BEDSIDE_MODELS or an earlier download, else fetched."""
    is_tagged = name == DINOV2 or "." in name
    return local_weights(name) or hub_file(name if is_tagged else _with_default_tag(name), WEIGHTS_FILE)


def encoder_checksum(options: Options) -> str:
    if options.encoder == NO_ENCODER:
        return ""
    return _checksum(file := encoder_file(options), file.stat().st_mtime_ns)


def encoder_for(options: Options) -> OnnxEncoder:
    return _opened(encoder_file(options), encoder_checksum(options), options)


def _with_default_tag(name: str) -> str:
    """Only timm knows it, and that loads torch."""
    import timm

    published = timm.get_pretrained_cfg(name.removeprefix(HUB_OWNER))
    if not (published and published.hf_hub_id):
        raise BedsideError(
            f"options.encoder: timm has no weights for {name}. Use {DINOV2}, or a name from timm's list."
        )
    return str(published.hf_hub_id)


@cache
def _checksum(file: Path, modified: int) -> str:
    return file_digest(file)


@lru_cache(maxsize=2)
def _opened(file: Path, checksum: str, options: Options) -> OnnxEncoder:
    if options.published_name:
        return OnnxEncoder(_published(file, checksum, options), checksum, options)
    try:
        content = file.read_bytes() if file.parent == BUILTIN_FOLDER else _converted(file)
        encoder = OnnxEncoder(content, checksum, options)
        assert len(encoder(BLANK))  # A trial run, while its failure can still be explained.
        return encoder
    except BedsideError:
        raise
    except Exception as error:  # Protobuf and ONNX Runtime each have errors of their own.
        raise BedsideError(
            "options.encoder is damaged, or does not take a batch of pictures as its only input. Give a training's "
            "folder, or an ONNX file whose input is like 1 × 3 × 224 × 224."
        ) from error


def _published(file: Path, checksum: str, options: Options) -> bytes:
    """Converting needs PyTorch, so a workspace keeps the result. It has learned from none of the workspace's people."""
    settings = options.model_dump(exclude={"unknown", "levels"})
    key = digest([checksum, settings, code_fingerprint(["bedside.models.probe.encoder"])])
    with TemporaryDirectory() as scratch:
        folder = workspace.state if (workspace := Workspace.around(Path.cwd())) else Path(scratch)
        if not (kept := folder / "encoders" / key[:32] / FILE_NAME).is_file():
            from bedside.models.probe.encoder import as_onnx

            with whole(kept) as draft:
                as_onnx(file, options, draft)
        return kept.read_bytes()


def _converted(file: Path) -> bytes:
    import onnx

    is_onnx = file.suffix.lower() == ".onnx"
    description = file.with_name(BUNDLE_FILE) if is_onnx else file.parents[1] / RECORD_FILE
    if is_onnx and not (file.name == NETWORK_FILE and description.exists()):
        model = onnx.load(file)
        if FEATURES not in (output.name for output in model.graph.output):
            _add_features(model.graph)
        return with_metadata(model)
    stored = read_json(description)
    experiment = Experiment.model_validate({key: stored["experiment"][key] for key in ("dataset", "model", "options")})
    if FEATURES not in experiment.family.outputs or FACE_KINDS[0] not in experiment.family.kinds:
        raise BedsideError(f"options.encoder: {experiment.model} gives no features of a face. Name a classifier.")
    with TemporaryDirectory() as scratch:
        model = onnx.load(file if is_onnx else _written(file, experiment, stored["classes"], Path(scratch, FILE_NAME)))
    return with_metadata(model, experiment)


def _written(weights: Path, experiment: Experiment, classes: list[str], path: Path) -> Path:
    from safetensors.torch import load_file

    from bedside.models.conversion import write_onnx

    network = experiment.family.build(experiment, classes)
    network.load_state_dict(load_file(weights))
    write_onnx(network.eval(), network_input(BLANK, experiment), list(experiment.family.outputs), path)
    return path


def _add_features(graph: Any) -> None:
    """Of a classifier, they are what its last linear layer takes. Any other network's first output is."""
    from onnx import helper

    name, makers = graph.output[0].name, {output: node for node in graph.node for output in node.output}
    node = makers.get(name)
    while node and node.op_type in ("Softmax", "LogSoftmax", "Sigmoid", "Add", "Identity"):
        node = next((makers[each] for each in node.input if each in makers), None)
    name = node.input[0] if node and node.op_type in ("Gemm", "MatMul") else name
    if FEATURES not in makers:
        graph.node.append(helper.make_node("Identity", [name], [FEATURES]))
    graph.output.append(helper.make_empty_tensor_value_info(FEATURES))

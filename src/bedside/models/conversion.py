"""From PyTorch to ONNX, with proof that both give the same answers."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from bedside.core.errors import BedsideError
from bedside.models.runtime import INPUT, open_session

OPSET = 17
TOLERANCE = 1e-3


def write_onnx(network: torch.nn.Module, example_input: np.ndarray, outputs: list[str], path: Path) -> None:
    """Shapes are fixed, at one sample a call, which is what the runtimes of small devices want."""
    buffer = io.BytesIO()
    # The tracing exporter takes a fraction of the newer one's time. It warns of its age, and that shapes are fixed.
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                network,
                (torch.from_numpy(example_input),),
                buffer,  # type: ignore[arg-type]
                input_names=[INPUT],
                output_names=outputs,
                opset_version=OPSET,
                dynamo=False,
            )
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise BedsideError(f"The network cannot be written as ONNX. Replace what it names here: {cause}") from error
    path.write_bytes(buffer.getbuffer())


@torch.no_grad()
def check_onnx(network: torch.nn.Module, inputs: Sequence[np.ndarray], path: Path) -> float:
    """The largest difference between the two, relative to the value where that is above 1."""
    session, differences = open_session(path), []
    for batch in inputs:
        outputs = network(torch.from_numpy(batch))
        expected = [output.numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]
        for ours, theirs in zip(expected, session.run(None, {INPUT: batch}), strict=True):
            differences.append(np.max(np.abs(theirs - ours) / np.maximum(np.abs(ours), 1)))
    largest = float(np.max(differences))
    if not largest <= TOLERANCE:
        raise BedsideError(
            f"The ONNX model differs from PyTorch's by {largest:.2g}, so it was not exported. Check that training "
            "converged, and that torch and onnxruntime are at the versions in constraints.txt."
        )
    return largest

"""An export as an `mlflow.pyfunc` model. Loading it runs no pickle."""

import os
import warnings
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.exceptions import INVALID_PARAMETER_VALUE, MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType

from bedside.core.errors import BedsideError
from bedside.export.bundle import read_bundle
from bedside.export.predictor import Predictor

_FRAME, _PICTURE = "mat frames, each rows × columns of numbers", "pictures, each height × width × 3 RGB values 0-255"
_SERVING_VARIABLE, FOLDER_VARIABLE = "_MLFLOW_IS_IN_SERVING_ENVIRONMENT", "BEDSIDE_SERVED_FOLDER"


class InputError(BedsideError, MlflowException):
    """MLflow's server passes on the message of its own kind of error, and of no other."""

    def __init__(self, message: str) -> None:
        MlflowException.__init__(self, message, error_code=INVALID_PARAMETER_VALUE)


def save_model(export: Path, target: Path) -> None:
    """The signature leaves the input to the metadata: MLflow enforces an input schema, and none takes both kinds."""
    bundle = read_bundle(export)
    columns = [
        ColSpec(AnyType(), "source"),
        ColSpec("string", "label", required=False),
        ColSpec("double", "score", required=False),
        *[ColSpec("double", "expected", required=False)] * bool(bundle.experiment.ordered),
        ColSpec("string", "reason", required=False),
        *(ColSpec("double", f"score_{name}", required=False) for name in bundle.classes),
    ]
    # MLflow warns, past any filter, that there is no input example. That would be a picture of someone.
    with warnings.catch_warnings(record=True):
        mlflow.pyfunc.save_model(
            str(target),
            __name__,
            str(export),
            signature=ModelSignature(outputs=Schema(columns)),
            metadata={"input": _takes(bundle.kind)},
            # Bedside is not on PyPI, so it must not be listed for pip: that name would fetch a stranger's package.
            pip_requirements=["onnxruntime"],
        )


class PyfuncModel:
    def __init__(self, folder: Path) -> None:
        self._predictor = Predictor(folder)

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """From paths, or from pictures or mat frames: as a list, an array or a table's first column."""
        try:
            rows = [row for index, item in enumerate(_items(model_input)) for row in self._rows(index, item)]
        except BedsideError as error:
            raise InputError(str(error)) from None
        table = pd.DataFrame(rows)
        # MLflow would write a missing value as NaN, which is not JSON.
        return table.apply(lambda cells: cells.astype(object).where(cells.notna(), None) if cells.hasnans else cells)

    def _rows(self, index: int, item: Any) -> list[dict[str, Any]]:
        values = _array(item)
        if values.size and all(isinstance(one, str | Path) for one in values.flat):
            return [row for path in values.flat for row in self._predictor.predict(_allowed(Path(path)))]
        found = self._predictor.predict_pixels(_pixels(values, self._predictor.bundle.kind))
        scores = {f"score_{name}": found.scores.get(name) for name in self._predictor.bundle.classes}
        scores |= {"expected": found.expected} if self._predictor.scale else {}
        return [{"source": index, "label": found.label, "score": found.score, "reason": found.reason, **scores}]


def _allowed(path: Path) -> Path:
    """MLflow's server has no login, so anyone on the computer could have it read its owner's files."""
    folder = os.environ.get(FOLDER_VARIABLE)
    if os.environ.get(_SERVING_VARIABLE) and not (folder and path.resolve().is_relative_to(Path(folder).resolve())):
        raise BedsideError(f"A server reads only paths in the folder that its {FOLDER_VARIABLE} names. Send pixels.")
    return path


def _items(given: Any) -> list[Any]:
    if isinstance(given, pd.DataFrame):
        return list(given.iloc[:, 0])
    if isinstance(given, dict) and len(given) == 1:
        return _items(*given.values())
    return list(given) if isinstance(given, list | tuple | pd.Series) or np.ndim(given) else [np.asarray(given).item()]


def _array(item: Any) -> np.ndarray:
    try:
        return np.asarray(item)
    except ValueError:
        raise BedsideError("The rows of a picture or frame differ in length. Send it whole.") from None


def _pixels(values: np.ndarray, kind: str) -> np.ndarray:
    """JSON has no bytes, so a picture comes as wider numbers. Casting 0.5 or 300 would give another picture."""
    if values.dtype.kind in "uif":
        if kind == "frames" and values.ndim == 2:
            return values
        if kind != "frames" and values.ndim == 3 and np.array_equal(values, values.clip(0, 255).round()):
            return values.astype(np.uint8)
    raise BedsideError(f"This model takes {_takes(kind)}. Send a list even for one, and do not rescale the values.")


def _takes(kind: str) -> str:
    return f"a list of paths, or of {_FRAME if kind == 'frames' else _PICTURE}"


def _load_pyfunc(data_path: str) -> PyfuncModel:
    """MLflow looks for this name."""
    return PyfuncModel(Path(data_path))

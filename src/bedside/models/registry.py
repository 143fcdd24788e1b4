"""The names that `model:` accepts. Nothing here imports torch."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, cast

from bedside.config.source import FACE_KINDS, POSTURE_KINDS

if TYPE_CHECKING:
    from bedside.training.interface import Trainer


@dataclass(frozen=True)
class Model:
    package: str
    """A folder of `bedside.models` with `settings.py`, `inputs.py` and `network.py`."""
    trainer: str
    """The module of `bedside.training` that fits it."""
    kinds: tuple[str, ...]
    """The kinds of source it learns from."""

    @property
    def is_detector(self) -> bool:
        return self.trainer == "detector"

    def module(self, name: str) -> ModuleType:
        return import_module(f"bedside.models.{self.package}.{name}")

    def load_trainer(self) -> "Trainer":
        return cast("Trainer", import_module(f"bedside.training.{self.trainer}"))


STOCK_YOLOS = ("yolov5n", "yolov6n", "yolov8n", "yolov9t", "yolov10n", "yolo11n", "yolo26n")

MODELS = {
    "safe-yolo": Model("safe_yolo", "detector", FACE_KINDS),
    "sge-efficientnet": Model("sge_efficientnet", "classifier", FACE_KINDS),
    "eau-cnn": Model("eau_cnn", "classifier", FACE_KINDS),
    "posture-cnn": Model("posture_cnn", "classifier", POSTURE_KINDS),
    **dict.fromkeys(STOCK_YOLOS, Model("stock_yolo", "detector", FACE_KINDS)),
}

"""The names that `model:` accepts.

A stamp holds its own model's entry and not this file, so that adding a model retrains no other.
"""

import re

from bedside.models.family import DetectorFamily, Family, MouthFamily, ProbeFamily
from bedside.readers.settings import FACE_KINDS, POSTURE_KINDS

STOCK_YOLOS = ("yolov5n", "yolov6n", "yolov8n", "yolov9t", "yolov10n", "yolo11n", "yolo26n")

MODELS = {
    "probe": ProbeFamily("probe", FACE_KINDS),
    "safe-yolo": DetectorFamily("safe_yolo", FACE_KINDS, inputs_of="stock_yolo"),
    "sge-efficientnet": Family("sge_efficientnet", FACE_KINDS),
    "eau-cnn": Family("eau_cnn", FACE_KINDS),
    "small-resnet": MouthFamily("small_resnet", FACE_KINDS),
    "posture-cnn": Family("posture_cnn", POSTURE_KINDS),
    **dict.fromkeys(STOCK_YOLOS, DetectorFamily("stock_yolo", FACE_KINDS)),
}

TIMM_NAME = re.compile(r"timm/(?P<name>[\w.-]+)")
OWN_NAME = re.compile(r"(?P<file>.+\.py):(?P<name>\w+)")
PATTERNS = {
    TIMM_NAME: Family("timm_model", FACE_KINDS + POSTURE_KINDS, inputs_of="own_model"),
    OWN_NAME: Family("own_model", FACE_KINDS + POSTURE_KINDS),
}


def family_of(model: str) -> Family | None:
    return MODELS.get(model) or next((family for name, family in PATTERNS.items() if name.fullmatch(model)), None)

"""SAFE-YOLO takes what every YOLO takes."""

from bedside.models.stock_yolo.inputs import prepare

__all__ = ["prepare"]

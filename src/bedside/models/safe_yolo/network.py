"""SAFE-YOLO, from "Research on facial expression recognition method for bedridden patients".

Blocks are swapped into Ultralytics' YOLO11n. Unlike the paper, every variant keeps YOLO11's own head, so that an
ablation changes one thing. docs/models.md has the other departures.
"""

from typing import cast

from torch import nn
from ultralytics.nn.modules import C2PSA, C3k2
from ultralytics.utils.torch_utils import initialize_weights

from bedside.models.experiment import Experiment
from bedside.models.safe_yolo.blocks import CAA, EUCB, UIB, MobileMQA
from bedside.models.safe_yolo.settings import Options
from bedside.models.stock_yolo.network import Detector

# Rows of yolo11.yaml: the C3k2 layers at strides 16 and 32. Attention over finer maps would cost too much.
COARSE_LAYERS = (6, 8, 13, 19, 22)


def build(experiment: Experiment, classes: list[str]) -> Detector:
    options = cast(Options, experiment.options)
    detector = Detector("yolo11n", experiment, classes)
    layers = detector.yolo.model
    for index, layer in enumerate(layers):
        if options.eucb and isinstance(layer, nn.Upsample):
            layers[index] = EUCB(layers[index - 1].cv2.conv.out_channels)
            layers[index].i, layers[index].f = layer.i, layer.f  # Ultralytics routes by a layer's index and source.
        elif options.uib and isinstance(layer, C3k2):
            # C3k2 is C2f around other bottlenecks, so replacing those gives C2f-UIB at the same hidden width.
            layer.m = nn.ModuleList(_bottleneck(layer.c, options, index in COARSE_LAYERS) for _ in layer.m)
        elif options.caa and isinstance(layer, C2PSA):
            for block in layer.m:
                block.attn = nn.Sequential(block.attn, CAA(layer.c))
    initialize_weights(detector)
    return detector


def _bottleneck(channels: int, options: Options, coarse: bool) -> nn.Module:
    block = UIB(channels, options.uib_expansion, options.uib_kernels)
    return nn.Sequential(block, MobileMQA(channels)) if options.mqa and coarse else block

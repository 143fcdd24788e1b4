"""The probe as it is exported: the linear head, and the frozen encoder if that runs in PyTorch."""

from typing import Any, cast

import torch
from torch import Tensor, nn

from bedside.core.errors import BedsideError
from bedside.models import network
from bedside.models.experiment import Experiment
from bedside.models.probe.encoder_files import encoder_for
from bedside.models.probe.inputs import GEOMETRY, STATES
from bedside.models.probe.settings import Options


class LinearHead(nn.Module):
    """One linear map for each state of the landmarks. It is all that a fit stores."""

    encoder_checksum: Tensor

    def __init__(self, width: int, classes: int, encoder_checksum: str) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(len(STATES), classes, width))
        self.bias = nn.Parameter(torch.zeros(len(STATES), classes))
        self.register_buffer("encoder_checksum", torch.tensor(list(bytes.fromhex(encoder_checksum)), dtype=torch.uint8))

    def forward(self, measurements: Tensor) -> Tensor:
        # Not as a matrix product, which `bedside quantize` would round along with the encoder's.
        by_state = (measurements[:, None, None] * self.weight).sum(3) + self.bias
        return (measurements[:, : len(STATES), None] * by_state).sum(1)

    def load_state_dict(self, state_dict: Any, strict: bool = True, assign: bool = False) -> Any:
        if not torch.equal(state_dict["encoder_checksum"], self.encoder_checksum):
            raise BedsideError(
                "The encoder's weights are not those that this probe was trained with. Put those back, or train it "
                "again with `dvc repro --force --single-item train@NAME`."
            )
        return super().load_state_dict(state_dict, strict, assign)


class Network(network.Network):
    optimization = network.Optimization(channels_last=False)

    def __init__(self, options: Options, classes: int) -> None:
        super().__init__()
        self.options, self.checksum, width = options, "", 0
        self.encoder: nn.Module | None = None
        if options.pretrained:
            width, self.checksum = encoder_for(options).width, encoder_for(options).checksum
        elif options.published_name:
            from bedside.models.probe.encoder import Encoder  # Importing timm takes longer than fitting landmarks.

            self.encoder = encoder = Encoder(options)
            width, self.checksum = encoder.width, encoder.checksum
        self.head = LinearHead(GEOMETRY + width, classes, self.checksum)

    def measurements(self, inputs: Tensor) -> Tensor:
        if self.encoder is None:
            return inputs
        return torch.cat([inputs[:, :GEOMETRY], self.encoder(inputs[:, GEOMETRY:])], 1)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and probabilities. The measurements are no output: they would identify the person."""
        logits = self.head(self.measurements(inputs))
        return logits, logits.softmax(1)

    def learned(self) -> nn.Module:
        return self.head


def build(experiment: Experiment, classes: list[str]) -> Network:
    return Network(cast(Options, experiment.options), len(classes))

"""Training frames as other mats and mattresses would have recorded them."""

import torch
from torch import Tensor
from torch.nn import functional

from bedside.models.posture_cnn.inputs import load_channels, load_from

# A sensor's response is a power of the pressure, between these.
GAMMAS = (0.4, 1.3)
# A soft mattress spreads load over up to so many sensors. The others are the most, as shares of the mean load.
SPREAD, ROW_GAIN, OFFSET, NOISE = 1.3, 0.25, 0.15, 0.15
FAULTY_SHARE = 0.003


def on_other_mats(inputs: Tensor, share: float) -> Tensor:
    """That share of a batch of frames' channels, each with a mat of its own."""

    def drawn(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(len(inputs), 1, 1, 1, device=inputs.device)

    load = _over_mean(_spread(load_from(inputs[:, :1], torch), drawn(0.1, SPREAD)) ** drawn(*GAMMAS))
    for line in (load[..., :1], load[..., :1, :]):
        load = load * (1 + drawn(0, ROW_GAIN) * torch.randn_like(line)).clamp(min=0)
    load = load + drawn(-OFFSET, OFFSET) + drawn(0, NOISE) * torch.randn_like(load)
    load = torch.where(torch.rand_like(load) < FAULTY_SHARE, 10 * torch.rand_like(load) ** 3, load)
    changed = torch.cat(load_channels(_over_mean(load.clamp(min=0)), torch), dim=1)
    return torch.where(drawn(0, 1) < share, changed, inputs)


def _spread(load: Tensor, sigma: Tensor) -> Tensor:
    """A Gaussian blur, of another width for each frame."""
    taps = torch.exp(-0.5 * (torch.arange(-2, 3, device=load.device) / sigma) ** 2)
    frames = load.transpose(0, 1)
    for kernel, padding in ((taps, (0, 2)), (taps.transpose(2, 3), (2, 0))):
        frames = functional.conv2d(frames, kernel, padding=padding, groups=len(load))
    return frames.transpose(0, 1).clamp(min=0)


def _over_mean(load: Tensor) -> Tensor:
    return load / load.mean(dim=(2, 3), keepdim=True).clamp(min=1e-6)

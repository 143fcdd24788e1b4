"""The blocks that SAFE-YOLO swaps into YOLO11."""

from functools import partial

from torch import Tensor, nn
from ultralytics.nn.modules import Conv
from ultralytics.utils.ops import make_divisible

from bedside.models.resampling import resampled

HEADS = 4
STRIP = 11  # PKINet's; SAFE-YOLO gives none
# The paper gives no count. Any will do: the 1×1 convolution that follows can undo any order of channels.
SHUFFLE_GROUPS = 4


class UIB(nn.Module):
    """The universal inverted bottleneck of MobileNetV4 (Qin et al., 2024).

    Inside C2f it keeps its input's shape, so the residual always applies.
    """

    def __init__(self, channels: int, expansion: float, kernels: tuple[int, int]) -> None:
        super().__init__()
        wide = make_divisible(channels * expansion, 8)
        first, middle = kernels
        self.first = Conv(channels, channels, first, g=channels, act=False) if first else nn.Identity()
        self.expand = Conv(channels, wide, 1, act=nn.ReLU6())
        self.middle = Conv(wide, wide, middle, g=wide, act=nn.ReLU6()) if middle else nn.Identity()
        self.project = Conv(wide, channels, 1, act=False)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.project(self.middle(self.expand(self.first(x))))


class MobileMQA(nn.Module):
    """Mobile multi-query attention, from MobileNetV4. The SAFE-YOLO paper names it once and does not specify it.

    All heads share one key and one value, computed at half the resolution.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query = nn.Conv2d(channels, channels, 1, bias=False)
        self.key, self.value = (
            nn.Sequential(
                Conv(channels, channels, 3, s=2, g=channels, act=False),
                nn.Conv2d(channels, channels // HEADS, 1, bias=False),
            )
            for _ in range(2)
        )
        self.project = nn.Conv2d(channels, channels, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        query = self.query(x).flatten(2).unflatten(1, (HEADS, -1))
        key, value = self.key(x).flatten(2).unsqueeze(1), self.value(x).flatten(2).unsqueeze(1)
        attention = (key.transpose(2, 3) @ query / key.shape[2] ** 0.5).softmax(dim=2)
        return x + self.project((value @ attention).reshape(x.shape))


class CAA(nn.Module):
    """Context anchor attention, from PKINet (Cai et al., 2024).

    Gates each position by what lies along its row and column.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.pool = nn.AvgPool2d(7, stride=1, padding=3)
        self.mix = nn.Conv2d(channels, channels, 1)
        self.row = nn.Conv2d(channels, channels, (1, STRIP), padding=(0, STRIP // 2), groups=channels)
        self.column = nn.Conv2d(channels, channels, (STRIP, 1), padding=(STRIP // 2, 0), groups=channels)
        self.gate = nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(self.column(self.row(self.mix(self.pool(x))))).sigmoid()


class EUCB(nn.Module):
    """The efficient up-convolution block of EMCAD (Rahman et al., 2024)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.depthwise = Conv(channels, channels, 3, g=channels, act=nn.ReLU())
        self.pointwise = nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cuda and self.training:
            x = resampled(x, (2 * x.shape[2], 2 * x.shape[3]), partial(nn.functional.interpolate, mode="linear"))
        else:
            x = nn.functional.interpolate(x, scale_factor=2, mode="bilinear")
        return self.pointwise(self.depthwise(x).unflatten(1, (SHUFFLE_GROUPS, -1)).transpose(1, 2).flatten(1, 2))

"""The device, precision and threads to train with."""

import ctypes
import gc
import os
import platform

import torch
from torch import Tensor, nn

from bedside.core.errors import BedsideError
from bedside.core.gpus import GPU_VARIABLE
from bedside.core.parallel import cores
from bedside.models.network import Network
from bedside.models.settings import Training
from bedside.training.threads import spin_only_on_free_cores

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def choose_device(settings: Training) -> torch.device:
    """Also gives torch the cores that are really available, and keeps its memory at hand."""
    torch.set_num_threads(cores())
    if cores() > 1:
        spin_only_on_free_cores()
    _keep_freed_memory()
    if settings.device == "cpu" or (settings.device == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    # A GPU that the run has given is known to work. If others have filled it, that is no reason to take the CPU.
    given = os.environ.get(GPU_VARIABLE)
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # Torch 2.9 does not trust cuBLAS to repeat without it.
    device = torch.device(f"cuda:{given}" if given else settings.device.replace("auto", "cuda"))
    if not given and (fault := _fault_of(device)):
        if settings.device != "auto":
            raise BedsideError(
                f"train.device is '{settings.device}', which cannot be used ({fault}). Set it to 'auto'."
            )
        print(f"The GPU cannot be used ({fault}), so the CPU is.", flush=True)
        return torch.device("cpu")
    if device.index is not None:
        torch.cuda.set_device(device)
    torch.use_deterministic_algorithms(True, warn_only=True)
    # That would also fill every new tensor before it is written, which takes a fifth of a small model's step.
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    return device


def give_back_memory(device: torch.device) -> None:
    """A finished loop's graphs hold much of a GPU, and must not be collected during a later capture or in a fork."""
    if device.type == "cuda":
        gc.collect()
        torch.cuda.empty_cache()


def describe(device: torch.device, in_bf16: bool) -> str:
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else f"{cores()} core(s) of the CPU"
    return f"{name} in {'bf16' if in_bf16 else 'fp32'}"


def on_device(network: Network, device: torch.device) -> Network:
    for layer in network.modules():
        if device.type == "cpu" and isinstance(layer, nn.Conv2d) and layer.groups > 1 and layer.padding_mode == "zeros":
            layer.register_forward_pre_hook(_pad_small_maps)
        if device.type == "cuda" and isinstance(layer, nn.AvgPool2d) and layer.padding:
            layer.register_forward_pre_hook(_channels_first)
    if network.optimization.channels_last:
        return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network.to(device)


def use_bf16(settings: Training, device: torch.device) -> bool:
    """Only where it is native: emulated bf16 is slower than fp32."""
    if settings.precision == "fp32":
        return False
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _pad_small_maps(layer: nn.Conv2d, inputs: tuple[Tensor, ...]) -> None:
    """oneDNN's depthwise gradient is 15 times slower on a map smaller than its kernel. `constant` pads it first."""
    is_small = any(side < kernel for side, kernel in zip(inputs[0].shape[-2:], layer.kernel_size, strict=True))
    layer.padding_mode = "constant" if layer.training and is_small else "zeros"  # type: ignore[assignment]


def _channels_first(layer: nn.AvgPool2d, inputs: tuple[Tensor, ...]) -> Tensor:
    """In channels-last on a GPU, torch 2.11 gets the gradient of a padded average wrong (pytorch/pytorch#188344)."""
    return inputs[0].contiguous()


def _fault_of(device: torch.device) -> str | None:
    """A card can be available and still lack kernels in this build of torch, so it must prove itself."""
    try:
        (torch.ones(1, device=device) + 1).item()
    except (RuntimeError, AssertionError) as error:  # The second is a build without CUDA.
        return str(error).partition("\n")[0].rstrip(".")
    return None


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, so that every step would fault its pages in again.

    A threshold that is already set stands. Dask sets one, and pauses a worker that holds on to memory.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_TRIM_THRESHOLD_" not in os.environ:
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)

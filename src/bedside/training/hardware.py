"""The device, precision and threads to train with."""

import ctypes
import os
import platform

import torch

from bedside.config.training import Training
from bedside.errors import BedsideError
from bedside.parallel import cores

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def choose_device(settings: Training) -> torch.device:
    """Also gives torch the cores that are really available, and keeps its memory at hand."""
    torch.set_num_threads(cores())
    _keep_freed_memory()
    if settings.device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if settings.device != "cpu" and not torch.cuda.is_available():
        raise BedsideError(f"train.device is '{settings.device}', but there is no CUDA device. Set it to 'auto'.")
    return torch.device(settings.device)


def use_bf16(settings: Training, device: torch.device) -> bool:
    """Only where it is native: emulated bf16 is slower than fp32."""
    if settings.precision == "fp32":
        return False
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, so that every step would fault its pages in again.

    A threshold that is already set stands. Dask sets one, and pauses a worker that holds on to memory.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_TRIM_THRESHOLD_" not in os.environ:
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)

"""Sharing a CPU. A thread that spins while its partner waits for a core can make a step many times slower.

Fewer threads would mend that too, but the weights depend on their number, and must not depend on the machine's load.
"""

import ctypes
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import chain, compress
from pathlib import Path
from threading import Thread
from time import process_time, sleep
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

_WATCH_SECONDS, _SPARE_CORES = 0.25, 0.3


class WeightGradients(TorchFunctionMode):
    """oneDNN's threads never sleep while they share a convolution's weight gradient, so each is given whole layers."""

    def __init__(self, network: nn.Module) -> None:
        self._pool = ThreadPoolExecutor(torch.get_num_threads(), initializer=torch.set_num_threads, initargs=(1,))
        self._owed: list[tuple[Any, ...]] = []
        for layer in network.modules():
            if isinstance(layer, nn.Conv2d):
                layer.forward = partial(self._within, layer.forward)  # type: ignore[method-assign]

    def _within(self, forward: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
        with self:
            return forward(inputs)

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        match args if function is torch.conv2d and torch.is_grad_enabled() else None:
            case inputs, nn.Parameter(requires_grad=True) as weight, bias, tuple(), tuple(), tuple(), int():
                maps = function(inputs, weight.detach(), None if bias is None else bias.detach(), *args[3:])
                maps = maps if maps.requires_grad else maps.requires_grad_().clone()
                maps.register_hook(lambda gradient: self._owed.append((gradient, *args)))
                return maps
        return function(*args, **kwargs or {})

    def finish(self) -> None:
        """After each backward pass. The first layers take longest, so they start first."""
        owed, self._owed = self._owed[::-1], []
        for parameter, gradient in chain.from_iterable(self._pool.map(lambda layer: _gradients(*layer), owed)):
            parameter.grad = gradient if parameter.grad is None else parameter.grad + gradient


@torch.no_grad()
def _gradients(gradient: Tensor, inputs: Tensor, weight: Tensor, bias: Any, *geometry: Any) -> list[Any]:
    wanted, (*spacing, groups) = [False, True, bias is not None and bias.requires_grad], geometry
    tensors = gradient, inputs.to(gradient.dtype), torch.empty_like(weight, dtype=gradient.dtype)
    found = torch.ops.aten.convolution_backward(*tensors, [len(weight)], *spacing, False, [0, 0], groups, wanted)
    pairs = compress(zip((inputs, weight, bias), found, strict=True), wanted)
    return [(parameter, torch.empty_like(parameter).copy_(each)) for parameter, each in pairs]


@cache
def spin_only_on_free_cores() -> None:
    """For the rest of this process. Waking a thread is slow, so on a quiet machine it is better to spin."""
    if hasattr(ctypes.CDLL(None), "GOMP_parallel") and Path("/proc/stat").exists():
        Thread(target=_watch, args=[torch.get_num_threads()], daemon=True).start()


def _watch(threads: int) -> None:
    """GNU OpenMP hardly spins while it has more threads than cores. An idle team ends with the thread that made it."""
    process, cpus = ctypes.CDLL(None), os.sched_getaffinity(0)
    while _has_room(threads, cpus):
        pass
    process.GOMP_parallel(process.getpid, None, len(cpus) + 1, 0)
    while not _has_room(threads, cpus):
        pass
    Thread(target=_watch, args=[threads], daemon=True).start()


def _has_room(threads: int, cpus: set[int]) -> bool:
    """Whether other processes leave so many of these cores free, over the next moment."""

    def others_seconds() -> float:
        ticks = {name: counts for name, *counts in map(str.split, Path("/proc/stat").read_text().splitlines())}
        busy = sum(int(count) for cpu in cpus for count in ticks.get(f"cpu{cpu}", [])[:3])
        return busy / os.sysconf("SC_CLK_TCK") - process_time()

    before = others_seconds()
    sleep(_WATCH_SECONDS)
    return len(cpus) - (others_seconds() - before) / _WATCH_SECONDS > threads - _SPARE_CORES

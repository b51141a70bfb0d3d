"""Making a trained network fast, and spreading frames over a CPU's cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from torch import nn

from mottrack.learning.device import select_precision
from mottrack.learning.surgery import fold_batch_norms, fuse_for_onednn

Item = TypeVar("Item")
Result = TypeVar("Result")
_MAX_WORKERS = 8  # each holds a frame's activations


def optimize(model: nn.Module, example: torch.Tensor, device: torch.device, dtype: torch.dtype) -> None:
    """Turn a network into its inference form, in place: no batch norms, channels last, the chosen precision."""
    fold_batch_norms(model, example)
    is_x86 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if is_x86 and torch.backends.mkldnn.is_available() and dtype in (torch.float32, select_precision("auto", device)):
        fuse_for_onednn(model, example)
    model.requires_grad_(False).to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]


class FrameWorkers:
    """Runs several frames at once on a CPU, each on its own share of the cores.

    A small network's layers are too short to share out well, and threads that wait for each other at
    every layer stall whenever decoding or encoding takes a core.
    """

    def __init__(self, device: torch.device) -> None:
        cores = torch.get_num_threads()
        self.count = min(cores, _MAX_WORKERS) if device.type == "cpu" else 1
        self._pool = ThreadPoolExecutor(self.count, "mottrack-network", _use_threads, (cores // self.count, cores))

    def map(self, function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
        if len(items) < 2 or self.count == 1:
            return [function(item) for item in items]
        return list(self._pool.map(function, items))


def _use_threads(mine: int, default: int) -> None:
    """Set this thread's number of torch threads. torch also makes it the default, so another thread restores that."""
    torch.get_num_threads()  # torch sets a thread up at its first use, which would undo the next line
    torch.set_num_threads(mine)
    with ThreadPoolExecutor(1) as other:
        other.submit(torch.set_num_threads, default)

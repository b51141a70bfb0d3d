"""Networks in torch, on any device."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from mottrack.learning.device import select_precision, to_device
from mottrack.learning.surgery import fold_batch_norms
from mottrack.runtime.engines import Graph
from mottrack.runtime.target import Target

Function = Callable[[Tensor], tuple[Tensor, ...]]


def optimize(graph: Graph, target: Target) -> nn.Module:
    """Turn the module into its inference form, in place: no batch norms, channels last, the chosen precision."""
    module, device = graph.module, torch.device(target.device)
    if "images" in graph.examples:
        fold_batch_norms(module, graph.examples["images"])
    dtype = select_precision(target.precision, device)
    return module.requires_grad_(False).to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]


class TorchEngine:
    def __init__(self, module: nn.Module, device: str | torch.device) -> None:
        self.module, self._device = module, torch.device(device)

    @torch.inference_mode()
    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        outputs = self.module(*(to_device(each, self._device) for each in inputs))
        return [output.float().cpu().numpy() for output in outputs]


class Replayed:
    """A function of one tensor that, on a GPU, is recorded as a CUDA graph for each shape that keeps coming.

    A small network spends longer launching its kernels than in them. The function must never wait for the device.
    """

    _CALLS_TO_RECORD, _MAX_SHAPES = 3, 16

    def __init__(self, function: Function) -> None:
        self._function, self._lock = function, threading.Lock()
        self._shapes: OrderedDict[torch.Size, int | tuple[Tensor, torch.cuda.CUDAGraph, tuple[Tensor, ...]]]
        self._shapes = OrderedDict()  # for each, the calls so far or the recording

    @torch.no_grad()
    def __call__(self, given: Tensor) -> tuple[Tensor, ...]:
        if not given.is_cuda:
            return self._function(given)
        with self._lock, torch.cuda.device(given.device):
            known = self._shapes.pop(given.shape, 0)
            if isinstance(known, int):
                known = known + 1 if known < self._CALLS_TO_RECORD else self._record(given)
            self._shapes[given.shape] = known
            if len(self._shapes) > self._MAX_SHAPES:
                self._shapes.popitem(last=False)
            if isinstance(known, int):
                return self._function(given)
            place, graph, outputs = known
            place.copy_(given)
            graph.replay()
            return tuple(output.clone() for output in outputs)

    def _record(self, given: Tensor) -> tuple[Tensor, torch.cuda.CUDAGraph, tuple[Tensor, ...]]:
        place, graph, stream = given.clone(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # libraries set themselves up per stream, which can't be recorded
            self._function(place)
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = self._function(place)
        return place, graph, outputs


def on_half_the_cores() -> Callable[..., Any]:
    """A way to call torch code that works by turns with OpenVINO.

    With all cores, torch's threads spin between its small operations, and hold up the network and the decoder.
    """
    cores = torch.get_num_threads()
    pool = ThreadPoolExecutor(cores, "mottrack-torch", _use_threads, (max(1, cores // 2), cores))
    return lambda function, *arguments: pool.submit(function, *arguments).result()


def _use_threads(mine: int, default: int) -> None:
    """Set this thread's number of torch threads. torch also makes it the default, so another thread restores that."""
    torch.get_num_threads()  # torch sets a thread up at its first use, which would undo the next line
    torch.set_num_threads(mine)
    with ThreadPoolExecutor(1) as other:
        other.submit(torch.set_num_threads, default)

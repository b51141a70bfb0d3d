"""Networks in OpenVINO, on the CPU."""

import sys
import threading
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mottrack.errors import require
from mottrack.runtime.target import core_count
from mottrack.runtime.workers import is_worker, worker_count

_CONVERTER = "openvino.tools.ovc"
_MAX_COMPILED = 12  # input shapes, each for all cores or for a worker


@cache
def core() -> Any:
    """OpenVINO without its converter, which sends a usage report as soon as it is imported."""
    if "openvino" not in sys.modules:
        sys.modules[_CONVERTER] = None  # type: ignore[assignment]
        try:
            import_module("openvino")
        finally:
            del sys.modules[_CONVERTER]
    openvino = sys.modules["openvino"]
    # Its bindings set NumPy up at the first array, and deadlock if two threads bring one at once.
    openvino.Tensor(np.zeros(1, np.uint8), shared_memory=True)
    return openvino.Core()


class OpenVinoEngine:
    """Any thread may call it. A lone caller gets all the cores, and each of the `FrameWorkers` its share."""

    def __init__(self, onnx: bytes, is_steady: bool, precision: str) -> None:
        has_bf16 = "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        require(has_bf16 or precision != "bf16", "This CPU has no bfloat16. To emulate it slowly, add runtime=torch.")
        self._precision = "bf16" if has_bf16 and precision != "fp32" else "f32"
        self._model, self._is_steady = core().read_model(onnx), is_steady
        self._lock, self._compiled = threading.Lock(), lru_cache(_MAX_COMPILED)(self._compile)

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        with self._lock:
            model, idle = self._compiled(tuple(each.shape for each in inputs) if self._is_steady else (), is_worker())
            request = idle.pop() if idle else model.create_infer_request()
        outputs = list(request.infer(list(inputs), share_inputs=True).values())
        idle.append(request)
        return outputs

    def _compile(self, shapes: tuple[tuple[int, ...], ...], for_workers: bool) -> tuple[Any, list[Any]]:
        model = self._model.clone()
        if shapes:
            model.reshape(dict(enumerate(map(list, shapes))))
        settings = {
            "INFERENCE_PRECISION_HINT": self._precision,
            "INFERENCE_NUM_THREADS": core_count(),
            "NUM_STREAMS": worker_count() if for_workers else 1,
            "ENABLE_CPU_PINNING": False,
        }
        return core().compile_model(model, "CPU", settings), []

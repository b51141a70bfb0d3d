"""Spreading frames over a CPU's cores."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from mottrack.runtime.target import Target, core_count

Item = TypeVar("Item")
Result = TypeVar("Result")
_MAX_WORKERS = 8  # each holds a frame's activations
_NAME = "mottrack-network"


class FrameWorkers:
    """Runs several frames at once in OpenVINO, each on its own share of the cores.

    A small network's layers are too short to share out well, and threads that wait for each other at
    every layer stall whenever decoding or encoding takes a core.
    """

    def __init__(self, target: Target) -> None:
        self.count = worker_count() if target.runtime == "openvino" else 1
        self._pool = ThreadPoolExecutor(self.count, _NAME)

    def map(self, function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
        if len(items) < 2 or self.count == 1:
            return [function(item) for item in items]
        return list(self._pool.map(function, items))


def worker_count() -> int:
    return min(core_count(), _MAX_WORKERS)


def is_worker() -> bool:
    return threading.current_thread().name.startswith(_NAME)

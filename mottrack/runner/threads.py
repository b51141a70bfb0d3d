"""Overlapping the stages of a run. Every queue is bounded, so memory stays flat."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
_END = object()


def prefetched(items: Iterator[Item], depth: int) -> Iterator[Item]:
    """Yield `items` in order while a thread produces up to `depth` ahead. An error arrives in its turn."""
    pool = ThreadPoolExecutor(1, "mottrack-prefetch")
    try:
        pending: deque[Future[Any]] = deque(pool.submit(next, items, _END) for _ in range(depth))
        while (item := pending.popleft().result()) is not _END:
            pending.append(pool.submit(next, items, _END))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Lists of `size` items. If `items` fails, those that it had already given still come out first."""
    batch = []
    try:
        for item in items:
            batch.append(item)
            if len(batch) == size:
                yield batch
                batch = []
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch


class Background:
    """Runs calls in order on one thread. A call's error is raised by a later `submit` or by `close`."""

    def __init__(self, depth: int) -> None:
        self._pool, self._depth = ThreadPoolExecutor(1, "mottrack-output"), depth
        self._pending: deque[Future[None]] = deque()

    def submit(self, function: Callable[..., None], *arguments: Any) -> None:
        if len(self._pending) >= self._depth:
            self._pending.popleft().result()
        self._pending.append(self._pool.submit(function, *arguments))

    def close(self) -> None:
        self._pool.shutdown()
        while self._pending:
            self._pending.popleft().result()

"""The one way in which mottrack compiles array code: numba, cached on disk."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from mottrack.arrays import Records
from mottrack.errors import require

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile `function` at its first call. Division by zero gives inf or NaN, as in NumPy."""
    return cast(Function, numba.njit(cache=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """Like `compiled`, for an inner loop or a part of one, where bookkeeping would cost more than the work.

    It can't allocate arrays, and in return counts no references to those that it is given.
    """
    return cast(Function, numba.njit(cache=True, error_model="numpy", forceinline=True, _nrt=False)(function))


def as_record(settings: Any) -> Records:
    """A dataclass's numbers as a one-row structured array: the cheapest way to hand names to compiled code."""
    numbers = {name: value for name, value in asdict(settings).items() if isinstance(value, int | float)}
    for name, value in numbers.items():
        require(value >= 0, f"{name} must be 0 or more, not {value}.")
    return np.array([tuple(numbers.values())], dtype=_record_type(tuple(numbers)))


@cache
def _record_type(names: tuple[str, ...]) -> np.dtype[Any]:
    # numba recognises a structured type by its address, and keeps every one that it meets.
    return np.dtype([(name, "f8") for name in names], align=True)


class _FirstRunNotice(event.Listener):
    """Explains the pause of a first run. numba sends no event for code that it loads from its cache."""

    said = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.said and compilation.data["dispatcher"].py_func.__module__.startswith("mottrack"):
            self.said = True
            logging.getLogger("mottrack").warning("Compiling for this machine. Only the first run waits for it.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _FirstRunNotice())

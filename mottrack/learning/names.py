"""The values of `device` and `precision`, checked without loading torch."""

import ctypes
import re
import sys
from importlib import import_module

from mottrack.errors import require


def check_device(name: str) -> None:
    require(re.fullmatch(r"auto|cpu|cuda(:\d+)?", name), f"device must be auto, cpu, cuda or cuda:N, not {name!r}.")


def check_precision(name: str) -> None:
    require(name in ("auto", "fp32", "fp16", "bf16"), f"precision must be auto, fp32, fp16 or bf16, not {name!r}.")


def gpu_count() -> int:
    """How many CUDA GPUs torch can use. Where there is no driver, torch is not loaded to ask."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    cuda = import_module("torch").cuda
    return cuda.device_count() if cuda.is_available() else 0

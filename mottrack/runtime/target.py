"""What `device`, `precision` and `runtime` come to. A CPU is chosen without loading torch."""

import ctypes
import os
import re
import sys
from dataclasses import dataclass
from importlib import import_module

from mottrack.errors import require


@dataclass(frozen=True)
class Target:
    runtime: str  # torch or openvino
    device: str  # cpu, cuda or cuda:N
    precision: str  # as it was given


def choose_target(device: str, precision: str, runtime: str) -> Target:
    check_precision(precision)
    check_runtime(runtime)
    device = choose_device("cpu" if (runtime, device) == ("openvino", "auto") else device)
    suits_openvino = device == "cpu" and precision != "fp16"
    require(suits_openvino or runtime != "openvino", "runtime=openvino runs on the CPU, in fp32 or bf16.")
    return Target("openvino" if suits_openvino and runtime != "torch" else "torch", device, precision)


def choose_device(name: str) -> str:
    check_device(name)
    if name.startswith("cuda"):
        index, found = int(name.partition(":")[2] or 0), gpu_count()
        require(index < found, f"device={name}, but this machine has {found} usable CUDA GPUs. Use device=cpu.")
    return name if name != "auto" else "cuda" if gpu_count() else "cpu"


def check_runtime(name: str) -> None:
    require(name in ("auto", "torch", "openvino"), f"runtime must be auto, torch or openvino, not {name!r}.")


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


def core_count() -> int:
    """The cores that this process may use. Launchers share them out through OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(limit))) if limit.isdecimal() else cores

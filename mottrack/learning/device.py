"""Choosing the device and the precision."""

import torch

from mottrack.errors import require
from mottrack.learning.names import check_device, check_precision

_PRECISIONS = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


def select_device(name: str) -> torch.device:
    """Resolve `auto`, `cpu`, `cuda` or `cuda:N`."""
    check_device(name)
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda":
        found = torch.cuda.device_count() if torch.cuda.is_available() else 0
        require((device.index or 0) < found, f"device={name}, but torch finds {found} CUDA GPUs. Use device=cpu.")
    return device


def select_precision(name: str, device: torch.device) -> torch.dtype:
    """Resolve `auto`: half precision on CUDA, and bfloat16 on CPUs that compute it in hardware."""
    check_precision(name)
    if name != "auto":
        return _PRECISIONS[name]
    if device.type == "cuda":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32

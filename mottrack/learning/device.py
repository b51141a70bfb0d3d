"""torch's device and precision, and getting data there."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from mottrack.arrays import Image
from mottrack.runtime.target import check_precision, choose_device

_PRECISIONS = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


def select_device(name: str) -> torch.device:
    """Resolve `auto`, `cpu`, `cuda` or `cuda:N`."""
    return torch.device(choose_device(name))


def select_precision(name: str, device: torch.device) -> torch.dtype:
    """Resolve `auto`: half precision on CUDA, and bfloat16 on CPUs that compute it in hardware."""
    check_precision(name)
    if name != "auto":
        return _PRECISIONS[name]
    if device.type == "cuda":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def to_device(values: NDArray[Any] | torch.Tensor, device: torch.device) -> torch.Tensor:
    """Send a few numbers to the device without waiting for the work that it has queued."""
    return torch.as_tensor(values).to(device, non_blocking=True)


def upload(images: Sequence[Image], device: torch.device) -> torch.Tensor:
    """Equal-sized frames as one batch of bytes on the device. On the way to a GPU they pass through pinned memory."""
    staged = torch.empty((len(images), *images[0].shape), dtype=torch.uint8, pin_memory=device.type == "cuda")
    np.stack(images, out=staged.numpy())
    return to_device(staged, device)

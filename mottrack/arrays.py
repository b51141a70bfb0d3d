"""The array types that appear in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Mask = Bools | np.bool_  # NumPy types `any(axis=...)` and `all(axis=...)` as either
Vectors = NDArray[np.float32]  # appearance embeddings, a unit vector per row
Image = NDArray[np.uint8]  # height x width x 3, BGR
Records = NDArray[Any]  # a structured array, whose fields compiled code reads by name


def unit_length(rows: Vectors) -> Vectors:
    """A zero vector stays zero."""
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)

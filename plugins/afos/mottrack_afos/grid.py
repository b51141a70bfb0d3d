"""The pyramid's samples: where each prediction sits in the image."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mottrack.arrays import Floats, Ints

STRIDES = (8, 16, 32)


@dataclass(frozen=True)
class Grid:
    """All samples of an image, level after level and row after row."""

    points: Floats  # x, y
    levels: Ints

    def boxes(self, samples: Ints, distances: Floats) -> Floats:
        """The boxes whose left, top, right and bottom edges lie at `distances` from the samples."""
        points = self.points[samples]
        return np.hstack([points - distances[:, :2], points + distances[:, 2:]])


@lru_cache(maxsize=8)
def grid_for(width: int, height: int) -> Grid:
    """The samples of an input whose sides are multiples of the largest stride."""
    points = [
        (np.stack(np.meshgrid(np.arange(width // s), np.arange(height // s)), axis=-1).reshape(-1, 2) + 0.5) * s
        for s in STRIDES
    ]
    return Grid(np.concatenate(points), np.repeat(np.arange(len(STRIDES)), [len(level) for level in points]))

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
    size: tuple[int, int]  # the input's width and height
    neighbours: Ints  # the 3 x 3 samples around each; past a level's edge, the number of samples

    def boxes(self, samples: Ints, distances: Floats) -> Floats:
        """The boxes whose left, top, right and bottom edges lie at `distances` from the samples."""
        points = self.points[samples]
        return np.hstack([points - distances[:, :2], points + distances[:, 2:]])

    def around(self, points: Floats) -> Ints:
        """N x 12: on each level, the four samples that surround each point, or are nearest if it is outside."""
        found, start = [], 0
        for stride in STRIDES:
            shape = np.floor_divide(self.size, stride)
            cells = np.floor(points / stride - 0.5)[:, None] + [[0, 0], [1, 0], [0, 1], [1, 1]]
            found.append(start + cells.clip(0, shape - 1).astype(np.int64) @ [1, shape[0]])
            start += shape.prod()
        return np.hstack(found)


@lru_cache(maxsize=8)
def grid_for(width: int, height: int) -> Grid:
    """The samples of an input whose sides are multiples of the largest stride."""
    points = [
        (np.stack(np.meshgrid(np.arange(width // s), np.arange(height // s)), axis=-1).reshape(-1, 2) + 0.5) * s
        for s in STRIDES
    ]
    counts, neighbours = [len(level) for level in points], []
    for stride, start, count in zip(STRIDES, np.cumsum([0, *counts]), counts, strict=False):
        numbers = np.pad(start + np.arange(count).reshape(height // stride, -1), 1, constant_values=sum(counts))
        neighbours.append(np.lib.stride_tricks.sliding_window_view(numbers, (3, 3)).reshape(-1, 9))
    return Grid(
        np.concatenate(points), np.repeat(np.arange(len(STRIDES)), counts), (width, height), np.concatenate(neighbours)
    )


@dataclass(frozen=True)
class Fit:
    """How a frame becomes the network's input: scaled to fit, and padded below and to the right."""

    scaled: tuple[int, int]  # width and height
    padding: tuple[int, int]
    zoom: Floats  # for x1, y1, x2, y2
    limits: Floats  # the frame's extent, likewise
    grid: Grid


@lru_cache(maxsize=8)
def fit_for(width: int, height: int, input_size: tuple[int, int]) -> Fit:
    """`input_size` is turned upright for an upright frame."""
    zoom = min(max(input_size) / max(width, height), min(input_size) / min(width, height))
    across, down = max(1, round(width * zoom)), max(1, round(height * zoom))
    right, below = -across % STRIDES[-1], -down % STRIDES[-1]
    zooms, limits = np.tile([across / width, down / height], 2), np.tile([float(width), float(height)], 2)
    return Fit((across, down), (right, below), zooms, limits, grid_for(across + right, down + below))

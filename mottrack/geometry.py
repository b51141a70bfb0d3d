"""Box arithmetic. A box is x1, y1, x2, y2 in 0-based pixels."""

import numpy as np

from mottrack.arrays import Floats
from mottrack.compiled import compiled, inlined


@inlined
def pair_iou(first: Floats, i: int, second: Floats, j: int) -> float:
    """Intersection over union of `first[i]` and `second[j]`."""
    width = min(first[i, 2], second[j, 2]) - max(first[i, 0], second[j, 0])
    height = min(first[i, 3], second[j, 3]) - max(first[i, 1], second[j, 1])
    shared = max(width, 0.0) * max(height, 0.0)
    first_area = (first[i, 2] - first[i, 0]) * (first[i, 3] - first[i, 1])
    second_area = (second[j, 2] - second[j, 0]) * (second[j, 3] - second[j, 1])
    union = first_area + second_area - shared
    return shared / union if union > 0 else 0.0


@compiled
def iou_matrix(first: Floats, second: Floats) -> Floats:
    """Intersection over union of every box in `first` with every box in `second`."""
    ious = np.empty((len(first), len(second)))
    for i in range(len(first)):
        for j in range(len(second)):
            ious[i, j] = pair_iou(first, i, second, j)
    return ious


@compiled
def row_ious(first: Floats, second: Floats) -> Floats:
    """Intersection over union of the boxes in the same row; 0 where one is NaN."""
    return np.array([pair_iou(first, row, second, row) for row in range(len(first))], dtype=np.float64)


def sizes(boxes: Floats) -> Floats:
    """Width and height of each box."""
    return boxes[:, 2:] - boxes[:, :2]


def centres(boxes: Floats) -> Floats:
    """Centre x and y of each box."""
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def areas(boxes: Floats) -> Floats:
    """Area of each box; 0 for an inverted one."""
    return sizes(boxes).clip(min=0).prod(axis=1)


def shared_areas(first: Floats, second: Floats) -> Floats:
    """The area that boxes have in common. All axes but the last broadcast."""
    extents = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    return extents.clip(min=0).prod(axis=-1)


def around(middles: Floats, extents: Floats) -> Floats:
    """Boxes with the given centres and sizes."""
    return np.hstack([middles - extents / 2, middles + extents / 2])


def from_corner_and_size(boxes: Floats) -> Floats:
    """Convert rows of x, y, width, height."""
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def moved_by(boxes: Floats, affine: Floats) -> Floats:
    """Boxes after a 2 x 3 transform of the picture. They stay upright: only their centres turn."""
    return around(centres(boxes) @ affine[:, :2].T + affine[:, 2], sizes(boxes) * np.hypot(*affine[:, 0]))

"""Ground truth in any layout: MOTChallenge rows, or one object's box per line as in OTB, VOT and GOT-10k."""

from pathlib import Path

import numpy as np

from mottrack.errors import require
from mottrack.io.boxfile import BoxFile, read_box_file
from mottrack.io.numbers import read_numbers

_ONE_BASED, _ZERO_BASED = "groundtruth_rect.txt", "groundtruth.txt"
TRUTH_FILES = ("gt/gt.txt", _ONE_BASED, _ZERO_BASED)


def find_truth(folder: Path) -> Path | None:
    return next((folder / name for name in TRUTH_FILES if (folder / name).is_file()), None)


def is_single_object(path: Path) -> bool:
    return path.name in (_ONE_BASED, _ZERO_BASED)


def read_truth(path: Path) -> BoxFile:
    """A single object gets the ID 1, and no row where its box is NaN or empty. A polygon becomes its bounds."""
    if not is_single_object(path):
        return read_box_file(path)
    values, lines = read_numbers(path, layout := "x, y, width, height, or a polygon's corners")
    is_polygon = values.shape[1] >= 6 and values.shape[1] % 2 == 0
    require(is_polygon or values.shape[1] == 4, f"{path} must have a line per frame of {layout}.")
    if is_polygon:
        corners = values.reshape(len(values), -1, 2)
        values = np.hstack([corners.min(axis=1), np.ptp(corners, axis=1)])
    values[:, :2] += path.name == _ZERO_BASED
    table = BoxFile(path, np.column_stack([np.arange(len(values)) + 1, np.ones(len(values)), values]), lines)
    return table[np.isfinite(values).all(axis=1) & (values[:, 2:] > 0).all(axis=1)]

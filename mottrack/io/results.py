"""Writing tracks as MOTChallenge rows."""

import numpy as np

from mottrack.arrays import Floats, Ints

_ROW = "%d,%d,%.2f,%.2f,%.2f,%.2f,%.3f,-1,%d,-1\n"
_MIN_SIDE = 0.01  # what two decimals can hold


def format_rows(frames: Ints | int, ids: Ints, boxes: Floats, scores: Floats, classes: Ints | None) -> str:
    """Rows of frame, id, left, top, width, height, score, -1, class, -1.

    The class goes ninth because TrackEval refuses a file with a class above 1 in the eighth column.
    """
    values = np.empty((len(ids), 8))
    values[:, 0], values[:, 1], values[:, 6], values[:, 7] = frames, ids, scores, -1 if classes is None else classes
    values[:, 2:4], values[:, 4:6] = boxes[:, :2] + 1, np.maximum(boxes[:, 2:] - boxes[:, :2], _MIN_SIDE)
    return _ROW * len(ids) % tuple(values.ravel().tolist())

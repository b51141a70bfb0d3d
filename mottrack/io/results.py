"""Writing tracks as MOTChallenge rows, and as JSON Lines."""

import json
from collections.abc import Mapping

import numpy as np

from mottrack.arrays import Floats, Ints
from mottrack.types import Frame, Tracks

JSONL_VERSION = 1
_ROW = "%d,%d,%.2f,%.2f,%.2f,%.2f,%.3f,-1,%d,-1\n"
_MIN_SIDE = 0.01  # what two decimals can hold


def format_rows(frames: Ints | int, ids: Ints, boxes: Floats, scores: Floats, classes: Ints | None) -> str:
    """Rows of frame, id, left, top, width, height, score, -1, class, -1.

    The class goes ninth because TrackEval refuses a file with a class above 1 in the eighth column.
    """
    return _ROW * len(ids) % tuple(row_values(frames, ids, boxes, scores, classes).ravel().tolist())


def row_values(frames: Ints | int, ids: Ints, boxes: Floats, scores: Floats, classes: Ints | None) -> Floats:
    """The eight numbers of each row that are not always -1."""
    values = np.empty((len(ids), 8))
    values[:, 0], values[:, 1], values[:, 6], values[:, 7] = frames, ids, scores, -1 if classes is None else classes
    values[:, 2:4], values[:, 4:6] = boxes[:, :2] + 1, np.maximum(boxes[:, 2:] - boxes[:, :2], _MIN_SIDE)
    return values


def format_json_line(frame: Frame, tracks: Tracks, class_names: Mapping[int, str]) -> str:
    """One frame, with its boxes as the Python API gives them."""
    columns = tracks.ids, tracks.boxes.round(2), tracks.scores.round(3), tracks.classes
    objects = [
        {"id": identity, "box": box, "score": score, "class_id": label, "class_name": class_names.get(label)}
        for identity, box, score, label in zip(*(column.tolist() for column in columns), strict=True)
    ]
    line = {"format_version": JSONL_VERSION, "frame": frame.number, "time": round(frame.time, 6), "tracks": objects}
    return json.dumps(line) + "\n"

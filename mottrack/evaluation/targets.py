"""Scores of pure tracking, with each identity as one target: OTB's one pass, and VOT-2015's restarts."""

import math
from collections import defaultdict

import numpy as np

from mottrack.arrays import Floats, Ints
from mottrack.geometry import centres, iou_matrix, row_ious
from mottrack.io.boxfile import BoxFile

_SUCCESS_THRESHOLDS = np.linspace(0, 1, 21)
_PRECISION_PIXELS = 20
_RESTART_DELAY = 5  # frames after a failure
_BURN_IN = 10  # frames from each start that accuracy leaves out
SENSITIVITY = 30  # the S of robustness, as in the VOT toolkit


def boxes_for(truth: BoxFile, found: BoxFile) -> Floats:
    """For each true row, the result's box of the same frame and ID; NaN where there is none."""
    rows = {key: row for row, key in enumerate(zip(found.frames.tolist(), found.ids.tolist(), strict=True))}
    matches = [rows.get(key, -1) for key in zip(truth.frames.tolist(), truth.ids.tolist(), strict=True)]
    return np.vstack([found.boxes(), np.full(4, np.nan)])[matches]


def one_pass(truth: BoxFile, found: BoxFile) -> dict[str, float]:
    """OTB's success and precision in percent. Targets weigh equally, and a frame without a box fails."""
    wanted, boxes = truth.boxes(), boxes_for(truth, found)
    success = (row_ious(wanted, boxes)[:, None] > _SUCCESS_THRESHOLDS).mean(axis=1)
    precise = np.hypot(*(centres(wanted) - centres(boxes)).T) <= _PRECISION_PIXELS
    _, target, lengths = np.unique(truth.ids, return_inverse=True, return_counts=True)
    fields = {"AUC": success, "Precision": precise}
    return {name: 100 * float((np.bincount(target, values) / lengths).mean()) for name, values in fields.items()}


class Restarts:
    """The VOT protocol, frame by frame. It supervises a run, and replays one from its results to score it."""

    def __init__(self, truth: BoxFile) -> None:
        self._frames, self._ids, self._boxes = truth.frames, truth.ids, truth.boxes()
        self._last_frame = dict(zip(self._ids.tolist(), self._frames.tolist(), strict=True))
        self._started: dict[int, int] = {}  # the running targets, and the frame in which each started
        self._due: dict[int, int] = defaultdict(int)
        self.counts = {"Failures": 0.0, "Frames": float(len(truth)), "overlap": 0.0, "judged": 0.0}

    def rows(self, number: int) -> Ints:
        return np.arange(*np.searchsorted(self._frames, [number, number + 1]))

    def starts(self, number: int) -> tuple[Ints, Floats]:
        """The IDs and true boxes of the targets to start, or to start again, in this frame."""
        rows = self.rows(number)
        rows = (
            rows[[i not in self._started and self._due[i] <= number for i in self._ids[rows].tolist()]]
            if len(rows)
            else rows
        )
        self._started |= dict.fromkeys(self._ids[rows].tolist(), number)
        return self._ids[rows], self._boxes[rows]

    def judge(self, number: int, ids: Ints, boxes: Floats) -> list[int]:
        """Score the frame's boxes. Return the targets to stop: those that failed, and those whose truth ends."""
        rows, stopped = self.rows(number), []
        overlaps = (iou_matrix(self._boxes[rows], boxes) * (self._ids[rows, None] == ids)).sum(axis=1)
        for target, overlap in zip(self._ids[rows].tolist(), overlaps.tolist(), strict=True):
            if target not in self._started:
                continue
            age = number - self._started[target]
            has_failed = overlap == 0 and age > 0
            if has_failed:
                self.counts["Failures"] += 1
                self._due[target] = number + _RESTART_DELAY
            elif age >= _BURN_IN:
                self.counts["overlap"] += overlap
                self.counts["judged"] += 1
            if has_failed or number == self._last_frame[target]:
                del self._started[target]
                stopped.append(target)
        return stopped


def count_restarts(truth: BoxFile, found: BoxFile) -> dict[str, float]:
    protocol, boxes, ids = Restarts(truth), boxes_for(truth, found), truth.ids
    for number in np.unique(truth.frames).tolist():
        protocol.starts(number)
        protocol.judge(number, ids[rows := protocol.rows(number)], boxes[rows])
    return protocol.counts


def score_restarts(counts: dict[str, float]) -> dict[str, float]:
    return {
        "Accuracy": 100 * counts["overlap"] / max(1, counts["judged"]),
        "Robustness": 100 * math.exp(-SENSITIVITY * counts["Failures"] / max(1, counts["Frames"])),
        "Failures": int(counts["Failures"]),
        "Frames": int(counts["Frames"]),
        "S": SENSITIVITY,
    }

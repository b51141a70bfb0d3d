"""Checking a stream's detections before they reach the tracks."""

import logging
import math

import numpy as np

from mottrack.arrays import Bools, Floats, Ints
from mottrack.compiled import compiled, inlined
from mottrack.errors import InputError, LimitError
from mottrack.limits import MAX_DETECTIONS, MAX_PAIRS
from mottrack.overlaps import overlapping_pairs
from mottrack.types import Detections

_MOST_UNCHECKED = math.isqrt(MAX_PAIRS)  # so few detections can't overlap in too many pairs
_MAX_COORDINATE = 1e9
_MIN_SIDE = 1e-6
_ROUNDS_TO_WARN = 100


def check_scores(lowest: float, highest: float, whose: str) -> None:
    """Refuse scores that are not from 0 to 1, give or take rounding."""
    if lowest < -1e-3 or highest > 1 + 1e-3:
        likely = "0,100" if lowest >= 0 and 10 < highest <= 100 else f"{min(lowest, 0):.3g},{max(highest, 1):.3g}"
        raise InputError(
            f"Scores must be from 0 to 1, but {whose} run from {lowest:g} to {highest:g}. "
            f"Give the scores that stand for 0 and 1, such as score_range=[{likely}]."
        )


class Screen:
    """Drops broken boxes and unwanted classes, brings scores into 0..1, and notices scores that never start a track."""

    def __init__(self, score_range: tuple[float, float] | None, classes: tuple[int, ...]) -> None:
        self.dropped = 0
        self._score_range, self._classes = score_range, classes
        self._changes_all = score_range is not None or bool(classes)
        self._idle_rounds, self._lowest, self._highest = 0, 1.0, 0.0

    def admit(self, detections: Detections) -> tuple[Detections, Ints | None]:
        """Return the usable detections and, unless they are all, their rows among the given ones."""
        if not self._changes_all and _all_plain(detections.boxes, detections.scores):
            return detections, None
        if len(detections) > MAX_DETECTIONS:
            raise LimitError(f"A frame has {len(detections):,} detections; the limit is {MAX_DETECTIONS:,}.")
        sound = usable(detections.boxes) & np.isfinite(detections.scores)
        rows = np.flatnonzero(sound & np.isin(detections.classes, self._classes) if self._classes else sound)
        kept = detections[rows]
        if len(kept) > _MOST_UNCHECKED:
            overlapping_pairs(kept.boxes, kept.boxes)  # refuses a heap of boxes here, before the tracker changes
        if self._score_range is not None:
            kept.scores = np.interp(kept.scores, self._score_range, (0, 1))
        elif len(kept):
            check_scores(kept.scores.min(), kept.scores.max(), whose="this frame's")
        kept.scores = kept.scores.clip(0, 1)
        self.dropped += len(detections) - int(sound.sum())
        return kept, rows

    @property
    def tally(self) -> list[float]:
        """What it has counted so far, for saving."""
        return [self.dropped, self._idle_rounds, float(self._lowest), float(self._highest)]

    @tally.setter
    def tally(self, values: list[float]) -> None:
        self.dropped, self._idle_rounds, (self._lowest, self._highest) = int(values[0]), int(values[1]), values[2:]

    def note_idle(self, scores: Floats, start_score: float) -> None:
        """Record a round of a stream in which no track has been reported yet."""
        if len(scores):
            self._idle_rounds += 1
            self._lowest, self._highest = min(self._lowest, scores.min()), max(self._highest, scores.max())
            if self._idle_rounds == _ROUNDS_TO_WARN:
                logging.getLogger("mottrack.api").warning(self.explain_idle(start_score))

    def explain_idle(self, start_score: float) -> str:
        """Why there are no tracks."""
        if self._idle_rounds == 0:
            return f"No track has started: nothing{' of the given classes' * bool(self._classes)} was detected."
        return (
            f"No track has started: scores ran from {self._lowest:.2f} to {self._highest:.2f}, "
            f"and a track needs a lasting {start_score:g}. "
            f"If these are real objects, rescale with score_range=[0,{self._highest:.2g}]."
        )


@inlined
def _is_usable(boxes: Floats, row: int) -> bool:
    # Written so that NaN fails.
    has_area = (boxes[row, 2] - boxes[row, 0] > _MIN_SIDE) & (boxes[row, 3] - boxes[row, 1] > _MIN_SIDE)
    reach = abs(boxes[row, 0]) + abs(boxes[row, 1]) + abs(boxes[row, 2]) + abs(boxes[row, 3])
    return has_area & (reach < _MAX_COORDINATE)


@compiled
def usable(boxes: Floats) -> Bools:
    """Which boxes are finite and have an area."""
    return np.array([_is_usable(boxes, row) for row in range(len(boxes))], dtype=np.bool_)


@inlined
def _all_plain(boxes: Floats, scores: Floats) -> bool:
    plain = len(boxes) <= _MOST_UNCHECKED and len(boxes) == len(scores)
    for row in range(len(boxes) if plain else 0):
        plain &= _is_usable(boxes, row) & (scores[row] >= 0) & (scores[row] <= 1)
    return plain

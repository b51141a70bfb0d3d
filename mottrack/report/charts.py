"""Where the marks of the page's charts go."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from mottrack.evaluation.bootstrap import Estimate
from mottrack.report.model import Row


class Axis:
    """Maps values to the coordinates from `start` to `end`, between round ticks."""

    def __init__(self, values: Iterable[float], start: float, end: float, is_log: bool = False) -> None:
        self._start, self._end, self._is_log = start, end, is_log
        values = list(values)
        low, high = min(values), max(values)
        if is_log:
            steps = (1, 2, 5) if high < 200 * low else (1,)
            round_values = [step * 10.0**power for power in range(-4, 9) for step in steps]
            first = max((tick for tick in round_values if tick <= low / 1.1), default=low)
            last = min((tick for tick in round_values if tick >= high * 1.1), default=high)
            self.ticks = [first, *(tick for tick in round_values if first < tick < last), last]
        else:
            least = max(high - low, 0.4) / 4
            step = next(
                size for size in (0.1, 0.2, 0.5, *(s * 10**p for p in range(9) for s in (1, 2, 5))) if size >= least
            )
            self.ticks = [
                index * step for index in range(math.floor(low / step - 0.05), math.ceil(high / step + 0.05) + 1)
            ]

    @classmethod
    def around(cls, estimates: Iterable[Estimate], start: float, end: float) -> "Axis":
        return cls((value for estimate in estimates for value in estimate if value is not None), start, end)

    def __call__(self, value: float) -> float:
        value, low, high = (math.log(x) if self._is_log else x for x in (value, self.ticks[0], self.ticks[-1]))
        return round(self._start + (self._end - self._start) * (value - low) / (high - low), 1)


class Point(NamedTuple):
    row: Row
    x: float
    y: float
    label_y: float
    faces_left: bool


class Scatter:
    """Accuracy against speed, for the rows that were timed."""

    width, height, left, bottom = 560, 330, 46, 286
    _LINE, _LETTER = 15, 8.0

    def __init__(self, rows: list[Row], field: str) -> None:
        self.x = Axis((row.fps or 1 for row in rows), self.left, self.width - 24, is_log=True)
        self.y = Axis((row.scores[field] for row in rows), self.bottom, 14)
        self.points: list[Point] = []
        taken: list[tuple[float, float, float]] = []  # the left end, right end and height of each label
        for row in sorted(rows, key=lambda row: -row.scores[field]):
            x, y, length = self.x(row.fps or 1), self.y(row.scores[field]), 12 + self._LETTER * min(len(row.label), 34)
            faces_left = x + length > self.width
            start, end = (x - length, x) if faces_left else (x, x + length)
            label_y = y
            while any(start < right and left < end and abs(label_y - at) < self._LINE for left, right, at in taken):
                label_y += 3
            taken.append((start, end, label_y))
            self.points.append(Point(row, x, y, label_y, faces_left))

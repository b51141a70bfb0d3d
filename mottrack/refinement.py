"""Offline repair of any tracker's results: joining broken tracks and filling short gaps."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mottrack.arrays import Floats, Ints
from mottrack.assignment import assign
from mottrack.errors import require
from mottrack.geometry import centres, sizes
from mottrack.io.boxfile import read_box_file
from mottrack.io.files import check_outputs, write_text
from mottrack.io.results import format_rows

_SPEED_WINDOW = 0.7  # seconds at each end of a track over which its speed is measured


@dataclass
class Refinement:
    """Times are in seconds."""

    fps: float = 30.0
    max_gap: float = 1.0  # gaps in a track up to this long are filled
    max_join: float = 2.0  # a track may continue as another that starts this much later

    def __post_init__(self) -> None:
        require(1e-3 <= self.fps <= 1000, "fps must be a positive number, at most 1000.")
        require(0 <= self.max_gap <= 60 and 0 <= self.max_join <= 60, "max_gap and max_join must be from 0 to 60.")


class Rows(NamedTuple):
    """Tracks as columns, in the order that `format_rows` takes them."""

    frames: Ints
    ids: Ints
    boxes: Floats
    scores: Floats
    classes: Ints

    def take(self, order: Ints) -> "Rows":
        return Rows._make(column[order] for column in self)


def refine(
    results: str | os.PathLike[str], output: str | os.PathLike[str], overwrite: bool = False, **settings: float
) -> tuple[int, int]:
    """Write a repaired copy of a results file. Return the numbers of joins made and of boxes filled in.

    `settings` are those of `Refinement`: fps, max_gap and max_join.
    """
    results, output, refinement = Path(results), Path(output), Refinement(**settings)
    table = read_box_file(results)
    table.check_tracks()
    check_outputs([output], [results], overwrite)
    classes = table.classes()
    rows = Rows(table.frames, table.ids, table.boxes(), table.column(7, 1), np.full(len(table), -1))
    rows = rows if classes is None else rows._replace(classes=classes)
    joined, joins = join_tracks(rows, refinement)
    filled = fill_gaps(joined, refinement)
    write_text(output, format_rows(*filled))
    return joins, len(filled.ids) - len(rows.ids)


def join_tracks(rows: Rows, settings: Refinement) -> tuple[Rows, int]:
    """Give a track's ID to a later track that carries on its motion, size and class."""
    if len(rows.ids) == 0:
        return rows, 0
    rows = rows.take(np.lexsort((rows.frames, rows.ids)))
    names, firsts, track_of_row = np.unique(rows.ids, return_index=True, return_inverse=True)
    lasts = np.append(firsts[1:], len(rows.ids)) - 1
    times, points, extents = rows.frames / settings.fps, centres(rows.boxes), sizes(rows.boxes).clip(min=1e-6)
    window = max(1, round(_SPEED_WINDOW * settings.fps))

    def speed(start: Ints, end: Ints) -> Floats:
        # The added time damps the speed of a very short track, which is mostly noise.
        return (points[end] - points[start]) / (times[end] - times[start] + 0.1)[:, None]

    leaving, entering = (
        speed(np.maximum(firsts, lasts - window), lasts),
        speed(firsts, np.minimum(lasts, firsts + window)),
    )
    by_start = np.argsort(times[firsts], kind="stable")
    lows, highs = (np.searchsorted(times[firsts][by_start], times[lasts] + t, "right") for t in (0, settings.max_join))
    pairs, gains = [], []
    for track, (end, low, high) in enumerate(zip(lasts, lows, highs, strict=True)):
        later = by_start[low:high]
        starts = firsts[later]
        gap, step = (times[starts] - times[end])[:, None], points[starts] - points[end]
        size = np.sqrt(extents[starts].prod(axis=1) ** 0.5 * extents[end].prod() ** 0.5)
        # Each track, extended across the gap, should arrive at the other.
        miss = (np.hypot(*(step - gap * leaving[track]).T) + np.hypot(*(step - gap * entering[later]).T)) / 2
        misfit = miss / size / (0.45 + 0.2 * gap[:, 0]) + 2 * np.abs(np.log(extents[starts, 1] / extents[end, 1]))
        gain = (1 - misfit - 0.1 * gap[:, 0]) * (rows.classes[starts] == rows.classes[end])
        pairs += [(track, other) for other in later[gain > 0]]
        gains += gain[gain > 0].tolist()
    joins = assign(np.reshape(pairs, (-1, 2)), np.array(gains))
    for earlier, successor in joins[np.argsort(times[firsts[joins[:, 1]]])]:
        names[successor] = names[earlier]
    return rows._replace(ids=names[track_of_row]), len(joins)


def fill_gaps(rows: Rows, settings: Refinement) -> Rows:
    """Interpolate boxes and scores across each short gap. The result is sorted by frame and ID."""
    rows = rows.take(np.lexsort((rows.frames, rows.ids)))
    missing = np.diff(rows.frames) - 1
    missing[(np.diff(rows.ids) != 0) | (missing > settings.max_gap * settings.fps)] = 0
    before = np.repeat(np.arange(len(missing)), missing)
    steps = np.arange(len(before)) - np.repeat(missing.cumsum() - missing, missing) + 1
    share = steps / (missing[before] + 1)
    added = Rows(
        rows.frames[before] + steps,
        rows.ids[before],
        rows.boxes[before] + share[:, None] * (rows.boxes[before + 1] - rows.boxes[before]),
        rows.scores[before] + share * (rows.scores[before + 1] - rows.scores[before]),
        rows.classes[before],
    )
    rows = Rows._make(np.concatenate(columns) for columns in zip(rows, added, strict=True))
    return rows.take(np.lexsort((rows.ids, rows.frames)))

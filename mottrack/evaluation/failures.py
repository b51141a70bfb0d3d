"""Where a tracker fails: which track held each true identity when, and the ID switches, as CLEAR counts them."""

from typing import NamedTuple

import numpy as np

from mottrack.arrays import Ints
from mottrack.evaluation import clear
from mottrack.evaluation.comparison import Comparison
from mottrack.io.boxfile import BoxFile

MISSED = -1


class Failures(NamedTuple):
    spans: Ints  # rows of true ID, first frame, last frame, and the ID of the track on it or MISSED
    switches: Ints  # N x (before, after) x (true row, found row): the old track's last match and the new one's first


def find_failures(truth: BoxFile, found: BoxFile, comparisons: list[Comparison]) -> Failures:
    """`comparisons` are those of the two files, one for each class that is scored."""
    partners, counted = np.full(len(truth), MISSED), np.zeros(len(truth), dtype=bool)
    for close, chosen in map(clear.match, comparisons):
        counted[close.truth.rows] = True
        partners[close.truth.rows[close.pairs[chosen, 0]]] = close.found.rows[close.pairs[chosen, 1]]
    rows = np.flatnonzero(counted)
    rows = rows[np.argsort(truth.ids[rows], kind="stable")]
    ids, frames, tracks = truth.ids[rows], truth.frames[rows], np.append(found.ids, MISSED)[partners[rows]]

    is_first = np.ones(len(rows), dtype=bool)
    is_first[1:] = (np.diff(ids) != 0) | (np.diff(tracks) != 0) | (np.diff(frames) > 1)
    spans = np.column_stack([ids[is_first], frames[is_first], frames[np.roll(is_first, -1)], tracks[is_first]])
    held = np.flatnonzero(tracks != MISSED)
    places = np.flatnonzero((np.diff(ids[held]) == 0) & (np.diff(tracks[held]) != 0))
    true_rows = rows[held[np.column_stack([places, places + 1])]]
    true_rows = true_rows[np.argsort(true_rows[:, 1])]
    return Failures(spans, np.stack([true_rows, partners[true_rows]], axis=2))

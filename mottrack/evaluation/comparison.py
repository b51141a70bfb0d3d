"""Ground truth and results of one sequence, side by side: the input of every metric."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mottrack.arrays import Bools, Floats, Ints
from mottrack.assignment import assign, settle
from mottrack.compiled import compiled
from mottrack.limits import MAX_PAIRS
from mottrack.overlaps import pairs_with_ious

EPSILON = float(np.finfo(float).eps)
MATCH_IOU = 0.5

# Per metric field, a count or sum. Sequences and classes combine by adding these, never by a mean of scores.
Counts = dict[str, Floats]


@dataclass(frozen=True)
class Side:
    """Boxes sorted by frame. Frames and IDs are renumbered from 0, so that large numbers cost nothing."""

    frames: Ints
    ids: Ints
    frame_count: int
    rows: Ints  # where each box stands among those first given

    @cached_property
    def starts(self) -> Ints:
        """The first row of each frame, and last the number of rows."""
        return np.searchsorted(self.frames, np.arange(self.frame_count + 1))

    @cached_property
    def lengths(self) -> Ints:
        """The number of boxes of each ID."""
        return np.bincount(self.ids)

    def __len__(self) -> int:
        return len(self.frames)

    def only(self, kept: Bools) -> "Side":
        return Side(self.frames[kept], self.ids[kept], self.frame_count, self.rows[kept])


@dataclass(frozen=True)
class Comparison:
    """Two sides, and every pair of a true and a found box that overlap in one frame, in order of the true box."""

    truth: Side
    found: Side
    pairs: Ints
    ious: Floats

    @classmethod
    def of(cls, truth: tuple[Ints, Ints, Floats], found: tuple[Ints, Ints, Floats]) -> "Comparison":
        """From each side's frames, IDs and boxes, sorted by frame."""
        numbers = np.union1d(*(frames[np.diff(frames, prepend=-1) != 0] for frames in (truth[0], found[0])))
        first, second = (
            Side(
                np.searchsorted(numbers, frames),
                np.unique(ids, return_inverse=True)[1],
                len(numbers),
                np.arange(len(ids)),
            )
            for frames, ids, _ in (truth, found)
        )
        return cls(first, second, *_overlaps_by_frame(truth[2], first.starts, found[2], second.starts))

    @classmethod
    def empty(cls) -> "Comparison":
        nothing = (np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64), np.zeros((0, 4)))
        return cls.of(nothing, nothing)

    def only(self, true_rows: Bools, found_rows: Bools) -> "Comparison":
        kept = np.flatnonzero(true_rows[self.pairs[:, 0]] & found_rows[self.pairs[:, 1]])
        renumbered = [(rows.cumsum() - 1)[self.pairs[kept, side]] for side, rows in enumerate((true_rows, found_rows))]
        sides = self.truth.only(true_rows), self.found.only(found_rows)
        return Comparison(*sides, np.column_stack(renumbered), self.ious[kept])

    @cached_property
    def pair_starts(self) -> Ints:
        """The first pair of each frame, and last the number of pairs."""
        return np.searchsorted(self.pairs[:, 0], self.truth.starts)

    @cached_property
    def links(self) -> tuple[Ints, Ints]:
        """The distinct (true ID, found ID) that ever overlap, and each pair's index among them."""
        width = max(len(self.found.lengths), 1)
        keys = self.truth.ids[self.pairs[:, 0]] * width + self.found.ids[self.pairs[:, 1]]
        distinct, index = np.unique(keys, return_inverse=True)
        return np.column_stack(np.divmod(distinct, width)), index

    def best_matches(self, gains: Floats) -> Bools:
        """Which pairs make up each frame's matching of the greatest total gain."""
        settled, contested = settle(self.pairs, gains)
        partner = np.full(len(self.truth), -1)
        partner[settled[:, 0]] = settled[:, 1]
        chosen = partner[self.pairs[:, 0]] == self.pairs[:, 1]
        for frame in np.unique(self.truth.frames[contested[:, 0].astype(np.int64)]).tolist():
            self.solve_frame(frame, gains, chosen)
        return chosen

    def solve_frame(self, frame: int, gains: Floats, chosen: Bools) -> None:
        """Mark one frame's best matching in `chosen`.

        Where matchings tie, scores depend on the solver. So SciPy's gets the whole frame, as in TrackEval.
        """
        from scipy.optimize import linear_sum_assignment  # slow to import, and many sequences never need it

        span = slice(self.pair_starts[frame], self.pair_starts[frame + 1])
        (top, bottom), (left, right) = self.truth.starts[frame : frame + 2], self.found.starts[frame : frame + 2]
        rows, columns = self.pairs[span, 0] - top, self.pairs[span, 1] - left
        partner = np.full(bottom - top, -1)
        if (bottom - top) * (right - left) > MAX_PAIRS:  # too large a matrix; ties may then break otherwise
            matched_rows, matched_columns = assign(np.column_stack([rows, columns]), gains[span]).T
        else:
            costs = np.zeros((bottom - top, right - left))
            costs[rows, columns] = -gains[span]
            matched_rows, matched_columns = linear_sum_assignment(costs)
        partner[matched_rows] = matched_columns
        chosen[span] = (partner[rows] == columns) & (gains[span] > 0)


@compiled
def _overlaps_by_frame(truth: Floats, true_starts: Ints, found: Floats, found_starts: Ints) -> tuple[Ints, Floats]:
    frames = [
        pairs_with_ious(truth[true_starts[f] : true_starts[f + 1]], found[found_starts[f] : found_starts[f + 1]])
        for f in range(len(true_starts) - 1)
    ]
    total = sum([len(frame_ious) for _, frame_ious in frames])
    pairs, ious, count = np.empty((total, 2), dtype=np.int64), np.empty(total), 0
    for frame, (frame_pairs, frame_ious) in enumerate(frames):
        for index in range(len(frame_ious)):
            pairs[count, 0] = frame_pairs[index, 0] + true_starts[frame]
            pairs[count, 1] = frame_pairs[index, 1] + found_starts[frame]
            ious[count] = frame_ious[index]
            count += 1
    return pairs, ious

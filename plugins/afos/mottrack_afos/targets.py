"""Which samples answer for which target (Eq. 1 and 2)."""

import math
from dataclasses import dataclass, field

import numpy as np

from mottrack.arrays import Floats, Ints
from mottrack.errors import require
from mottrack.geometry import centres, sizes
from mottrack_afos.grid import STRIDES, Grid


@dataclass
class TargetSettings:
    """The defaults are the shipped model's."""

    # Per level, the longer sides that it regresses. The last range is open-ended whatever it says.
    ranges: list[list[int]] = field(default_factory=lambda: [[0, 96], [64, 208], [160, 480]])
    overlap: bool = True  # false cuts each overlap of two ranges at its middle
    centerness: float = 0.55  # the paper's tau_c

    def __post_init__(self) -> None:
        pairs = len(self.ranges) == len(STRIDES) and all(len(pair) == 2 for pair in self.ranges)
        require(pairs, "targets.ranges must be three pairs, such as [[0,160],[64,320],[256,608]].")
        gapless = self.ranges[0][0] <= 0 and all(self.ranges[i][1] >= self.ranges[i + 1][0] for i in (0, 1))
        require(gapless, "targets.ranges must start at 0 and leave no gaps.")
        require(0 <= self.centerness < 1, "targets.centerness must be at least 0 and below 1.")

    def levels_of(self, boxes: Floats) -> np.ndarray:
        """Levels x boxes: whether the level regresses the box."""
        low, high = np.array(self.ranges, dtype=float).T
        high[-1] = math.inf
        if not self.overlap:
            low[1:] = high[:-1] = (low[1:] + high[:-1]) / 2
            low[1:] = np.nextafter(low[1:], math.inf)
        longer = sizes(boxes).max(axis=1)
        return (low[:, None] <= longer) & (longer <= high[:, None])


def centerness(points: Floats, boxes: Floats) -> Floats:
    """Eq. 1, points x boxes: 1 at a box's centre, falling to 0 at its edge and outside it."""
    product = np.ones((len(points), len(boxes)))
    for axis in (0, 1):
        before, after = points[:, axis, None] - boxes[:, axis], boxes[:, axis + 2] - points[:, axis, None]
        product *= np.minimum(before, after).clip(min=0) / np.maximum(before, after).clip(min=1e-9)
    return np.sqrt(product)


def assign(grid: Grid, boxes: Floats, settings: TargetSettings) -> tuple[Ints, Floats]:
    """Return each sample's target (-1 for a negative sample) and the centerness map M of Eq. 2."""
    if len(boxes) == 0:
        return np.full(len(grid.points), -1), np.zeros(len(grid.points))
    eligible = settings.levels_of(boxes)[grid.levels]
    scores = centerness(grid.points, boxes) * eligible
    centerness_map = scores.max(axis=1)
    # An ambiguous sample goes to the target in which it is most central.
    owners = np.where(centerness_map > settings.centerness, scores.argmax(axis=1), -1)
    # A thin target can miss the threshold everywhere, so it takes the best sample that is still free.
    for target in np.setdiff1d(np.arange(len(boxes)), owners):
        distances = np.abs(grid.points - centres(boxes)[target]).sum(axis=1)
        preference = np.where(eligible[:, target] & (owners < 0), scores[:, target] - 1e-6 * distances, -np.inf)
        best = preference.argmax()
        if scores[best, target] > 0 or distances[best] <= STRIDES[grid.levels[best]]:
            owners[best] = target
    return owners, centerness_map

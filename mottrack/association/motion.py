"""The default associator: one joint assignment over all tracks and detections, in place of a cascade."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mottrack.arrays import Floats, Ints, Records
from mottrack.assignment import assign, finish, settle
from mottrack.compiled import as_record, compiled, inlined
from mottrack.geometry import pair_iou
from mottrack.interfaces import Associator
from mottrack.lifecycle import LifeCycle, labels_agree
from mottrack.overlaps import overlapping_pairs
from mottrack.table import TrackTable
from mottrack.types import Detections

_MAX_REACH = 1.0  # box sizes
_MAX_DEPTH_CHANGE = 0.3  # box heights; a larger change is penalised no further
_VETERAN_HITS = 50
# A track seen once has no speed yet, so a small, fast object may be found again well clear of its box.
_LEAP_SIZES, _LEAP_PIXELS, _LEAP_SCORE, _LEAP_GAIN = 4.0, 64.0, 0.7, 1e-3


def _life() -> LifeCycle:
    return LifeCycle(start_score=0.6, start_overlap=0.5, confirm_score=0.95, max_lost=3.0, report_hidden=0.25)


@dataclass
class MotionAssociator(Associator):
    """Gives each nearby pair a gain from overlap, depth, score and appearance, and maximises the total.

    A pair's gain starts at `base` plus its IoU times its overlap in height. The other settings are the
    weights of what is added or taken away.
    """

    min_score: float = 0.1  # weaker detections take no part
    base: float = 0.55
    reach: float = 0.3  # a track looks this many standard deviations beyond its box
    distance: float = 0.05  # between the centres, in box sizes
    misfit: float = 0.07  # the log-likelihood of the errors in bottom edge and height, which tell depth
    bottom_noise: float = 0.016  # in box heights
    bottom_spread: float = 0.4  # the share of the propagator's uncertainty that is vertical
    height_noise: float = 0.04
    depth_change: float = 0.7  # of the bottom edge from where it usually is
    low_score: float = 1.2  # times 1 - score
    lost: float = 0.18  # for a track that missed the last round
    lost_time: float = 0.17  # per second
    veteran: float = 0.2  # a bonus for finding a long track again
    unconfirmed: float = 0.6
    appearance: float = 1.5  # times the cosine's difference from the track's usual one
    appearance_slack: float = 0.2  # a cosine this much below the usual one counts as neutral
    life: LifeCycle = field(default_factory=_life)

    def __post_init__(self) -> None:
        self._settings = as_record(self)

    def match(self, tracks: TrackTable, detections: Detections) -> Ints:
        inputs = tracks.records, tracks.boxes, detections.boxes, detections.scores, detections.classes, self._settings
        if detections.embeddings is None or tracks.embeddings is None:
            return finish(*_settled(*inputs))
        pairs, gains = _gains(*inputs, -self.appearance)
        cosines, usual = tracks.cosines(detections.embeddings, pairs), tracks.records["usual_cosine"][pairs[:, 0]]
        # Measured against the track's own record, it suits any embedder. A zero vector is an unknown look.
        has_look, shows_look = (np.einsum("ij,ij->i", e, e) > 0 for e in (tracks.embeddings, detections.embeddings))
        is_known = has_look[pairs[:, 0]] & shows_look[pairs[:, 1]]
        surprise = (cosines - np.where(usual > 0, usual, 1 - self.appearance_slack) + self.appearance_slack) * is_known
        return assign(pairs, gains + self.appearance * surprise)


@compiled
def _settled(
    records: Records, predicted: Floats, boxes: Floats, scores: Floats, labels: Ints, settings: Records
) -> tuple[Ints, Floats]:
    return settle(*_gains(records, predicted, boxes, scores, labels, settings, 0.0))


@compiled
def _gains(
    records: Records, predicted: Floats, boxes: Floats, scores: Floats, labels: Ints, settings: Records, floor: float
) -> tuple[Ints, Floats]:
    """Candidate pairs and their gains. A gain that can't pass `floor` is not worked out."""
    weights = settings[0]
    search = np.empty_like(predicted)
    for row in range(len(records)):
        for axis in range(2):
            side = predicted[row, axis + 2] - predicted[row, axis]
            margin = side * min(weights.reach * records[row].spread, _MAX_REACH)
            if _may_leap(records[row]):
                margin = max(margin, min(_LEAP_SIZES * side, _LEAP_PIXELS))
            search[row, axis], search[row, axis + 2] = predicted[row, axis] - margin, predicted[row, axis + 2] + margin
    indices, strong, count = np.empty(len(boxes), dtype=np.int64), np.empty_like(boxes), 0
    for index in range(len(boxes)):
        indices[count] = index
        for edge in range(4):
            strong[count, edge] = boxes[index, edge]
        count += scores[index] >= weights.min_score
    pairs = overlapping_pairs(search, strong[:count])
    gains = np.full(len(pairs), -np.inf)
    for pair in range(len(pairs)):
        row, index = pairs[pair, 0], indices[pairs[pair, 1]]
        pairs[pair, 1] = index
        iou = pair_iou(predicted, row, boxes, index)
        at_best = weights.base + iou + weights.veteran * scores[index] - weights.low_score * (1 - scores[index])
        if (at_best > floor) & labels_agree(records[row], labels[index], iou):
            own = (predicted[row, 0], predicted[row, 1], predicted[row, 2], predicted[row, 3])
            seen = (boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3])
            gains[pair] = _gain(records[row], own, seen, iou, scores[index], weights)
    return pairs, gains


@inlined
def _may_leap(track: Any) -> bool:
    return (track.hits == 1) & (track.misses == 0)


@inlined
def _gain(track: Any, own: Any, seen: Any, iou: float, score: float, weights: Any) -> float:
    width, height, seen_height = own[2] - own[0], own[3] - own[1], seen[3] - seen[1]
    per_height = 1 / height
    shared_height = max(0.0, min(own[3], seen[3]) - max(own[1], seen[1]))
    across, down = seen[0] + seen[2] - own[0] - own[2], seen[1] + seen[3] - own[1] - own[3]
    distance = np.sqrt((across * across + down * down) * per_height / (4 * width))
    growth, drop = (seen_height - height) * per_height, (seen[3] - own[3]) * per_height

    gain = weights.base + iou * shared_height / (height + seen_height - shared_height)
    gain -= weights.distance * distance + weights.low_score * (1 - score) + weights.unconfirmed * (track.id == 0)
    gain -= weights.depth_change * min(abs(seen[3] - track.usual_bottom) * per_height, _MAX_DEPTH_CHANGE)
    if track.misses:
        gain += weights.veteran * score * min(track.hits * (1 / _VETERAN_HITS), 1.0)
        gain -= weights.lost + weights.lost_time * track.lost_for
    # Cauchy errors, since a box that is cut by an occluder is far off and still right.
    bottom_variance = weights.bottom_noise**2 + (weights.bottom_spread * track.spread) ** 2 + 1e-12
    height_variance = weights.height_noise**2 + 1e-12
    odds = (bottom_variance + drop * drop) * (height_variance + growth * growth) / (bottom_variance * height_variance)
    gain -= weights.misfit * np.log(odds)

    if _may_leap(track) and score >= _LEAP_SCORE and abs(growth) + abs((seen[2] - seen[0]) / width - 1) < 0.25:
        return max(gain, _LEAP_GAIN / (1 + distance))
    return gain

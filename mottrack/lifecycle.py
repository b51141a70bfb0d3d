"""The life cycle of a track: start, confirmation, loss and end. Every pipeline shares it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mottrack.arrays import Floats, Ints, Records
from mottrack.compiled import as_record, compiled, inlined
from mottrack.errors import require
from mottrack.geometry import pair_iou
from mottrack.overlaps import overlapping_pairs
from mottrack.table import TRACK
from mottrack.types import REPORT

_FLICKER_IOU = 0.5
_FLICKER_ROUNDS = 2
_USUAL_SECONDS = 0.65


@dataclass
class LifeCycle:
    """When tracks start and end. Confirmation counts detector rounds; everything else is in seconds."""

    start_score: float = 0.6  # an unmatched detection starts a track from this score up
    start_overlap: float = 1.0  # but not if its IoU with a matched detection is higher than this
    confirm_hits: int = 2  # matches before a track gets its ID and is reported
    confirm_score: float = 2.0  # from this score up, one is enough; so it is in a stream's first round
    unconfirmed_misses: int = 0  # rounds that an unconfirmed track may miss
    max_lost: float = 1.0  # a track ends when it has been lost for longer
    report_hidden: float = 0.0  # for how long a lost track is still reported while a detection covers it
    report_lost: bool = False  # without a detector, a lost track is reported too, with the score 0
    end_outside: bool = False  # a lost track ends once it is outside the image
    momentum: float = 0.9  # of a track's embedding

    def __post_init__(self) -> None:
        self.record = as_record(self)
        require(0 <= self.momentum <= 1, "life.momentum must be from 0 to 1.")
        require(self.start_score <= 1, "life.start_score can't be above 1, or no track would start.")


@inlined
def labels_agree(track: Any, label: int, iou: float) -> bool:
    """Whether a track may take a detection. Another label passes only as a brief flicker on the same box."""
    is_flicker = (track.misses == 0) & (track.label_misfits < _FLICKER_ROUNDS) & (iou >= _FLICKER_IOU)
    return (track.label == label) | is_flicker


@compiled
def advance(
    records: Records,
    predicted: Floats,
    pairs: Ints,
    boxes: Floats,
    scores: Floats,
    labels: Ints,
    time: float,
    settings: Records,
) -> tuple[Ints, int]:
    """Enter a detector round's matches. Return the detections that start tracks, and how many tracks end.

    A pair whose labels don't agree is not entered: the track's `detection` stays -1.
    """
    life = settings[0]
    taken = np.zeros(len(boxes), dtype=np.bool_)
    for row in range(len(records)):
        records[row].detection = -1
    for pair in range(len(pairs)):
        row, index = pairs[pair, 0], pairs[pair, 1]
        if not (0 <= row < len(records) and 0 <= index < len(boxes)) or taken[index] or records[row].detection >= 0:
            raise ValueError("The associator returned an index twice, or one that is out of range.")
        track = records[row]
        if track.label == labels[index] or labels_agree(track, labels[index], pair_iou(predicted, row, boxes, index)):
            taken[index] = True
            _enter_match(track, index, boxes, scores[index], labels[index], time)

    ended, may_be_hidden = 0, 0
    for row in range(len(records)):
        track = records[row]
        track.reported, track.hidden = track.detection >= 0, False
        if not track.reported:
            track.misses += 1
            track.lost_for = time - track.last_seen
            track.ended = track.lost_for > life.max_lost or track.id == 0 and track.misses > life.unconfirmed_misses
            ended += track.ended
            may_be_hidden += _may_be_hidden(track, life)
    if may_be_hidden:
        _report_hidden(records, predicted, boxes, taken, life)

    starts, count = np.empty(len(boxes), dtype=np.int64), 0
    for index in range(len(boxes)):
        starts[count] = index
        count += not taken[index] and scores[index] >= life.start_score
    if count and life.start_overlap < 1:
        return _clear_of_matches(starts[:count], boxes, labels, taken, life.start_overlap), ended
    return starts[:count], ended


@inlined
def _enter_match(track: Any, index: int, boxes: Floats, score: float, label: int, time: float) -> None:
    if track.label == label:
        track.label_votes, track.label_misfits = track.label_votes + 1, 0
    elif track.label_votes <= 1:  # the first label may have been the flicker
        track.label, track.label_misfits = label, 0
    else:
        track.label_misfits += 1
    track.hits += 1
    for axis in range(2):
        centre = (track.observed[axis] + track.observed[axis + 2]) / 2
        track.earlier[axis] += (centre - track.earlier[axis]) * (1 / 3)
    for edge in range(4):
        track.observed[edge] = boxes[index, edge]
    share = min(time - track.last_seen, 0.1) * score * score / _USUAL_SECONDS
    track.usual_bottom += (boxes[index, 3] - track.usual_bottom) * max(1 / track.hits, share)
    track.detection, track.score, track.misses, track.last_seen, track.lost_for = index, score, 0, time, 0.0


@inlined
def _may_be_hidden(track: Any, life: Any) -> bool:
    # A track is trusted to carry on unseen for less time than it has been seen.
    is_brief = 0 < track.lost_for <= life.report_hidden and 3 * track.misses <= track.hits
    return is_brief and track.id > 0 and not track.ended


@compiled
def _report_hidden(records: Records, predicted: Floats, boxes: Floats, taken: Any, life: Any) -> None:
    rows, lost, count = np.empty(len(records), dtype=np.int64), np.empty_like(predicted), 0
    for row in range(len(records)):
        if _may_be_hidden(records[row], life):
            rows[count] = row
            for edge in range(4):
                lost[count, edge] = predicted[row, edge]
            count += 1
    pairs = overlapping_pairs(lost[:count], boxes)
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        width = min(lost[i, 2], boxes[j, 2]) - max(lost[i, 0], boxes[j, 0])
        height = min(lost[i, 3], boxes[j, 3]) - max(lost[i, 1], boxes[j, 1])
        if taken[j] and width * height >= 0.5 * (lost[i, 2] - lost[i, 0]) * (lost[i, 3] - lost[i, 1]):
            records[rows[i]].reported = records[rows[i]].hidden = True


@compiled
def _clear_of_matches(starts: Ints, boxes: Floats, labels: Ints, taken: Any, limit: float) -> Ints:
    pairs, clear = overlapping_pairs(boxes[starts], boxes), np.ones(len(starts), dtype=np.bool_)
    for pair in range(len(pairs)):
        index, other = starts[pairs[pair, 0]], pairs[pair, 1]
        if taken[other] and labels[index] == labels[other] and pair_iou(boxes, index, boxes, other) > limit:
            clear[pairs[pair, 0]] = False
    return starts[clear]


def coast(records: Records, time: float, is_alone: bool, life: LifeCycle) -> int:
    """Pass a frame on which the detector did not run, and return how many tracks end.

    `is_alone`: there are no detector rounds at all, so the propagator's word decides what is lost.
    """
    found = records["confidence"] > 0
    records["detection"] = -1
    records["reported"] = found & (is_alone | (records["misses"] == 0) | records["hidden"])
    if is_alone:
        records["reported"] |= life.report_lost
        records["last_seen"][found] = time
        records["score"] = records["confidence"]
        records["lost_for"] = time - records["last_seen"]
        records["ended"] |= records["lost_for"] > life.max_lost
    return int(records["ended"].sum())


@compiled
def renew(
    records: Records, predicted: Floats, starts: Ints, boxes: Floats, scores: Floats, labels: Ints, time: float
) -> tuple[Records, Floats, Ints]:
    """Drop the ended tracks and append new ones. Return the records, their boxes, and the rows that were kept."""
    kept, count = np.empty(len(records), dtype=np.int64), 0
    for row in range(len(records)):
        kept[count] = row
        count += not records[row].ended
    renewed, renewed_boxes = np.zeros(count + len(starts), TRACK), np.empty((count + len(starts), 4))
    for row in range(count):
        renewed[row] = records[kept[row]]
        for edge in range(4):
            renewed_boxes[row, edge] = predicted[kept[row], edge]
    for place, index in enumerate(starts):
        track = renewed[count + place]
        track.label, track.confidence, track.reported = labels[index], 1.0, True
        _enter_match(track, index, boxes, scores[index], labels[index], time)
        for edge in range(4):
            renewed_boxes[count + place, edge] = boxes[index, edge]
        for axis in range(2):
            track.earlier[axis] = (boxes[index, axis] + boxes[index, axis + 2]) / 2
    return renewed, renewed_boxes, kept[:count]


@compiled
def report(records: Records, boxes: Floats, last_id: int, is_first: bool, settings: Records) -> tuple[Records, int]:
    """Give IDs to the tracks that have earned one. Return the frame's snapshot and the last ID given."""
    life = settings[0]
    rows, count = np.empty(len(records), REPORT), 0
    for index in range(len(records)):
        track = records[index]
        is_waiting = track.id == 0 and track.detection >= 0
        if is_waiting and (is_first or track.hits >= life.confirm_hits or track.score >= life.confirm_score):
            last_id += 1
            track.id = last_id
        if track.reported and track.id > 0:
            row = rows[count]
            row.id, row.score, row.label, row.detection = track.id, track.score, track.label, track.detection
            for edge in range(4):
                row.box[edge] = boxes[index, edge]
            count += 1
    return rows[:count], last_id

"""The one Kalman filter: constant velocity, decoupled per coordinate, in continuous time.

Every noise is proportional to the box's size, so the size cancels and variances are kept in box sizes
squared. The two centre coordinates then share one 2 x 2 covariance, and so do width and height.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mottrack.arrays import Floats, Records
from mottrack.compiled import as_record, compiled, inlined
from mottrack.errors import require
from mottrack.interfaces import Propagator
from mottrack.table import State, TrackTable

# The columns of the state, which describes a track as of its last correction.
_VALUE = 0  # centre x, centre y, width, height
_RATE = 4  # their rates per second
_COVARIANCE = 8  # value, value-rate and rate: of the centre, then of the size
_AGE = 14  # seconds since the correction
_STEPS = 15  # frames since the correction
_SIZE_AGILITY = 16  # a factor on the size noise, which adapts to the track
_SIZE_SURPRISE = 17  # the last error in width
_COLUMNS = 18

_SIZE_HORIZON = 0.1  # seconds; a size extrapolated for longer balloons or collapses
_MAX_REPLAY = 60  # steps
_SETTLED_HITS = 16
_MAX_AGILITY = 4.5


@dataclass
class KalmanPropagator(Propagator):
    """Constant-velocity Kalman filter. Noises are standard deviations in box sizes, accrued over one second."""

    centre_noise: float = 0.23
    speed_noise: float = 0.4
    start_speed: float = 3.0  # the uncertainty of a new track's speed, in box sizes per second
    size_noise: float = 0.07
    growth_noise: float = 0.0  # 0: sizes have no rate of change
    start_growth: float = 0.0
    detection_noise: float = 0.024  # of a box with score 1
    low_score_noise: float = 4.4  # a detection's noise is multiplied by 1 + this * (1 - score)
    settling: float = 3.0  # a new track's speed noise is higher by this many times itself, and settles as it ages
    size_adaptation: float = 0.018  # per match: a track whose size keeps erring one way gets more size noise
    crowd_drift: float = 1.4  # how strongly lost tracks follow an error that the matched ones have in common
    replay_gaps: bool = False  # after a gap, filter along the straight line across it, as OC-SORT does
    smooth_boxes: bool = True  # report filtered boxes; false reports the detections' own

    def __post_init__(self) -> None:
        require(self.detection_noise > 0, "propagator.detection_noise must be positive.")
        self._settings = as_record(self)

    def start(self, boxes: Floats, features: Any) -> State:
        return {"moments": _start(boxes, self._settings)}

    def predict(self, tracks: TrackTable, elapsed: float, features: Any) -> None:
        _predict(tracks.state["moments"], tracks.records, tracks.boxes, elapsed, self._settings)

    def correct(self, tracks: TrackTable, features: Any) -> None:
        _correct(tracks.state["moments"], tracks.records, tracks.boxes, self._settings)

    def from_array(self, name: str, array: Floats) -> Floats:
        require(array.shape[1:] == (_COLUMNS,) and array.dtype == np.float64, "its Kalman moments have another shape.")
        return array

    def follow_camera(self, tracks: TrackTable, affine: Floats) -> None:
        moments, linear = tracks.state["moments"], affine[:, :2]
        for start in (_VALUE, _RATE):
            moments[:, start : start + 2] = moments[:, start : start + 2] @ linear.T
            moments[:, start + 2 : start + 4] *= np.hypot(*linear[:, 0])
        moments[:, :2] += affine[:, 2]


@compiled
def _start(boxes: Floats, settings: Records) -> Floats:
    noise = settings[0]
    moments = np.zeros((len(boxes), _COLUMNS))
    for row in range(len(boxes)):
        for axis in range(2):
            moments[row, axis] = (boxes[row, axis] + boxes[row, axis + 2]) / 2
            moments[row, axis + 2] = boxes[row, axis + 2] - boxes[row, axis]
        moments[row, _SIZE_AGILITY] = 1
        moments[row, _COVARIANCE] = moments[row, _COVARIANCE + 3] = (2 * noise.detection_noise) ** 2
        moments[row, _COVARIANCE + 2], moments[row, _COVARIANCE + 5] = noise.start_speed**2, noise.start_growth**2
    return moments


@inlined
def _grown(moments: Floats, row: int, at: int, seconds: float, drift: float, push: float) -> tuple[float, float, float]:
    """A covariance after `seconds` of white noise on the value (`drift`) and on its rate (`push`)."""
    value, mixed, rate = moments[row, at], moments[row, at + 1], moments[row, at + 2]
    pushed = push * push * seconds
    value += seconds * (drift * drift + 2 * mixed + seconds * (rate + pushed * (1 / 3)))
    return value, mixed + seconds * (rate + pushed / 2), rate + pushed


@inlined
def _speed_noise(track: Any, noise: Any) -> float:
    return noise.speed_noise * (1 + noise.settling * max(0.0, 1 - track.hits * (1 / _SETTLED_HITS)))


@inlined
def _place(moments: Floats, row: int, travel: float, growth: float, boxes: Floats) -> None:
    for axis in range(2):
        centre = moments[row, axis] + travel * moments[row, _RATE + axis]
        size = max(moments[row, axis + 2] + growth * moments[row, _RATE + axis + 2], moments[row, axis + 2] / 2)
        boxes[row, axis], boxes[row, axis + 2] = centre - size / 2, centre + size / 2


@inlined
def _predict(moments: Floats, records: Records, boxes: Floats, elapsed: float, settings: Records) -> None:
    noise = settings[0]
    for row in range(len(moments)):
        moments[row, _AGE] += elapsed
        moments[row, _STEPS] += 1
        age = moments[row, _AGE]
        _place(moments, row, age, min(age, _SIZE_HORIZON), boxes)
        push = _speed_noise(records[row], noise)
        records[row].spread = np.sqrt(_grown(moments, row, _COVARIANCE, age, noise.centre_noise, push)[0])


@inlined
def _correct(moments: Floats, records: Records, boxes: Floats, settings: Records) -> None:
    noise = settings[0]
    if noise.crowd_drift > 0:
        _drift_with_crowd(moments, records, boxes, noise.crowd_drift)
    for row in range(len(records)):
        track = records[row]
        if track.detection < 0:
            continue
        left, top, right, bottom = track.observed[0], track.observed[1], track.observed[2], track.observed[3]
        seen = ((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
        last = (moments[row, 0], moments[row, 1], moments[row, 2], moments[row, 3])
        error = (noise.detection_noise * (1 + noise.low_score_noise * (1 - track.score))) ** 2
        steps = int(min(moments[row, _STEPS], _MAX_REPLAY)) if noise.replay_gaps else 1
        seconds = moments[row, _AGE] / steps
        _adapt(moments, row, track, seen, noise)
        size_noise = noise.size_noise * moments[row, _SIZE_AGILITY]
        for step in range(steps):
            ahead = (steps - 1 - step) / steps if steps > 1 else 0.0  # the share of the gap that is still to cross
            goal = (
                seen[0] + ahead * (last[0] - seen[0]),
                seen[1] + ahead * (last[1] - seen[1]),
                seen[2] + ahead * (last[2] - seen[2]),
                seen[3] + ahead * (last[3] - seen[3]),
            )
            _filter(moments, row, 0, goal, seconds, error, noise.centre_noise, _speed_noise(track, noise))
            _filter(moments, row, 1, goal, seconds, error, size_noise, noise.growth_noise)
        moments[row, _AGE] = moments[row, _STEPS] = 0
        if noise.smooth_boxes:
            _place(moments, row, 0.0, 0.0, boxes)
        else:
            boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3] = left, top, right, bottom


@inlined
def _filter(
    moments: Floats, row: int, part: int, seen: Any, seconds: float, error: float, drift: float, push: float
) -> None:
    """One Kalman step for the centre (part 0) or the size (part 1)."""
    at = _COVARIANCE + 3 * part
    value, mixed, rate = _grown(moments, row, at, seconds, drift, push)
    weight = 1 / (value + error)
    moments[row, at], moments[row, at + 1] = value * error * weight, mixed * error * weight
    moments[row, at + 2] = rate - mixed * mixed * weight
    for column in (2 * part, 2 * part + 1):
        expected = moments[row, column] + seconds * moments[row, _RATE + column]
        if part:
            expected = max(expected, moments[row, column] / 2)
        moments[row, column] = expected + value * weight * (seen[column] - expected)
        moments[row, _RATE + column] += mixed * weight * (seen[column] - expected)


@inlined
def _adapt(moments: Floats, row: int, track: Any, seen: Any, noise: Any) -> None:
    """Fit a track's noises to what it does, so that one set of defaults serves walkers, dancers and balls."""
    if track.hits == 2 and moments[row, _AGE] > 0:
        leap = ((seen[0] - moments[row, 0]) ** 2 + (seen[1] - moments[row, 1]) ** 2) / (seen[2] * seen[3])
        if leap > 0.25 and leap > 9 * track.spread**2:  # far faster than `start_speed` allows for: believe it
            moments[row, _COVARIANCE + 2] = 9 * leap / moments[row, _AGE] ** 2
    # A filter that lags errs the same way twice running; one that chases noise errs to and fro.
    surprise = seen[2] - moments[row, 2]
    change = 1 + noise.size_adaptation * np.sign(surprise * moments[row, _SIZE_SURPRISE])
    moments[row, _SIZE_AGILITY] = min(max(moments[row, _SIZE_AGILITY] * change, 1 / _MAX_AGILITY), _MAX_AGILITY)
    moments[row, _SIZE_SURPRISE] = surprise


@inlined
def _drift_with_crowd(moments: Floats, records: Records, boxes: Floats, share: float) -> None:
    """When the matched tracks all err the same way, the camera has moved, and the lost ones have moved with it."""
    across, down, total = 0.0, 0.0, 0.0
    squares, count = 0.0, 0
    for row in range(len(records)):
        track = records[row]
        if track.detection >= 0 and moments[row, _STEPS] == 1 and track.hits > 3:
            weight = track.score / (boxes[row, 3] - boxes[row, 1])
            dx = (track.observed[0] + track.observed[2] - boxes[row, 0] - boxes[row, 2]) / 2
            dy = (track.observed[1] + track.observed[3] - boxes[row, 1] - boxes[row, 3]) / 2
            across, down, total = across + weight * dx, down + weight * dy, total + weight
            squares, count = squares + weight * (dx * dx + dy * dy), count + 1
    if count < 3 or squares <= 0:
        return
    agreement = (across * across + down * down) / (total * squares)
    for row in range(len(records)):
        track = records[row]
        if track.detection < 0:
            moments[row, 0] += share * agreement * across / total
            moments[row, 1] += share * agreement * down / total

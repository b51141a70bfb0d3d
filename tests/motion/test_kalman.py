import numpy as np
import pytest

from builders import box, feed
from mottrack import Detections, Pipeline, Tracker
from mottrack.association.classic import Sort
from mottrack.lifecycle import LifeCycle
from mottrack.motion.kalman import KalmanPropagator


def tracker_with(kalman):
    return Tracker(Pipeline(kalman, Sort(min_iou=0.01, life=LifeCycle(max_lost=5))))


def test_it_equals_the_textbook_filter_under_uneven_steps():
    noise = KalmanPropagator(settling=0, crowd_drift=0, low_score_noise=0)
    tracker, rng, time = tracker_with(noise), np.random.default_rng(0), 0.0
    tracker.update(Detections([box(0)]), time=0)
    mean, covariance = np.zeros(2), np.diag([2 * noise.detection_noise, noise.start_speed]) ** 2
    for step in rng.uniform(0.01, 0.2, 40):
        time += step
        seen = 20 * time + rng.normal()
        move, pushed = np.array([[1, step], [0, 1]]), np.array([[step**3 / 3, step**2 / 2], [step**2 / 2, step]])
        mean = move @ mean
        covariance = move @ covariance @ move.T + noise.speed_noise**2 * pushed
        covariance[0, 0] += noise.centre_noise**2 * step
        gain = covariance[:, 0] / (covariance[0, 0] + noise.detection_noise**2)
        mean, covariance = mean + gain * (seen - mean[0]), covariance - np.outer(gain, covariance[0])
        assert tracker.update(Detections([box(seen)]), time=time).boxes[0, 0] == pytest.approx(mean[0])


def test_replaying_a_gap_equals_having_seen_the_straight_line():
    gapped, whole = (
        tracker_with(KalmanPropagator(replay_gaps=True, growth_noise=1, start_growth=1, settling=0)) for _ in "ab"
    )
    for frame, x in enumerate([0, 1, 2, 3, 7, 11, 15, 19, 20]):
        feed(whole, box(x))
        feed(gapped, *([] if 4 <= frame <= 6 else [box(x)]))
    assert gapped.update().boxes == pytest.approx(whole.update().boxes, abs=0.05)

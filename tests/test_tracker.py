import logging
import sys
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import mottrack
from builders import box, box_arrays, feed
from mottrack import Associator, Detections, Detector, InputError, Pipeline, Tracker
from mottrack.association.motion import MotionAssociator
from mottrack.motion.kalman import KalmanPropagator

PRESETS = ["motion", "sort", "bytetrack", "ocsort", "botsort"]
pipeline = cache(mottrack.create_pipeline)


@pytest.fixture
def tracker():
    return Tracker(pipeline("motion"))


@pytest.mark.parametrize("preset", PRESETS)
@settings(max_examples=30)
@given(st.lists(box_arrays(8, 40), max_size=25), st.integers(0))
def test_invariants(preset, frames, seed):
    rng, tracker = np.random.default_rng(seed), Tracker(pipeline(preset))
    last_seen, snapshots, time = {}, [], 0.0
    for boxes in frames:
        time += rng.choice([0, 0.01, 0.04, 0.5])
        detections = Detections(boxes, rng.random(len(boxes)) ** 0.3, rng.integers(2, size=len(boxes)))
        tracks = tracker.update(detections, time=time)
        assert np.array_equal(detections.boxes, boxes)
        assert len(set(tracks.ids)) == len(tracks)
        assert np.isfinite(tracks.boxes).all() and (tracks.boxes[:, 2:] > tracks.boxes[:, :2]).all()
        matched = tracks.detection_index[tracks.detection_index >= 0]
        assert len(set(matched)) == len(matched)
        assert np.array_equal(detections.scores[matched], tracks.scores[tracks.detection_index >= 0])
        for identity in sorted(tracks.ids):
            assert identity in last_seen or identity == len(last_seen) + 1
            assert time - last_seen.get(identity, time) <= tracker.pipeline.associator.life.max_lost + 0.51
            last_seen[identity] = time
        snapshots.append((tracks, tracks.boxes.tolist()))
    assert all(tracks.boxes.tolist() == then for tracks, then in snapshots)


@pytest.mark.parametrize("kind", [list, np.array, torch.tensor, lambda v: torch.tensor(v, dtype=torch.bfloat16)])
def test_none_or_one_detection_in_any_container(tracker, kind):
    tracks = tracker.update(Detections(kind([box(10)]), kind([1.0])))
    assert tracks.ids.tolist() == [1] and tracks.boxes.tolist() == [box(10)]
    assert tracker.update(Detections(kind(box(10)), 0.9)).ids.tolist() == [1]
    empty = tracker.update(Detections(kind([]), kind([])))
    assert empty.boxes.shape == (0, 4) and empty.ids.dtype == np.int64


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(([[1, 2, 3]],), "N x 4"), (([box(1)], [1, 1]), "1 boxes but 2 scores"), (([["a"] * 4],), "numbers")],
)
def test_malformed_detections(arguments, message):
    with pytest.raises(InputError, match=message):
        Detections(*arguments)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_newcomer_after_empty_frames_gets_a_new_id(preset):
    tracker = Tracker(pipeline(preset))
    feed(tracker, box(10))
    assert not any(len(feed(tracker)) for _ in range(120))
    assert [feed(tracker, box(10)) for _ in range(3)][-1].ids.tolist() == [2]


def test_trackers_count_ids_on_their_own(tracker):
    feed(tracker, box(10), box(200))
    assert feed(Tracker(tracker.pipeline), box(500)).ids.tolist() == [1]
    tracker.reset()
    assert feed(tracker, box(700)).ids.tolist() == [1]


def test_broken_boxes_are_dropped_and_indices_stay_the_callers(tracker):
    feed(tracker, box(10), box(300))
    broken = [[np.nan, 0, 1, 1], [0, 0, np.inf, 5], [5, 5, 5, 9], [9, 9, 1, 1]]
    tracks = tracker.update(Detections([*broken, box(300), box(10)], [1, 1, 1, 1, 0.45, 0.9]))
    assert dict(zip(tracks.ids, tracks.detection_index, strict=True)) == {1: 5, 2: 4}
    assert tracker.dropped == 4


@pytest.mark.parametrize("preset", ["motion", "bytetrack", "ocsort"])
def test_a_label_that_flickers_keeps_its_id_but_another_class_does_not_inherit_it(preset):
    tracker = Tracker(pipeline(preset))
    for label in [2, 2, 2, 7, 2, 2]:
        tracks = feed(tracker, box(10), classes=[label])
        assert (tracks.ids.tolist(), tracks.classes.tolist()) == ([1], [2])
    feed(tracker)
    later = [feed(tracker, box(10), classes=[0]) for _ in range(4)]
    assert not any(1 in tracks.ids[tracks.detection_index >= 0] for tracks in later)
    assert later[-1].ids[later[-1].classes == 0].tolist() == [2]


@pytest.mark.parametrize(("width", "height"), [(400, 20), (2, 2), (5, 300)])
def test_no_shape_is_filtered_out(tracker, width, height):
    assert all(feed(tracker, box(-5 + step / 4, -1, width, height)).ids.tolist() == [1] for step in range(10))


def test_a_box_that_enters_at_the_edge_does_not_balloon(tracker):
    for width in range(4, 44, 4):
        feed(tracker, box(0, width=width))
    assert [tracker.update() for _ in range(25)][-1].boxes[0] @ [-1, 0, 1, 0] < 50


@pytest.mark.parametrize(("side", "step"), [(8, 12), (10, 30), (24, 50)])
def test_a_small_object_with_no_overlap_between_frames(tracker, side, step):
    for frame in range(30):
        tracks = feed(tracker, box(step * frame, 50 + 3 * frame, side, side))
        assert tracks.ids.tolist() == [1]
    assert tracks.boxes[0, 0] == pytest.approx(step * 29, abs=side / 4)


@pytest.mark.parametrize("fps", [5, 30, 120])
def test_times_are_in_seconds(fps):
    tracker, seen = mottrack.create_tracker("motion", f"fps={fps}"), set()
    for time in np.arange(0, 4, 1 / fps):
        seen |= set(feed(tracker, *([] if 2 < time < 2.7 else [box(120 * time)])).ids)
    assert seen == {1}


def test_a_refused_frame_changes_nothing(tracker):
    tracker.update(Detections([box(10)]), time=5)
    with pytest.raises(InputError, match="forward"):
        tracker.update(Detections([box(10)]), time=4)
    with pytest.raises(InputError, match=r"from 40 to 90.*score_range=\[0,100\]"):
        tracker.update(Detections([box(10), box(90)], [90, 40]), time=500)
    assert tracker.update(Detections([box(10)]), time=5.1).ids.tolist() == [1]


def test_an_image_alone_is_refused_where_nothing_could_detect(tracker):
    with pytest.raises(InputError, match="no detector"):
        tracker.update(image=np.zeros((9, 9, 3), np.uint8))


def test_score_range():
    assert feed(mottrack.create_tracker("motion", "score_range=[0,100]"), box(10), score=90).scores.tolist() == [0.9]


def test_scores_that_are_all_low_are_explained(tracker, caplog, monkeypatch):
    monkeypatch.setattr(logger := logging.getLogger("mottrack.api"), "disabled", False)
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    for score in np.linspace(0.1, 0.2, 100):
        feed(tracker, box(10), score=score)
    assert "0.10 to 0.20" in caplog.text and "score_range" in tracker.explain_no_tracks()


def test_a_hidden_track_is_reported_only_briefly_and_only_behind_something(tracker):
    for _ in range(30):
        feed(tracker, box(100), box(85, 80, 80, 200), box(500))
    tracks = feed(tracker, box(85, 80, 80, 200))
    assert dict(zip(tracks.ids, tracks.detection_index, strict=True)) == {1: -1, 2: 0}
    assert [feed(tracker, box(85, 80, 80, 200)) for _ in range(30)][-1].ids.tolist() == [2]


def test_seeds_are_followed_without_a_detector_and_can_be_removed(tracker):
    assert tracker.add([box(10), box(200)]).tolist() == [1, 2]
    assert tracker.update().boxes.tolist() == [box(10), box(200)]
    tracker.remove([1])
    tracker.add(box(400))
    assert [tracker.update() for _ in range(200)][-1].ids.tolist() == [2, 3]


class Walker(Detector):
    needs_pixels = False

    def __init__(self):
        self.calls = []

    def detect(self, frames):
        self.calls += [frame.number for frame in frames]
        return [
            Detections([box(f.number), box(400)][: 1 + (f.number > 5)], [0.8] * (1 + (f.number > 5))) for f in frames
        ]


def test_between_detector_rounds_tracks_coast_and_new_ones_wait():
    tracker = Tracker(Pipeline(KalmanPropagator(), MotionAssociator(), detector := Walker(), detect_every=5))
    results = [tracker.update() for _ in range(14)]
    assert detector.calls == [1, 6, 11]
    assert [tracks.ids.tolist() for tracks in results] == [[1]] * 10 + [[1, 2]] * 4
    assert results[-1].boxes[0, 0] == pytest.approx(14, abs=2.5) and results[-1].detection_index.tolist() == [-1, -1]


@pytest.mark.parametrize("pairs", [[(0, 0), (0, 1)], [(0, 0), (1, 0)], [(0, 9)], [(-1, 0)]])
def test_a_faulty_associator_is_caught(pairs):
    faulty = type("Faulty", (Associator,), {"match": lambda self, tracks, detections: pairs})
    tracker = Tracker(Pipeline(KalmanPropagator(), faulty()))
    feed(tracker, box(10), box(200))
    with pytest.raises(ValueError, match="associator"):
        feed(tracker, box(10), box(200))


def test_ended_tracks_leave_nothing_behind(tracker):
    for frame in range(3000):
        feed(tracker, box(1000 * (frame // 10)))
    assert len(tracker._tracks) == len(tracker._tracks.state["moments"]) < 15


def test_a_million_frames_leave_no_more_behind_than_a_thousand(tracker):
    frames = [Detections([box(200 * (n // 50))] * (n % 50 < 40)) for n in range(1000)]
    blocks = []
    for _ in range(1000):
        for detections in frames:
            tracks = tracker.update(detections)
        blocks.append(sys.getallocatedblocks())
    assert blocks[-1] - blocks[100] < 2000 and len(tracker._tracks) <= 3 and not len(tracks)
    assert feed(tracker, box(9000)).ids.tolist() == [20_001]

import numpy as np
import pytest

import mottrack
from builders import box, feed

RED, BLUE = [1, 0, 0], [0, 1, 0]


def settled(preset, *boxes, **more):
    tracker = mottrack.create_tracker(preset)
    for _ in range(10):
        feed(tracker, *boxes, **more)
    return tracker


@pytest.mark.parametrize(
    ("preset", "count"), [("motion", 1), ("bytetrack", 1), ("botsort", 1), ("sort", 0), ("ocsort", 0)]
)
def test_a_low_score_box_continues_a_track_but_starts_none(preset, count):
    assert len(feed(settled(preset, box(100)), box(100), box(500), score=0.4)) == count


@pytest.mark.parametrize("preset", ["motion", "botsort"])
def test_appearance_settles_what_position_cannot(preset):
    tracker = settled(preset, box(100), box(104), embeddings=[RED, BLUE])
    assert feed(tracker, box(101), box(103), embeddings=[BLUE, RED]).detection_index.tolist() == [1, 0]


def test_ocsort_recovers_an_object_that_stopped_while_hidden():
    tracker = mottrack.create_tracker("ocsort")
    for step in range(15):
        feed(tracker, box(10 * step))
    for _ in range(15):
        feed(tracker)
    assert feed(tracker, box(140)).ids.tolist() == [1]


def test_a_crowd_of_two_thousand_keeps_every_id():
    rng, tracker = np.random.default_rng(0), mottrack.create_tracker("motion")
    boxes = np.array([box(34 * (n % 50), 80 * (n // 50)) for n in range(2000)], dtype=float)
    tracker.update(mottrack.Detections(boxes))
    for _ in range(8):
        order = rng.permutation(2000)
        boxes += np.tile(rng.normal(1, 1, (2000, 2)), 2)
        tracks = tracker.update(mottrack.Detections(boxes[order]))
        assert len(tracks) == 2000 and np.array_equal(order[tracks.detection_index] + 1, tracks.ids)

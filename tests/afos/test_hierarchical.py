import numpy as np
import pytest

import mottrack
from builders import box, feed

RED, BLUE = [1, 0], [0, 1]


@pytest.fixture
def tracker():
    tracker = mottrack.create_tracker("motion", "associator=hierarchical")
    for _ in range(3):
        feed(tracker, box(100), embeddings=[RED])
    return tracker


def test_appearance_comes_before_overlap(tracker):
    assert feed(tracker, box(100), box(116), embeddings=[BLUE, RED]).detection_index.tolist() == [1]


def test_a_lookalike_out_of_reach_is_someone_else(tracker):
    assert len(feed(tracker, box(400), embeddings=[RED])) == 0


def test_overlap_takes_over_and_the_embedding_moves_by_momentum(tracker):
    assert feed(tracker, box(101), embeddings=[BLUE]).ids.tolist() == [1]
    assert tracker._tracks.embeddings[0] == pytest.approx(np.array([0.9, 0.1]) / np.hypot(0.9, 0.1))


def test_a_new_track_must_survive_two_more_frames(tracker):
    seen = [feed(tracker, *[box(500)] * shown, embeddings=[BLUE] * shown) for shown in (1, 1, 0, 1, 1, 1)]
    assert [tracks.ids.tolist() for tracks in seen] == [[]] * 5 + [[2]]


@pytest.mark.parametrize(("gap", "ids"), [(29, [1]), (32, [])])
def test_a_track_lasts_one_second_unseen(tracker, gap, ids):
    for _ in range(gap):
        feed(tracker)
    assert feed(tracker, box(100), embeddings=[RED]).ids.tolist() == ids


def test_a_track_ends_when_it_leaves_the_view(tracker):
    tracker.update(mottrack.Detections(), np.zeros((90, 90, 3), np.uint8))
    assert len(feed(tracker, box(100), embeddings=[RED])) == 0


def test_detections_without_embeddings_are_refused(tracker):
    with pytest.raises(mottrack.InputError, match="embedder=afos"):
        feed(tracker, box(100))

from functools import cache

import cv2
import numpy as np
import pytest
import torch

import mottrack
from builders import texture
from mottrack.geometry import iou_matrix, row_ious
from mottrack.io.scene import Scene

pipeline = cache(mottrack.create_pipeline)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")


def picture(boxes, width=480, height=270):
    """Patterned objects on dull ground. A box of None is a hidden object."""
    image = texture(width, height, 99) // 6 + 90
    for seed, box in enumerate(boxes):
        if box is not None:
            left, top, right, bottom = box
            move = np.array([[(right - left) / 48, 0, left], [0, (bottom - top) / 48, top]])
            cv2.warpAffine(texture(48, 48, seed), move, (width, height), image, borderMode=cv2.BORDER_TRANSPARENT)
    return image


def follow(frames, *overrides, **size):
    tracker = mottrack.Tracker(pipeline("siammt", *overrides))
    tracker.add(frames[0])
    return [tracker.update(image=picture(boxes, **size)) for boxes in frames]


def square(x, y=110, side=44):
    return [x, y, x + side, y + side]


def test_objects_from_twelve_pixels_to_most_of_a_1080p_frame():
    frames = [
        [[300 + 6 * n, 60, 1500 + 6 * n, 1000], square(40 + 2 * n, 50, 12), square(90, 900 - 5 * n, 90)]
        for n in range(20)
    ]
    last = follow(frames, width=1920, height=1080)[-1]
    assert last.ids.tolist() == [1, 2, 3] and (row_ious(last.boxes, np.array(frames[-1], float)) > 0.6).all()


def test_a_box_grows_with_its_object():
    frames = [[square(200 - n / 2, 110 - n / 2, 40 + n)] for n in range(50)]
    assert row_ious(follow(frames)[-1].boxes, np.array(frames[-1]))[0] > 0.6  # the first size would give 0.2


def test_a_hidden_target_is_lost_and_found_again():
    results = follow([[None if 15 <= n < 25 else square(100 + 2 * n)] for n in range(35)])
    assert [len(tracks) for tracks in results[15:25]] == [0] * 10 and results[14].scores[0] > 0.5
    assert results[-1].ids.tolist() == [1] and results[-1].boxes[0, 0] == pytest.approx(168, abs=5)


def test_a_target_that_leaves_is_not_left_on_the_background():
    results = follow([[square(360 + 6 * n)] for n in range(40)])
    assert len(results[10]) == 1 and not any(len(tracks) for tracks in results[21:])


def test_two_tracks_do_not_settle_on_one_object():
    tracker = mottrack.Tracker(pipeline("siammt"))
    tracker.add([square(100), square(106)])
    assert [len(tracker.update(image=picture([square(100 + n)]))) for n in range(10)][-3:] == [1, 1, 1]


def test_objects_are_added_and_removed_while_running():
    tracker, image = mottrack.Tracker(pipeline("siammt")), picture([square(100), square(300)])
    assert len(tracker.update(image=image)) == 0
    for box in (square(100), square(300)):
        tracker.add(box)
        tracker.update(image=image)
    tracker.remove([1])
    tracks = tracker.update(image=image)
    assert tracks.ids.tolist() == [2] and tracks.boxes[0] == pytest.approx(square(300), abs=3)


@pytest.mark.parametrize(
    "overrides",
    [
        ("device=cpu", "precision=fp32"),
        ("device=cpu",),
        ("device=cpu", "runtime=torch"),
        ("device=cpu", "precision=fp16"),  # what CUDA computes in
        pytest.param(("device=cuda", "precision=fp32"), marks=needs_gpu),
        pytest.param(("device=cuda",), marks=needs_gpu),
    ],
)
def test_every_fast_path_follows_as_the_reference_does(overrides):
    scene, results = Scene(12, 480, 320, side=40), []
    for settings in (("device=cpu", "precision=fp32", "runtime=torch", "propagator.reference=true"), overrides):
        tracker = mottrack.Tracker(pipeline("siammt", *settings))
        tracker.add(scene.frame(0)[1])
        results.append([tracker.update(image=scene.frame(n)[0]) for n in range(8)][-1].boxes)
    assert results[1] == pytest.approx(results[0], abs=1.5) and row_ious(results[1], scene.frame(7)[1]).min() > 0.6


def test_the_per_object_baseline_follows_too():
    frames = [[square(100 + 3 * n), square(300, 110 - 2 * n)] for n in range(12)]
    assert iou_matrix(follow(frames, "propagator=siamfc")[-1].boxes, np.array(frames[-1], float)).diagonal().min() > 0.7


def test_hybrid_mode_follows_a_turn_between_detections():
    tracker, path = mottrack.Tracker(pipeline("hybrid", "detector=none")), [*range(100, 150, 5), *range(150, 100, -5)]
    for number, x in enumerate(path):
        detections = mottrack.Detections([square(x)], [0.9]) if number % 10 == 0 else None
        tracks = tracker.update(detections, picture([square(x)]))
        assert tracks.ids.tolist() == [1] and tracks.boxes[0, 0] == pytest.approx(x, abs=5)

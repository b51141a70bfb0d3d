import numpy as np
import pytest

import mottrack
from builders import box, texture
from mottrack.motion.camera import CameraMotion

WORLD, NOTHING = texture(1400, 600), np.zeros((0, 4))


def view(x, y=0):
    return np.ascontiguousarray(WORLD[y : y + 480, x : x + 640])


def test_a_pan_is_measured_in_source_pixels():
    camera = CameraMotion()
    assert camera.estimate(view(0), NOTHING) is None
    assert camera.estimate(view(14, 6), NOTHING) == pytest.approx(np.array([[1, 0, -14], [0, 1, -6]]), abs=0.3)


@pytest.mark.parametrize("other", [np.zeros((480, 640, 3), np.uint8), texture(640, 480, 5), texture(9, 1), view(0)])
def test_no_warp_at_a_black_frame_a_cut_a_new_size_or_a_standstill(other):
    camera = CameraMotion()
    assert [camera.estimate(image, NOTHING) for image in (view(0), other, view(0))] == [None] * 3


@pytest.mark.parametrize("preset", ["motion", "sort", "bytetrack", "ocsort", "botsort"])
def test_ids_survive_a_shaking_camera(preset):
    def count_tracked(*overrides):
        tracker = mottrack.create_tracker(preset, *overrides)
        shakes = [0] * 5 + [20, 0] * 5
        found = [tracker.update(mottrack.Detections([box(300 - x, 100, 10, 24)]), view(x)) for x in shakes]
        return sum(tracks.ids.tolist() == [1] for tracks in found)

    assert count_tracked("camera_motion=true") == 15 > count_tracked()

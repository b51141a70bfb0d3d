import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import mottrack
from builders import box, feed, write_sequence
from mottrack import Detections, InputError, Tracker
from mottrack.io.scene import Scene
from mottrack.motion.kalman import KalmanPropagator

STORED = Path(__file__).parent / "stored"
pipeline = cache(mottrack.create_pipeline)


def advance(tracker, scene, index):
    image, boxes = scene.frame(index)
    image = np.roll(image, 3 * index, axis=1)  # the camera pans
    boxes = (boxes + [3 * index, 0] * 2)[index % 3 :]
    has_detector = tracker.pipeline.detector is not None or tracker.pipeline.associator.life.max_lost == 10
    tracks = tracker.update(None if has_detector else Detections(boxes, embeddings=np.eye(5)[index % 3 :]), image)
    if index in (0, 5):
        tracker.add(boxes[-1:] + 5)
    return [column.tolist() for column in (tracks.ids, tracks.boxes, tracks.scores, tracks.detection_index)]


@pytest.mark.parametrize("saved_at", [0, 6])
@pytest.mark.parametrize(
    "words",
    [
        *((preset,) for preset in ("motion", "sort", "bytetrack", "ocsort", "siammt")),
        ("botsort", "camera_motion=true"),
        ("siammt", "propagator=siamfc"),
        ("afos", "detector.input_size=[160,96]", "score_range=[0,0.2]", "detector.nms.min_score=0.02"),
        ("hybrid", "detect_every=4", "detector.input_size=[160,96]"),
    ],
)
def test_a_restored_tracker_goes_on_identically(tmp_path, words, saved_at):
    scene, original, restored = Scene(5, 320, 200, side=40), Tracker(pipeline(*words)), Tracker(pipeline(*words))
    for index in range(saved_at):
        advance(original, scene, index)
    original.save(tmp_path / "state")
    advance(restored, scene, 9)  # what it knew before is forgotten
    restored.restore(tmp_path / "state")
    expected, found = ([advance(each, scene, saved_at + n) for n in range(6)] for each in (original, restored))
    assert found == expected and any(ids for ids, *_ in expected)


class Explosive:
    def __reduce__(self):
        return Path("ran").touch, ()


def test_a_file_that_is_not_this_trackers_state_is_refused_and_changes_nothing(cli):
    tracker = Tracker(pipeline("motion"))
    feed(tracker, box(0))
    tracker.save("good")
    arrays, whole = load_file("good"), Path("good").read_bytes()
    with safe_open("good", "np") as file:
        save_file(arrays | {"boxes": arrays["boxes"] + 1}, "edited", file.metadata())
        save_file(arrays, "newer", file.metadata() | {"format_version": "2"})
    Path("cut").write_bytes(whole[:-9])
    Path("pickle").write_bytes(pickle.dumps(Explosive()))
    Tracker(pipeline("sort")).save("other")
    messages = {
        "edited": "damaged",
        "newer": "version",
        "cut": "whole",
        "pickle": "whole",
        "other": "Sort",
        "no": "exist",
    }
    for name, message in messages.items():
        with pytest.raises(InputError, match=f"{name}.*{message}"):
            tracker.restore(name)
    assert feed(tracker, box(1)).ids.tolist() == [1] and not Path("ran").exists()


def test_state_that_is_no_array_needs_the_propagators_help(tmp_path):
    class WithObjects(KalmanPropagator):
        def start(self, boxes, features):
            return super().start(boxes, features) | {"things": np.array([object()] * len(boxes))}

    feed(tracker := Tracker(mottrack.Pipeline(WithObjects(), pipeline("motion").associator)), box(0))
    with pytest.raises(InputError, match="to_array"):
        tracker.save(tmp_path / "state")


def test_files_of_the_first_formats_still_open(cli):
    tracker = Tracker(pipeline("motion"))
    tracker.restore(STORED / "tracker-state-1.safetensors")
    assert feed(tracker, box(300), box(50), box(600)).ids.tolist() == [1, 2, 3]
    write_sequence(Path("a"), video=False)
    cli("track", f"config={STORED / 'config-1.yaml'}", "source=a", "output=out")
    assert mottrack.evaluate("a", "out").combined["IDF1"] == 100

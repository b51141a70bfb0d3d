"""What must hold for every preset whose weights ship, whatever it is fed."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mottrack
from builders import box_arrays, texture, write_rows
from mottrack import Detections, Tracker
from mottrack.config.registry import options
from mottrack.io.results import format_rows
from mottrack_afos.checkpoint import FILES as AFOS
from mottrack_siammt.checkpoint import FILES as SIAMMT
from reference import trackeval_scores

# The papers' presets run with the shipped weights, and the hub's detector gives way to the generated boxes.
STAND_INS = {
    "afos_paper": (f"detector.weights={AFOS.shipped}",),
    "afos_paper_864": (f"detector.weights={AFOS.shipped}",),
    "siammt_paper": (f"propagator.weights={SIAMMT.shipped}",),
    "hub": ("detector=none",),
}
pipeline = cache(mottrack.create_pipeline)
BROKEN = np.array([[np.nan, 0, 5, 5], [0, 0, np.inf, 5], [9, 9, 3, 3], [4, 4, 4, 9], [-900, -900, -880, -880]])


@pytest.mark.parametrize("preset", options("pipeline"))
@settings(max_examples=12)
@given(st.lists(box_arrays(6, 60), min_size=2, max_size=10), st.integers(0))
def test_invariants_and_files_that_trackeval_accepts(tmp_path_factory, preset, frames, seed):
    rng, tracker = np.random.default_rng(seed), Tracker(pipeline(preset, *STAND_INS.get(preset, ())))
    life, text, last_seen, time = tracker.pipeline.associator.life, "", {}, 0.0
    for number, boxes in enumerate(frames, 1):
        time += rng.choice([0.01, 0.04, 0.5, 12])
        image = texture(96, 64, int(rng.integers(2))) * np.uint8(rng.random() < 0.9)
        if preset.startswith("siammt"):
            tracker.add(boxes[:2])
        boxes = np.vstack([boxes, BROKEN[rng.random(5) < 0.2]])
        inputs = [boxes, rng.random(len(boxes)) ** 0.3, rng.integers(3, size=len(boxes)), rng.random((len(boxes), 128))]
        before, detections = [each.copy() for each in (*inputs, image)], Detections(*inputs)
        tracks = tracker.update(None if preset.startswith("siammt") else detections, image, time)
        assert all(np.array_equal(*pair, equal_nan=True) for pair in zip(before, (*inputs, image), strict=True))
        assert np.array_equal(detections.boxes, boxes, equal_nan=True)
        assert len(set(tracks.ids)) == len(tracks) and (tracks.ids > 0).all()
        assert np.isfinite(tracks.boxes).all() and (tracks.boxes[:, 2:] > tracks.boxes[:, :2]).all()
        # An ID that has been gone for longer than a track may live never comes back.
        assert all(last_seen.get(identity, 0) is not None for identity in tracks.ids)
        last_seen = {i: None if at is None or time - at > life.max_lost else at for i, at in last_seen.items()}
        last_seen |= dict.fromkeys(tracks.ids.tolist(), time)
        text += format_rows(number, tracks.ids, tracks.boxes, tracks.scores, tracks.classes)
    folder = tmp_path_factory.mktemp("scored")
    write_rows(folder / "data/a/gt/gt.txt", [(1, 1, 5, 5, 20, 20, 1, 1, 1)])
    (folder / "data/a/seqinfo.ini").write_text(f"[Sequence]\nseqLength={len(frames)}\n")
    write_rows(folder / "out/a.txt", []).write_text(text)
    assert trackeval_scores(folder / "data", folder / "out", "MOT17")["a"]["Dets"] == text.count("\n")

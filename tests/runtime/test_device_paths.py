"""What a GPU runs, tried without one: on the CPU for its values, and on torch's meta device for its waits.

A meta tensor has no values, so code that reads any on the host, or mixes devices, fails there.
"""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import mottrack
from builders import box_arrays, texture
from mottrack import Frame
from mottrack.geometry import centres, row_ious, sizes
from mottrack.io.images import read_image
from mottrack.io.scene import Scene
from mottrack.runtime.target import Target
from mottrack_afos import end_to_end
from mottrack_afos.components import AfosDetector
from mottrack_afos.end_to_end import DeviceDetector, EndToEnd
from mottrack_afos.enms import enms, vote
from mottrack_afos.predictor import Suppression
from mottrack_siammt.features import View
from mottrack_siammt.propagator import SiamMT
from mottrack_siammt.regions import plan

PLAIN = {"device": "cpu", "precision": "fp32", "runtime": "torch"}


def as_on_a_device(detector):
    detector._on_device = DeviceDetector(detector._engines[0].module, (768, 480), detector.nms)
    return detector


def test_afos_on_the_device_finds_what_the_host_finds_and_falls_back_in_a_crowd(data, monkeypatch):
    street = read_image(min((data / "video-mot15/TUD-Stadtmitte/img1").iterdir()))
    images = [street, cv2.resize(street, (1921, 1081)), street[:, ::-1], street * 0]
    host, device = AfosDetector(**PLAIN), as_on_a_device(AfosDetector(**PLAIN))
    expected = host.detect([Frame(1, 0, image) for image in images])
    for found, wanted in zip(device._on_device.detect(images), expected, strict=True):
        found, wanted = found[found.scores > 0.4], wanted[wanted.scores > 0.4]
        assert (
            found.scores == pytest.approx(wanted.scores, abs=0.02)
            and (row_ious(found.boxes, wanted.boxes) > 0.97).all()
        )
        assert not len(wanted) or np.median((found.embeddings * wanted.embeddings).sum(axis=1)) > 0.99
    monkeypatch.setattr(end_to_end, "PROPOSALS", 8)
    crowded = as_on_a_device(device)
    assert crowded._on_device.detect([street]) == [None]
    assert np.array_equal(crowded.detect([Frame(1, 0, street)])[0].boxes, expected[0].boxes)


@given(box_arrays(most=20, extent=25).filter(len), st.integers(0, 99))
def test_suppression_on_all_pairs_equals_suppression_one_by_one(boxes, seed):
    rng, model = np.random.default_rng(seed), EndToEnd.__new__(EndToEnd)
    vars(model).update(_nms=Suppression(iou=0.2001, similarity=0, certain_iou=0.6001), _count=len(boxes))
    scores, looks = -np.sort(-rng.uniform(0.2, 1, len(boxes))), rng.normal(size=(len(boxes), 4)).astype(np.float32)
    kept, survivor = enms(boxes, scores, looks, 0.2001, 0, 0.6001)
    inputs = (torch.tensor(values, dtype=torch.float32)[None] for values in (boxes, scores, looks))
    voted, is_kept, is_settled = model._suppress(*inputs, torch.ones(1, len(boxes), dtype=torch.bool))
    assert is_settled and is_kept[0].nonzero()[:, 0].tolist() == kept.tolist()
    assert voted[0, kept].numpy() == pytest.approx(vote(boxes, scores, survivor)[kept], abs=0.01)


def test_afos_never_waits_for_the_device(monkeypatch):
    monkeypatch.setattr("mottrack_afos.components.choose_target", lambda *_: Target("torch", "meta", "fp16"))
    (packed,) = AfosDetector()._on_device._for_size(1920, 1080)(
        torch.zeros(8, 1080, 1920, 3, dtype=torch.uint8, device="meta")
    )
    assert packed.is_meta and packed.shape == (8, 128, 134) and packed.dtype == torch.float32


BOXES = np.array(
    [[100.0, 50, 140, 110], [150, 60, 190, 100], [400, 300, 409, 312], [20, 10, 600, 470], [-9, 9, 200, 200]]
)


def test_windows_cut_on_the_device_equal_those_cut_on_the_host():
    extractor, image = SiamMT(**PLAIN)._extractor, texture(641, 479)
    for windows in plan(centres(BOXES), sizes(BOXES), np.array([641, 479]), 44):
        errors = np.abs(extractor._cut(View(image), windows).numpy() - windows.cut(image).astype(int))
        assert errors.mean() < 0.6 and errors.max() < 8


def test_siammt_follows_alike_with_windows_cut_on_the_device():
    scene, results = Scene(12, 480, 320, side=40), []
    for cuts_on_device in (False, True):
        tracker = mottrack.create_tracker("siammt", *(f"{key}={value}" for key, value in PLAIN.items()))
        tracker.pipeline.propagator._extractor.cuts_on_device = cuts_on_device
        tracker.add(scene.frame(0)[1])
        results.append([tracker.update(image=scene.frame(n)[0]) for n in range(8)][-1].boxes)
    assert results[1] == pytest.approx(results[0], abs=1.5)


@pytest.mark.parametrize("object_pixels", [44.0, None])
def test_siammt_uploads_the_frame_once_and_never_waits_for_the_device(monkeypatch, object_pixels):
    uploads = []
    monkeypatch.setattr("mottrack_siammt.propagator.choose_target", lambda *_: Target("torch", "meta", "fp16"))
    monkeypatch.setattr(np, "stack", lambda images, out: uploads.append(len(images)))
    propagator, view = SiamMT(object_pixels=object_pixels), View(texture(640, 480))
    state = propagator.start(BOXES, view)
    measured, looks = propagator._measure(view, state, centres(BOXES), sizes(BOXES), np.ones(5))
    assert measured.is_meta and measured.shape == (5, 6) and looks.is_meta and uploads == [1]

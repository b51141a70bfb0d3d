"""Scores on public data, as floors a little below the figures in docs/benchmarks.md."""

import pytest

import mottrack


@pytest.mark.parametrize(
    ("preset", "dataset", "detections", "floor"),
    [
        ("motion", "MOT17-val-half", "yolox.txt", 68.5),
        ("motion", "MOT17-val-half", "det.txt", 51.3),
        ("motion", "DanceTrack-13", "det.txt", 53),
        ("motion", "MOT15-train", "det.txt", 38.5),
        ("bytetrack", "MOT17-val-half", "yolox.txt", 66.8),
        ("ocsort", "MOT17-val-half", "yolox.txt", 65.6),
        ("botsort", "MOT17-val-half", "yolox.txt", 66.8),
    ],
)
def test_association(cli, data, preset, dataset, detections, floor):
    cli("track", data / dataset, f"pipeline={preset}", f"detections={detections}", "output=out")
    assert mottrack.evaluate(data / dataset, "out").combined["HOTA"] >= floor


def test_the_default_pipeline(cli, data):
    cli("track", data / "video-mot15", "render=false", "output=out")
    assert mottrack.evaluate(data / "video-mot15", "out").combined["HOTA"] >= 44


def test_siammt_on_single_objects(cli, data):
    cli("track", data / "single-object", "pipeline=siammt", "seeds=gt", "render=false", "output=out")
    assert mottrack.evaluate(data / "single-object", "out", protocol="otb").combined["AUC"] >= 53

import math

import pytest

import mottrack
from builders import write_rows

BOX = (11, 11, 30, 30)


def test_a_perfect_run_in_either_convention(tmp_path):
    write_rows(tmp_path / "data/otb/groundtruth_rect.txt", [BOX] * 3)
    write_rows(tmp_path / "data/vot/groundtruth.txt", [(25, 10, 40, 25, 25, 40, 10, 25), ["nan"] * 8])
    write_rows(tmp_path / "out/otb.txt", [(n, 7, *BOX) for n in (1, 2, 3)])
    write_rows(tmp_path / "out/vot.txt", [(1, 1, *BOX)])
    scores = mottrack.evaluate(tmp_path / "data", tmp_path / "out", protocol="otb").combined
    assert scores == pytest.approx({"AUC": 100 * 20 / 21, "Precision": 100})


def test_success_and_precision_by_hand(tmp_path):
    truth = write_rows(tmp_path / "groundtruth_rect.txt", [BOX] * 4)
    # IoUs of 1, 1/5 and 0, at 0, 20 and 40 pixels, and then a frame with no box.
    found = write_rows(tmp_path / "a.txt", [(n, 1, x, 11, 30, 30) for n, x in ((1, 11), (2, 31), (3, 51))])
    scores = mottrack.evaluate(truth, found, protocol="otb").combined
    assert scores == pytest.approx({"AUC": 100 * (20 + 4) / 21 / 4, "Precision": 50})


def test_restarts_by_hand(tmp_path):
    truth = write_rows(tmp_path / "gt.txt", [(n, i, *BOX) for n in range(1, 31) for i in (1, 2)])
    # Target 1 is judged on frames 11 and 12, fails on 13, restarts on 18, and is judged again from 28.
    first = [(n, 1, 11, 11, 30, 15) for n in [*range(1, 13), *range(18, 31)]] + [(13, 1, 90, 90, 5, 5)]
    found = write_rows(tmp_path / "a.txt", first + [(n, 2, *BOX) for n in range(1, 31)])
    scores = mottrack.evaluate(truth, found, protocol="vot").combined
    expected = {"Accuracy": 100 * (5 * 0.5 + 20) / 25, "Robustness": 100 * math.exp(-30 / 60), "Failures": 1}
    assert scores == pytest.approx(expected | {"Frames": 60, "S": 30})

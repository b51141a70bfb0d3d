import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from builders import read_rows, write_rows
from mottrack.io.scene import Scene
from mottrack.io.window import SELECT_TITLE

FOLLOW = ("track", "scene", "pipeline=siammt", "output=out")


@pytest.fixture
def scene(cli):
    (scene := Scene(3, 320, 240, side=40)).save(Path("scene"), frames=24)
    return scene


def row(scene, frame, identity, index):
    left, top, right, bottom = scene.frame(frame - 1)[1][index]
    return frame, identity, left + 1, top + 1, right - left, bottom - top


def test_objects_start_on_any_frame_under_their_own_ids(cli, scene):
    write_rows(Path("seeds.txt"), [row(scene, 9, 0, 1), row(scene, 1, 2_000_000_000, 0), row(scene, 12, 0, 2)])
    assert "seeded from" not in cli(*FOLLOW, "seeds=seeds.txt")
    rows = read_rows("out/scene.txt")
    assert {i: rows[rows[:, 1] == i, 0].tolist() for i in set(rows[:, 1])} == {0: [*range(9, 25)], 2e9: [*range(1, 25)]}
    assert rows[-1, :6] == pytest.approx(row(scene, 24, 0, 1), abs=6)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ((1, 2, 400, 9, 9, 9), "outside the image"),
        ((1, 2, 9, 9, 0, 9), "no width"),
        ((1, 1, 50, 9, 9, 9), "already has a box"),
    ],
)
def test_bad_seeds_are_named_by_line(cli, scene, second, message):
    write_rows(Path("seeds.txt"), [(1, 1, 9, 9, 9, 9), second])
    printed = cli(*FOLLOW, "seeds=seeds.txt", status=2)
    assert "seeds.txt, line 2" in printed and message in printed and not Path("out").exists()


def test_seeds_and_a_propagator_that_sees_need_each_other(cli, scene):
    assert "seeds=FILE" in cli(*FOLLOW, status=2)
    assert "propagator=siammt" in cli("track", "scene", "pipeline=motion", "seeds=gt", status=2)


def test_runs_from_ground_truth_are_marked_and_scored_by_their_own_protocol(cli, scene):
    assert "Robustness" in cli(*FOLLOW, "seeds=restart")
    assert "go only together" in cli("eval", "scene", "out", status=2)
    assert "seeded from ground truth" in cli("eval", "scene", "out", "protocol=vot", "json=s.json")
    report = json.loads(Path("s.json").read_text())
    assert report["seeded_from_truth"] == ["scene"] and report["combined"]["Failures"] == 0


def test_a_failed_target_is_restarted_five_frames_later(cli, scene):
    write_rows(Path("scene/gt/gt.txt"), [row(scene, n, 4, 0 if n < 8 else 2) for n in range(1, 21)])
    cli(*FOLLOW, "seeds=restart")
    rows = read_rows("out/scene.txt")
    assert rows[:, 0].tolist() == [*range(1, 9), *range(13, 21)] and set(rows[:, 1]) == {4}


def test_the_demo_tracks_for_real(cli):
    cli("demo", "objects=4", "seconds=1")
    cli("eval", "runs/demo/scene", "runs/demo", "json=s.json")
    assert (
        60 < json.loads(Path("s.json").read_text())["combined"]["HOTA"] < 100 and Path("runs/demo/scene.mp4").exists()
    )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_selecting_without_a_display(cli, scene, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert "needs a display" in cli(*FOLLOW, "seeds=select", status=2)
    assert "needs a display" in cli(*FOLLOW, "seeds=gt", "show=true", status=2) and not Path("out").exists()


def test_drawing_a_seed_in_a_window(scene, xdotool):
    with subprocess.Popen([sys.executable, "-m", "mottrack", *FOLLOW, "seeds=select"]) as command:
        try:
            window = xdotool("search", "--sync", "--onlyvisible", "--name", SELECT_TITLE[:14]).split()[0]
            time.sleep(1)
            xdotool("windowfocus", window, "mousemove", "--window", window, 60, 40, "mousedown", 1)
            xdotool("mousemove", "--window", window, 110, 100)
            for words in (("mouseup", 1), ("key", "Return"), ("key", "Escape")):
                xdotool(*words)
            assert command.wait(timeout=120) == 0
        finally:
            command.kill()
    assert read_rows("out/scene.txt")[0, :6] == pytest.approx([1, 1, 61, 41, 50, 60], abs=3)
    assert "scene.seeds.csv" in Path("out/scene.yaml").read_text() and len(read_rows("out/scene.seeds.csv")) == 1

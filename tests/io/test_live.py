import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

import mottrack
from builders import moving_texture, read_rows, write_sequence, write_video
from cameras import SPEED, Camera, Square
from mottrack import DamagedSourceError, InputError
from mottrack.errors import hide_passwords
from mottrack.io.video import VideoReader

SQUARE = ("pipeline=motion", "detector=square", "camera_motion=false")


@pytest.fixture(autouse=True)
def square(register):
    register("detector", "square", Square)
    tracker = mottrack.create_tracker(*SQUARE)
    for _ in range(3):  # compiles, which no stream would wait for
        tracker.update(image=np.full((9, 9, 3), 255, np.uint8))


@pytest.mark.parametrize("kind", ["rtsp", "ts", "jpeg"])
def test_a_slow_pipeline_gets_the_newest_frames_and_keeps_its_id_through_a_cut(kind):
    seen = []
    with Camera(kind) as camera:
        for frame, tracks in mottrack.track(camera.url, *SQUARE, "detector.delay=0.2"):
            seen.append((frame.time, tracks.boxes[0, 0] / SPEED, camera.now(), *tracks.ids))
            if frame.number == 10:
                camera.cut(1)
            if frame.number == 17:
                break
    times, filmed, handled, ids = np.array(seen).T
    assert set(ids) == {1} and np.diff(filmed).max() > 1
    # Without dropping, ten frames would show 0.4 s, and be 1.6 s late.
    assert filmed[9] - filmed[0] > 1.4 and (handled - filmed)[[9, 16]].max() < 1
    assert np.median(np.abs(np.diff(times) - np.diff(filmed))) < 0.1


def test_two_cameras_at_once_and_no_password_anywhere(cli):
    with Camera("rtsp") as first, Camera("ts") as second:
        printed = cli("track", first.url, second.url, *SQUARE, "duration=1.5", "jsonl=true", "output=out")
        printed += cli("track", first.url, *SQUARE, "--cfg")
        printed += cli("track", first.url.replace("admin", "guest"), *SQUARE, status=2)
        printed += cli("track", first.url, "stray", status=2) + cli("eval", first.url, "out", status=2)
    assert "Unauthorized" in printed and "s3cr" not in printed and len(list(Path("out").iterdir())) == 8
    for path in Path("out").iterdir():
        assert b"s3cr" not in path.read_bytes() and path.name.startswith("127-0-0-1-")
    for path in Path("out").glob("*.jsonl"):
        lines = [json.loads(line) for line in path.read_text().splitlines()]
        assert lines[-1]["time"] > 1 and len(lines) == len(list(VideoReader(path.with_suffix(".mp4")))) > 10
    assert "Give source= again" in cli("track", f"config={path.with_suffix('.yaml')}", status=2)


@pytest.mark.parametrize(
    "url", ["rtsp://me:pw1 /#:pw2@pw3@host/a", "http://h/a?user=me&Password=pw1&x=1", "srt://h?passphrase=pw1"]
)
def test_passwords_of_any_shape_are_hidden(url):
    assert "pw" not in hide_passwords(f"Cannot open {url}: no. Nor rtsp://other/live.")


def test_a_camera_that_stays_away_is_tried_ever_less_often_and_the_others_go_on():
    counts = {}
    with Camera("jpeg") as lost, Camera("jpeg") as kept, pytest.raises(DamagedSourceError, match="not back within 3"):
        for name, frame, _ in mottrack.track_many([lost.url, kept.url], *SQUARE, "reconnect=3", "duration=4"):
            counts[name] = frame.time
            lost.cut(99)
    waits = np.diff([moment for moment in lost.tries if moment > lost.tries[1] + 0.2])
    assert max(counts.values()) > 3.2 and 1 <= len(waits) <= 3 and waits[-1] > 0.9


def test_after_a_long_outage_nobody_inherits_an_id(monkeypatch):
    monkeypatch.setattr("mottrack.runner.run._LONG_OUTAGE", 0.1)
    with Camera("jpeg") as camera:
        for frame, tracks in mottrack.track(camera.url, *SQUARE, "associator.life.max_lost=0.1", "duration=5"):
            if frame.number == 3:
                camera.cut(0.2)
            if tracks.ids.tolist() != [1]:
                break
    assert tracks.ids.tolist() == [2] and frame.number > 3


def test_a_file_behind_a_url_loses_no_frame_and_ends(tmp_path):
    file = write_video(tmp_path / "a.mp4", moving_texture(30), options={"movflags": "+faststart"}).read_bytes()
    with Camera("file", file) as server:
        times = [frame.time for frame, _ in mottrack.track(server.url, *SQUARE, "detector.delay=0.01")]
    assert times == pytest.approx(np.arange(30) / 25)


def test_a_webcam_by_its_index_and_seeds_on_its_first_frame(cli, monkeypatch):
    class Webcam:
        def __init__(self, index):
            self.isOpened, self.get, self.release = lambda: index == 0, lambda _: 0, lambda: None

        def read(self):
            time.sleep(0.02)
            return True, moving_texture(1)[0]

    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    assert "Cannot open camera 3" in cli("track", "3", status=2)
    Path("seeds.txt").write_text("1,7,40,40,40,40\n")
    cli("track", "0", "pipeline=siammt", "seeds=seeds.txt", "duration=1")
    assert read_rows("runs/camera-0/camera-0.txt")[0, :2].tolist() == [1, 7]
    with pytest.raises(InputError, match="stored detections"):
        mottrack.track(0, "detections=seeds.txt")


def test_q_ends_a_shown_stream_whole_and_a_signal_leaves_it_partial_and_protected(cli, xdotool):
    with Camera("jpeg") as camera:
        for output, status in (("closed", 0), ("stopped", 1)):
            words = [sys.executable, "-m", "mottrack", "track", camera.url, "show=true", f"output={output}"]
            with subprocess.Popen(words) as command:
                try:
                    window = xdotool("search", "--sync", "--onlyvisible", "--name", "mottrack: 127").split()[0]
                    while "640x96" not in xdotool("getwindowgeometry", window):
                        assert command.poll() is None
                    xdotool("windowfocus", window, "key", "q") if status == 0 else command.send_signal(signal.SIGINT)
                    assert command.wait(timeout=60) == status
                finally:
                    command.kill()
            assert {".partial" in path.name for path in Path(output).iterdir()} == {bool(status)}
        assert "partial.txt exists" in cli("track", camera.url, "output=stopped", status=2)


def test_files_tracked_together_share_batches_and_equal_those_tracked_alone(tmp_path, data):
    paths = [data / "video-mot15/TUD-Stadtmitte", write_sequence(tmp_path / "short", frames=7)]
    together = {}
    for name, frame, tracks in mottrack.track_many(paths, "device=cpu"):
        together.setdefault(name, []).append((frame.number, tracks.ids.tolist(), tracks.boxes.tolist()))
    for path in paths:
        alone = [(frame.number, t.ids.tolist(), t.boxes.tolist()) for frame, t in mottrack.track(path, "device=cpu")]
        assert together[path.name] == alone

"""Kills, full disks and inputs past the limits, each in a process of its own."""

import struct
import subprocess
import sys
import time
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import mottrack
from builders import read_rows, run_program, texture, write_coco, write_noisy_dataset, write_rows, write_video
from mottrack import DamagedSourceError, Detections, InputError
from mottrack.io.video import VideoReader

resource = pytest.importorskip("resource")
STORED = ("pipeline=motion", "detections=det.txt")


def capped(*words, status, file_bytes=None):
    """With 3 GB of address space and a minute of CPU. Past `file_bytes`, writes fail as on a full disk."""

    def cap():
        limits = (
            {resource.RLIMIT_FSIZE: file_bytes}
            if file_bytes
            else {resource.RLIMIT_DATA: 3 * 10**9, resource.RLIMIT_CPU: 60}
        )
        for kind, limit in limits.items():
            resource.setrlimit(kind, (limit, limit))

    printed = run_program(sys.executable, "-m", "mottrack", *words, status=status, preexec_fn=cap)
    assert "Traceback" not in printed
    return printed


def killed_when(is_time, *words):
    with subprocess.Popen([sys.executable, "-m", "mottrack", *map(str, words)]) as process:
        while not is_time():
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()


def size(path):
    return Path(path).stat().st_size if Path(path).exists() else 0


def playable_frames(path):
    count = 0
    with suppress(DamagedSourceError):
        for _ in VideoReader(Path(path)):
            count += 1
    return count


@pytest.mark.parametrize("ending", ["kill", "disk"])
def test_track_keeps_whole_rows_and_playable_video_under_partial_names(cli, ending):
    write_video(Path("a.mp4"), [texture(160, 120, n % 7) for n in range(1500)], codec="mpeg4")
    write_rows(Path("det.txt"), [(n, -1, 5, 5, 20, 40, 1) for n in range(1, 1501)])
    words = ("track", "a.mp4", *STORED, "output=out")
    if ending == "kill":
        killed_when(lambda: size("out/a.partial.mp4") > 600_000, *words)
    else:
        cli(*words[:-1], "render=false")  # so that no compiled code is left to be written
        assert "large" in capped(*words, status=1, file_bytes=600_000)
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.partial.mp4", "a.partial.txt", "a.partial.yaml"]
    assert read_rows("out/a.partial.txt").shape[1] == 10 and playable_frames("out/a.partial.mp4") >= 25
    assert "partial results" in cli("eval", write_rows(Path("gt/a.txt"), [(1, 1, 5, 5, 9, 9)]), "out", status=2)


@pytest.mark.parametrize("ending", ["kill", "disk"])
def test_compare_resumes_to_the_same_scores(cli, ending):
    write_noisy_dataset(Path("data"), count=1)
    (Path("data/s0")).rename("data/a")
    write_noisy_dataset(Path("data"), count=3, frames=2000)
    words = ("compare", "data", "pipelines=[motion,sort]")
    cli(*words, "output=whole")
    if ending == "kill":
        killed_when(lambda: size("out/results/motion/s0.partial.txt"), *words, "output=out")
    else:
        capped(*words, "output=out", status=1, file_bytes=100_001)
        assert Path("out/results/motion/s0.partial.txt").read_text().endswith(",-1\n")
    assert not Path("out/report.html").exists() and "Kept" in cli(*words, "output=out")
    for path in Path("whole").rglob("*.txt"):
        assert Path("out", *path.parts[1:]).read_text() == path.read_text()


def test_train_resumes_after_a_kill_and_a_full_disk(cli):
    small = ("model.network.backbone=test_resnet", "model.network.channels=8", "model.augment.size=[64,64]")
    words = ("train", f"data={write_coco(Path('coco'))}", *small, "model.pretrained=false", "device=cpu", "output=run")
    words += ("schedule.epochs=25", "schedule.validate_every=99", "schedule.save_every=0")
    killed_when(lambda: size("run/state.safetensors"), *words)
    state = Path("run/state.safetensors").read_bytes()
    capped(*words, status=1, file_bytes=len(state) // 2)
    assert Path("run/state.safetensors").read_bytes() == state and not Path("run/weights.safetensors").exists()
    assert "Resuming" in cli(*words) and Path("run/weights.safetensors").exists()


def write_vast_png(path, side):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    path.parent.mkdir()
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + header
        + chunk(b"IDAT", zlib.compress(bytes(side * (side // 8 + 1))))
        + chunk(b"IEND", b"")
    )


@pytest.mark.parametrize("case", ["picture", "bomb", "video", "detections", "heap", "scored heap", "frame", "id"])
def test_past_a_limit_comes_a_quick_refusal(cli, case):
    row, words = (1, 1, 5, 5, 20, 40, 1), ("track", *STORED)
    heap = [(1, n, 5, 5, 20, 40, 1) for n in range(20_000)]
    rows = {"detections": [row] * 20_001, "frame": [(10**9 + 1, *row[1:])], "id": [(1, 2**53, *row[2:])]}
    write_rows(Path("det.txt"), heap if "heap" in case else rows.get(case, [row]))
    if case in ("picture", "bomb"):
        write_vast_png(Path("vast/1.png"), 10_000 if case == "picture" else 32_000)
        words += ("vast",)
    elif case == "video":
        words += (write_video(Path("wide.avi"), [np.zeros((16, 16_400, 3), np.uint8)], codec="ffv1"),)
    assert "limit" in capped(*(("eval", "det.txt", "det.txt") if case == "scored heap" else words), status=2)


def test_far_frames_large_ids_and_long_chains_cost_nothing_extra(cli):
    rows = [(n, 2 * 10**9, 5, 5, 20, 40, 1) for start in (1, 5 * 10**8, 10**9 - 2) for n in range(start, start + 3)]
    write_rows(Path("data/a/gt/gt.txt"), rows)
    write_rows(Path("data/a/det/det.txt"), rows)
    capped("compare", "data", "pipelines=[motion]", "output=out", status=0)
    assert read_rows("out/results/motion/a.txt")[:, :2].tolist() == [[row[0], n // 3 + 1] for n, row in enumerate(rows)]
    capped("refine", "data/a/gt/gt.txt", "refined.txt", status=0)
    # Each box lies halfway between two of the frame before, so all are one contest.
    write_rows(Path("det.txt"), [(n, i, 20 * i + 10 * n, 5, 30, 40, 1) for n in (1, 2) for i in range(20_000)])
    capped("track", *STORED, "output=chain", status=0)
    assert len(set(read_rows("chain/det.txt")[:, 1])) == 20_000
    write_rows(Path("shifted.txt"), [(n, i, 20 * i + 10 * n + 10, 5, 30, 40, 1) for n in (1, 2) for i in range(20_000)])
    capped("eval", "det.txt", "shifted.txt", status=0)


def test_a_refused_heap_or_image_changes_nothing():
    tracker = mottrack.create_tracker("motion")
    for arguments in ((Detections([[0, 0, 9, 9]] * 2001),), (Detections(), np.zeros((1, 16_385, 3), np.uint8))):
        with pytest.raises(InputError, match="limit"):
            tracker.update(*arguments, time=9)
    assert tracker.update(Detections([[0, 0, 9, 9]]), time=0).ids.tolist() == [1]


def test_opencv_without_its_system_libraries_is_explained(cli):
    Path("cv2.py").write_text('raise ImportError("libGL.so.1: cannot open shared object file")')
    assert "apt install libgl1" in capped("track", write_video(Path("a.mp4"), [texture(64, 64)]), status=2)


@pytest.mark.parametrize("words", [(), ("pipeline=hybrid",)])
def test_the_same_input_gives_the_same_bytes_on_one_core_and_on_all(cli, data, words, monkeypatch):
    words = ("track", data / "video-mot15/TUD-Stadtmitte", "render=false", "device=cpu", *words)
    cli(*words, "output=here")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    run_program(sys.executable, "-m", "mottrack", *words, "output=there")
    assert Path("here/TUD-Stadtmitte.txt").read_bytes() == Path("there/TUD-Stadtmitte.txt").read_bytes() != b""

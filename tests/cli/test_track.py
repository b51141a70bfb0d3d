import errno
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

import mottrack
from builders import moving_texture, read_rows, texture, write_rows, write_sequence, write_video
from mottrack.cli.help import COMMANDS
from mottrack.io.render import colour_of
from mottrack.io.video import VideoReader, VideoWriter

STORED = ("pipeline=motion", "detections=det.txt")


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_examples(cli, command):
    assert f"  mottrack {command}" in cli(command, "--help") and command in cli()


def test_plugins_lists_presets_and_components(cli):
    assert all(name in cli("plugins") for name in ("afos_paper", "hierarchical", "kalman", "stored", "bytetrack"))


def test_a_dataset_gives_tracks_video_scores_and_a_config_that_runs_again(cli, monkeypatch):
    write_sequence(Path("data/a"))
    write_sequence(Path("data/b"), video=False)
    assert "COMBINED" in cli("track", "source=data", *STORED, "propagator.size_noise=0.01", "output=out")
    assert names("out") == ["a.mp4", "a.txt", "a.yaml", "b.txt", "b.yaml"]
    assert read_rows("out/a.txt")[0].tolist() == [1, 1, 13, 11, 20, 40, 0.97, -1, -1, -1]
    frames = list(VideoReader(Path("out/a.mp4")))
    assert len(frames) == 20 and np.abs(frames[0][1][25:45, 12].mean(axis=0) - colour_of(1)).max() < 70
    monkeypatch.chdir("data")
    cli("track", "config=../out/a.yaml", "output=../again", "render=false")
    assert Path("../again/a.txt").read_text() == Path("../out/a.txt").read_text()


def test_the_api_yields_what_the_command_writes(cli):
    cli("track", write_sequence(Path("a")), *STORED, "output=out")
    frames = list(mottrack.track("a", *STORED))
    assert frames[0][0].image is None and frames[5][0].time == 0.2
    corners = np.concatenate([tracks.boxes[:, :2] + 1 for _, tracks in frames])
    assert corners == pytest.approx(read_rows("out/a.txt")[:, 2:4], abs=0.006)


@pytest.mark.parametrize("name", ["a b,c", "x=1", "[é]日本", "http:clip", "${HOME}'#", "2024_01"])
def test_odd_paths(cli, name):
    write_video(Path(f"{name}.mp4"), moving_texture(3))
    write_rows(Path(f"{name}.csv"), [(1, -1, 5, 5, 20, 40, 1)])
    cli("track", f"{name}.mp4", "pipeline=motion", f"detections={name}.csv", f"output={name}")
    assert names(name) == [f"{name}.mp4", f"{name}.txt", f"{name}.yaml"]
    cli("track", f"config={name}/{name}.yaml", "output=again")


def test_nothing_is_overwritten_unasked_and_an_input_never(cli):
    write_video(Path("walk.mp4"), moving_texture(3))
    write_rows(Path("det.txt"), [(1, -1, 5, 5, 20, 40, 1)])
    cli("track", "walk.mp4", *STORED)
    cli("track", "walk.mp4", *STORED)
    assert names("runs") == ["walk", "walk-2"]
    Path("runs/walk/walk.txt").write_text("mine")
    assert "overwrite=true" in cli("track", "walk.mp4", *STORED, "output=runs/walk", status=2)
    assert Path("runs/walk/walk.txt").read_text() == "mine"
    cli("track", "walk.mp4", *STORED, "output=runs/walk", "overwrite=true")
    assert "is an input" in cli("track", "walk.mp4", *STORED, "output=.", "overwrite=true", status=2)
    assert "is an input" in cli("track", *STORED, "output=.", "overwrite=true", status=2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["typo.mp4"], "does not exist"),
        (["a/seqinfo.ini"], "video"),
        (["ftp://user:secret@127.0.0.1/live"], "starts with one of rtsp"),
        (["a", "duration=5"], "for cameras and streams"),
        (["a", "b"], "key=value"),
        (["a", "--render"], "without dashes"),
        ([], "Give a source"),
        (["a", "pipeline=motion"], "detections=FILE"),
        (["a", "pipeline=motion", "detections=other.txt"], "No detections for a"),
        (["a", *STORED, "associator=hierarchical"], "embedder=afos"),
        (["a", *STORED, "output=a/seqinfo.ini"], "not a folder"),
        (["a", "pipeline=motion", "detections=percent.txt"], "score_range=[0,100]"),
        (["a", "detector.weights=missing.safetensors"], "missing.safetensors"),
        (["a", "detector.weights=percent.txt"], "percent.txt is not a whole safetensors"),
        (["a", "pipeline=afos_paper"], "detector.weights=FILE"),
        (["a", "device=cuda:99"], "CUDA"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cli, words, message):
    write_sequence(Path("a"))
    write_rows(Path("percent.txt"), [(1, -1, 5, 5, 20, 40, 97)])
    printed = cli("track", *words, status=2)
    assert message in printed and printed.count("\n") == 1
    assert names(".") == ["a", "percent.txt"]


def test_stored_detections_run_without_pixels_under_the_default_preset(cli):
    cli("track", write_sequence(Path("a"), video=False), "detections=det.txt", "output=out")
    assert len(read_rows("out/a.txt")) == 40


def test_stored_classes_and_embeddings_are_used(cli):
    write_rows(Path("det.txt"), [(n, -1, 5, 5, 20, 40, 1, 3, -1, -1, 0.6, 0.8) for n in (1, 2)])
    cli("track", *STORED, "associator=hierarchical", "output=out")
    assert read_rows("out/det.txt")[:, 7:].tolist() == [[-1, 3, -1]] * 2


def test_an_empty_result_is_explained(cli):
    write_rows(Path("det.txt"), [(1, -1, 5, 5, 20, 40, 0.1), (2, -1, 5, 5, 20, 40, 0.2), (2, -1, 5, 5, 0, 4, 0.2)])
    printed = cli("track", *STORED)
    assert "0.10 to 0.20" in printed and "Dropped 1" in printed


def test_a_truncated_video_gives_results_a_message_and_a_failure(cli):
    path = write_video(Path("cut.mkv"), [texture(160, 120, seed) for seed in range(60)])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    write_rows(Path("det.txt"), [(n, -1, 5, 5, 20, 40, 1) for n in range(1, 61)])
    assert "cut short" in cli("track", path, *STORED, "output=out", status=2)
    assert 20 < len(read_rows("out/cut.txt")) == len(list(VideoReader(Path("out/cut.mp4")))) < 40


def test_a_full_disk_leaves_partial_files_that_play(cli, monkeypatch):
    write = VideoWriter.write

    def write_until_full(self, seconds, image):
        if seconds > 0.3:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(self, seconds, image)

    monkeypatch.setattr(VideoWriter, "write", write_until_full)
    assert "No space" in cli("track", write_sequence(Path("a")), *STORED, "output=out", status=1)
    assert names("out") == ["a.partial.mp4", "a.partial.txt", "a.partial.yaml"]
    assert len(list(VideoReader(Path("out/a.partial.mp4")))) == 8


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_keeps_whole_rows_under_a_partial_name(tmp_path, stop):
    write_rows(tmp_path / "det.txt", [(n, -1, 5, 5, 20, 40, 1) for n in [*range(1, 2000), 9_000_000]])
    command = [sys.executable, "-m", "mottrack", "track", *STORED, "associator.life.max_lost=1e9", "output=out"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        partial = tmp_path / "out/det.partial.txt"
        while process.poll() is None and not (partial.exists() and partial.stat().st_size):
            time.sleep(0.02)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 1 and "det.txt" not in names(tmp_path / "out")
    assert read_rows(partial).shape[1] == 10


def test_refine_reports_its_gain(cli):
    truth = read_rows(write_sequence(Path("data/a"), video=False) / "gt/gt.txt")
    write_rows(Path("results/a.txt"), truth[(truth[:, 0] < 8) | (truth[:, 0] > 12)])
    assert "MOTA 75.0 -> 100.0" in cli("refine", "results=results", "data=data", "output=out")


@pytest.mark.parametrize("words", [(), ("pipeline=hybrid", "detect_every=2"), ("pipeline=siammt", "seeds=seeds.txt")])
def test_grey_deep_transparent_and_changing_pictures_are_tracked_and_rendered(cli, words):
    Path("odd").mkdir()
    write_rows(Path("seeds.txt"), [(1, 1, 20, 20, 30, 30)])
    odd = texture(101, 75)
    pictures = [
        odd,
        odd[..., 0],
        odd.astype(np.uint16) * 257,
        cv2.cvtColor(odd, cv2.COLOR_BGR2BGRA),
        texture(64, 99),
        odd[:1, :1],
    ]
    for number, picture in enumerate(pictures):
        cv2.imwrite(f"odd/{number}.png", picture)
    cli("track", "odd", *words, "output=out")
    assert [image.shape for _, image in VideoReader(Path("out/odd.mp4"))] == [(76, 102, 3)] * 6
    assert "siammt" not in str(words) or read_rows("out/odd.txt")[:4, 2] == pytest.approx([20] * 4, abs=2)


def test_a_truncated_jpeg_is_reported(cli):
    Path("cut").mkdir()
    whole = cv2.imencode(".jpg", texture(320, 240))[1].tobytes()
    Path("cut/1.jpg").write_bytes(whole)
    Path("cut/2.jpg").write_bytes(whole[: len(whole) // 2])
    assert "2.jpg" in cli("track", "cut", status=2)


def test_several_bare_sources_and_a_list_of_them(cli):
    for name in ("a,1", "b"):
        write_video(Path(f"{name}.mp4"), moving_texture(2))
    for output, words in (("bare", ("a,1.mp4", "b.mp4")), ("list", ('source=["a,1.mp4",b.mp4]',))):
        cli("track", *words, "render=false", f"output={output}")
        assert names(output) == ["a,1.txt", "a,1.yaml", "b.txt", "b.yaml"]
    assert "share one result file" in cli("track", "b.mp4", "./b.mp4", status=2)

"""Whole commands on small and large inputs: start-up, frame size, rendering, streams, objects and training."""

import itertools
import sys
import tempfile
import time
from fractions import Fraction
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import mottrack
from mottrack.io.results import format_rows
from mottrack.io.sources import find_sequences
from mottrack.io.video import VideoWriter
from timing import print_row, run_parts, run_program, side_by_side

command = partial(run_program, sys.executable, "-m", "mottrack")


def write_video(data: Path, path: Path, size: tuple[int, int], count: int) -> Path:
    """The start of MOT17-09, at another size."""
    writer = VideoWriter(path, Fraction(30))
    for number, _, image in itertools.islice(find_sequences(data / "video-mot17/MOT17-09-FRCNN")[0].read(), count):
        writer.write(number / 30, np.asarray(cv2.resize(image, size), np.uint8))
    writer.close()
    return path


def start_up(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        short = write_video(data, Path(folder, "short.mp4"), (640, 480), 10)
        jobs = {
            "import hydra": partial(run_program, sys.executable, "-c", "import hydra"),
            "mottrack --help": partial(command, "--help"),
            "mottrack track, 10 frames": partial(command, "track", short, "device=cpu", cwd=folder),
        }
        for name, seconds in side_by_side(jobs, 5).items():
            print_row(name, f"{seconds:.3f} s")


def rendering(data: Path) -> None:
    print_row("mottrack track", "Frames", "Seconds, render=false", "Rendered", "Ratio", "Peak MB")
    with tempfile.TemporaryDirectory() as folder:
        videos = {
            "PETS09-S2L1, 768×576": find_sequences(data / "video-mot15/PETS09-S2L1")[0].video,
            "MOT17-09, 1080p": find_sequences(data / "video-mot17/MOT17-09-FRCNN")[0].video,
            "The same, enlarged to 4K": write_video(data, Path(folder, "4k.mp4"), (3840, 2160), 150),
        }
        for name, video in videos.items():
            run = partial(command, "track", video, "device=cpu", cwd=folder)
            rounds = [(run("render=false")[0], *run()[:2]) for _ in range(3)]
            plain, rendered, memory = np.median(rounds, axis=0).tolist()
            frames = find_sequences(video or Path())[0].timing()[1]
            print_row(name, frames, plain, rendered, f"{rendered / plain:.2f}x", round(memory))


def objects(data: Path) -> None:
    print_row("pipeline=motion", "Frames", "Seconds", "Peak MB")
    with tempfile.TemporaryDirectory() as folder:
        for count, frames in ((1, 10), (20, 10_000), (2000, 500)):
            rng, path = np.random.default_rng(0), Path(folder, f"{count}.txt")
            start, speed = rng.uniform(0, 150 * count**0.5, (count, 2)), rng.normal(0, 1, (count, 2))
            places = (start + number * speed + rng.normal(0, 0.5, (count, 2)) for number in range(frames))
            ids, scores = np.full(count, -1), np.full(count, 0.9)
            rows = (format_rows(n, ids, np.hstack([at, at + [30, 70]]), scores, None) for n, at in enumerate(places, 1))
            with path.open("w") as file:
                file.writelines(rows)
            print_row(
                f"{count} objects", frames, *command("track", "pipeline=motion", f"detections={path}", cwd=folder)[:2]
            )


def streams(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        video = write_video(data, Path(folder, "video.mp4"), (640, 480), 200)
        for count in (1, 8):
            paths = [Path(folder, f"{count}-{place}.mp4") for place in range(count)]
            for path in paths:
                path.symlink_to(video)
            times = [time.perf_counter() for _ in mottrack.track_many(paths, "device=cpu")][40:]
            print_row(f"track_many, {count} in VGA", f"{(len(times) - 1) / (times[-1] - times[0]):.0f} fps in all")


def training(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        words = ("train", f"data={data}/coco-people/val.json", "model.weights=shipped", "device=cpu")
        short, long = (command(*words, f"schedule.epochs={epochs}", cwd=folder)[0] for epochs in (1, 3))
        print_row("Training AFOS", f"{400 / (long - short):.0f} images a second")


if __name__ == "__main__":
    # Those that report memory come first: a child's peak starts from that of its parent.
    run_parts(__doc__, objects, start_up, rendering, streams, training)

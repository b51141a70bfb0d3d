"""mottrack beside BoxMOT, Roboflow's trackers and Ultralytics.

PEERS_PYTHON names the Python of an environment with: pip install boxmot trackers ultralytics openvino
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import mottrack
from commands import hota
from mottrack.io.sources import find_sequences
from peers import PEERS
from timing import print_row, run_parts, run_program, side_by_side

HERE = Path(__file__).parent
SETS = (
    ("MOT17-val-half", "yolox.txt"),
    ("MOT17-val-half", "det.txt"),
    ("DanceTrack-13", "det.txt"),
    ("MOT15-train", "det.txt"),
)


def peer(*words: object) -> float:
    return float(run_program(os.environ.get("PEERS_PYTHON", sys.executable), HERE / "peers.py", *words)[2])


def accuracy(data: Path) -> None:
    print_row("HOTA", *map(" ".join, SETS), "µs per update, on the first")
    with tempfile.TemporaryDirectory() as folder:
        own_time = run_program(
            sys.executable, HERE / "peers.py", "track", "mottrack", data / SETS[0][0], folder, SETS[0][1]
        )
    scores = [hota(data / name, "pipeline=motion", f"detections={file}") for name, file in SETS]
    print_row("motion", *scores, round(float(own_time[2])))
    for name in list(PEERS)[1:]:
        scores, times = [], []
        for dataset, file in SETS:
            with tempfile.TemporaryDirectory() as folder:
                times.append(peer("track", name, data / dataset, folder, file))
                scores.append(mottrack.evaluate(data / dataset, folder).combined["HOTA"])
        print_row(name, *scores, round(times[0]))


def yolo(data: Path) -> None:
    """All with decoding, and without loading or the first 20 frames. Only mottrack tracks as well."""
    folder = data / "video-mot15/PETS09-S2L1"
    sequence = find_sequences(folder)[0]

    def rate(frames: Iterable[object]) -> float:
        times = [time.perf_counter() for _ in frames][20:]
        return (len(times) - 1) / (times[-1] - times[0])

    tracker = mottrack.create_tracker("afos", "device=cpu")
    jobs: dict[str, Callable[[], float]] = {
        "mottrack.track": lambda: rate(mottrack.track(folder, "device=cpu")),
        "tracker.update": lambda: rate(tracker.update(image=image) for _, _, image in sequence.read()),
        "YOLO26n, torch": partial(peer, "yolo", sequence.video, "torch"),
        "YOLO26n, OpenVINO": partial(peer, "yolo", sequence.video, "openvino"),
    }
    rounds = [[job() for job in jobs.values()] for _ in range(3)]
    rates = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print_row("PETS09-S2L1", "Frames per second", "mottrack.track against it")
    for name, each in zip(jobs, rates, strict=True):
        print_row(name, each, f"{rates[0] / each:.2f}x")


def comparing(data: Path) -> None:
    """Whole commands. The peer runs ByteTrack, which is the faster of its two."""
    dataset, presets = data / "MOT17-val-half", "pipelines=[motion,bytetrack,botsort,ocsort,sort]"

    def ours() -> None:
        with tempfile.TemporaryDirectory() as folder:
            run_program(
                sys.executable, "-m", "mottrack", "compare", dataset, presets, "detections=yolox.txt", cwd=folder
            )

    def theirs() -> None:
        with tempfile.TemporaryDirectory() as folder:
            peer("track", "trackers ByteTrack", dataset, folder, "yolox.txt")
            run_program(sys.executable, HERE / "reference.py", dataset, folder, "MOT17")

    for name, seconds in side_by_side(
        {"compare, five presets": ours, "trackers once, and TrackEval": theirs}, 3
    ).items():
        print_row(name, f"{seconds:.2f} s")


if __name__ == "__main__":
    run_parts(__doc__, accuracy, yolo, comparing)

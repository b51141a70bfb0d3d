"""Accuracy of the presets on stored detections, and the time of `update` beside the fastest peers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyxtrackers
import trackforge

import mottrack
from boxes import DATASETS, load_clips
from commands import hota
from timing import print_row, run_parts, side_by_side

PRESETS = ("motion", "botsort", "bytetrack", "ocsort", "sort")


def accuracy(data: Path) -> None:
    print_row("HOTA", *DATASETS)
    for preset, refined in [*((preset, False) for preset in PRESETS), ("motion", True)]:
        scores = [
            hota(data / f, f"pipeline={preset}", f"detections={d}", refined=refined) for f, d in DATASETS.values()
        ]
        print_row(preset + ", then refine" * refined, *scores)
    print_row("MOT17-11", "YOLOX", "with camera_motion", "Faster R-CNN", "with camera_motion")
    for preset in ("motion", "botsort"):
        runs = [
            (f"detections={file}", f"camera_motion={on}") for file in ("yolox.txt", "det.txt") for on in (False, True)
        ]
        print_row(preset, *(hota(data / "video-mot17/MOT17-11-FRCNN", f"pipeline={preset}", *run) for run in runs))


def crowd(count: int, frames: int) -> list[mottrack.Detections]:
    """People who walk through each other at the density of 200 in a 1080p frame. One box in twenty is missed."""
    rng, extent = np.random.default_rng(0), np.array([1920, 1080]) * (count / 200) ** 0.5
    places, speeds = rng.uniform(0, extent, (count, 2)), rng.normal(0, 1.5, (count, 2))
    halves, found = rng.uniform(0.7, 1.3, (count, 1)) * [18, 45], []
    for frame in range(frames):
        middles = places + frame * speeds
        boxes = np.hstack([middles - halves, middles + halves]) + rng.normal(0, 1, (count, 4))
        seen = rng.permutation(np.flatnonzero(rng.random(count) > 0.05))
        found.append(mottrack.Detections(boxes[seen], 1 - 0.6 * rng.random(len(seen)) ** 3))
    return found


def speed(data: Path) -> None:
    pipeline = mottrack.create_pipeline("motion")

    def from_arrays() -> Callable[[Any], object]:
        update = mottrack.Tracker(pipeline).update
        return lambda arrays: ((tracks := update(mottrack.Detections(*arrays))).ids, tracks.boxes)

    # Per tracker: how to get a fresh one's update, and how to pack a frame for it, which is not timed.
    trackers: dict[str, tuple[Callable[[], Any], Callable[[mottrack.Detections], Any]]] = {
        "mottrack": (lambda: mottrack.Tracker(pipeline).update, lambda frame: frame),
        "with Detections(), ids and boxes": (from_arrays, lambda frame: (frame.boxes, frame.scores)),
        "pyxtrackers": (lambda: pyxtrackers.BYTETracker().update, lambda f: np.column_stack([f.boxes, f.scores])),
        "trackforge": (
            lambda: trackforge.BYTETRACK().update,
            lambda f: [([x, y, r - x, b - y], s, 0) for x, y, r, b, s in np.column_stack([f.boxes, f.scores]).tolist()],
        ),
    }
    print_row("Microseconds per frame", *trackers, "against the faster peer")
    loads = {"MOT17-val-half, YOLOX": [clip.frames for clip in load_clips(data, "MOT17 YOLOX")]}
    loads |= {"200 objects": [crowd(200, 300)], "2,000 objects": [crowd(2000, 60)]}
    for load, streams in loads.items():

        def job(make: Callable[[], Any], packed: list[list[Any]]) -> Callable[[], None]:
            def run() -> None:
                for frames in packed:
                    update = make()
                    for frame in frames:
                        update(frame)

            return run

        jobs = {name: job(make, [[pack(f) for f in s] for s in streams]) for name, (make, pack) in trackers.items()}
        times = [1e6 * t / sum(map(len, streams)) for t in side_by_side(jobs, 3 if "2,000" in load else 11).values()]
        print_row(load, *times, f"{min(times[2:]) / times[0]:.2f}x")


if __name__ == "__main__":
    run_parts(__doc__, accuracy, speed)

"""Long runs: time per frame and memory in each tenth. Objects keep coming and going, so IDs keep growing."""

import itertools
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import mottrack
from mottrack.io.sources import find_sequences
from mottrack.io.stored import StoredDetector
from timing import print_row, run_parts


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def soak(name: str, frames: int, advance: Callable[[], mottrack.Tracks]) -> None:
    """A fixed piece of work is timed in between, as a control: it tells a slower machine from a slower tracker."""
    times, controls, memory, highest = [], [], [], 0
    for _ in range(10):
        spent = np.zeros(2)
        for _ in range(100):
            start = time.perf_counter()
            for _ in range(frames // 1000):
                tracks = advance()
            middle, highest = time.perf_counter(), max(highest, tracks.ids.max(initial=0))
            sum(range(200_000))
            spent += middle - start, time.perf_counter() - middle
        times.append(1e6 * spent[0] / (frames / 10))
        controls.append(1e3 * spent[1])
        memory.append(resident_megabytes())
    print_row(f"{name}: {frames:,} frames, {highest:,} IDs", *range(1, 11), "Last against second")
    for label, values in (("µs per frame", times), ("MB", memory), ("Control, ms", controls)):
        print_row(label, *map(float, values), f"{values[-1] / values[1] - 1:+.1%}")


def motion(data: Path) -> None:
    folder = data / "MOT17-val-half/MOT17-02-FRCNN"
    stored = StoredDetector("yolox.txt").for_sequence(folder.name, folder)
    # A tenth is a whole number of turns, so all have the same load.
    detections = itertools.cycle(stored.detect([mottrack.Frame(number, 0) for number in range(1, 251)]))
    tracker = mottrack.create_tracker("motion")
    soak("motion", 1_000_000, lambda: tracker.update(next(detections)))


def default(data: Path) -> None:
    def video() -> Iterator[np.ndarray]:
        while True:
            yield from (
                read[2] for read in itertools.islice(find_sequences(data / "video-mot15/PETS09-S2L1")[0].read(), 500)
            )

    tracker, images = mottrack.create_tracker("afos", "fps=7"), video()
    soak("afos", 20_000, lambda: tracker.update(image=next(images)))


if __name__ == "__main__":
    run_parts(__doc__, motion, default)

"""The default pipeline: HOTA on video-mot15 along each path, and its speed on the CPU beside DETR-R50.

Downloads facebook/detr-resnet-50.
"""

import itertools
import time
from pathlib import Path

import mottrack
from commands import scored
from timing import print_row, run_parts


def accuracy(data: Path) -> None:
    print_row("", "PETS09-S2L1", "TUD-Stadtmitte", "HOTA", "MOTA", "IDF1")
    for overrides in (
        [],
        ["runtime=torch", "precision=fp32"],
        ["associator.appearance=0"],
        ["associator=hierarchical"],
    ):
        found = scored(data / "video-mot15", *overrides)
        each = [scores["HOTA"] for scores in found.sequences.values()]
        print_row(" ".join(overrides) or "defaults", *each, *(found.combined[key] for key in ("HOTA", "MOTA", "IDF1")))


def beside_detr(data: Path) -> None:
    """Each runs on its own, since a stream that is paused would go on reading ahead."""
    detr, rates = ("detector=hub", "classes=[person]"), []
    print_row("PETS09-S2L1, with decoding", "Frames per second", "Ratio")
    ways = (("DETR-R50 on every frame", detr, 80), ("hybrid, k = 5", ("hybrid", *detr), 400), ("afos", (), 700))
    for name, words, count in ways:
        stream = mottrack.track(data / "video-mot15/PETS09-S2L1", *words, "device=cpu")
        times = [time.perf_counter() for _ in itertools.islice(stream, 40, 41 + count)]
        del stream
        rates.append(count / (times[-1] - times[0]))
        print_row(name, rates[-1], f"{rates[-1] / rates[0]:.1f}x")


if __name__ == "__main__":
    run_parts(__doc__, accuracy, beside_detr)

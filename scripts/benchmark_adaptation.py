"""The gain from adapting AFOS to a camera: it learns from the first half of PETS09-S2L1, and is scored on the second.

The first half is given as images alone, so its ground truth plays no part. Downloads facebook/detr-resnet-50.
"""

import tempfile
import time
from pathlib import Path

import numpy as np

from commands import command, scored
from mottrack.io.boxfile import read_box_file
from mottrack.io.images import as_jpeg
from mottrack.io.sources import find_sequences
from timing import print_row, run_parts


def write_halves(source: Path, folder: Path) -> tuple[Path, Path]:
    sequence, halves = find_sequences(source)[0], (folder / "first", folder / "second")
    rate, length = sequence.timing()
    middle = (length or 0) // 2
    for half in halves:
        (half / "img1").mkdir(parents=True)
        (half / "seqinfo.ini").write_text(f"[Sequence]\nframeRate={rate}\n")
    for number, _, image in sequence.read():
        (halves[number > middle] / "img1" / f"{number:06}.jpg").write_bytes(as_jpeg(image, quality=98))
    truth = read_box_file(source / "gt/gt.txt").values
    truth[:, 0] -= middle
    (halves[1] / "gt").mkdir()
    np.savetxt(halves[1] / "gt/gt.txt", truth[truth[:, 0] > 0], "%g", ",")
    return halves


def adaptation(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        first, second = write_halves(data / "video-mot15/PETS09-S2L1", Path(folder))
        start = time.perf_counter()
        command("train", f"data={first}", "teacher=hub", f"output={folder}/run")
        print_row("Seconds to label and train", time.perf_counter() - start)
        fields = ("HOTA", "DetA", "AssA", "MOTA", "IDF1")
        print_row("Second half", *fields)
        for name, overrides in {
            "Shipped": [],
            "Adapted": [f"detector.weights={folder}/run/weights.safetensors"],
            "The teacher": ["pipeline=hub", "classes=[person]"],
        }.items():
            scores = scored(second, *overrides).combined
            print_row(name, *(scores[field] for field in fields))


if __name__ == "__main__":
    run_parts(__doc__, adaptation)

"""The default pipeline: HOTA on video-mot15, speed on the CPU beside DETR-R50, and peak memory.

Downloads facebook/detr-resnet-50.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import mottrack
from commands import scored
from mottrack.io.sources import find_sequences
from mottrack.io.video import VideoWriter
from timing import print_row, run_parts, side_by_side

DETR_FRAMES = 20


def accuracy(data: Path) -> None:
    print_row("", "PETS09-S2L1", "TUD-Stadtmitte", "HOTA", "MOTA", "IDF1")
    for overrides in ([], ["associator.appearance=0"], ["associator=hierarchical"]):
        found = scored(data / "video-mot15", *overrides)
        each = [scores["HOTA"] for scores in found.sequences.values()]
        print_row(" ".join(overrides) or "defaults", *each, *(found.combined[key] for key in ("HOTA", "MOTA", "IDF1")))


def speed(data: Path) -> None:
    import torch
    from transformers import DetrForObjectDetection

    folder = data / "video-mot15/PETS09-S2L1"
    sequence, detr = find_sequences(folder)[0], DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()
    tracker = mottrack.create_tracker("afos", "device=cpu")

    def run_detr() -> None:
        # At the video's own 768 x 576, not its usual 800 pixels, and channels last: both are kind to it.
        for _, _, image in itertools.islice(sequence.read(), DETR_FRAMES):
            with torch.inference_mode():
                detr(pixel_values=torch.from_numpy(image).flip(2)[None].permute(0, 3, 1, 2) / 58.0 - 2)

    jobs = {
        "mottrack.track, with loading the model": lambda: sum(1 for _ in mottrack.track(folder, "device=cpu")),
        "tracker.update, frame by frame": lambda: [tracker.update(image=image) for _, _, image in sequence.read()],
        "DETR-R50": run_detr,
    }
    counts = [sequence.timing()[1] or 0] * 2 + [DETR_FRAMES]
    rates = [count / seconds for count, seconds in zip(counts, side_by_side(jobs, 1).values(), strict=True)]
    print_row("With decoding", "Frames per second", "Against DETR-R50")
    for name, rate in zip(jobs, rates, strict=True):
        print_row(name, rate, f"{rate / rates[-1]:.1f}x")


def whole_command(data: Path) -> None:
    print_row("mottrack track", "Frames", "Seconds", "Peak MB")
    sequence = find_sequences(data / "video-mot15/PETS09-S2L1")[0]
    with tempfile.TemporaryDirectory() as folder:
        for repeats in (1, 4):
            writer = VideoWriter(Path(folder, f"PETS-{repeats}x.mp4"), Fraction(10))
            for index, (_, _, image) in enumerate(frame for _ in range(repeats) for frame in sequence.read()):
                writer.write(index / 10, image)
            writer.close()
        short, long = Path(folder, "PETS-1x.mp4"), Path(folder, "PETS-4x.mp4")
        hd = data / "video-mot17/MOT17-09-FRCNN/video.mp4"
        for video, render in ((short, False), (short, True), (long, True), (hd, True)):
            words = [sys.executable, "-m", "mottrack", "track", str(video), f"render={render}", "device=cpu"]
            start = time.perf_counter()
            with subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            seconds, frames = time.perf_counter() - start, find_sequences(video)[0].timing()[1]
            print_row(f"{video.name}, render={render}", frames, seconds, usage.ru_maxrss // 1000)


if __name__ == "__main__":
    # The commands come first: a child's peak memory starts from that of its parent.
    run_parts(__doc__, whole_command, accuracy, speed)

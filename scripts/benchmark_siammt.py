"""SiamMT beside OpenCV's CSRT and per-object SiamFC, and hybrid tracking. Writes docs/siammt-speed.png.

CSRT needs opencv-contrib-python in place of opencv-python.
"""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import mottrack
from commands import hota, scored
from mottrack.arrays import Floats, Image
from mottrack.geometry import from_corner_and_size
from mottrack.io.results import format_rows
from mottrack.io.scene import Scene
from mottrack.io.sources import find_sequences
from mottrack.runner.run import Run
from mottrack_siammt.checkpoint import FILES
from mottrack_siammt.network import Architecture, SiamNetwork
from timing import print_row, run_parts

SIZES = {"VGA": (640, 480), "HD720": (1280, 720)}
COUNTS = (1, 2, 5, 10, 20, 40, 60, 100)


class Csrt(mottrack.Propagator):
    """One CSRT tracker per object, spread over all cores. Where one gives up, its last box stands."""

    needs_pixels = True

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))

    def encode(self, frames: list[mottrack.Frame]) -> list[Image]:
        return [frame.pixels for frame in frames]

    def start(self, boxes: Floats, features: Image) -> dict[str, Any]:
        trackers = np.array([cv2.TrackerCSRT.create() for _ in boxes])  # type: ignore[attr-defined]
        limits = np.array(features.shape[1::-1])
        corners = boxes[:, :2].clip(0, limits - 8)
        inside = np.hstack([corners, (np.minimum(boxes[:, 2:], limits) - corners).clip(min=8)]).round().astype(int)
        for tracker, box in zip(trackers, inside.tolist(), strict=True):
            tracker.init(features, box)
        return {"trackers": trackers}

    def predict(self, tracks: mottrack.TrackTable, elapsed: float, features: Image) -> None:
        for row, (found, box) in enumerate(
            self._pool.map(lambda each: each.update(features), tracks.state["trackers"])
        ):
            if found:
                tracks.boxes[row] = from_corner_and_size(np.array([box], dtype=float))[0]

    def correct(self, tracks: mottrack.TrackTable, features: Image) -> None:
        raise NotImplementedError("The benchmark runs no detector.")


def csrt_pipeline() -> mottrack.Pipeline:
    return mottrack.Pipeline(Csrt(), mottrack.create_pipeline("motion").associator)


def accuracy(data: Path) -> None:
    for dataset, seeds, protocol in (("single-object", "gt", "otb"), ("video-mot15", "restart", "vot")):
        ours = scored(data / dataset, "pipeline=siammt", f"seeds={seeds}", protocol=protocol)
        with tempfile.TemporaryDirectory() as folder:
            for sequence in find_sequences(data / dataset):
                run = Run(csrt_pipeline(), sequence, seeds)
                rows = [format_rows(frame.number, t.ids, t.boxes, t.scores, None) for frame, t in run]
                Path(folder, f"{sequence.name}.txt").write_text("".join(rows))
            theirs = mottrack.evaluate(data / dataset, folder, protocol=protocol)
        print_row(dataset, *(f"{who} {field}" for who in ("SiamMT", "CSRT") for field in ours.combined))
        for name, scores in ours.sequences.items():
            print_row(name, *scores.values(), *theirs.sequences[name].values())
        print_row("combined", *ours.combined.values(), *theirs.combined.values())


def plain_path(data: Path) -> None:
    for words in ((), ("runtime=torch", "precision=fp32")):
        found = scored(data / "single-object", "pipeline=siammt", "seeds=gt", *words, protocol="otb")
        print_row(
            " ".join(words) or "defaults", *found.combined.values(), *(s["AUC"] for s in found.sequences.values())
        )


def hybrid(data: Path) -> None:
    dataset, stored = data / "video-mot17", "detections=yolox.txt"
    print_row("motion on every frame", every := hota(dataset, "pipeline=motion", stored))
    for k in (5, 10):
        for propagator in ("siammt_hybrid", "kalman"):
            score = hota(dataset, "pipeline=hybrid", stored, f"detect_every={k}", f"propagator={propagator}")
            print_row(f"k = {k}, {propagator}", score, f"{score / every:.1%}")


def frames_per_second(pipeline: mottrack.Pipeline, count: int, size: tuple[int, int], budget: float = 1.0) -> float:
    """By the median time of `update`, over up to 60 frames of a drawn scene with objects of about 44 pixels."""
    scene, tracker, times = Scene(count, *size, side=44), mottrack.Tracker(pipeline), []
    tracker.add(scene.frame(0)[1])
    for index in range(62):
        image, start = scene.frame(index)[0], time.perf_counter()
        tracker.update(image=image)
        times.append(time.perf_counter() - start)
        if index >= 3 and sum(times[2:]) > budget:
            break
    return float(1 / np.median(times[2:]))


def speed(data: Path) -> None:
    from matplotlib.figure import Figure

    with tempfile.TemporaryDirectory() as folder:
        # Untrained weights cost the same. The boxes keep their size, so the load stays that of the scene.
        FILES.save(
            SiamNetwork(Architecture("alexnet", context=0.5, refiner=False)), path := Path(folder, "alexnet"), {}
        )
        paper = ("device=cpu", f"propagator.weights={path}", "propagator.scale_rate=0")
        pipelines = {
            "SiamMT": mottrack.create_pipeline("siammt", "device=cpu"),
            "CSRT": csrt_pipeline(),
            "SiamMT, paper's backbone": mottrack.create_pipeline("siammt_paper", *paper),
            "SiamFC, paper's backbone": mottrack.create_pipeline("siammt_paper", "propagator=siamfc", *paper),
        }
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, (label, size) in zip(figure.subplots(1, 2, sharey=True), SIZES.items(), strict=True):
        print_row(f"Frames per second, {label}", *COUNTS)
        for name, pipeline in pipelines.items():
            rates = [frames_per_second(pipeline, count, size, 4.0 if count == 60 else 0.5) for count in COUNTS]
            print_row(name, *(f"{rate:.3g}" for rate in rates))
            axes.plot(COUNTS, rates, marker="o", markersize=4, label=name)
        axes.set(title=label, xlabel="objects", ylabel="frames per second", yscale="log")
        axes.grid(alpha=0.3)
        axes.label_outer()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs/siammt-speed.png", dpi=100)
    print_row("SiamMT, one object in 1080p", frames_per_second(pipelines["SiamMT"], 1, (1920, 1080)))


if __name__ == "__main__":
    run_parts(__doc__, accuracy, plain_path, hybrid, speed)

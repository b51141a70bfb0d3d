"""AFOS and SiamMT on a GPU, from frames in host memory to tracks. It needs no data and no video library.

The papers' networks have untrained weights. So AFOS's threshold is set to pass 300 proposals, and SiamMT's boxes
keep their size. `--device cpu --frames 2` tries the script itself without a GPU.
"""

import argparse
import itertools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

import mottrack
from mottrack.io.scene import Scene
from mottrack.pipeline import Observation
from mottrack.runtime.eager import TorchEngine
from mottrack_afos import network as afos
from mottrack_afos.checkpoint import FILES as AFOS_FILES
from mottrack_afos.graphs import graphs_of
from mottrack_afos.predictor import Prediction
from mottrack_siammt import network as siammt
from mottrack_siammt.checkpoint import FILES as SIAMMT_FILES
from timing import print_row

PROPOSALS = 300


def rate(advance: Callable[[Any], object], scene: Scene, frames: int) -> float:
    """Calls per second, after as many to warm up as a CUDA graph needs. Each call ends with tracks on the host."""
    images, times = [scene.frame(index)[0] for index in range(min(frames, 60))], []
    for image in itertools.islice(itertools.cycle(images + images[::-1]), frames + min(frames, 10)):
        advance(image)
        times.append(time.perf_counter())
    return frames / (times[-1] - times[-1 - frames])


def paper_afos(device: str, frames: int, folder: Path) -> tuple[float, float]:
    scene, size = Scene(30, 1088, 608), (1088, 608)
    network = afos.AfosNetwork(afos.Architecture("darknet53", 256, 512, 3, shared_heads=False)).to(device)
    with torch.no_grad():  # batch statistics, without which random features fade to nothing
        for layer in network.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1.0
        network(torch.from_numpy(scene.frame(0)[0])[None].to(device))
    AFOS_FILES.save(network.eval(), folder / "afos", {})
    engines: list[Any] = [TorchEngine(graph.module, device) for graph in graphs_of(network)]
    least = np.sort(engines[0](scene.frame(0)[0][None])[0][0])[-PROPOSALS]
    load = (f"detector.nms.min_score={least:.9f}", f"score_range=[0,{least:.9f}]")
    pipeline = mottrack.create_pipeline("afos_paper", f"detector.weights={folder / 'afos'}", f"device={device}", *load)
    ours, eager, detector = mottrack.Tracker(pipeline), mottrack.Tracker(pipeline), pipeline.detector

    def plainly(image: Any) -> object:
        boxes, scores, embeddings = Prediction(engines, image, size).detect(detector.nms)  # type: ignore[union-attr]
        return eager.update(mottrack.Detections(boxes, scores, embeddings=embeddings))

    return rate(lambda image: ours.update(image=image), scene, frames), rate(plainly, scene, frames)


def paper_siammt(device: str, frames: int, folder: Path) -> tuple[float, float]:
    SIAMMT_FILES.save(
        siammt.SiamNetwork(siammt.Architecture("alexnet", context=0.5, refiner=False)), folder / "siam", {}
    )
    scene, rates = Scene(60, 640, 480, side=44), []
    words = ("siammt_paper", f"propagator.weights={folder / 'siam'}", "propagator.scale_rate=0", f"device={device}")
    for is_plain in (False, True):
        tracker = mottrack.create_tracker(*words, *("propagator.reference=true", "precision=fp32") * is_plain)
        tracker.add(scene.frame(0)[1])
        rates.append(rate(lambda image, each=tracker: each.update(image=image), scene, frames))  # type: ignore[misc]
    return rates[0], rates[1]


def eight_streams(device: str, frames: int) -> float:
    """The scene has no people, so the tracker is given 30 boxes a frame in place of what AFOS finds."""
    pipeline, scene = mottrack.create_pipeline("afos", f"device={device}"), Scene(30, 768, 576)
    trackers, numbers = [mottrack.Tracker(pipeline) for _ in range(8)], itertools.count(1)
    load = mottrack.Detections(scene.frame(0)[1], embeddings=np.eye(30, 128))

    def advance(image: Any) -> None:
        number = next(numbers)
        for tracker, seen in zip(
            trackers, pipeline.observe([mottrack.Frame(number, number / 30, image) for _ in trackers]), strict=True
        ):
            tracker.step(Observation(seen.frame, load, seen.features))

    return 8 * rate(advance, scene, frames)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--frames", type=int, default=300)
    device, frames = vars(parser.parse_args()).values()
    if device != "cpu" and not torch.cuda.is_available():
        raise SystemExit("There is no CUDA GPU.")
    print_row("CPU" if device == "cpu" else torch.cuda.get_device_name(device), "fps", "Eager fp32", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        for name, measure in (
            ("The paper's AFOS, 1088×608", paper_afos),
            ("The paper's SiamMT, 60 objects", paper_siammt),
        ):
            fast, plain = measure(device, frames, Path(folder))
            print_row(name, fast, plain, f"{fast / plain:.1f}x")
    print_row("AFOS, 8 streams", eight_streams(device, frames))

"""AFOS as a Detector and as an Embedder."""

from dataclasses import dataclass, field

import torch

from mottrack import Detections, Detector, Embedder, Frame
from mottrack.arrays import Floats, Vectors
from mottrack.errors import InputError, require
from mottrack.learning.device import select_device, select_precision
from mottrack.learning.inference import FrameWorkers, optimize
from mottrack_afos.checkpoint import FILES
from mottrack_afos.predictor import Prediction, Suppression


@dataclass
class _Afos:
    """A loaded network. Two with the same settings share each frame's forward pass."""

    weights: str | None = "shipped"  # or a checkpoint from mottrack train
    input_size: list[int] = field(default_factory=lambda: [768, 480])  # frames are scaled to fit, either way up
    device: str = "auto"
    precision: str = "auto"

    def __post_init__(self) -> None:
        if self.weights is None:
            raise InputError("No weights ship for this configuration. Train some, and give detector.weights=FILE.")
        is_size = len(self.input_size) == 2 and all(32 <= side <= 8192 for side in self.input_size)
        require(is_size, "input_size must be [width,height], each from 32 to 8192.")
        device = select_device(self.device)
        dtype, path = select_precision(self.precision, device), FILES.path(self.weights)
        self._size = (self.input_size[0], self.input_size[1])
        self._key = ("afos", path.resolve(), self._size, device, dtype)
        self._network = FILES.load(path)
        calibration = self._network.calibration.to(device, copy=True)  # too coarse in half precision
        optimize(self._network, torch.zeros(1, 64, 64, 3, dtype=torch.uint8), device, dtype)
        self._network.calibration = calibration
        self._workers = FrameWorkers(device)

    def _predict(self, frame: Frame) -> Prediction:
        if self._key not in frame.cache:
            frame.cache[self._key] = Prediction(self._network, frame.pixels, self._size)
        return frame.cache[self._key]


@dataclass
class AfosDetector(_Afos, Detector):
    """Finds people, each with an embedding."""

    gives_embeddings = True

    nms: Suppression = field(default_factory=Suppression)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.batch_size = 2 * self._workers.count
        category = FILES.format.fields(FILES.path(self.weights or "")).get("category")
        self.class_names = {0: str(category or ("person" if self.weights == "shipped" else "object"))}

    def detect(self, frames: list[Frame]) -> list[Detections]:
        found = self._workers.map(lambda frame: self._predict(frame).detect(self.nms), frames)
        return [Detections(boxes, scores, embeddings=embeddings) for boxes, scores, embeddings in found]


@dataclass
class AfosEmbedder(_Afos, Embedder):
    """Embeds any detector's boxes, by sampling AFOS's embedding map."""

    def embed(self, frames: list[Frame], boxes: list[Floats]) -> list[Vectors]:
        return self._workers.map(lambda job: self._predict(job[0]).embed(job[1]), list(zip(frames, boxes, strict=True)))

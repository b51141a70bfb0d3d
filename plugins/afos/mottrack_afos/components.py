"""AFOS as a Detector and as an Embedder. Once its network has been converted, a CPU runs it without torch."""

from dataclasses import dataclass, field
from typing import Any

from mottrack import Detections, Detector, Embedder, Frame
from mottrack.arrays import Floats, Vectors
from mottrack.errors import InputError, require
from mottrack.runtime.engines import Graph, load_engines
from mottrack.runtime.target import choose_target
from mottrack.runtime.workers import FrameWorkers
from mottrack_afos.files import WEIGHTS
from mottrack_afos.predictor import Prediction, Suppression

_GPU_BATCH = 8


@dataclass
class _Afos:
    """A loaded network. On a CPU, two with the same settings share each frame's forward pass."""

    weights: str | None = "shipped"  # or a checkpoint from mottrack train
    input_size: list[int] = field(default_factory=lambda: [768, 480])  # frames are scaled to fit, either way up
    device: str = "auto"
    precision: str = "auto"
    runtime: str = "auto"

    def __post_init__(self) -> None:
        if self.weights is None:
            raise InputError("No weights ship for this configuration. Train some, and give detector.weights=FILE.")
        is_size = len(self.input_size) == 2 and all(32 <= side <= 8192 for side in self.input_size)
        require(is_size, "input_size must be [width,height], each from 32 to 8192.")
        self._target, self._path = choose_target(self.device, self.precision, self.runtime), WEIGHTS.path(self.weights)
        self._category = WEIGHTS.format.fields(self._path).get("category")
        self._size = (self.input_size[0], self.input_size[1])
        self._key = ("afos", self._path.resolve(), self._size, self._target)
        self._engines: list[Any] = load_engines(self._target, self._path, self._graphs, __name__)
        self._workers = FrameWorkers(self._target)

    def _graphs(self) -> list[Graph]:
        from mottrack_afos.checkpoint import FILES
        from mottrack_afos.graphs import graphs_of

        return graphs_of(FILES.load(self._path))

    def _predict(self, frame: Frame) -> Prediction:
        if self._key not in frame.cache:
            frame.cache[self._key] = Prediction(self._engines, frame.pixels, self._size)
        return frame.cache[self._key]


@dataclass
class AfosDetector(_Afos, Detector):
    """Finds people, or the class that it was trained on, each with an embedding."""

    gives_embeddings = True

    nms: Suppression = field(default_factory=Suppression)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.class_names = {0: str(self._category or ("person" if self.weights == "shipped" else "object"))}
        self.batch_size, self._on_device = 4 * self._workers.count, None
        if self._target.device != "cpu":
            from mottrack_afos.end_to_end import DeviceDetector

            self.batch_size, self._on_device = _GPU_BATCH, DeviceDetector(self._engines[0].module, self._size, self.nms)

    def detect(self, frames: list[Frame]) -> list[Detections]:
        if self._on_device is None:
            return self._workers.map(self._detect, frames)
        found = self._on_device.detect([frame.pixels for frame in frames])
        return [self._detect(frame) if each is None else each for frame, each in zip(frames, found, strict=True)]

    def _detect(self, frame: Frame) -> Detections:
        boxes, scores, embeddings = self._predict(frame).detect(self.nms)
        return Detections(boxes, scores, embeddings=embeddings)

    def exported(self, frame_size: tuple[int, int] | None) -> Graph:
        import torch

        from mottrack_afos.end_to_end import EndToEnd

        (width, height), dense = frame_size or self._size, self._graphs()[0].module
        model = EndToEnd(dense, width, height, self._size, self.nms)  # type: ignore[arg-type]
        frames = torch.zeros(1, height, width, 3, dtype=torch.uint8)
        return Graph(model, {"frames": frames}, ("boxes", "scores", "embeddings", "is_whole"), free_axes=(0,))


@dataclass
class AfosEmbedder(_Afos, Embedder):
    """Embeds any detector's boxes, by sampling AFOS's embedding map."""

    def embed(self, frames: list[Frame], boxes: list[Floats]) -> list[Vectors]:
        return self._workers.map(lambda job: self._predict(job[0]).embed(job[1]), list(zip(frames, boxes, strict=True)))

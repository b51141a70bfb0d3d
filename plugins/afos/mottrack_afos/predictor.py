"""From images to detections and embeddings, for tracking and for validation alike."""

from dataclasses import dataclass

import cv2
import numpy as np

from mottrack.arrays import Floats, Image, Ints, Vectors
from mottrack.errors import require
from mottrack.geometry import centres, row_ious
from mottrack.io.images import PADDING_GREY, resize
from mottrack.runtime.engines import Engine
from mottrack_afos.enms import enms, vote
from mottrack_afos.grid import fit_for

_MAX_PROPOSALS = 4000
_BLOCK = 32


@dataclass
class Suppression:
    """How proposals become detections. The defaults suit the shipped model."""

    min_score: float = 0.1
    iou: float = 0.5
    similarity: float = 0.6  # -1 gives plain NMS
    certain_iou: float = 0.7
    vote: bool = True

    def __post_init__(self) -> None:
        for name in ("min_score", "iou", "certain_iou"):
            require(0 <= getattr(self, name) <= 1, f"nms.{name} must be from 0 to 1.")


class Prediction:
    """One forward pass over one image, from which both detections and embeddings are read."""

    def __init__(self, engines: list[Engine], image: Image, input_size: tuple[int, int]) -> None:
        """`engines` are those of the network's two graphs."""
        dense, self._embed = engines
        fit = fit_for(image.shape[1], image.shape[0], input_size)
        self._grid, self._zoom, self._limits = fit.grid, fit.zoom, fit.limits
        right, below = fit.padding
        pixels: np.ndarray = np.ascontiguousarray(resize(image, *fit.scaled))
        if right or below:
            pixels = cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(PADDING_GREY,) * 3)
        scores, self._distances, self._appearance = (output[0] for output in dense(pixels[None]))
        self._scores = scores.astype(np.float64)

    def detect(self, suppression: Suppression) -> tuple[Floats, Floats, Vectors]:
        """Boxes in the image's own pixels, their scores and their embeddings, best first."""
        samples = np.flatnonzero(self._scores >= suppression.min_score)
        samples = samples[np.argsort(-self._scores[samples], kind="stable")[:_MAX_PROPOSALS]]
        boxes = self._boxes(samples).clip(0, self._limits)
        inside = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)  # a sample in the padding may have nothing left
        samples, boxes = samples[inside], boxes[inside]
        scores, embeddings = self._scores[samples], self._embeddings(samples)
        kept, survivor = enms(
            boxes, scores, embeddings, suppression.iou, suppression.similarity, suppression.certain_iou
        )
        if suppression.vote:
            boxes = vote(boxes, scores, survivor)
        return boxes[kept], scores[kept], embeddings[kept]

    def embed(self, boxes: Floats) -> Vectors:
        """Embeddings for any boxes: each from the sample near its centre whose own box agrees with it best."""
        near = self._grid.around(centres(boxes * self._zoom))
        agreement = row_ious(np.repeat(boxes, near.shape[1], axis=0), self._boxes(near.ravel())).reshape(near.shape)
        samples = near[np.arange(len(near)), (agreement * (self._scores[near] + 0.1)).argmax(axis=1)]
        return self._embeddings(samples)

    def _boxes(self, samples: Ints) -> Floats:
        return self._grid.boxes(samples, self._distances[samples]) / self._zoom

    def _embeddings(self, samples: Ints) -> Vectors:
        # Runtimes prepare kernels for each length, so it is rounded up. That also spares them an empty input.
        padded = np.resize(samples, (len(samples) // _BLOCK + 1) * _BLOCK)
        return self._embed(self._appearance[self._grid.neighbours[padded]], self._grid.levels[padded])[0][
            : len(samples)
        ]

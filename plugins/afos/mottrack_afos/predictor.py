"""From images to detections and embeddings, for tracking and for validation alike."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch

from mottrack.arrays import Floats, Image, Ints, Vectors
from mottrack.errors import require
from mottrack.geometry import centres, iou_matrix
from mottrack.io.images import PADDING_GREY, resize
from mottrack_afos.enms import enms, vote
from mottrack_afos.grid import STRIDES, Grid, grid_for
from mottrack_afos.network import AfosNetwork

_MAX_PROPOSALS = 4000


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

    def __init__(self, network: AfosNetwork, image: Image, input_size: tuple[int, int]) -> None:
        """The image is scaled to fit `input_size`, which is turned upright for an upright image."""
        self._network, self._device = network, network.mean.device
        height, width = image.shape[:2]
        zoom = min(max(input_size) / max(width, height), min(input_size) / min(width, height))
        scaled = resize(image, max(1, round(width * zoom)), max(1, round(height * zoom)))
        self._zoom = np.tile([scaled.shape[1] / width, scaled.shape[0] / height], 2)
        self._limits = np.tile([width, height], 2)
        below, right = (-side % STRIDES[-1] for side in scaled.shape[:2])
        padded = cv2.copyMakeBorder(scaled, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(PADDING_GREY,) * 3)
        self._grid: Grid = grid_for(padded.shape[1], padded.shape[0])
        with torch.inference_mode():
            logits, distances, self._appearance = network(torch.from_numpy(padded)[None].to(self._device))
            slope, offset = network.calibration.float()
            packed = torch.cat([torch.sigmoid(logits[0, :, None] * slope + offset), distances[0]], 1).cpu().numpy()
        self._scores, self._distances = packed[:, 0].astype(np.float64), packed[:, 1:]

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
        samples = np.empty(len(boxes), dtype=np.int64)
        levels = [np.flatnonzero(self._grid.levels == level) for level in range(len(STRIDES))]
        for index, centre in enumerate(centres(boxes * self._zoom)):
            distances = ((self._grid.points - centre) ** 2).sum(axis=1)
            near = np.concatenate([level[np.argsort(distances[level], kind="stable")[:4]] for level in levels])
            agreement = iou_matrix(boxes[index : index + 1], self._boxes(near))[0]
            samples[index] = near[np.argmax(agreement * (self._scores[near] + 0.1))]
        return self._embeddings(samples)

    def _boxes(self, samples: Ints) -> Floats:
        return self._grid.boxes(samples, self._distances[samples]) / self._zoom

    def _embeddings(self, samples: Ints) -> Vectors:
        with torch.inference_mode():
            chosen = torch.from_numpy(samples).to(self._device)
            return self._network.embed(self._appearance, torch.zeros_like(chosen), chosen).cpu().numpy()

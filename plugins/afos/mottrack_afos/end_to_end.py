"""From frames to detections in tensors of fixed shapes: for a GPU, which then never waits for the host, and for export.

It gives what `Prediction.detect` gives, or says that it could not.
"""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from mottrack import Detections
from mottrack.arrays import Image
from mottrack.io.images import PADDING_GREY, resize_steps
from mottrack.learning.device import upload
from mottrack.runtime.eager import Replayed
from mottrack_afos.graphs import Dense
from mottrack_afos.grid import fit_for
from mottrack_afos.network import patches_at
from mottrack_afos.predictor import Suppression

PROPOSALS, DETECTIONS = 1024, 128
_ROUNDS = 8  # the longest chain of boxes, each suppressing the next, that is resolved


class EndToEnd(nn.Module):
    """Maps B frames of one size, as BGR bytes, to boxes, scores and embeddings, best first and padded with score 0.

    The last output says for each frame whether all its proposals and detections found room.
    """

    def __init__(self, dense: Dense, width: int, height: int, input_size: tuple[int, int], nms: Suppression) -> None:
        super().__init__()
        fit, device = fit_for(width, height, input_size), dense.network.mean.device
        self.dense, self._nms, self._padding = dense, nms, fit.padding
        self._steps, self._count = resize_steps(width, height, *fit.scaled), min(PROPOSALS, len(fit.grid.levels))
        self._points, self._zoom, self._limits, self._sides = (
            torch.tensor(values, dtype=torch.float32, device=device)
            for values in (fit.grid.points, fit.zoom, fit.limits, [-1, -1, 1, 1])
        )
        self._levels, self._neighbours = (
            torch.tensor(v, device=device) for v in (fit.grid.levels, fit.grid.neighbours)
        )

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        all_scores, distances, appearance = self.dense(self._fitted(frames))
        scores, samples = all_scores.topk(self._count)
        corners = self._points[samples].repeat(1, 1, 2) + _take(distances, samples) * self._sides
        boxes = (corners / self._zoom).clamp(min=0).minimum(self._limits)
        images = torch.arange(frames.shape[0], device=frames.device)[:, None].expand_as(samples)
        patches = patches_at(appearance, images.flatten(), self._neighbours[samples.flatten()])
        embeddings = self.dense.network.embed(patches, self._levels[samples.flatten()]).unflatten(0, (-1, self._count))

        is_proposal = (
            (scores >= self._nms.min_score) & (boxes[..., 2] > boxes[..., 0]) & (boxes[..., 3] > boxes[..., 1])
        )
        boxes, kept, is_settled = self._suppress(boxes, scores, embeddings, is_proposal)
        scores, best = (scores * kept).topk(min(DETECTIONS, self._count))
        has_room = ((all_scores >= self._nms.min_score).sum(1) <= PROPOSALS) & (kept.sum(1) <= DETECTIONS)
        return _take(boxes, best), scores, _take(embeddings, best), is_settled & has_room

    def _fitted(self, frames: Tensor) -> Tensor:
        pixels = frames.permute(0, 3, 1, 2).float()
        for width, height in self._steps:
            pixels = (functional.interpolate(pixels, (height, width), mode="bilinear") + 0.5).floor()
        pixels = functional.pad(pixels, (0, self._padding[0], 0, self._padding[1]), value=PADDING_GREY)
        return pixels.permute(0, 2, 3, 1).to(torch.uint8)

    def _suppress(
        self, boxes: Tensor, scores: Tensor, embeddings: Tensor, is_proposal: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """ENMS on all pairs at once. Each round lets only the last round's survivors suppress."""
        low, high = boxes[..., :2], boxes[..., 2:]
        shared = (high[:, :, None].minimum(high[:, None]) - low[:, :, None].maximum(low[:, None])).clamp(min=0).prod(3)
        areas = (high - low).prod(2)
        ious = shared / (areas[:, :, None] + areas[:, None] - shared).clamp(min=1e-9)
        is_alike = (ious > self._nms.iou) & (embeddings @ embeddings.transpose(1, 2) > self._nms.similarity)
        beats = (is_alike | (ious > self._nms.certain_iou)).float().triu(1)  # row over column
        kept = earlier = is_proposal.float()
        for _ in range(_ROUNDS):
            kept, earlier = (is_proposal & ((kept[:, None] @ beats)[:, 0] == 0)).float(), kept
        if self._nms.vote:
            places = torch.arange(self._count, device=boxes.device)
            survivor = torch.where(kept > 0, places, (beats * kept[:, :, None]).argmax(1))
            weights = (survivor[:, None] == places[:, None]) * ((scores * is_proposal)[:, None] * ious**2) ** 2
            boxes = weights @ boxes / (weights.sum(2, keepdim=True) + 1e-12)
        return boxes, kept, (kept - earlier).abs().sum(1) == 0


def _take(rows: Tensor, chosen: Tensor) -> Tensor:
    return rows.gather(1, chosen[..., None].expand(-1, -1, rows.shape[2]))


class DeviceDetector:
    """Sends each batch up once, and brings one small tensor back."""

    def __init__(self, dense: Dense, input_size: tuple[int, int], nms: Suppression) -> None:
        self._dense, self._input_size, self._nms = dense, input_size, nms
        self._for_size = lru_cache(maxsize=8)(self._build)

    def detect(self, images: list[Image]) -> list[Detections | None]:
        """None for a frame that is too crowded for the fixed shapes."""
        found: list[Detections | None] = [None] * len(images)
        for shape in dict.fromkeys(image.shape for image in images):
            places = [place for place, image in enumerate(images) if image.shape == shape]
            frames = upload([images[place] for place in places], self._dense.network.mean.device)
            for place, rows in zip(places, self._for_size(shape[1], shape[0])(frames)[0].cpu().numpy(), strict=True):
                if rows[0, 5]:
                    rows = rows[rows[:, 4] > 0]
                    found[place] = Detections(rows[:, :4], rows[:, 4], embeddings=rows[:, 6:])
        return found

    def _build(self, width: int, height: int) -> Replayed:
        model = EndToEnd(self._dense, width, height, self._input_size, self._nms)

        def packed(frames: Tensor) -> tuple[Tensor]:
            boxes, scores, embeddings, is_whole = model(frames)
            return (
                torch.cat([boxes, scores[..., None], is_whole[:, None].expand_as(scores)[..., None], embeddings], 2),
            )

        return Replayed(packed)

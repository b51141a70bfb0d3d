"""The paper's baseline: SiamFC for each object, on pixel crops, with the same backbone."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mottrack.arrays import Floats, Image
from mottrack.io.images import warp
from mottrack_siammt.backbone import STRIDE
from mottrack_siammt.correlation import EXEMPLAR, SEARCH, FeatureMaps, correlate_pairwise
from mottrack_siammt.features import View
from mottrack_siammt.propagator import SiamMT


@dataclass
class SiamFC(SiamMT):
    """Runs the backbone on three search images per object. It has no refiner, and never updates an exemplar."""

    def _scores(self, view: View, filters: Tensor, guess: Floats, extents: Floats) -> Tensor:
        scales, scores = self._scales.tolist(), []
        for row in range(len(guess)):
            areas = self._features(view.image, guess[row], extents[row], SEARCH, scales)
            scores.append(correlate_pairwise(areas, filters[row].expand(len(scales), -1, -1, -1)))
        return torch.stack(scores)

    def _exemplars(self, view: View, middles: Floats, extents: Floats, maps: FeatureMaps | None) -> tuple[Tensor, None]:
        boxes = zip(middles, extents, strict=True)
        return torch.cat(
            [self._features(view.image, middle, extent, EXEMPLAR, [1.0]) for middle, extent in boxes]
        ).float(), None

    def _features(self, image: Image, middle: Floats, extent: Floats, cells: int, scales: list[float]) -> Tensor:
        """Scales x cells x cells x C, from crops in which a bin is one stride wide: 127 or 255 pixels for AlexNet."""
        rim = 0 if self._network.is_alexnet else 3  # cells of context that keep a padded backbone's edge out
        side = (cells + 2 * rim) * STRIDE + (79 if self._network.is_alexnet else 0)
        zooms = [STRIDE / (self._network.bins(torch.from_numpy(extent)).numpy() * scale) for scale in scales]
        crops = np.stack([warp(image, np.diag(zoom), side / 2 - zoom * middle, side, side) for zoom in zooms])
        return self._extractor(crops)[:, rim : rim + cells, rim : rim + cells]

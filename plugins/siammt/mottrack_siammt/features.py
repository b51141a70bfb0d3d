"""Running the backbone over the planned windows of a frame."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mottrack.arrays import Image
from mottrack.io.images import PADDING_GREY
from mottrack.learning.device import select_precision, to_device, upload
from mottrack.runtime.eager import Replayed, TorchEngine
from mottrack.runtime.engines import Graph, load_engines
from mottrack.runtime.target import Target
from mottrack_siammt.backbone import STRIDE, to_feature_coordinates
from mottrack_siammt.correlation import FeatureMaps
from mottrack_siammt.network import SiamNetwork
from mottrack_siammt.regions import Windows


@dataclass
class View:
    """A frame's pixels and, once `predict` has run, the features around every track."""

    image: Image
    maps: FeatureMaps | None = None
    pyramid: list[Tensor] = field(default_factory=list)  # on the device: the frame less grey, and its halvings


class Features(nn.Module):
    """From BGR bytes to features, both B x H x W x channels."""

    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, images: Tensor) -> tuple[Tensor]:
        return (self.backbone(images).permute(0, 2, 3, 1),)


def graph_of(network: SiamNetwork) -> Graph:
    images = torch.zeros(1, 96, 96, 3, dtype=torch.uint8)
    return Graph(Features(network.backbone), {"images": images}, ("features",), (0, 1, 2), is_steady=False)


class Extractor:
    """The backbone in its runtime. For a GPU the frame goes up once, and the windows are cut there."""

    def __init__(self, network: SiamNetwork, weights: Path, target: Target, is_recorded: bool) -> None:
        self._device, self._receptive_field = torch.device(target.device), network.backbone.receptive_field
        self._dtype, self.cuts_on_device = select_precision(target.precision, self._device), target.device != "cpu"
        (self._engine,) = load_engines(target, weights, lambda: [graph_of(network)], __name__)
        module = self._engine.module if isinstance(self._engine, TorchEngine) else None
        self._in_torch = Replayed(module) if module is not None and is_recorded else module

    def __call__(self, images: Image | Tensor) -> Tensor:
        if self._in_torch is None:
            return torch.from_numpy(self._engine(images)[0]).to(self._dtype)
        return self._in_torch(to_device(images, self._device))[0]

    def extract(self, view: View, planned: list[Windows]) -> FeatureMaps:
        """The windows' features, and for each object where its own lie."""
        count = sum(len(windows.rows) for windows in planned)
        owners, zooms, shifts = np.empty(count, dtype=np.int64), torch.empty(count, 2), torch.empty(count, 2)
        batches, first = [], 0
        for windows in planned:
            pixels = self._cut(view, windows) if self.cuts_on_device else windows.cut(view.image)
            batches.append(self(pixels).permute(0, 3, 1, 2))
            origins = torch.from_numpy(-windows.corners * windows.zooms[:, None]).float()
            rows = torch.from_numpy(windows.rows)
            shifts[rows] = to_feature_coordinates(origins, windows.size, self._receptive_field)
            zooms[rows] = torch.from_numpy(windows.zooms[:, None] / STRIDE).float()
            owners[windows.rows] = first + np.arange(len(windows.corners))
            first += len(windows.corners)
        return FeatureMaps.of(batches, torch.from_numpy(owners), zooms, shifts)

    def _cut(self, view: View, windows: Windows) -> Tensor:
        """What `Windows.cut` gives, computed on the device."""
        pyramid, halvings, (width, height) = view.pyramid, windows.halvings(view.image), windows.size
        if not pyramid:
            pyramid.append(upload([view.image], self._device).permute(0, 3, 1, 2).float() - PADDING_GREY)
        while len(pyramid) <= halvings.max():
            pyramid.append(
                functional.interpolate(pyramid[-1], [s // 2 for s in pyramid[-1].shape[2:]], mode="bilinear")
            )
        cut = torch.empty(len(halvings), height, width, 3, dtype=torch.uint8, device=self._device)
        for level in np.unique(halvings):
            here = np.flatnonzero(halvings == level)
            # grid_sample runs from -1 to 1 over the frame, at whatever size that is.
            places = 2 * windows.places(here) / np.array(view.image.shape[1::-1])[:, None] - 1
            across, down = to_device(places.astype(np.float32), self._device).unbind(1)
            grid = torch.stack(torch.broadcast_tensors(across[:, None, :width], down[:, :height, None]), 3)
            sampled = functional.grid_sample(pyramid[level], grid.view(1, -1, width, 2), align_corners=False)
            pixels = (sampled[0].permute(1, 2, 0) + (PADDING_GREY + 0.5)).to(torch.uint8)
            cut.index_copy_(0, to_device(here, self._device), pixels.reshape(-1, height, width, 3))
        return cut

"""The network as a runtime computes it: once over the whole image, and then at chosen samples."""

import torch
from torch import Tensor, nn

from mottrack.runtime.engines import Graph
from mottrack_afos.network import AfosNetwork


class Dense(nn.Module):
    """From BGR bytes to each sample's calibrated score, its distances, and the appearance."""

    def __init__(self, network: AfosNetwork) -> None:
        super().__init__()
        self.network = network
        self._slope, self._offset = network.calibration.tolist()  # a buffer would be rounded to half precision

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, distances, appearance = self.network(images)
        return torch.sigmoid(logits * self._slope + self._offset), distances, appearance


class Embed(nn.Module):
    def __init__(self, network: AfosNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, patches: Tensor, levels: Tensor) -> tuple[Tensor]:
        return (self.network.embed(patches, levels),)


def graphs_of(network: AfosNetwork) -> list[Graph]:
    images, patches = torch.zeros(1, 64, 64, 3, dtype=torch.uint8), torch.zeros(2, 9, network.architecture.channels)
    return [
        Graph(Dense(network), {"images": images}, ("scores", "distances", "appearance"), free_axes=(1, 2)),
        Graph(Embed(network), {"patches": patches, "levels": torch.zeros(2).long()}, ("embeddings",), (0,), False),
    ]

"""The network of the paper's Fig. 2: a backbone, a three-level pyramid and a head per level."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mottrack.errors import require
from mottrack.learning.backbone import conv_block, normalised, register_colours, timm_backbone
from mottrack_afos.grid import STRIDES

_PRIOR = 0.01  # a new classifier's probability, so that the background doesn't swamp the first steps


@dataclass
class Architecture:
    """Everything needed to rebuild a network from its weights. The defaults are the shipped model's."""

    backbone: str = "mobilenetv3_large_100.ra_in1k"  # any timm model with features at strides 8, 16 and 32
    channels: int = 64
    embedding_size: int = 128
    embedding_layers: int = 2  # 3x3 convolutions, the output layer among them
    shared_heads: bool = True  # the levels share their convolutions, but not their batch norms

    def __post_init__(self) -> None:
        for name, most in (("channels", 2048), ("embedding_size", 4096), ("embedding_layers", 8)):
            require(1 <= getattr(self, name) <= most, f"network.{name} must be from 1 to {most}.")


class Predictions(NamedTuple):
    """For a batch of B images with L samples each, in the order of `Grid`."""

    logits: Tensor  # B x L
    distances: Tensor  # B x L x 4: to the left, top, right and bottom edge, in input pixels
    appearance: Tensor  # B x (L + 1) x C: the input of the embedding's output layer, and a row of zeros for padding


class Pyramid(nn.Module):
    """Passes coarse features down to the finer levels."""

    def __init__(self, inputs: list[int], channels: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(conv_block(count, channels, kernel=1) for count in inputs)
        self.blend = nn.ModuleList(conv_block(channels, channels) for _ in inputs)

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        levels: list[Tensor] = []
        for index in reversed(range(len(features))):
            merged = self.lateral[index](features[index])
            if levels:
                merged = merged + functional.interpolate(levels[0], scale_factor=2.0)
            levels.insert(0, self.blend[index](merged))
        return levels


class Head(nn.Module):
    """One level's detection subnet, with its two branches, and its embedding subnet."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        channels = architecture.channels
        self.detection = nn.Sequential(conv_block(channels, channels), conv_block(channels, channels))
        # Channel 0 is the classification branch, and 1 to 4 the regression branch: one convolution is faster.
        self.branches = nn.Conv2d(channels, 5, 3, padding=1)
        self.appearance = nn.Sequential(
            *(conv_block(channels, channels) for _ in range(architecture.embedding_layers - 1))
        )
        # A 3x3 convolution, held as a matrix because it is evaluated at chosen samples only.
        self.embedding = nn.Linear(9 * channels, architecture.embedding_size)
        nn.init.normal_(self.branches.weight, std=0.01)
        self.branches.bias = nn.Parameter(torch.tensor([math.log(_PRIOR / (1 - _PRIOR)), 0.5, 1.0, 0.5, 1.0]))

    def share_with(self, other: "Head") -> None:
        for mine, theirs in zip(self.modules(), other.modules(), strict=True):
            if isinstance(mine, nn.Conv2d | nn.Linear) and mine is not self.branches:
                mine.weight, mine.bias = theirs.weight, theirs.bias  # type: ignore[assignment]


class AfosNetwork(nn.Module):
    """Maps BGR bytes, B x H x W x 3 with sides that are multiples of 32, to `Predictions`."""

    mean: Tensor
    scale: Tensor
    calibration: Tensor

    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        super().__init__()
        self.architecture = architecture
        self.backbone = timm_backbone(architecture.backbone, STRIDES, pretrained)
        self.pyramid = Pyramid(self.backbone.feature_info.channels(), architecture.channels)
        self.heads = nn.ModuleList(heads := [Head(architecture) for _ in STRIDES])
        if architecture.shared_heads:
            for head in heads[1:]:
                head.share_with(heads[0])
        register_colours(self, self.backbone)
        # The slope and offset that turn a logit into that of a calibrated score.
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Predictions:
        pixels = normalised(images, self.mean, self.scale)
        logits, distances, appearance = [], [], []
        for level, head, stride in zip(self.pyramid(self.backbone(pixels)), self._heads(), STRIDES, strict=True):
            branches = head.branches(head.detection(level)).permute(0, 2, 3, 1).flatten(1, 2).float()
            logits.append(branches[..., 0])
            distances.append(branches[..., 1:].clamp(max=8).exp() * stride)
            appearance.append(head.appearance(level).permute(0, 2, 3, 1).flatten(1, 2))
        appearance.append(torch.zeros_like(appearance[-1][:, :1]))
        return Predictions(torch.cat(logits, 1), torch.cat(distances, 1), torch.cat(appearance, 1))

    def embed(self, patches: Tensor, levels: Tensor) -> Tensor:
        """Unit embeddings, N x D, from the N x 9 x C appearance around samples on the given levels."""
        first, *others = (head.embedding for head in self._heads())
        patches = patches.flatten(1).to(first.weight.dtype)
        embeddings = first(patches)
        for level, layer in enumerate(others, 1):
            own = embeddings if self.architecture.shared_heads else layer(patches)
            embeddings = torch.where(levels[:, None] == level, own, embeddings)
        return functional.normalize(embeddings.float())

    def _heads(self) -> list[Head]:
        return [head for head in self.heads if isinstance(head, Head)]


def patches_at(appearance: Tensor, images: Tensor, neighbours: Tensor) -> Tensor:
    """N x 9 x C, for samples of the given images that have the given N x 9 neighbours in the `Grid`."""
    rows = images[:, None] * appearance.shape[1] + neighbours
    return appearance.flatten(0, 1).index_select(0, rows.flatten()).view(-1, 9, appearance.shape[2])

"""The backbone, the calibration of its scores, and the small model's box refiner."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mottrack.errors import require
from mottrack.learning.backbone import conv_block
from mottrack_siammt.backbone import STRIDE, AlexNet, FusedBackbone
from mottrack_siammt.correlation import EXEMPLAR, FeatureMaps

SIAMFC_EXEMPLAR_PIXELS = 127
_REFINER_BINS, _REFINER_STEP = 10, 0.85


@dataclass
class Architecture:
    """Everything needed to rebuild a network from its weights. The defaults are the shipped model's."""

    backbone: str = "mobilenetv4_conv_small.e2400_r224_in1k"  # a timm model, or alexnet for the paper's
    channels: int = 48  # of a timm backbone's fused features
    leak: float = 0.1  # of AlexNet's activations
    context: float = 0.1  # the exemplar is wider and taller than the box by this share of width + height
    refiner: bool = True

    def __post_init__(self) -> None:
        require(1 <= self.channels <= 1024, "network.channels must be from 1 to 1024.")
        require(0 <= self.context <= 2, "network.context must be from 0 to 2.")


class Refiner(nn.Module):
    """From a box's surroundings and the exemplar: how to move the box, and whether it holds the target."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            conv_block(EXEMPLAR**2 + channels, 48, kernel=1),
            conv_block(48, 48),
            conv_block(48, 48, stride=2),
            nn.Flatten(),
            nn.Linear(48 * (_REFINER_BINS // 2) ** 2, 128),
            nn.ReLU(inplace=True),
            last := nn.Linear(128, 5),
        )
        nn.init.normal_(last.weight, std=0.01)

    def forward(self, surroundings: Tensor, exemplars: Tensor) -> Tensor:
        similarity = surroundings.flatten(1, 2) @ exemplars.flatten(1, 2).mT.to(surroundings.dtype)
        # Unit vectors have small entries; the factor brings them to the range of the cosines.
        inputs = torch.cat([similarity.unflatten(1, surroundings.shape[1:3]), 2 * surroundings], 3)
        return self.layers(inputs.permute(0, 3, 1, 2)).float()


class SiamNetwork(nn.Module):
    """Calling it gives features; the methods turn them into exemplars, logits and better boxes."""

    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        super().__init__()
        self.architecture = architecture
        self.is_alexnet = architecture.backbone == "alexnet"
        self.backbone: AlexNet | FusedBackbone = (
            AlexNet(architecture.leak)
            if self.is_alexnet
            else FusedBackbone(architecture.backbone, architecture.channels, pretrained)
        )
        self.refiner = Refiner(self.backbone.channels) if architecture.refiner else None
        # A logit is the correlation, with a learned weight per exemplar bin, plus a bias. AlexNet's weights stay equal.
        self.log_gains = nn.Parameter(torch.zeros(EXEMPLAR, EXEMPLAR), requires_grad=not self.is_alexnet)
        self.bias = nn.Parameter(torch.tensor(0.0 if self.is_alexnet else -6.0))
        self._gain = 1e-3 if self.is_alexnet else 16 / EXEMPLAR**2
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        return self.backbone(images)

    def bins(self, sizes: Tensor) -> Tensor:
        """The size in pixels of one exemplar or search bin, for boxes of the given widths and heights."""
        sides = sizes + self.architecture.context * sizes.sum(-1, keepdim=True)
        if self.is_alexnet:  # SiamFC's field of view: a square of equal area, scaled to 127 pixels
            return (sides.prod(-1, keepdim=True).sqrt() * STRIDE / SIAMFC_EXEMPLAR_PIXELS).expand_as(sides)
        return sides / EXEMPLAR

    def exemplars(self, maps: FeatureMaps, centres: Tensor, sizes: Tensor) -> Tensor:
        return maps.crop(centres, self.bins(sizes), EXEMPLAR)

    def filters(self, exemplars: Tensor) -> Tensor:
        """Exemplars weighted so that their correlation, plus `bias`, is a logit."""
        return exemplars * (self._gain * self.log_gains.exp())[..., None]

    def refine(
        self, maps: FeatureMaps, exemplars: Tensor, centres: Tensor, sizes: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Per box: the shift of its centre in box sizes, the log of its growth, and the logit of being the target."""
        assert self.refiner is not None
        outputs = self.refiner(maps.crop(centres, self.bins(sizes) * _REFINER_STEP, _REFINER_BINS), exemplars)
        return outputs[:, :2] / 4, outputs[:, 2:4] / 4, outputs[:, 4]

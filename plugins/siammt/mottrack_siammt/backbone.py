"""The feature extractors. Both map BGR bytes, B x H x W x 3, to features at a stride of 8."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from mottrack.learning.backbone import conv_block, normalised, register_colours, timm_backbone

STRIDE = 8


def effective_size(size: int, receptive_field: int) -> int:
    """Eq. 1: the part of an input that a backbone without padding covers with the centres of its features."""
    return math.ceil((size - receptive_field + 1) / STRIDE) * STRIDE - (STRIDE - 1)


def to_feature_coordinates(pixels: Tensor, size: tuple[int, int], receptive_field: int) -> Tensor:
    """Eq. 2, for points (x, y) in an input of the given width and height."""
    margins = [(side - effective_size(side, receptive_field)) / 2 for side in size]
    return (pixels - pixels.new_tensor(margins)) / STRIDE


class AlexNet(nn.Module):
    """The paper's Table I. It has no padding, and takes RGB from 0 to 255 as SiamFC does."""

    receptive_field = 87
    channels = 256

    def __init__(self, leak: float) -> None:
        super().__init__()
        layers = ((3, 96, 11, 2, 1), (96, 256, 5, 1, 2), (256, 384, 3, 1, 1), (384, 384, 3, 1, 2), (384, 256, 3, 1, 2))
        self.stages = nn.Sequential()
        for index, (inputs, outputs, kernel, stride, groups) in enumerate(layers):
            stage = nn.Sequential(conv := nn.Conv2d(inputs, outputs, kernel, stride, groups=groups))
            nn.init.kaiming_normal_(conv.weight, leak)
            if index < 4:
                stage.extend([nn.BatchNorm2d(outputs), nn.LeakyReLU(leak, inplace=True)])
            if index < 2:
                stage.append(nn.MaxPool2d(3, 2))
            self.stages.append(stage)

    def forward(self, images: Tensor) -> Tensor:
        return self.stages(images.flip(3).permute(0, 3, 1, 2).to(next(self.parameters()).dtype))


class FusedBackbone(nn.Module):
    """A timm model's stages at strides 4, 8 and 16, fused into features of at most unit length."""

    receptive_field = 1  # as far as coordinates go: with padding, every pixel is covered
    mean: Tensor
    scale: Tensor

    def __init__(self, name: str, channels: int, pretrained: bool) -> None:
        super().__init__()
        self.channels = channels
        self.stages = timm_backbone(name, (4, 8, 16), pretrained)
        if hasattr(self.stages, "_stage_out_idx"):  # timm's mobile networks would run their unused stages too
            del self.stages.blocks[max(self.stages._stage_out_idx) :]
        register_colours(self, self.stages)
        fine, middle, coarse = self.stages.feature_info.channels()
        self.fine, self.middle = conv_block(fine, 32, stride=2), conv_block(middle, 32, kernel=1)
        self.coarse = conv_block(coarse, 64, kernel=1)
        self.head = nn.Sequential(conv_block(128, 64, kernel=1), nn.Conv2d(64, channels, 3, padding=1))

    def forward(self, images: Tensor) -> Tensor:
        fine, middle, coarse = self.stages(normalised(images, self.mean, self.scale))
        coarse = functional.interpolate(self.coarse(coarse), scale_factor=2.0, mode="bilinear")
        features = self.head(torch.cat([self.fine(fine), self.middle(middle), coarse], 1))
        # Nearly a cosine, but the network can still mute the background by keeping its vectors short.
        return features * torch.rsqrt(1 + features.square().sum(1, keepdim=True))

"""Any timm model, with its pretrained weights or a ReID checkpoint, as an Embedder."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import timm
import torch
from torch import nn
from torch.nn import functional

from mottrack import Embedder, Frame
from mottrack.arrays import Floats, Image, Vectors
from mottrack.errors import InputError, require
from mottrack.geometry import sizes
from mottrack.io.images import warp
from mottrack.learning.backbone import normalised, register_colours
from mottrack.learning.checkpoint import load_weights, read_state_dict, weights_digest
from mottrack.learning.device import select_device, select_precision

_MAX_CROPS = 64  # in one pass, which bounds its memory


@dataclass
class HubEmbedder(Embedder):
    """Describes each box by the model's pooled features of its crop."""

    model: str = "resnet18.a1_in1k"  # a timm name, or hf-hub:OWNER/NAME
    weights: str | None = None  # a ReID checkpoint of that architecture; null downloads the model's own weights
    crop_size: list[int] = field(default_factory=lambda: [64, 128])  # unless the model takes one size only
    device: str = "auto"
    precision: str = "auto"

    def __post_init__(self) -> None:
        is_size = len(self.crop_size) == 2 and all(32 <= side <= 1024 for side in self.crop_size)
        require(is_size, "crop_size must be [width,height], each from 32 to 1024.")
        try:
            network = timm.create_model(self.model, pretrained=self.weights is None, num_classes=0)
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(f"Cannot load the timm model {self.model}: {str(error).splitlines()[0]}") from None
        if self.weights is not None:
            _load_reid(network, Path(self.weights).expanduser())
        self.revision = weights_digest(network)
        described = network.pretrained_cfg
        self._size = described["input_size"][:0:-1] if described.get("fixed_input_size") else self.crop_size
        self._device = select_device(self.device)
        register_colours(network, network)
        network.eval().requires_grad_(False)
        self._network = network.to(self._device, select_precision(self.precision, self._device))

    def embed(self, frames: list[Frame], boxes: list[Floats]) -> list[Vectors]:
        return [self._embed(frame.pixels, its_boxes) for frame, its_boxes in zip(frames, boxes, strict=True)]

    @torch.inference_mode()
    def _embed(self, image: Image, boxes: Floats) -> Vectors:
        network, parts = self._network, []
        zooms = np.divide(self._size, sizes(boxes).clip(min=1))
        for start in range(0, len(boxes), _MAX_CROPS):
            chosen = zip(boxes[start:], zooms[start : start + _MAX_CROPS], strict=False)
            crops = np.stack([warp(image, np.diag(zoom), -zoom * box[:2], *self._size) for box, zoom in chosen])
            pixels = normalised(torch.from_numpy(crops).to(self._device), network.mean, network.scale)
            parts.append(functional.normalize(network(pixels).float().flatten(1)))
        return torch.cat(parts).cpu().numpy() if parts else np.zeros((0, network.num_features), np.float32)


def _load_reid(network: nn.Module, path: Path) -> None:
    """ReID toolkits keep the backbone under a prefix such as `module.` or `base.`, beside their own heads."""
    tensors, wanted = read_state_dict(path), network.state_dict()
    first = next(iter(wanted))
    prefix = min((key.removesuffix(first) for key in tensors if key.endswith(first)), key=len, default="")
    counters = {key: value for key, value in wanted.items() if key.endswith("num_batches_tracked")}
    load_weights(network, counters | {key: tensors[prefix + key] for key in wanted if prefix + key in tensors}, path)

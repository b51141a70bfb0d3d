"""timm models as backbones, and the layers that go with them."""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from mottrack.errors import InputError, require


def timm_backbone(name: str, strides: tuple[int, ...], pretrained: bool) -> Any:
    """A timm model that returns its last feature map at each stride, channels first, for inputs of any size."""
    # A prefix such as hf-hub: would let a checkpoint's metadata start a download.
    require(":" not in name and timm.is_model(name), f"timm has no backbone named {name!r}.")
    options: dict[str, Any] = {"features_only": True}
    try:
        if timm.get_pretrained_cfg_value(name, "fixed_input_size"):
            options["strict_img_size"] = False
        with torch.device("meta"):
            reductions = [stage["reduction"] for stage in timm.create_model(name, **options).feature_info.info]
        options["out_indices"] = [{r: index for index, r in enumerate(reductions)}[stride] for stride in strides]
    except (KeyError, RuntimeError, TypeError) as error:
        raise InputError(
            f"The backbone {name} has no maps at strides {strides} for any input size ({error})."
        ) from None
    try:
        backbone = timm.create_model(name, pretrained, **options)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"Cannot fetch pretrained weights for {name} ({str(error).splitlines()[0]}). "
            "Train without them by model.pretrained=false."
        ) from None
    if getattr(backbone, "output_fmt", None) == "NHWC":
        backbone.register_forward_hook(lambda _, __, maps: [level.permute(0, 3, 1, 2) for level in maps])
    return backbone


def register_colours(network: nn.Module, backbone: Any) -> None:
    """Give `network` the buffers `mean` and `scale` with which the backbone was pretrained."""
    network.register_buffer("mean", 255 * torch.tensor(backbone.pretrained_cfg["mean"]).view(3, 1, 1))
    network.register_buffer("scale", 1 / (255 * torch.tensor(backbone.pretrained_cfg["std"]).view(3, 1, 1)))


def normalised(images: Tensor, mean: Tensor, scale: Tensor) -> Tensor:
    """BGR bytes, B x H x W x 3, as the RGB input of a network."""
    # Whole rows at a time: broadcasting over three channels can't be vectorised, and takes ten times as long.
    swaps_last = torch.onnx.is_in_onnx_export()  # where a converter can fold the swap into the first convolution
    bytes_, mean, scale = (images, mean.flip(0), scale.flip(0)) if swaps_last else (_swapped(images), mean, scale)
    rows, width = bytes_.flatten(2).to(mean.dtype), images.shape[2]
    rows = rows.sub_(mean.flatten().repeat(width)).mul_(scale.flatten().repeat(width))
    pixels = rows.view(images.shape).permute(0, 3, 1, 2)
    return pixels[:, [2, 1, 0]] if swaps_last else pixels


def _swapped(images: Tensor) -> Tensor:
    return torch.stack(images.unbind(3)[::-1], 3)


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))

"""Changes to any convolutional network, found by running it once rather than by knowing its layout."""

import torch
from torch import nn

Call = tuple[nn.Module, torch.Tensor, torch.Tensor]  # a layer, its input and its output


def _trace_layers(model: nn.Module, example: torch.Tensor) -> list[Call]:
    """The calls of layers that own parameters, in the order in which they run."""
    calls: list[Call] = []
    hooks = [
        layer.register_forward_hook(lambda layer, inputs, output: calls.append((layer, inputs[0], output)))
        for layer in model.modules()
        if list(layer.parameters(recurse=False))
    ]
    with torch.no_grad():
        model.eval()(example)
    for hook in hooks:
        hook.remove()
    return calls


def early_layers(backbone: nn.Module, stride: int) -> list[nn.Module]:
    """The layers that run before the feature map first gets coarser than `stride`."""
    side, layers = 128, []
    for layer, _, output in _trace_layers(backbone, torch.zeros(1, 3, side, side)):
        # A width of 1 is a pooled side branch, as in squeeze-and-excitation.
        if stride < 1 or isinstance(layer, nn.Conv2d) and 1 < output.shape[-1] < side // stride:
            break
        layers.append(layer)
    return layers


def fold_batch_norms(model: nn.Module, example: torch.Tensor) -> None:
    """For inference, merge each batch norm into the convolution that feeds it."""
    calls = _trace_layers(model, example)
    names = {layer: name for name, layer in model.named_modules()}
    for (conv, _, output), (norm, norm_input, _) in zip(calls, calls[1:], strict=False):
        is_plain = type(conv) is nn.Conv2d and type(norm).__name__ in ("BatchNorm2d", "BatchNormAct2d")
        if is_plain and norm_input is output and isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            assert norm.running_mean is not None and norm.running_var is not None
            conv.weight, conv.bias = nn.utils.fuse_conv_bn_weights(
                conv.weight, conv.bias, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
            )
            # timm's norm layers carry their activation.
            model.set_submodule(names[norm], getattr(norm, "act", nn.Identity()))


def depthwise_layers(model: nn.Module) -> list[nn.Module]:
    """The convolutions that filter each channel alone."""
    return [layer for layer in model.modules() if type(layer) is nn.Conv2d and 1 < layer.groups == layer.in_channels]


class _FullPrecisionConv(nn.Conv2d):
    def forward(self, features: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float()).to(features.dtype)


def keep_depthwise_in_fp32(model: nn.Module) -> None:
    """Exempt depthwise convolutions from CPU autocast: their bfloat16 gradients take a far slower kernel."""
    for layer in depthwise_layers(model):
        layer.__class__ = _FullPrecisionConv

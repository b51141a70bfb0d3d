"""SiamMT weight files, and SiamFC checkpoints (the paper's SiamMT-W)."""

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file

from mottrack.errors import InputError
from mottrack.io.files import natural_order
from mottrack.io.tensors import TensorFormat
from mottrack.learning.checkpoint import NetworkFiles, Tensors, load_weights, read_state_dict
from mottrack_siammt.network import Architecture, SiamNetwork

FILES = NetworkFiles(
    TensorFormat("mottrack-siammt", 1),
    Path(__file__).parent / "weights" / "siammt-small.safetensors",
    Architecture,
    SiamNetwork,
)
_SIAMFC = Architecture("alexnet", leak=0.0, context=0.5, refiner=False)
_NORM_FIELDS = ("weight", "bias", "running_mean", "running_var")


def load_network(setting: str) -> SiamNetwork:
    """The network that a `weights` setting names: SiamMT's own file, or a SiamFC state dict."""
    path = FILES.path(setting)
    tensors = _foreign_tensors(path) if path.is_file() else None
    return FILES.load(path) if tensors is None else _from_siamfc(tensors, path)


def _foreign_tensors(path: Path) -> Tensors | None:
    if path.suffix in (".pth", ".pt"):
        return read_state_dict(path)
    try:
        with safe_open(path, framework="pt") as file:
            is_ours = (file.metadata() or {}).get("format", "").startswith("mottrack")
    except SafetensorError:
        return None  # FILES.load says what is wrong
    return None if is_ours else load_file(path)


def _from_siamfc(tensors: Tensors, path: Path) -> SiamNetwork:
    """Take the five convolutions and four batch norms in the order of their names, whatever those are."""
    keys = sorted(tensors, key=lambda key: natural_order(Path(key)))
    convs = [key.removesuffix("weight") for key in keys if tensors[key].ndim == 4 and tensors[key].numel() > 1]
    norms = [key.removesuffix("running_var") for key in keys if key.endswith("running_var") and len(tensors[key]) > 1]
    if (len(convs), len(norms)) != (5, 4):
        raise InputError(
            f"The checkpoint {path} has {len(convs)} convolutions and {len(norms)} batch norms; SiamFC has 5 and 4."
        )
    network = SiamNetwork(_SIAMFC)
    state = network.state_dict()
    for stage, conv in enumerate(convs):
        weight = state[f"backbone.stages.{stage}.0.weight"] = tensors[f"{conv}weight"]
        state[f"backbone.stages.{stage}.0.bias"] = tensors.get(f"{conv}bias", weight.new_zeros(len(weight)))
    for stage, norm in enumerate(norms):
        for field in _NORM_FIELDS:
            state[f"backbone.stages.{stage}.1.{field}"] = tensors.get(norm + field, torch.zeros(0))
    state["bias"] = tensors.get("corr_bias", state["bias"]).reshape(())
    load_weights(network, state, path)
    return network.eval()

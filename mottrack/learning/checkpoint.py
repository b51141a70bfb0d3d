"""Networks in files. Loading one never runs code from it."""

import pickle
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from mottrack.digests import digest_of
from mottrack.errors import InputError, require
from mottrack.io.tensors import TensorFormat, WeightFiles

Tensors = dict[str, torch.Tensor]
Network = TypeVar("Network", bound=torch.nn.Module)


def write_tensors(format: TensorFormat, path: Path, tensors: Tensors, **fields: Any) -> None:
    format.write(path, {key: value.detach().cpu().numpy() for key, value in tensors.items()}, **fields)


def read_tensors(format: TensorFormat, path: Path) -> tuple[Tensors, dict[str, Any]]:
    arrays, fields = format.read(path)
    return {key: torch.from_numpy(value) for key, value in arrays.items()}, fields


def read_state_dict(path: Path) -> Tensors:
    """The tensors of another tool's checkpoint: safetensors, or a file of torch's that holds no code."""
    require(path.is_file(), f"The checkpoint {path} does not exist.")
    try:
        is_safetensors = path.suffix == ".safetensors"
        state: Any = load_file(path) if is_safetensors else torch.load(path, map_location="cpu", weights_only=True)
    except (SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError, OSError):
        state = None
    state = state.get("state_dict", state.get("model", state)) if isinstance(state, dict) else None
    require(isinstance(state, dict), f"The checkpoint {path} is not a plain state dict of tensors.")
    return {key: value for key, value in state.items() if isinstance(value, torch.Tensor)}


def weights_digest(model: torch.nn.Module) -> str:
    return digest_of([parameter.detach().numpy().sum().item() for parameter in model.parameters()])


def load_weights(model: torch.nn.Module, tensors: Tensors, path: Path) -> None:
    """Load every weight of `model`, or raise an error that names the file and the first misfit."""
    wanted = model.state_dict()
    for key in sorted(wanted.keys() | tensors.keys()):
        fits = key in wanted and key in tensors and wanted[key].shape == tensors[key].shape
        require(fits, f"The checkpoint {path} does not fit the network: {key} is missing, extra or of another shape.")
        require(tensors[key].isfinite().all(), f"The checkpoint {path} has NaN or infinite values in {key}.")
    model.load_state_dict(tensors)


@dataclass(frozen=True)
class NetworkFiles(WeightFiles, Generic[Network]):
    """A plugin's weight files. Each carries the architecture that rebuilds its network."""

    architecture: type  # a dataclass, which the network takes and keeps as `architecture`
    network: Callable[[Any], Network]

    def save(self, network: Network, path: Path, scores: dict[str, float], **fields: Any) -> None:
        """Write the network with its kernels in half precision, which halves the file."""
        tensors = {
            key: value.half() if key.endswith("weight") and value.ndim > 1 else value
            for key, value in network.state_dict().items()
        }
        architecture: Any = network.architecture
        write_tensors(self.format, path, tensors, architecture=asdict(architecture), validation=scores, **fields)

    def load(self, path: Path) -> Network:
        tensors, fields = read_tensors(self.format, path)
        try:
            network = self.network(self.architecture(**fields["architecture"]))
        except (KeyError, TypeError, InputError) as error:
            raise InputError(f"The checkpoint {path} does not describe a network: {error}") from None
        load_weights(network, tensors, path)
        return network.eval()

"""Versioned safetensors files. Loading one never runs code from it."""

import json
import pickle
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from mottrack.digests import digest_of
from mottrack.errors import InputError, require
from mottrack.io.files import written_whole

Tensors = dict[str, torch.Tensor]
Network = TypeVar("Network", bound=torch.nn.Module)


@dataclass(frozen=True)
class CheckpointFormat:
    """A kind of checkpoint. Its name and version go into the metadata, beside fields in JSON."""

    name: str
    version: int

    def write(self, path: Path, tensors: Tensors, **fields: Any) -> None:
        metadata = {key: json.dumps(value) for key, value in fields.items()}
        metadata |= {"format": self.name, "format_version": str(self.version)}
        # Copies, because safetensors refuses tied and channels-last tensors.
        copies = {key: value.cpu().clone(memory_format=torch.contiguous_format) for key, value in tensors.items()}
        with written_whole(path) as partial:
            partial.write_bytes(save(copies, metadata))

    def fields(self, path: Path) -> dict[str, Any]:
        return self.read(path)[1]

    def read(self, path: Path) -> tuple[Tensors, dict[str, Any]]:
        require(path.is_file(), f"The checkpoint {path} does not exist.")
        try:
            with safe_open(path, framework="pt") as file:
                metadata = dict(file.metadata() or {})
                tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (not a dict)
        except (SafetensorError, OSError) as error:
            raise InputError(f"The checkpoint {path} is not a whole safetensors file ({error}).") from None
        found, version = metadata.pop("format", "unknown"), metadata.pop("format_version", "")
        require(found == self.name, f"The checkpoint {path} has the format {found!r}, not {self.name!r}.")
        require(
            version.isdecimal() and int(version) <= self.version,
            f"The checkpoint {path} has format version {version!r}; this release reads up to {self.version}.",
        )
        try:
            return tensors, {key: json.loads(value) for key, value in metadata.items()}
        except json.JSONDecodeError:
            raise InputError(f"The checkpoint {path} has damaged metadata.") from None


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
class NetworkFiles(Generic[Network]):
    """A plugin's weight files. Each carries the architecture that rebuilds its network."""

    format: CheckpointFormat
    shipped: Path
    architecture: type  # a dataclass, which the network takes and keeps as `architecture`
    network: Callable[[Any], Network]

    def path(self, setting: str) -> Path:
        """The file that a `weights` setting names."""
        return self.shipped if setting == "shipped" else Path(setting).expanduser()

    def save(self, network: Network, path: Path, scores: dict[str, float], **fields: Any) -> None:
        """Write the network with its kernels in half precision, which halves the file."""
        tensors = {
            key: value.half() if key.endswith("weight") and value.ndim > 1 else value
            for key, value in network.state_dict().items()
        }
        architecture: Any = network.architecture
        self.format.write(path, tensors, architecture=asdict(architecture), validation=scores, **fields)

    def load(self, path: Path) -> Network:
        tensors, fields = self.format.read(path)
        try:
            network = self.network(self.architecture(**fields["architecture"]))
        except (KeyError, TypeError, InputError) as error:
            raise InputError(f"The checkpoint {path} does not describe a network: {error}") from None
        load_weights(network, tensors, path)
        return network.eval()

"""Versioned safetensors files. Reading one never runs code from it, and needs no torch."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mottrack.errors import InputError, require
from mottrack.io.files import written_whole

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class TensorFormat:
    """A kind of file. Its name and version go into the metadata, beside fields in JSON."""

    name: str
    version: int
    noun: str = "checkpoint"  # for messages

    def write(self, path: Path, arrays: Mapping[str, NDArray[Any]], **fields: Any) -> None:
        metadata = {key: json.dumps(value) for key, value in fields.items()}
        metadata |= {"format": self.name, "format_version": str(self.version)}
        with written_whole(path) as partial:
            partial.write_bytes(save({key: np.asarray(value, order="C") for key, value in arrays.items()}, metadata))

    def fields(self, path: Path) -> dict[str, Any]:
        with self._open(path) as (_, fields):
            return fields

    def read(self, path: Path) -> tuple[Arrays, dict[str, Any]]:
        with self._open(path) as (file, fields):
            return {key: file.get_tensor(key).copy() for key in file.keys()}, fields  # noqa: SIM118 (not a dict)

    @contextmanager
    def _open(self, path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
        subject = f"The {self.noun} {path}"
        require(path.is_file(), f"{subject} does not exist.")
        try:
            with safe_open(path, framework="np") as file:
                metadata = dict(file.metadata() or {})
                found, version = metadata.pop("format", "unknown"), metadata.pop("format_version", "")
                require(found == self.name, f"{subject} has the format {found!r}, not {self.name!r}.")
                is_known = version.isdecimal() and int(version) <= self.version
                require(is_known, f"{subject} has format version {version!r}; this release reads up to {self.version}.")
                yield file, {key: json.loads(value) for key, value in metadata.items()}
        except (SafetensorError, OSError, TypeError) as error:
            raise InputError(f"{subject} is not a whole safetensors file ({error}).") from None
        except json.JSONDecodeError:
            raise InputError(f"{subject} has damaged metadata.") from None


@dataclass(frozen=True)
class WeightFiles:
    """A plugin's weight files, as far as they can be known without loading its network."""

    format: TensorFormat
    shipped: Path

    def path(self, setting: str) -> Path:
        """The file that a `weights` setting names."""
        return self.shipped if setting == "shipped" else Path(setting).expanduser()

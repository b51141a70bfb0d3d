"""A network as a function from arrays to arrays, whichever runtime computes it."""

import os
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray
from platformdirs import user_cache_path

from mottrack.digests import code_digest, content_digest, digest_of
from mottrack.runtime.target import Target

if TYPE_CHECKING:
    from torch import Tensor, nn

Engine = Callable[..., list[NDArray[Any]]]
_CONVERTING_CODE = (Path(__file__).parent, Path(__file__).parents[1] / "learning")
_MAX_KEPT = 16  # converted networks


@dataclass(frozen=True)
class Graph:
    """A module that maps tensors to a tuple of tensors, and what it takes to trace it."""

    module: "nn.Module"
    examples: dict[str, "Tensor"]  # by the inputs' names
    outputs: tuple[str, ...]
    free_axes: tuple[int, ...] = ()  # those of every input that may have any length
    is_steady: bool = True  # its inputs seldom change shape, so it pays to compile for each


def load_engines(target: Target, weights: Path, graphs: Callable[[], list[Graph]], owner: str) -> list[Engine]:
    """An engine for each of the graphs that the module `owner` makes from `weights`.

    For OpenVINO they are converted once and kept, so that later runs call neither `graphs` nor torch.
    """
    if target.runtime == "torch":
        from mottrack.runtime.eager import TorchEngine, optimize

        return [TorchEngine(optimize(graph, target), target.device) for graph in graphs()]
    from mottrack.runtime.openvino import OpenVinoEngine

    key = digest_of(content_digest(weights), code_digest(owner), *map(content_digest, _CONVERTING_CODE))
    path = Path(os.environ.get("MOTTRACK_CACHE") or user_cache_path("mottrack")) / f"network-{key}.zip"
    return [OpenVinoEngine(model, "steady" in name, target.precision) for name, model in _models(path, graphs).items()]


def _models(path: Path, graphs: Callable[[], list[Graph]]) -> dict[str, bytes]:
    # A zip file's checksums tell whether it is whole.
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
    from mottrack.runtime.onnx import to_onnx

    models = {f"{place}{'-steady' * graph.is_steady}.onnx": to_onnx(graph) for place, graph in enumerate(graphs())}
    with suppress(OSError):  # without a cache, every run converts
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:  # several jobs may convert at once
            with zipfile.ZipFile(Path(folder, path.name), "w") as archive:
                for name, model in models.items():
                    archive.writestr(name, model)
            Path(folder, path.name).replace(path)
        for old in sorted(path.parent.glob("network-*.zip"), key=os.path.getmtime)[:-_MAX_KEPT]:
            old.unlink()
    return models

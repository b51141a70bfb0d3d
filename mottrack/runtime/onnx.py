"""From torch to ONNX, for OpenVINO and for users' own runtimes."""

import io
import warnings

import torch

from mottrack.runtime.engines import Graph


def to_onnx(graph: Graph) -> bytes:
    file, free = io.BytesIO(), {name: list(graph.free_axes) for name in graph.examples}
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            graph.module.eval(),
            tuple(graph.examples.values()),
            file,  # type: ignore[arg-type]
            input_names=list(graph.examples),
            output_names=list(graph.outputs),
            dynamic_axes=free if graph.free_axes else None,
            opset_version=18,
            dynamo=False,  # tracing takes a second, which a user's first run waits for
        )
    return file.getvalue()

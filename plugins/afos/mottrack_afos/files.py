"""Where AFOS's weights are, and in what format."""

from pathlib import Path

from mottrack.io.tensors import TensorFormat, WeightFiles

WEIGHTS = WeightFiles(TensorFormat("mottrack-afos", 1), Path(__file__).parent / "weights" / "afos-small.safetensors")

"""AFOS weight files."""

from pathlib import Path

from mottrack.learning.checkpoint import CheckpointFormat, NetworkFiles
from mottrack_afos.network import AfosNetwork, Architecture

FILES = NetworkFiles(
    CheckpointFormat("mottrack-afos", 1),
    Path(__file__).parent / "weights" / "afos-small.safetensors",
    Architecture,
    AfosNetwork,
)

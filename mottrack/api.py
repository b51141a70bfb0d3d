"""The Python API: presets and overrides in, trackers and tracks out."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mottrack.config.arguments import split_pipeline
from mottrack.config.composition import compose
from mottrack.config.pipelines import build_pipeline
from mottrack.errors import require
from mottrack.io.sources import find_sequences
from mottrack.pipeline import Pipeline
from mottrack.runner.run import Run
from mottrack.tracker import Tracker
from mottrack.types import Frame, Tracks


def create_pipeline(*overrides: str) -> Pipeline:
    """Load a pipeline's components once, for any number of `Tracker(pipeline)`.

    The first string may name a preset; the others are overrides, as on the command line.
    """
    return build_pipeline(_compose(overrides))


def create_tracker(*overrides: str) -> Tracker:
    """A tracker for one stream, such as `create_tracker("motion", "fps=25")`. The default preset is afos."""
    return Tracker(create_pipeline(*overrides))


def track(source: str | os.PathLike[str], *overrides: str) -> Iterator[tuple[Frame, Tracks]]:
    """Yield (frame, tracks) for a video, an image folder or a sequence folder, and write nothing.

    `frame.image` is None where the pipeline needs no pixels, unless the overrides say render=true.
    """
    sequences = find_sequences(Path(source).expanduser())
    require(len(sequences) == 1, f"{source} holds {len(sequences)} sequences. Call track for each of them.")
    config = _compose(overrides)
    return iter(Run(build_pipeline(config), sequences[0], config.seeds, with_images="render=true" in overrides))


def _compose(overrides: tuple[str, ...]) -> Any:
    return compose("track", split_pipeline(overrides))

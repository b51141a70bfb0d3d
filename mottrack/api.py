"""The Python API: presets and overrides in, trackers and tracks out."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mottrack.config.arguments import split_arguments
from mottrack.config.composition import build, compose
from mottrack.config.registry import COMPONENT_KINDS
from mottrack.errors import require
from mottrack.interfaces import Associator, Detector, Embedder, Propagator
from mottrack.io.sources import find_sequences
from mottrack.learning.names import check_device, check_precision
from mottrack.pipeline import Pipeline
from mottrack.runner.run import Run
from mottrack.tracker import Tracker
from mottrack.types import Frame, Tracks

_INTERFACES = dict(zip(COMPONENT_KINDS, (Detector, Embedder, Propagator, Associator), strict=True))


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
    words = [word if place or "=" in word else f"pipeline={word}" for place, word in enumerate(overrides)]
    return compose("track", split_arguments(words))


def build_pipeline(config: Any) -> Pipeline:
    """The pipeline that a composed config describes."""
    check_device(config.device)
    check_precision(config.precision)
    pipeline = Pipeline(
        **{kind: build(config, kind, interface) for kind, interface in reversed(_INTERFACES.items())},
        detect_every=config.detect_every,
        fps=config.fps,
        camera_motion=config.camera_motion,
        score_range=None if config.score_range is None else tuple(config.score_range),
    )
    if pipeline.detector is not None and pipeline.detector.needs_pixels:
        pipeline.check_embeddings(pipeline.detector.gives_embeddings)
    return pipeline

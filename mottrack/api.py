"""The Python API: presets and overrides in, trackers and tracks out."""

import logging
import os
from collections.abc import Iterable, Iterator
from typing import Any

from mottrack.config.arguments import split_pipeline
from mottrack.config.composition import compose
from mottrack.config.pipelines import build_pipeline, check_own_boxes
from mottrack.errors import InputError, require
from mottrack.io.sources import Sequence, find_all_sequences, only_named
from mottrack.pipeline import Pipeline
from mottrack.runner.run import Run
from mottrack.runner.streams import together
from mottrack.tracker import Tracker
from mottrack.types import Frame, Tracks

Source = str | int | os.PathLike[str]  # a path, a stream's URL or a camera's index


def create_pipeline(*overrides: str) -> Pipeline:
    """Load a pipeline's components once, for any number of `Tracker(pipeline)`.

    The first string may name a preset; the others are overrides, as on the command line.
    """
    return build_pipeline(compose("track", split_pipeline(overrides)))


def create_tracker(*overrides: str) -> Tracker:
    """A tracker for one stream, such as `create_tracker("motion", "fps=25")`. The default preset is afos."""
    return Tracker(create_pipeline(*overrides))


def track(source: Source, *overrides: str) -> Iterator[tuple[Frame, Tracks]]:
    """Yield (frame, tracks) for a video, an image folder, a sequence folder, a camera or a stream, and write nothing.

    `frame.image` is None where the pipeline needs no pixels, unless the overrides say render=true.
    """
    config, sequences = _find([source], overrides)
    require(len(sequences) == 1, f"{source} holds {len(sequences)} sequences. Use track_many.")
    return ((frame, tracks) for _, frame, tracks in _stream(_runs(config, sequences, overrides)))


def track_many(sources: Iterable[Source], *overrides: str) -> Iterator[tuple[str, Frame, Tracks]]:
    """Yield (name, frame, tracks) for several sources at once. They share one model and its batches.

    If one fails the others go on, and its error is raised at the end.
    """
    config, sequences = _find([sources] if isinstance(sources, str | os.PathLike) else sources, overrides)
    return _stream(_runs(config, sequences, overrides))


def _find(sources: Iterable[Source], overrides: tuple[str, ...]) -> tuple[Any, list[Sequence]]:
    config = compose("track", split_pipeline(overrides))
    named = (str(source) if isinstance(source, int) else source for source in sources)
    return config, only_named(find_all_sequences(named, config.duration, config.reconnect), config.sequences)


def _runs(config: Any, sequences: list[Sequence], overrides: tuple[str, ...]) -> list[Run]:
    check_own_boxes(config, sequences)
    pipeline = build_pipeline(config)
    runs = [Run(pipeline, sequence, config.seeds, with_images="render=true" in overrides) for sequence in sequences]
    for run in runs:
        run.skips_idle = False  # the caller gets every frame
    return runs


def _stream(runs: list[Run]) -> Iterator[tuple[str, Frame, Tracks]]:
    errors: list[InputError] = []

    def note(_: Run, error: InputError | None) -> None:
        errors.extend([error] if error else [])
        if error and len(runs) > 1:
            logging.getLogger("mottrack").warning("%s", error)

    for run, frame, tracks in together(runs, note):
        yield run.sequence.name, frame, tracks
    if errors:
        raise errors[0]

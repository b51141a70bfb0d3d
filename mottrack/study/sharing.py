"""Letting several pipelines use one detector, and one pass of it over each sequence."""

import statistics
import time
from dataclasses import replace
from typing import Any

from omegaconf import OmegaConf

from mottrack.config.composition import build
from mottrack.config.pipelines import build_pipeline
from mottrack.interfaces import Detector
from mottrack.io.sources import Sequence
from mottrack.pipeline import Pipeline
from mottrack.runner.run import Run
from mottrack.types import Detections, Frame

_DESCRIPTION = [name for name in vars(Detector) if not name.startswith("_") and not callable(getattr(Detector, name))]


class Remembered(Detector):
    """A detector for one sequence that looks at each frame once."""

    def __init__(self, detector: Detector) -> None:
        vars(self).update({name: getattr(detector, name) for name in _DESCRIPTION})
        self._detector = detector
        self._found: dict[int, Detections] = {}
        self._seconds: list[float] = []
        self.answers = 0

    @property
    def seconds_per_frame(self) -> float:
        """The median, which leaves out the first call's compiling."""
        return statistics.median_low(self._seconds or [0.0])

    def detect(self, frames: list[Frame]) -> list[Detections]:
        if new := [frame for frame in frames if frame.number not in self._found]:
            start, found = time.perf_counter(), self._detector.detect(new)
            self._seconds += [(time.perf_counter() - start) / len(new)] * len(new)
            self._found |= zip((frame.number for frame in new), found, strict=True)
        self.answers += len(frames)
        # Copies, so that a component that changes its input spoils no other pipeline's.
        return [self._found[frame.number][:] for frame in frames]


class Workshop:
    """Builds pipelines and their runs, and loads a detector once for all that configure it alike."""

    def __init__(self) -> None:
        self._detectors: dict[str, Detector | None] = {}
        self._remembered: dict[tuple[int, str], Remembered] = {}

    def pipeline(self, config: Any) -> Pipeline:
        key = OmegaConf.to_yaml(config.detector, resolve=True)
        if key not in self._detectors:
            self._detectors[key] = build(config, "detector", Detector)
        return build_pipeline(config, detector=self._detectors[key])

    def run(self, pipeline: Pipeline, sequence: Sequence, seeds: str | None) -> Run:
        if pipeline.detector is not None:
            key = (id(pipeline.detector), sequence.name)
            if key not in self._remembered:
                self._remembered[key] = Remembered(pipeline.detector.for_sequence(sequence.name, sequence.path))
            pipeline = replace(pipeline, detector=self._remembered[key])
        return Run(pipeline, sequence, seeds)

    def forget_detections(self) -> None:
        self._remembered.clear()

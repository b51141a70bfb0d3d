"""A set of components that fit together, and the work on frames that needs no tracks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mottrack.errors import InputError, require
from mottrack.interfaces import Associator, Detector, Embedder, Propagator
from mottrack.types import Detections, Frame


class Observation(NamedTuple):
    """What the components saw in a frame. `detections` is None if the detector was not due."""

    frame: Frame
    detections: Detections | None
    features: Any


@dataclass(frozen=True)
class Pipeline:
    """Holds no stream's state, so any number of trackers can share it."""

    propagator: Propagator
    associator: Associator
    detector: Detector | None = None
    embedder: Embedder | None = None
    detect_every: int = 1
    fps: float | None = None  # for frames that come without a time; 30 if None
    camera_motion: bool | None = None  # None: wherever the detector looks at the pixels and the propagator does not
    score_range: tuple[float, float] | None = None  # the detector's scores that stand for 0 and 1
    classes: tuple[int, ...] = ()  # the only ones to track; all if empty

    def __post_init__(self) -> None:
        require(self.detect_every >= 1, "detect_every must be at least 1.")
        require(self.fps is None or 1e-3 <= self.fps <= 1e6, "fps must be a positive number, at most a million.")
        if self.score_range is not None:
            is_range = len(self.score_range) == 2 and 0 < self.score_range[1] - self.score_range[0] < math.inf
            require(is_range, "score_range must be [low,high].")

    @property
    def class_names(self) -> Mapping[int, str]:
        return self.detector.class_names if self.detector else {}

    @property
    def needs_pixels(self) -> bool:
        detector_looks = self.detector is not None and self.detector.needs_pixels
        return detector_looks or self.embedder is not None or self.propagator.needs_pixels or self.follows_camera

    @property
    def follows_camera(self) -> bool:
        if self.camera_motion is not None:
            return self.camera_motion
        return self.detector is not None and self.detector.needs_pixels and not self.propagator.needs_pixels

    def check_embeddings(self, detections_have_them: bool) -> None:
        """Refuse an appearance associator that would get no embeddings."""
        if self.associator.needs_embeddings and self.embedder is None and not detections_have_them:
            raise InputError(
                f"{type(self.associator).__name__} matches by appearance, but the detections have no embeddings. "
                "Add embedder=afos, or use associator=motion."
            )

    def observe(self, frames: list[Frame], given: Detections | None = None) -> list[Observation]:
        """Detect, embed and encode a batch of frames. `given` stands in for the detector on a single frame."""
        found: dict[int, Detections] = {}
        if given is not None:
            found = {0: given}
        elif self.detector is not None:
            due = [index for index, frame in enumerate(frames) if (frame.number - 1) % self.detect_every == 0]
            found = dict(zip(due, self.detector.detect([frames[index] for index in due]) if due else [], strict=True))
            if self.classes and self.embedder is not None:  # the tracker would drop the others, but only once embedded
                found = {index: seen[np.isin(seen.classes, self.classes)] for index, seen in found.items()}
        if self.embedder is not None and (filled := [index for index in found if len(found[index])]):
            # Broken boxes are dropped later, and keep their rows until then.
            boxes = [np.nan_to_num(found[index].boxes, posinf=0, neginf=0) for index in filled]
            embeddings = self.embedder.embed([frames[index] for index in filled], boxes)
            for index, vectors in zip(filled, embeddings, strict=True):
                found[index] = Detections(found[index].boxes, found[index].scores, found[index].classes, vectors)
        features = self.propagator.encode(frames)
        return [Observation(frame, found.get(index), features[index]) for index, frame in enumerate(frames)]

"""The four kinds of component. Each holds weights and settings only, so one instance serves many streams."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mottrack.arrays import Floats, Ints, Vectors
from mottrack.errors import require
from mottrack.lifecycle import LifeCycle
from mottrack.table import State, TrackTable
from mottrack.types import Detections, Frame


class Component(ABC):  # noqa: B024 (each kind has its own abstract methods)
    revision = ""  # names any weights that the settings don't pin down, such as a hub model's


class Detector(Component):
    """Finds objects in frames."""

    needs_pixels = True
    gives_embeddings = False
    gives_classes = False  # whether results should carry a class column
    class_names: Mapping[int, str] = {}
    batch_size = 1  # how many frames of a file it would like at once

    # What a detector that reads a stored sequence knows in advance.
    file: Path | None = None
    last_frame: int | None = None
    busy_frames: Ints | None = None  # in order, those with any detection
    score_limits: tuple[float, float] | None = None

    @abstractmethod
    def detect(self, frames: list[Frame]) -> list[Detections]:
        """Each frame's detections, in the pixels of its image."""

    def for_sequence(self, name: str, path: Path) -> "Detector":
        """The detector for one sequence. Only one that reads stored data needs to differ by sequence."""
        return self


class Embedder(Component):
    """Describes what is in boxes."""

    @abstractmethod
    def embed(self, frames: list[Frame], boxes: list[Floats]) -> list[Vectors]:
        """For each frame, a unit vector per box. Boxes may lie partly or wholly outside the image."""


class Propagator(Component):
    """Carries all tracks from one frame to the next. Its memory of them lives in `tracks.state`."""

    needs_pixels = False  # true for one that sees, and so can follow seeds with no detector

    def encode(self, frames: list[Frame]) -> list[Any]:
        """Per frame, whatever can be computed without the tracks. The other methods get it as `features`."""
        return [None] * len(frames)

    @abstractmethod
    def start(self, boxes: Floats, features: Any) -> State:
        """The state of new tracks: named columns with a row per box."""

    @abstractmethod
    def predict(self, tracks: TrackTable, elapsed: float, features: Any) -> None:
        """Move `tracks.boxes` on by `elapsed` seconds, in place. May set the records' `spread` and `confidence`."""

    @abstractmethod
    def correct(self, tracks: TrackTable, features: Any) -> None:
        """Update the matched tracks in place: those whose record has a `detection`, whose box is in `observed`."""

    def follow_camera(self, tracks: TrackTable, affine: Floats) -> None:
        """Carry the state through the picture's 2 x 3 motion since the last frame. `tracks.boxes` has been moved."""

    def join(self, first: Any, second: Any) -> Any:
        """Append one column of state to another. Override it for columns that are not NumPy arrays."""
        return np.concatenate((first, second))

    def to_array(self, column: Any) -> NDArray[Any]:
        """A column of state as numbers, for saving a tracker. Override it for columns that are not NumPy arrays."""
        is_plain = isinstance(column, np.ndarray) and column.dtype.kind in "biuf"
        require(is_plain, f"{type(self).__name__} can't be saved: it must override to_array and from_array.")
        return column

    def from_array(self, name: str, array: NDArray[Any]) -> Any:
        """The reverse of `to_array`. It raises an `InputError` for an array that does not fit."""
        return array


class Associator(Component):
    """Decides which detection continues which track."""

    needs_embeddings = False
    life = LifeCycle()  # the life cycle that suits it; a constructor argument of this name makes it a setting

    @abstractmethod
    def match(self, tracks: TrackTable, detections: Detections) -> Ints:
        """Rows of (track row, detection row), with no row used twice. Called only when there are some of both."""

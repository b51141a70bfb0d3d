"""A detector that reads MOTChallenge detection files."""

from pathlib import Path

import numpy as np

from mottrack.errors import InputError
from mottrack.interfaces import Detector
from mottrack.io.boxfile import read_box_file
from mottrack.limits import MAX_DETECTIONS
from mottrack.types import Detections, Frame

_FIRST_EMBEDDING_COLUMN = 10


class StoredDetector(Detector):
    """Detections from a file. Columns past the tenth are embeddings."""

    needs_pixels = False
    batch_size = 256

    def __init__(self, file: str = "det.txt") -> None:
        """`file`: a name under each sequence's det/, a file, or a folder with a NAME.txt for each sequence."""
        self._given = Path(file).expanduser()

    def for_sequence(self, name: str, path: Path) -> Detector:
        places = [self._given / f"{name}.txt" if self._given.is_dir() else self._given]
        if len(self._given.parts) == 1 and path.is_dir():
            places.insert(0, path / "det" / self._given)
        for place in places:
            if place.is_file():
                return _FileDetector(place)
        raise InputError(f"No detections for {name}: looked for {' and '.join(map(str, places))}.")

    def detect(self, frames: list[Frame]) -> list[Detections]:
        raise InputError("Stored detections belong to a source: use mottrack.track, or pass Detections to update.")


class _FileDetector(Detector):
    needs_pixels = False
    batch_size = StoredDetector.batch_size

    def __init__(self, path: Path) -> None:
        rows = read_box_file(path)
        self.file = path
        self._frames, self._boxes, self._scores = rows.frames, rows.boxes(), rows.column(7, 1)
        if (self._scores == -1).all():  # the format's way to say that there are no scores
            self._scores = np.ones(len(rows))
        self._classes, self._embeddings = rows.classes(), rows.values[:, _FIRST_EMBEDDING_COLUMN:]
        self.gives_classes, self.gives_embeddings = self._classes is not None, self._embeddings.shape[1] > 1
        is_past_limit = np.zeros(len(rows), dtype=bool)
        is_past_limit[MAX_DETECTIONS:] = self._frames[MAX_DETECTIONS:] == self._frames[:-MAX_DETECTIONS]
        rows.refuse(is_past_limit, f"this frame has over {MAX_DETECTIONS:,} detections, which is the limit.")
        self.busy_frames = self._frames
        self.last_frame = int(self._frames.max(initial=0))
        finite = self._scores[np.isfinite(self._scores)]
        self.score_limits = (float(finite.min()), float(finite.max())) if len(finite) else None

    def detect(self, frames: list[Frame]) -> list[Detections]:
        numbers = [frame.number for frame in frames]
        starts, ends = (np.searchsorted(self._frames, numbers, side).tolist() for side in ("left", "right"))
        return [
            Detections(
                self._boxes[rows],
                self._scores[rows],
                None if self._classes is None else self._classes[rows],
                self._embeddings[rows] if self.gives_embeddings else None,
            )
            for rows in map(slice, starts, ends)
        ]

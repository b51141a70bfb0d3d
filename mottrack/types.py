"""What goes into a tracker and what comes out. Boxes are x1, y1, x2, y2 in 0-based source pixels."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mottrack.arrays import Bools, Floats, Image, Ints, Records, Vectors, unit_length
from mottrack.errors import InputError, require

REPORT = np.dtype(
    [("id", "i8"), ("box", "f8", 4), ("score", "f8"), ("label", "i8"), ("detection", "i8")],
    align=True,
)


@dataclass(slots=True)
class Frame:
    """One moment of a stream."""

    number: int  # from 1
    time: float  # seconds
    image: Image | None = field(default=None, repr=False)  # upright BGR; None where nothing needs pixels
    cache: dict[Any, Any] = field(default_factory=dict, repr=False)  # lets components share work on this frame

    @property
    def pixels(self) -> Image:
        """The image, for a component that can't do without."""
        if self.image is None:
            raise InputError("This pipeline looks at the pixels: call update(image=...) with a BGR image.")
        return self.image


class Detections:
    """One frame's detections, as copies of the lists, arrays or tensors given."""

    __slots__ = ("boxes", "classes", "embeddings", "scores")

    def __init__(
        self,
        boxes: ArrayLike = (),
        scores: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        embeddings: ArrayLike | None = None,
    ) -> None:
        """Scores run from 0 to 1 and default to 1. Classes default to 0. Embeddings are scaled to unit length."""
        self.boxes: Floats = _copy(boxes, np.float64, "boxes")
        if self.boxes.ndim != 2 or self.boxes.shape[1] != 4:
            if self.boxes.size and self.boxes.shape != (4,):
                raise InputError(f"boxes must be N x 4 (x1, y1, x2, y2), not of shape {self.boxes.shape}.")
            self.boxes = self.boxes.reshape(-1, 4)
        count = len(self.boxes)
        self.scores: Floats = np.ones(count) if scores is None else _column(scores, np.float64, "scores", count)
        self.classes: Ints = (
            np.zeros(count, np.int64) if classes is None else _column(classes, np.int64, "classes", count)
        )
        self.embeddings: Vectors | None = None if embeddings is None or count == 0 else _unit_rows(embeddings, count)

    @classmethod
    def from_supervision(cls, detections: Any) -> "Detections":
        """From a `supervision.Detections`."""
        return cls(detections.xyxy, detections.confidence, detections.class_id)

    @classmethod
    def from_torchvision(cls, output: Any) -> "Detections":
        """From the dictionary that a torchvision detection model gives for one image."""
        output = _of_one_image(output)
        return cls(output["boxes"], output.get("scores"), output.get("labels"))

    @classmethod
    def from_ultralytics(cls, result: Any) -> "Detections":
        """From the `Results` of one image. A turned box counts as its upright bounds."""
        result = _of_one_image(result)
        boxes = result.boxes if result.boxes is not None else result.obb
        require(boxes is not None, "This Ultralytics result has no boxes.")
        return cls(boxes.xyxy, boxes.conf, boxes.cls)

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: Bools | Ints | slice) -> "Detections":
        embeddings = None if self.embeddings is None else self.embeddings[rows]
        return Detections(self.boxes[rows], self.scores[rows], self.classes[rows], embeddings)

    def __repr__(self) -> str:
        return f"Detections(boxes={self.boxes.tolist()}, scores={self.scores.tolist()})"


class Tracks:
    """The objects in one frame: a snapshot that later frames don't change."""

    __slots__ = ("_rows",)

    def __init__(self, rows: Records) -> None:
        self._rows = rows

    @property
    def ids(self) -> Ints:
        """Identities, counted from 1 by each tracker and never used twice."""
        return self._rows["id"].copy()

    @property
    def boxes(self) -> Floats:
        return self._rows["box"].copy()

    @property
    def scores(self) -> Floats:
        return self._rows["score"].copy()

    @property
    def classes(self) -> Ints:
        return self._rows["label"].copy()

    @property
    def detection_index(self) -> Ints:
        """Each track's row in the detections as they were given, or -1 if it has none in this frame."""
        return self._rows["detection"].copy()

    def renamed(self, ids: ArrayLike) -> "Tracks":
        """The same tracks under other IDs."""
        rows = self._rows.copy()
        rows["id"] = ids
        return Tracks(rows)

    def to_supervision(self) -> Any:
        """As a `supervision.Detections`, with `tracker_id` set and `detection_index` in its `data`."""
        import supervision

        data: Any = {"detection_index": self.detection_index}
        return supervision.Detections(self.boxes, None, self.scores, self.classes, self.ids, data)

    def to_pandas(self, **constants: Any) -> Any:
        """As a DataFrame with a row per track. Keywords, such as `frame=7`, become its first columns."""
        import pandas

        edges = dict(zip(("x1", "y1", "x2", "y2"), self.boxes.T, strict=True))
        rest = {"score": self.scores, "class_id": self.classes, "detection_index": self.detection_index}
        return pandas.DataFrame({**constants, "id": self.ids, **edges, **rest})

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Bools | Ints | slice) -> "Tracks":
        return Tracks(np.atleast_1d(self._rows[rows]))

    def __repr__(self) -> str:
        return f"Tracks(ids={self.ids.tolist()}, boxes={self.boxes.round(1).tolist()})"


def _of_one_image(results: Any) -> Any:
    """Detectors answer with a list, even for a single image."""
    if not isinstance(results, list | tuple):
        return results
    require(len(results) == 1, f"These are the results of {len(results)} images. Pass one image's at a time.")
    return results[0]


def _copy(values: Any, dtype: type, name: str) -> NDArray[Any]:
    if type(values) is not np.ndarray and hasattr(values, "detach"):  # a tensor, on any device and of any precision
        values = values.detach().cpu().double().numpy()
    try:
        return np.array(values, dtype, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None


def _column(values: ArrayLike, dtype: type, name: str, count: int) -> NDArray[Any]:
    column = _copy(values, dtype, name)
    if column.size != count:
        raise InputError(f"There are {count} boxes but {column.size} {name}.")
    return column if column.ndim == 1 else column.reshape(count)


def _unit_rows(embeddings: ArrayLike, count: int) -> Vectors:
    rows = np.atleast_2d(_copy(embeddings, np.float32, "embeddings"))
    if rows.ndim != 2 or len(rows) != count:
        raise InputError(f"There are {count} boxes but the embeddings have the shape {rows.shape}.")
    rows[~np.isfinite(rows).all(axis=1)] = 0  # a zero vector stands for an unknown look
    return unit_length(rows)

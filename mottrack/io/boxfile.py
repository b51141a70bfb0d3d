"""The one reader of MOTChallenge box files: detections, ground truth and results."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mottrack.arrays import Floats, Ints, Mask
from mottrack.errors import InputError
from mottrack.io.numbers import read_numbers
from mottrack.limits import MAX_FRAME, MAX_ID

_LAYOUT = "frame, id, left, top, width, height"
_COLUMN_NAMES = (
    "frame|frame(id|no|num|number|index)",
    "id|(track|object|target)id",
    "(bb|bbox)?(left|x1|xmin)",
    "(bb|bbox)?(top|y1|ymin)",
    "(bb|bbox)?(w|width)",
    "(bb|bbox)?(h|height)",
    "conf|confidence|score",
)
_OTHER_GEOMETRY = re.compile("(bb|bbox)?([xy](2|max|c|center|centre)|right|bottom|(c|center|centre)[xy])")


@dataclass(frozen=True)
class BoxFile:
    """The rows of a box file, sorted by frame and otherwise in file order."""

    path: Path
    values: Floats  # as written, six columns or more
    lines: Ints  # each row's line in the file, for messages

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Mask | Ints) -> "BoxFile":
        return BoxFile(self.path, self.values[rows], self.lines[rows])

    @property
    def frames(self) -> Ints:
        """Frame numbers, from 1."""
        return self.values[:, 0].astype(np.int64)

    @property
    def ids(self) -> Ints:
        return self.values[:, 1].astype(np.int64)

    def boxes(self, origin: float = 1.0) -> Floats:
        """Boxes as x1, y1, x2, y2, moved so that the file's pixel `origin` becomes 0."""
        corners = self.values[:, 2:4] - origin
        return np.hstack([corners, corners + self.values[:, 4:6]])

    def column(self, number: int, default: float) -> Floats:
        """The column with this 1-based number, or `default` throughout if the file has fewer."""
        present = number <= self.values.shape[1]
        return self.values[:, number - 1].copy() if present else np.full(len(self), float(default))

    def classes(self) -> Ints | None:
        """Each row's class, or None where the columns after the score hold -1 or world coordinates.

        The class is the eighth column or, in the ten columns that mottrack writes, the ninth.
        """
        column = self.column(8, -1)
        if self.values.shape[1] == 10:
            if (self.values[:, 9] != -1).any():
                return None
            if (column == -1).all():
                column = self.column(9, -1)
        are_labels = len(self) and ((column >= 0) & (column <= MAX_ID) & (column == np.round(column))).all()
        return column.astype(np.int64) if are_labels else None

    def check_tracks(self, length: int | None = None) -> None:
        """Refuse what can't be tracks: a missing ID, an ID twice in a frame, a broken box, a frame past `length`."""
        frames, ids = self.frames, self.ids
        self.refuse(ids < 0, "the ID is negative. Is this a file of detections?")
        self.refuse(~np.isfinite(self.values[:, 2:6]).all(axis=1), "the box is NaN or infinite.")
        if length is not None:
            self.refuse(frames > length, f"the frame is past the sequence's end at {length}.")
        order = np.argsort(ids, kind="stable")
        repeated = np.zeros(len(self), dtype=bool)
        repeated[order[1:]] = (np.diff(ids[order]) == 0) & (np.diff(frames[order]) == 0)
        self.refuse(repeated, "this ID already has a box in this frame.")

    def refuse(self, faulty: Mask, problem: str) -> None:
        """Raise an error that names the first line marked in `faulty`, if any is."""
        if faulty.any():
            raise InputError(f"{self.path}, line {self.lines[faulty].min()}: {problem}")


def read_box_file(path: Path) -> BoxFile:
    """Read rows of frame, id, left, top, width, height and any further numbers."""
    values, lines = read_numbers(path, _LAYOUT, _check_header)
    if len(values) and values.shape[1] < 6:
        raise InputError(f"{path}, line {lines[0]}: {values.shape[1]} columns, but 6 are needed: {_LAYOUT}.")
    table = BoxFile(path, values if len(values) else np.empty((0, 6)), lines)
    frames, ids = table.values[:, 0], table.values[:, 1]
    table.refuse(frames != np.round(frames), "the frame is not a whole number.")
    table.refuse(frames < 1, "frames are numbered from 1.")
    table.refuse(frames > MAX_FRAME, f"the frame is past the limit of {MAX_FRAME:,}.")
    table.refuse(ids != np.round(ids), f"the ID is not a whole number. The columns must be {_LAYOUT}.")
    table.refuse(np.abs(ids) >= MAX_ID, f"the ID is past the limit of {MAX_ID - 1:,}.")
    return table if (np.diff(frames) >= 0).all() else table[np.argsort(table.frames, kind="stable")]


def _check_header(path: Path, number: int, cells: list[str]) -> None:
    """Refuse a header that announces columns which would be misread."""
    if len(cells) < 6:
        return
    for place, cell in enumerate(cells):
        name = re.sub(r"[^a-z0-9]", "", cell.lower())
        usual = [column for column, pattern in enumerate(_COLUMN_NAMES) if re.fullmatch(pattern, name)]
        if (usual and usual != [place]) or (place < 6 and _OTHER_GEOMETRY.fullmatch(name)):
            raise InputError(
                f"{path}, line {number}: column {place + 1} is {cell.strip()!r}, "
                f"but the columns must begin with {_LAYOUT}, score."
            )

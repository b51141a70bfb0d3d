"""Starting tracks from given boxes, under the IDs that they were given."""

from pathlib import Path

import numpy as np

from mottrack.arrays import Floats, Ints
from mottrack.errors import InputError, require
from mottrack.evaluation.targets import Restarts
from mottrack.io.boxfile import BoxFile, read_box_file
from mottrack.io.sources import Sequence
from mottrack.io.truth import read_truth
from mottrack.tracker import Tracker
from mottrack.types import Frame, Tracks

FROM_TRUTH = ("gt", "restart")


def load_seeds(setting: str, sequence: Sequence) -> "Seeds":
    """The seeds that `seeds=` names for one sequence: gt, restart, select, a file, or a folder of NAME.txt."""
    if setting == "select":
        from mottrack.io.window import select_boxes

        boxes = select_boxes(sequence.first_image())
        ids = np.arange(len(boxes)) + 1
        values = np.column_stack([np.ones(len(boxes)), ids, boxes[:, :2] + 1, boxes[:, 2:] - boxes[:, :2]])
        return Seeds(BoxFile(Path(setting), values, ids), sequence)
    if setting in FROM_TRUTH:
        if sequence.ground_truth is None:
            raise InputError(f"seeds={setting} needs ground truth, and {sequence.path} has none.")
        truth = read_truth(sequence.ground_truth)
        truth = truth[truth.column(7, 1) != 0]
        return SupervisedSeeds(truth, sequence) if setting == "restart" else Seeds(truth, sequence, is_truth=True)
    path = Path(setting).expanduser()
    return Seeds(read_box_file(path / f"{sequence.name}.txt" if path.is_dir() else path), sequence)


class Seeds:
    """Each object starts at its first row."""

    reports_lost = False

    def __init__(self, rows: BoxFile, sequence: Sequence, is_truth: bool = False) -> None:
        require(len(rows), f"{rows.path} holds no seeds.")
        rows.check_tracks()
        self.rows = rows = rows[np.sort(np.unique(rows.ids, return_index=True)[1])]
        self._frames = rows.frames
        boxes = rows.boxes()
        rows.refuse((boxes[:, 2:] <= boxes[:, :2]).any(axis=1), "the box has no width or no height.")
        if sequence.has_pixels and not is_truth:  # ground truth may well begin outside the picture
            height, width = sequence.first_image().shape[:2]
            outside = (boxes[:, 2:] <= 0).any(axis=1) | (boxes[:, :2] >= [width, height]).any(axis=1)
            rows.refuse(outside, f"the box lies outside the image, which is {width} x {height}.")
            too_large = (boxes[:, 2:] - boxes[:, :2] > [4 * width, 4 * height]).any(axis=1)
            rows.refuse(too_large, f"the box is far larger than the image, which is {width} x {height}.")
        self._names: dict[int, int] = {}  # the tracker's IDs to the seeds'
        self._highest, self._next_frame = int(rows.ids.max()), 1

    def check_length(self, length: int) -> None:
        self.rows.refuse(self._frames > length, f"the seed's frame is past the sequence's end at {length}.")

    def before(self, frame: Frame, tracker: Tracker) -> None:
        rows = self.rows[np.arange(*np.searchsorted(self._frames, [self._next_frame, frame.number + 1]))]
        self._next_frame = frame.number + 1  # a seed in an unreadable frame starts in the next
        self._add(tracker, rows.ids, rows.boxes(), rows.classes())

    def after(self, frame: Frame, tracker: Tracker, tracks: Tracks) -> Tracks:
        """The tracks under their seeds' IDs. Those that a detector started are numbered above them."""
        return tracks.renamed([self._names.get(own, own + self._highest) for own in tracks.ids.tolist()])

    def _add(self, tracker: Tracker, ids: Ints, boxes: Floats, classes: Ints | None = None) -> None:
        if len(ids):
            self._names |= zip(tracker.add(boxes, classes).tolist(), ids.tolist(), strict=True)


class SupervisedSeeds(Seeds):
    """The VOT protocol: a target that fails is stopped, and started again from the ground truth."""

    reports_lost = True  # the protocol wants a box for every frame

    def __init__(self, truth: BoxFile, sequence: Sequence) -> None:
        super().__init__(truth, sequence, is_truth=True)
        self._protocol = Restarts(truth)

    def before(self, frame: Frame, tracker: Tracker) -> None:
        self._add(tracker, *self._protocol.starts(frame.number))

    def after(self, frame: Frame, tracker: Tracker, tracks: Tracks) -> Tracks:
        tracks = super().after(frame, tracker, tracks)
        if stopped := set(self._protocol.judge(frame.number, tracks.ids, tracks.boxes)):
            tracker.remove([own for own, name in self._names.items() if name in stopped])
            self._names = {own: name for own, name in self._names.items() if name not in stopped}
        return tracks

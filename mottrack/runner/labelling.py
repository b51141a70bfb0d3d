"""A teacher pipeline's tracks as training data: a sequence folder of sampled frames with model-labelled boxes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mottrack.errors import require
from mottrack.geometry import iou_matrix
from mottrack.io.files import write_text
from mottrack.io.images import as_jpeg
from mottrack.io.results import format_rows
from mottrack.refinement import Refinement, Rows, fill_gaps, join_tracks
from mottrack.runner.run import Run

LABELS_FILE = "gt/gt.txt"  # written last, so a folder that has it is whole
_MIN_TRACK_FRAMES = 4


def write_labels(run: Run, folder: Path) -> Iterator[int]:
    """Label the frames on which the run's detector is due, and yield each frame's number for a progress bar.

    What the teacher is unsure of is flagged 0, so that training takes it for neither target nor background.
    """
    step, found, doubtful = run.pipeline.detect_every, [], []
    (folder / "img1").mkdir(parents=True, exist_ok=True)
    for observation in run.observations():
        frame, tracks = run.step(observation)
        index, is_between = divmod(frame.number - 1, step)
        if not is_between:
            (folder / "img1" / f"{index + 1:06}.jpg").write_bytes(as_jpeg(frame.pixels))
            found.append(_rows(index + 1, tracks.ids, tracks.boxes))
            if (seen := observation.detections) is not None:
                seen = seen[np.isin(seen.classes, run.pipeline.classes or seen.classes)]
                unused = seen.boxes[iou_matrix(seen.boxes, tracks.boxes).max(axis=1, initial=0) < 0.5]
                doubtful.append(_rows(index + 1, np.full(len(unused), -1), unused))
        yield frame.number

    # Hindsight mends what the teacher broke online, and shows which of its tracks were flickers.
    settings = Refinement(fps=float(run.rate) / step)
    rows = fill_gaps(join_tracks(Rows._make(map(np.concatenate, zip(*found, strict=True))), settings)[0], settings)
    is_lasting = np.bincount(own := np.unique(rows.ids, return_inverse=True)[1])[own] >= _MIN_TRACK_FRAMES
    require(is_lasting.any(), f"The teacher found no lasting track in {run.sequence.path}.")
    parts = (rows._replace(scores=np.where(is_lasting, 1.0, 0.0)), *doubtful)
    write_text(folder / LABELS_FILE, "".join(format_rows(*part) for part in parts))


def _rows(number: int, ids: np.ndarray, boxes: np.ndarray) -> Rows:
    return Rows(np.full(len(ids), number), ids, boxes, np.zeros(len(ids)), np.full(len(ids), -1))

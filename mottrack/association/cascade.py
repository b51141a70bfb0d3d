"""Matching in stages, each over the tracks and detections that earlier stages left."""

import numpy as np

from mottrack.arrays import Bools, Floats, Ints, Records
from mottrack.assignment import assign
from mottrack.compiled import compiled
from mottrack.lifecycle import labels_agree
from mottrack.overlaps import pairs_with_ious
from mottrack.table import TrackTable
from mottrack.types import Detections


class Candidates:
    """The pairs of a track and a detection that overlap and whose classes agree."""

    def __init__(self, tracks: TrackTable, detections: Detections, boxes: Floats | None = None) -> None:
        """`boxes` stand in for the tracks' predicted ones."""
        self._tracks, self._detections = tracks, detections
        boxes = tracks.boxes if boxes is None else np.ascontiguousarray(boxes, dtype=np.float64)
        self.pairs, self.ious = _agreeing_pairs(tracks.records, boxes, detections.boxes, detections.classes)
        self.track_rows, self.detection_rows = self.pairs[:, 0], self.pairs[:, 1]

    @property
    def scores(self) -> Floats:
        """Each pair's detection score."""
        return self._detections.scores[self.detection_rows]

    def cosines(self) -> Floats | None:
        """Each pair's similarity of appearance, or None without embeddings."""
        given = self._detections.embeddings
        return None if given is None else self._tracks.cosines(given, self.pairs)


class Cascade:
    """Collects the matches of successive stages."""

    def __init__(self, tracks: TrackTable, detections: Detections) -> None:
        self._free_tracks, self._free_detections = np.ones(len(tracks), bool), np.ones(len(detections), bool)
        self.pairs: Ints = np.zeros((0, 2), dtype=np.int64)

    def stage(self, candidates: Candidates, gains: Floats, allowed: Bools | bool = True) -> None:
        """Match for the greatest total gain, among allowed candidates with a positive one."""
        free = self._free_tracks[candidates.track_rows] & self._free_detections[candidates.detection_rows]
        chosen = assign(candidates.pairs, np.where(free & allowed, gains, 0))
        self._free_tracks[chosen[:, 0]] = self._free_detections[chosen[:, 1]] = False
        self.pairs = np.concatenate([self.pairs, chosen])


@compiled
def _agreeing_pairs(records: Records, predicted: Floats, boxes: Floats, labels: Ints) -> tuple[Ints, Floats]:
    pairs, ious = pairs_with_ious(predicted, boxes)
    agree = np.empty(len(pairs), dtype=np.bool_)
    for index in range(len(pairs)):
        agree[index] = labels_agree(records[pairs[index, 0]], labels[pairs[index, 1]], ious[index])
    return pairs[agree], ious[agree]

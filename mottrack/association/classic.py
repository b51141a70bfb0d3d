"""The association of four published trackers. Their Kalman settings are in conf/propagator."""

from dataclasses import dataclass, field

import numpy as np

from mottrack.arrays import Floats, Ints
from mottrack.assignment import assign
from mottrack.association.cascade import Candidates, Cascade
from mottrack.geometry import centres
from mottrack.interfaces import Associator
from mottrack.lifecycle import LifeCycle
from mottrack.table import TrackTable
from mottrack.types import Detections


@dataclass
class Sort(Associator):
    """SORT (Bewley et al., 2016): one assignment by IoU."""

    min_iou: float = 0.3
    min_score: float = 0.5
    life: LifeCycle = field(default_factory=lambda: LifeCycle(start_score=0.5, confirm_hits=3, max_lost=0.05))

    def match(self, tracks: TrackTable, detections: Detections) -> Ints:
        candidates = Candidates(tracks, detections)
        allowed = (candidates.ious >= self.min_iou) & (candidates.scores >= self.min_score)
        return assign(candidates.pairs, candidates.ious * allowed)


@dataclass
class ByteTrack(Associator):
    """ByteTrack (Zhang et al., 2022): high-score boxes first, then low-score ones for the tracks that are left."""

    high_score: float = 0.6
    low_score: float = 0.1
    min_iou: float = 0.2  # for high-score boxes; their IoU is multiplied by their score
    low_min_iou: float = 0.5
    unconfirmed_min_iou: float = 0.3
    life: LifeCycle = field(default_factory=lambda: LifeCycle(start_score=0.7))

    def match(self, tracks: TrackTable, detections: Detections) -> Ints:
        candidates, cascade = Candidates(tracks, detections), Cascade(tracks, detections)
        scores, similarity = candidates.scores, self.similarity(candidates)
        confirmed, lost = tracks.confirmed[candidates.track_rows], tracks.lost[candidates.track_rows]
        high = scores >= self.high_score
        low = ~high & (scores > self.low_score)
        cascade.stage(candidates, similarity - self.min_iou, high & confirmed)
        cascade.stage(candidates, candidates.ious - self.low_min_iou, low & confirmed & ~lost)
        cascade.stage(candidates, similarity - self.unconfirmed_min_iou, high & ~confirmed)
        return cascade.pairs

    def similarity(self, candidates: Candidates) -> Floats:
        return candidates.ious * candidates.scores


@dataclass
class BotSort(ByteTrack):
    """BoT-SORT (Aharon et al., 2022): ByteTrack's stages, with appearance where boxes are near and look alike."""

    max_cosine_distance: float = 0.25
    appearance_min_iou: float = 0.5

    def similarity(self, candidates: Candidates) -> Floats:
        overlap, cosines = super().similarity(candidates), candidates.cosines()
        if cosines is None:
            return overlap
        trusted = (1 - cosines < self.max_cosine_distance) & (candidates.ious > self.appearance_min_iou)
        return np.maximum(overlap, trusted * (1 - (1 - cosines) / 2))


@dataclass
class OcSort(Associator):
    """OC-SORT (Cao et al., 2023): IoU and consistency of direction, then recovery from the last observed box."""

    min_score: float = 0.6
    min_iou: float = 0.3
    inertia: float = 0.2  # the weight of direction
    life: LifeCycle = field(default_factory=lambda: LifeCycle(start_score=0.6, confirm_hits=3, unconfirmed_misses=3))

    def match(self, tracks: TrackTable, detections: Detections) -> Ints:
        candidates, cascade = Candidates(tracks, detections), Cascade(tracks, detections)
        earlier = tracks.records["earlier"][candidates.track_rows]
        heading = centres(tracks.observed_boxes)[candidates.track_rows] - earlier
        onward = centres(detections.boxes)[candidates.detection_rows] - earlier
        cosine = (heading * onward).sum(axis=1) / (np.hypot(*heading.T) * np.hypot(*onward.T) + 1e-6)
        consistency = 0.5 - np.arccos(cosine.clip(-1, 1)) / np.pi
        allowed = (candidates.ious >= self.min_iou) & (candidates.scores >= self.min_score)
        cascade.stage(candidates, candidates.ious + self.inertia * consistency * candidates.scores, allowed)

        recovery = Candidates(tracks, detections, tracks.observed_boxes)
        cascade.stage(recovery, recovery.ious, (recovery.ious >= self.min_iou) & (recovery.scores >= self.min_score))
        return cascade.pairs

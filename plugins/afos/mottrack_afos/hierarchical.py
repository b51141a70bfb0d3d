"""The hierarchical association of the paper's section 3.3. It works with any embedder, and needs no torch."""

from dataclasses import dataclass, field

import numpy as np

from mottrack import Associator, Candidates, Cascade, Detections, LifeCycle, TrackTable
from mottrack.arrays import Ints
from mottrack.geometry import centres, sizes


def _paper_life() -> LifeCycle:
    # Three hits: a new track is deleted if it is lost in either of the two frames after its start.
    return LifeCycle(start_score=0.6, confirm_hits=3, max_lost=1.0, end_outside=True, momentum=0.9)


@dataclass
class HierarchicalAssociator(Associator):
    """AFOS's association: by appearance within reach of the prediction, then by IoU."""

    needs_embeddings = True

    min_similarity: float = 0.5  # the paper's epsilon_d
    min_iou: float = 0.5  # epsilon_iou
    min_score: float = 0.4  # weaker detections take no part
    reach: float = 3.0  # how far a detection's centre may be from the prediction, in standard deviations
    life: LifeCycle = field(default_factory=_paper_life)

    def match(self, tracks: TrackTable, detections: Detections) -> Ints:
        cascade = Cascade(tracks, detections)
        # Step 3. The 0.1 stands for the noise of the detection itself.
        radius = self.reach * np.hypot(tracks.records["spread"], 0.1) * np.sqrt(sizes(tracks.boxes).prod(axis=1))
        near = Candidates(tracks, detections, tracks.boxes + radius[:, None] * [-1, -1, 1, 1])
        offsets = centres(detections.boxes)[near.detection_rows] - centres(tracks.boxes)[near.track_rows]
        within_reach = np.hypot(*offsets.T) <= radius[near.track_rows]
        if (cosines := near.cosines()) is not None:
            cascade.stage(near, cosines - self.min_similarity, within_reach & (near.scores >= self.min_score))
        # Step 4.
        overlapping = Candidates(tracks, detections)
        cascade.stage(overlapping, overlapping.ious - self.min_iou, overlapping.scores >= self.min_score)
        return cascade.pairs

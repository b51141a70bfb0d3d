"""A tracker's live tracks, as columns."""

from typing import Any

import numpy as np

from mottrack.arrays import Bools, Floats, Ints, Records, Vectors

State = dict[str, Any]  # a propagator's own columns: arrays or tensors with a row per track

TRACK = np.dtype(
    [
        ("id", "i8"),  # 0 until confirmed
        ("label", "i8"),
        ("label_votes", "i8"),  # the lead of `label` over all others
        ("label_misfits", "i8"),  # consecutive matches with another label
        ("detection", "i8"),  # matched in this frame, or -1
        ("hits", "i8"),  # detector rounds with a match
        ("misses", "i8"),  # rounds since the last match
        ("last_seen", "f8"),  # seconds
        ("lost_for", "f8"),  # from the last match to the last round
        ("score", "f8"),  # of the last match
        ("usual_bottom", "f8"),  # moving averages over the matches: of the bottom edge, which tells depth,
        ("usual_cosine", "f8"),  # and of the embeddings' similarity; 0 until there is one
        ("observed", "f8", 4),  # the box last matched
        ("earlier", "f8", 2),  # where the centre was about three matches before that
        ("spread", "f8"),  # set by the propagator: the uncertainty of the centre, in box sizes
        ("confidence", "f8"),  # set by a propagator that sees: from 0, which means lost, to 1
        ("hidden", "?"),  # unmatched in the last round, but behind a detection
        ("reported", "?"),
        ("ended", "?"),
    ],
    align=True,
)


class TrackTable:
    """Every live track, confirmed or not. Row i of each column is the same track."""

    __slots__ = ("boxes", "embeddings", "records", "state")

    def __init__(self) -> None:
        self.records: Records = np.zeros(0, TRACK)
        self.boxes: Floats = np.zeros((0, 4))  # where the propagator holds each track to be now
        self.embeddings: Vectors | None = None
        self.state: State = {}

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def confirmed(self) -> Bools:
        return self.records["id"] > 0

    @property
    def lost(self) -> Bools:
        """Whether the track went unmatched in the last detector round."""
        return self.records["misses"] > 0

    @property
    def observed_boxes(self) -> Floats:
        """The detection that each track was last matched to."""
        return self.records["observed"].copy()

    def cosines(self, embeddings: Vectors, pairs: Ints) -> Floats:
        """The similarity of appearance in each pair of a track and a row of `embeddings`."""
        if self.embeddings is None:
            return np.zeros(len(pairs))
        return np.einsum("ij,ij->i", self.embeddings[pairs[:, 0]], embeddings[pairs[:, 1]]).astype(np.float64)

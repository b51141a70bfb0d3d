"""How tracks that overlap bear on each other."""

import numpy as np

from mottrack.arrays import Bools, Floats
from mottrack.geometry import areas, shared_areas
from mottrack.overlaps import overlapping_pairs, pairs_with_ious


def outdone(boxes: Floats, confidence: Floats, max_iou: float) -> Bools:
    """Which tracks have settled on an object that another holds with more confidence."""
    pairs, ious = pairs_with_ious(boxes, boxes)
    mine, theirs = confidence[pairs].T
    yields = (ious > max_iou) & ((mine < theirs) | (mine == theirs) & (pairs[:, 0] > pairs[:, 1]))
    return np.isin(np.arange(len(boxes)), pairs[yields, 0])


def covered_share(boxes: Floats, present: Bools) -> Floats:
    """The largest share of each box that a present one in front covers. In front means lower in the picture."""
    pairs = overlapping_pairs(boxes, boxes)
    mine, theirs = boxes[pairs[:, 0]], boxes[pairs[:, 1]]
    shared = shared_areas(mine, theirs)
    shares = np.zeros(len(boxes))
    np.maximum.at(shares, pairs[:, 0], shared / areas(mine) * (theirs[:, 3] > mine[:, 3]) * present[pairs[:, 1]])
    return shares

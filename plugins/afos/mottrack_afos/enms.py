"""Appearance-enhanced non-maximum suppression (Eq. 7)."""

import numpy as np

from mottrack.arrays import Floats, Ints, Vectors
from mottrack.compiled import compiled
from mottrack.geometry import pair_iou


@compiled
def enms(
    boxes: Floats, scores: Floats, embeddings: Vectors, iou: float, similarity: float, certain_iou: float
) -> tuple[Ints, Ints]:
    """Return the proposals that survive, best first, and for every proposal the survivor that it yields to.

    A proposal yields to a better one that overlaps it by more than `iou` and has a cosine above
    `similarity`. Past `certain_iou` it yields whatever it looks like; the paper's rule has 1 there.
    """
    order = np.argsort(-scores, kind="mergesort")
    survivor = np.full(len(boxes), -1)
    for place, best in enumerate(order):
        if survivor[best] >= 0:
            continue
        survivor[best] = best
        for other in order[place + 1 :]:
            if survivor[other] < 0:
                overlap = pair_iou(boxes, best, boxes, other)
                if overlap > certain_iou or overlap > iou and (embeddings[best] * embeddings[other]).sum() > similarity:
                    survivor[other] = best
    return order[survivor[order] == order], survivor


@compiled
def vote(boxes: Floats, scores: Floats, survivor: Ints) -> Floats:
    """Replace each survivor by a mean over the proposals that yield to it, which steadies its edges."""
    sums, totals = np.zeros_like(boxes), np.full((len(boxes), 1), 1e-12)
    for index, best in enumerate(survivor):
        weight = (scores[index] * pair_iou(boxes, index, boxes, best) ** 2) ** 2
        sums[best] += weight * boxes[index]
        totals[best] += weight
    return sums / totals

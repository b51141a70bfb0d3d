"""CLEAR MOT (Bernardin and Stiefelhagen, 2008), as MOTChallenge counts it."""

import numpy as np

from mottrack.arrays import Bools, Floats, Ints
from mottrack.assignment import settle
from mottrack.compiled import compiled
from mottrack.evaluation.comparison import EPSILON, MATCH_IOU, Comparison, Counts

_CONTINUITY_BONUS = 1000  # outweighs any IoU, so the previous frame's match is preferred
COUNTED = ("CLR_TP", "CLR_FP", "CLR_FN", "IDSW", "Frag", "MT", "PT", "ML", "Dets", "GT_Dets", "IDs", "GT_IDs")


def match(comparison: Comparison) -> tuple[Comparison, Bools]:
    """The comparison with only the pairs that are close enough, and which of those are matches."""
    close = comparison.ious >= MATCH_IOU - EPSILON
    comparison = Comparison(comparison.truth, comparison.found, comparison.pairs[close], comparison.ious[close])
    truth, found, pairs = comparison.truth, comparison.found, comparison.pairs
    frames = np.flatnonzero(_rounds(comparison))
    true_ids, found_ids = truth.ids[pairs[:, 0]], found.ids[pairs[:, 1]]
    gains, chosen = comparison.ious.copy(), np.zeros(len(pairs), dtype=bool)
    held = np.full((len(truth.lengths), 2), -2)
    place = 0
    while (
        place := _match_until_contested(
            place, frames, comparison.pair_starts, pairs, true_ids, found_ids, held, gains, chosen
        )
    ) < len(frames):
        comparison.solve_frame(frames[place], gains, chosen)
        place += 1
    return comparison, chosen


def _rounds(comparison: Comparison) -> Bools:
    """A frame with an empty side breaks no match and starts no fragment."""
    return (np.diff(comparison.truth.starts) > 0) & (np.diff(comparison.found.starts) > 0)


def count(comparison: Comparison) -> Counts:
    comparison, chosen = match(comparison)
    truth, found, pairs = comparison.truth, comparison.found, comparison.pairs
    true_ids, found_ids = truth.ids[pairs[:, 0]], found.ids[pairs[:, 1]]
    by_identity = np.flatnonzero(chosen)[np.argsort(true_ids[chosen], kind="stable")]
    same_object = np.diff(true_ids[by_identity]) == 0
    rounds = _rounds(comparison).cumsum()[truth.frames[pairs[by_identity, 0]]]
    present = truth.lengths > 0
    tracked = np.bincount(true_ids[chosen], minlength=len(present))[present] / truth.lengths[present]
    totals = {
        "CLR_TP": len(by_identity),
        "CLR_FP": len(found) - len(by_identity),
        "CLR_FN": len(truth) - len(by_identity),
        "IDSW": (same_object & (np.diff(found_ids[by_identity]) != 0)).sum(),
        "Frag": (same_object & (np.diff(rounds) > 1)).sum(),
        "MT": (tracked > 0.8).sum(),
        "PT": ((tracked >= 0.2) & (tracked <= 0.8)).sum(),
        "ML": (tracked < 0.2).sum(),
        "MOTP_sum": comparison.ious[chosen].sum(),
        "Dets": len(found),
        "GT_Dets": len(truth),
        "IDs": np.count_nonzero(found.lengths),
        "GT_IDs": present.sum(),
    }
    return {name: np.array(value, dtype=float) for name, value in totals.items()}


@compiled
def _match_until_contested(
    start: int,
    frames: Ints,
    pair_starts: Ints,
    pairs: Ints,
    true_ids: Ints,
    found_ids: Ints,
    held: Ints,
    gains: Floats,
    chosen: Bools,
) -> int:
    """Match frame after frame from `frames[start]` on. Return the place of the first that needs a solver.

    `held` has, per true ID, the place of its last match and that match's ID.
    """
    for place in range(start, len(frames)):
        if place > 0:
            for pair in range(pair_starts[frames[place - 1]], pair_starts[frames[place - 1] + 1]):
                if chosen[pair]:
                    held[true_ids[pair], 0], held[true_ids[pair], 1] = place - 1, found_ids[pair]
        first, last = pair_starts[frames[place]], pair_starts[frames[place] + 1]
        if first == last:
            continue
        local = pairs[first:last].copy()
        top, left = local[0, 0], local[:, 1].min()
        for pair in range(first, last):
            local[pair - first, 0] -= top
            local[pair - first, 1] -= left
            if held[true_ids[pair], 0] == place - 1 and held[true_ids[pair], 1] == found_ids[pair]:
                gains[pair] += _CONTINUITY_BONUS
        settled, contested = settle(local, gains[first:last])
        if len(contested):
            return place
        partner = np.full(local[-1, 0] + 1, -1)
        for index in range(len(settled)):
            partner[settled[index, 0]] = settled[index, 1]
        for index in range(len(local)):
            chosen[first + index] = partner[local[index, 0]] == local[index, 1]
    return len(frames)


def shares(counts: Counts, is_combined: bool) -> Counts:
    hits, false, true_boxes = counts["CLR_TP"], counts["CLR_FP"], counts["CLR_TP"] + counts["CLR_FN"]
    # TrackEval gives a sequence with no ground truth 0, though its false boxes count in the total.
    is_defined = is_combined | (true_boxes > 0)
    fractions = {
        "MOTA": is_defined * (hits - false - counts["IDSW"]) / np.maximum(1, true_boxes) + 0.0,
        "MOTP": counts["MOTP_sum"] / np.maximum(1, hits),
        "CLR_Re": hits / np.maximum(1, true_boxes),
        "CLR_Pr": hits / np.maximum(1, hits + false),
    }
    return {name: 100 * value for name, value in fractions.items()}

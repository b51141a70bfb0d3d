"""CLEAR and the identity metrics as motmetrics counts them, for comparison with papers of its time."""

import motmetrics
import numpy as np

from mottrack.evaluation.comparison import MATCH_IOU, Comparison, Counts

_FIELDS = {
    "CLR_TP": "num_detections",
    "CLR_FP": "num_false_positives",
    "CLR_FN": "num_misses",
    "IDSW": "num_switches",
    "Frag": "num_fragmentations",
    "MT": "mostly_tracked",
    "PT": "partially_tracked",
    "ML": "mostly_lost",
    "IDTP": "idtp",
    "IDFP": "idfp",
    "IDFN": "idfn",
}


def count(comparison: Comparison) -> Counts:
    """The counts that replace mottrack's own. motmetrics gets distances, since its own IoU fails under NumPy 2."""
    truth, found = comparison.truth, comparison.found
    if len(truth) == 0 or len(found) == 0:
        return {}  # nothing is matched, so no definition differs
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for frame in range(truth.frame_count):
        (top, bottom), (left, right) = truth.starts[frame : frame + 2], found.starts[frame : frame + 2]
        span = slice(*comparison.pair_starts[frame : frame + 2])
        distances, ious = np.full((bottom - top, right - left), np.nan), comparison.ious[span]
        rows, columns = (comparison.pairs[span] - [top, left]).T
        distances[rows, columns] = np.where(ious >= MATCH_IOU, 1 - ious, np.nan)
        accumulator.update(truth.ids[top:bottom], found.ids[left:right], distances)
    summary = motmetrics.metrics.create().compute(accumulator, metrics=[*_FIELDS.values(), "motp"]).iloc[0]
    counts = {ours: np.array(summary[theirs], dtype=float) for ours, theirs in _FIELDS.items()}
    return counts | {"MOTP_sum": counts["CLR_TP"] * (1 - np.nan_to_num(summary["motp"]))}

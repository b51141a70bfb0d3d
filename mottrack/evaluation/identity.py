"""The identity metrics (Ristani et al., 2016): one matching of whole tracks per sequence."""

import numpy as np

from mottrack.assignment import assign
from mottrack.evaluation.comparison import MATCH_IOU, Comparison, Counts

COUNTED = ("IDTP", "IDFP", "IDFN")


def count(comparison: Comparison) -> Counts:
    links, link_of_pair = comparison.links
    shared_frames = np.bincount(link_of_pair[comparison.ious >= MATCH_IOU], minlength=len(links)).astype(float)
    chosen = assign(links, shared_frames)
    partner = np.full(len(comparison.truth.lengths), -1)
    partner[chosen[:, 0]] = chosen[:, 1]
    hits = np.array(shared_frames[partner[links[:, 0]] == links[:, 1]].sum())
    return {"IDTP": hits, "IDFP": len(comparison.found) - hits, "IDFN": len(comparison.truth) - hits}


def shares(counts: Counts) -> Counts:
    hits, false, misses = (counts[name] for name in COUNTED)
    return {
        "IDF1": 100 * hits / np.maximum(1, hits + (false + misses) / 2),
        "IDP": 100 * hits / np.maximum(1, hits + false),
        "IDR": 100 * hits / np.maximum(1, hits + misses),
    }

"""HOTA (Luiten et al., 2021): one matching per frame, thresholded at 19 levels of IoU."""

import numpy as np

from mottrack.evaluation.comparison import EPSILON, Comparison, Counts

ALPHAS = np.arange(0.05, 0.99, 0.05)


def count(comparison: Comparison) -> Counts:
    truth, found, ious = comparison.truth, comparison.found, comparison.ious
    rows, columns = comparison.pairs.T
    links, link_of_pair = comparison.links
    true_lengths, found_lengths = truth.lengths[links[:, :1]], found.lengths[links[:, 1:]]  # links x 1

    # How well two identities align over the whole sequence guides the matching in each frame.
    rivalry = np.bincount(rows, ious)[rows] + np.bincount(columns, ious)[columns] - ious
    together = np.bincount(link_of_pair, np.where(rivalry > EPSILON, ious / rivalry.clip(min=EPSILON), 0), len(links))
    alignment = together / ((true_lengths + found_lengths)[:, 0] - together)
    chosen = comparison.best_matches(alignment[link_of_pair] * ious)

    # A match that passes k alphas counts for the first k, hence the sums from the far end.
    passed, bins = np.searchsorted(ALPHAS - EPSILON, ious[chosen], side="right"), len(ALPHAS) + 1
    by_link = np.bincount(link_of_pair[chosen] * bins + passed, minlength=len(links) * bins).reshape(-1, bins)
    matches = by_link[:, :0:-1].cumsum(axis=1)[:, ::-1].astype(float)  # links x alphas
    hits = matches.sum(axis=0)
    return {
        "HOTA_TP": hits,
        "HOTA_FN": len(truth) - hits,
        "HOTA_FP": len(found) - hits,
        "AssA": (matches**2 / (true_lengths + found_lengths - matches)).sum(axis=0),
        "AssRe": (matches**2 / true_lengths).sum(axis=0),
        "AssPr": (matches**2 / found_lengths).sum(axis=0),
        "LocA": np.bincount(passed, ious[chosen], bins)[:0:-1].cumsum()[::-1].astype(float),
    }


def shares(counts: Counts) -> Counts:
    hits, misses, false = counts["HOTA_TP"], counts["HOTA_FN"], counts["HOTA_FP"]
    detection, association = hits / np.maximum(1, hits + misses + false), counts["AssA"] / np.maximum(1, hits)
    by_alpha = {
        "HOTA": np.sqrt(detection * association),
        "DetA": detection,
        "AssA": association,
        "LocA": np.maximum(1e-10, counts["LocA"]) / np.maximum(1e-10, hits),
        "DetRe": hits / np.maximum(1, hits + misses),
        "DetPr": hits / np.maximum(1, hits + false),
        "AssRe": counts["AssRe"] / np.maximum(1, hits),
        "AssPr": counts["AssPr"] / np.maximum(1, hits),
    }
    return {name: 100 * values.mean(axis=-1) for name, values in by_alpha.items()}

"""TrackEval's scores, as the reference for tests and benchmarks: reference.py DATASET RESULTS RULES"""

import sys
from pathlib import Path

import numpy as np
import trackeval

_COUNT_FIELDS = {"CLR_TP", "CLR_FP", "CLR_FN", "IDSW", "Frag", "MT", "PT", "ML", "IDTP", "IDFP", "IDFN"}
_COUNT_FIELDS |= {"Dets", "GT_Dets", "IDs", "GT_IDs"}


def trackeval_scores(dataset: Path, results: Path, rules: str) -> dict[str, dict[str, float]]:
    """Every field, by sequence and under "combined", with shares in percent."""
    names = [truth.parents[1].name for truth in sorted(dataset.glob("*/gt/gt.txt"))]
    settings = {"BENCHMARK": rules, "SEQ_INFO": dict.fromkeys(names), "SKIP_SPLIT_FOL": True, "PRINT_CONFIG": False}
    settings |= {"GT_FOLDER": str(dataset), "TRACKERS_FOLDER": str(results.parent)}
    settings |= {"TRACKERS_TO_EVAL": [results.name], "TRACKER_SUB_FOLDER": ""}
    files = trackeval.datasets.MotChallenge2DBox(settings)
    metrics = [trackeval.metrics.HOTA(), trackeval.metrics.Count()]
    metrics += [kind({"PRINT_CONFIG": False}) for kind in (trackeval.metrics.CLEAR, trackeval.metrics.Identity)]
    prepared = {
        n: files.get_preprocessed_seq_data(files.get_raw_seq_data(results.name, n), "pedestrian") for n in names
    }
    scores: dict[str, dict[str, float]] = {name: {} for name in [*names, "combined"]}
    for metric in metrics:
        found = {name: metric.eval_sequence(sequence) for name, sequence in prepared.items()}
        for name, fields in (found | {"combined": metric.combine_sequences(found)}).items():
            scores[name] |= {key: np.mean(v) * (1 if key in _COUNT_FIELDS else 100) for key, v in fields.items()}
    return scores


if __name__ == "__main__":
    print(trackeval_scores(Path(sys.argv[1]), Path(sys.argv[2]).absolute(), sys.argv[3])["combined"]["HOTA"])

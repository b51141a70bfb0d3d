"""Which boxes count: the rules of MOT15, MOT16/17 and MOT20, and scoring per class."""

from collections.abc import Iterator

import numpy as np

from mottrack.errors import InputError, require
from mottrack.evaluation.comparison import EPSILON, MATCH_IOU, Comparison
from mottrack.io.boxfile import BoxFile

PER_CLASS = "per-class"
_PEDESTRIAN = 1
_MOT17_DISTRACTORS = (2, 7, 8, 12)  # person on a vehicle, static person, distractor, reflection
_DISTRACTORS = {"MOT16": _MOT17_DISTRACTORS, "MOT17": _MOT17_DISTRACTORS, "MOT20": (*_MOT17_DISTRACTORS, 6)}
RULES = ("MOT15", *_DISTRACTORS, PER_CLASS)


def choose_rules(truths: dict[str, BoxFile], setting: str = "auto") -> dict[str, str]:
    """For each sequence, the rules that `setting` names or, for auto, that its ground truth calls for."""
    named = {name.lower(): name for name in ("auto", *RULES)}
    require(setting.lower() in named, f"rules must be one of {', '.join(named.values())}, not {setting!r}.")
    if setting.lower() != "auto":
        return dict.fromkeys(truths, named[setting.lower()])
    chosen, counted_classes = {}, set()
    for name, truth in truths.items():
        classes, counted = truth.classes(), truth.column(7, 1) != 0
        chosen[name] = "MOT15"
        if classes is not None:
            counted_classes |= set(np.unique(classes[counted]).tolist())
            # The MOT16 family counts pedestrians alone, and flags every other class with 0.
            if (classes[counted] == _PEDESTRIAN).all() and (classes != _PEDESTRIAN).any():
                chosen[name] = "MOT20" if "MOT20" in name.upper() else "MOT17"
    return dict.fromkeys(truths, PER_CLASS) if len(counted_classes) > 1 else chosen


def apply_rules(truth: BoxFile, found: BoxFile, rules: str) -> Iterator[tuple[int | None, Comparison]]:
    """Yield what is to be scored: one comparison for each class, or a single one under the class None."""
    # Both sides keep the file's origin, so that IoUs agree with TrackEval's to the last bit.
    whole = Comparison.of((truth.frames, truth.ids, truth.boxes(0)), (found.frames, found.ids, found.boxes(0)))
    counted, everything = truth.column(7, 1) != 0, np.ones(len(found), dtype=bool)
    if rules == "MOT15":
        yield None, whole.only(counted, everything)
        return
    classes = _classes(truth, rules)
    if rules == PER_CLASS:
        found_classes = _classes(found, rules)
        for label in np.union1d(classes[counted], found_classes).tolist():
            yield label, whole.only(counted & (classes == label), found_classes == label)
        return
    truth.refuse((classes < 1) | (classes > 13), f"{rules} has the classes 1 to 13. Try rules=MOT15 or {PER_CLASS}.")
    matched = whole.pairs[whole.best_matches(np.where(whole.ious >= MATCH_IOU - EPSILON, whole.ious, 0))]
    everything[matched[np.isin(classes[matched[:, 0]], _DISTRACTORS[rules]), 1]] = False
    yield None, whole.only(counted & (classes == _PEDESTRIAN), everything)


def _classes(rows: BoxFile, rules: str) -> np.ndarray:
    classes = rows.classes() if len(rows) else np.zeros(0, dtype=np.int64)
    if classes is None:
        mend = "eval and compare score without classes under rules=MOT15."
        raise InputError(
            f"{rows.path} has no classes, in column 8 or from its detections, and the {rules} rules need them. {mend}"
        )
    return classes

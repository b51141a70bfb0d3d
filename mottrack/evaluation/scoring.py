"""Scoring result files against ground truth."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from mottrack.errors import require
from mottrack.evaluation import clear, hota, identity, targets
from mottrack.evaluation.comparison import Comparison, Counts
from mottrack.evaluation.rules import apply_rules, choose_rules
from mottrack.io.boxfile import BoxFile, read_box_file
from mottrack.io.files import partial_path, visible_entries
from mottrack.io.seqinfo import read_sequence_info
from mottrack.io.truth import find_truth, is_single_object, read_truth

Scores = dict[str, float]


@dataclass(frozen=True)
class Evaluation:
    """Scores under TrackEval's field names: shares in percent, and counts."""

    combined: Scores
    sequences: dict[str, Scores]
    classes: dict[int, Scores]  # over all sequences; empty unless the rules are per class
    rules: dict[str, str]  # by sequence
    scorer: str
    seeded_from_truth: list[str]  # sequences whose run was given true boxes: not comparable with a detector's


def evaluate(
    gt: str | os.PathLike[str],
    results: str | os.PathLike[str],
    rules: str = "auto",
    scorer: str = "mottrack",
    protocol: str = "mot",
) -> Evaluation:
    """Score a folder of results against a dataset, or one result file against one ground-truth file.

    `rules`: auto, MOT15, MOT16, MOT17, MOT20 or per-class. `scorer="motmetrics"` has that library count
    CLEAR and the identity metrics. `protocol`: mot, or otb or vot for pure tracking.
    """
    return evaluate_files(pair_files(Path(gt), Path(results)), rules, scorer, protocol)


def pair_files(gt: Path, results: Path) -> dict[str, tuple[Path, Path]]:
    """Each sequence's ground truth and results."""
    truths = _find_ground_truth(gt)
    require(results.exists(), f"{results} does not exist.")
    if results.is_file():
        if len(truths) > 1:
            require(results.stem in truths, f"{results} is named after none of the {len(truths)} sequences in {gt}.")
            truths = {results.stem: truths[results.stem]}
        name, truth = truths.popitem()
        return {results.stem if name == "gt" else name: (truth, results)}
    return {name: (truths[name], path) for name, path in result_files(results, list(truths)).items()}


def result_files(folder: Path, names: list[str]) -> dict[str, Path]:
    """The folder's NAME.txt for each sequence. None may be missing."""
    paths = {name: folder / f"{name}.txt" for name in names}
    missing = [path for path in paths.values() if not path.is_file()]
    cause = " An unfinished run left partial results." * any(partial_path(path).exists() for path in missing)
    require(not missing, f"{folder} has no result file {', '.join(path.name for path in missing)}.{cause}")
    return paths


def evaluate_files(
    files: dict[str, tuple[Path, Path]], rules: str = "auto", scorer: str = "mottrack", protocol: str = "mot"
) -> Evaluation:
    """Score each sequence's (ground truth, results)."""
    require(scorer in ("mottrack", "motmetrics"), f"scorer must be mottrack or motmetrics, not {scorer!r}.")
    require(protocol in ("mot", "otb", "vot"), f"protocol must be mot, otb or vot, not {protocol!r}.")
    truths = {name: read_truth(truth) for name, (truth, _) in files.items()}
    chosen = choose_rules(truths, rules)
    seeds = {name: seeds_setting(found) for name, (_, found) in files.items()}
    seeded = [name for name in files if seeds[name] in ("gt", "restart")]
    for name, setting in seeds.items():
        is_fair = setting is None or (setting == "restart") == (protocol == "vot")
        require(is_fair, f"{name} was tracked with seeds={setting}. seeds=restart and protocol=vot go only together.")
    if protocol != "mot":
        sequences, combined = _score_targets({name: (truths[name], files[name][1]) for name in files}, protocol)
        return Evaluation(combined, sequences, {}, dict.fromkeys(files, protocol.upper()), "mottrack", seeded)
    by_sequence: dict[str, list[Counts]] = {name: [] for name in files}
    by_class: dict[int, list[Counts]] = defaultdict(list)
    for name, truth in truths.items():
        found = checked_results(truth, files[name][1])
        for label, comparison in apply_rules(truth, found, chosen[name]):
            by_sequence[name].append(counts := count(comparison, scorer))
            if label is not None:
                by_class[label].append(counts)
    return Evaluation(
        combined=score([counts for parts in by_sequence.values() for counts in parts], is_combined=True),
        sequences={name: score(parts) for name, parts in by_sequence.items()},
        classes={label: score(parts, is_combined=True) for label, parts in sorted(by_class.items())},
        rules=chosen,
        scorer=scorer,
        seeded_from_truth=seeded,
    )


def count_targets(truth: BoxFile, found: BoxFile, protocol: str) -> Scores:
    counted = truth[truth.column(7, 1) != 0]
    require(len(counted), f"{truth.path} has no target.")
    if is_single_object(truth.path) and len(set(found.ids)) == 1:
        found.values[:, 1] = 1  # a lone result is the target, whatever its ID
    return (targets.one_pass if protocol == "otb" else targets.count_restarts)(counted, found)


def _score_targets(files: dict[str, tuple[BoxFile, Path]], protocol: str) -> tuple[dict[str, Scores], Scores]:
    parts = {
        name: count_targets(truth, checked_results(truth, path), protocol) for name, (truth, path) in files.items()
    }
    totals = {key: sum(part[key] for part in parts.values()) for key in next(iter(parts.values()))}
    if protocol == "otb":  # sequences weigh equally
        return parts, {key: total / len(parts) for key, total in totals.items()}
    return {name: targets.score_restarts(part) for name, part in parts.items()}, targets.score_restarts(totals)


def seeds_setting(results: Path) -> str | None:
    """What the config saved beside a result says of its seeds; None for another tool's result."""
    config = results.with_suffix(".yaml")
    found = re.search(rb"^seeds: (.*?)\r?$", config.read_bytes(), re.MULTILINE) if config.is_file() else None
    return found[1].decode(errors="replace") if found else None


def _find_ground_truth(path: Path) -> dict[str, Path]:
    require(path.exists(), f"{path} does not exist.")
    if path.is_file():
        folder = path.absolute().parent
        in_gt_folder = (folder.name, path.name) == ("gt", "gt.txt")
        return {folder.parent.name if in_gt_folder else folder.name if is_single_object(path) else path.stem: path}
    if truth := find_truth(path):
        return {path.resolve().name: truth}
    entries = visible_entries(path)
    nested = {entry.name: truth for entry in entries if entry.is_dir() and (truth := find_truth(entry))}
    found = nested or {entry.stem: entry for entry in entries if entry.suffix == ".txt"}
    require(found, f"{path} holds no ground truth: expected NAME/gt/gt.txt or NAME.txt for each sequence.")
    return found


def checked_results(truth: BoxFile, path: Path) -> BoxFile:
    folder = truth.path.absolute().parent
    length = read_sequence_info(folder.parent).length if folder.name == "gt" else None
    # Rows that don't count, such as crowd regions, may well share the ID -1.
    truth[(truth.column(7, 1) != 0) | (truth.ids >= 0)].check_tracks(length)
    found = read_box_file(path)
    found.check_tracks(length)
    return found


def count(comparison: Comparison, scorer: str = "mottrack") -> Counts:
    counts = hota.count(comparison) | clear.count(comparison) | identity.count(comparison)
    if scorer == "motmetrics":
        from mottrack.evaluation import legacy  # loads pandas

        counts |= legacy.count(comparison)
    return counts


def total(parts: list[Counts]) -> Counts:
    parts = parts or [count(Comparison.empty())]
    return {name: sum((part[name] for part in parts[1:]), start=value) for name, value in parts[0].items()}


def fields(counts: Counts, is_combined: bool = True) -> Counts:
    """Every field, from counts that may have a leading axis of resamples."""
    clear_counts, identity_counts = ({name: counts[name] for name in each.COUNTED} for each in (clear, identity))
    one_pass = {name: counts[name] / counts["Sequences"] for name in ("AUC", "Precision") if name in counts}
    found = one_pass | hota.shares(counts) | clear.shares(counts, is_combined) | clear_counts
    return found | identity.shares(counts) | identity_counts


def as_scores(values: Counts) -> Scores:
    return {name: (int if name in clear.COUNTED + identity.COUNTED else float)(value) for name, value in values.items()}


def score(parts: list[Counts], is_combined: bool = False) -> Scores:
    return as_scores(fields(total(parts), is_combined))

"""Scoring a comparison's results into what its report shows."""

from pathlib import Path

import numpy as np

from mottrack.config.stored import as_preset
from mottrack.errors import require
from mottrack.evaluation import scoring
from mottrack.evaluation.comparison import Comparison, Counts
from mottrack.evaluation.failures import find_failures
from mottrack.evaluation.rules import apply_rules, choose_rules
from mottrack.io.boxfile import BoxFile
from mottrack.io.sources import Sequence
from mottrack.io.truth import is_single_object, read_truth
from mottrack.report.model import Outcome, Report, Row
from mottrack.study.entrants import Entrant
from mottrack.study.trials import read_record


class Marker:
    """Holds a dataset's ground truth, and the rules that it is scored by."""

    def __init__(self, sequences: list[Sequence], rules: str) -> None:
        self._sequences = sequences
        self.truths = {each.name: read_truth(each.ground_truth) for each in sequences if each.ground_truth}
        self.rules = choose_rules(self.truths, rules)
        self.is_single_object = all(is_single_object(truth.path) for truth in self.truths.values())

    def count(self, name: str, found: BoxFile) -> tuple[Counts, list[Comparison]]:
        """One sequence's counts, and the comparisons that they come from."""
        comparisons = [comparison for _, comparison in apply_rules(self.truths[name], found, self.rules[name])]
        counts = scoring.total(list(map(scoring.count, comparisons)))
        if self.is_single_object:
            one_pass = scoring.count_targets(self.truths[name], found, "otb") | {"Sequences": 1}
            counts |= {field: np.array(value) for field, value in one_pass.items()}
        return counts, comparisons

    def report(self, data: Path, entrants: list[Entrant]) -> Report:
        rules = "OTB" if self.is_single_object else ", ".join(sorted(set(self.rules.values())))
        return Report(data.resolve().name, rules, self._sequences, self.truths, [self._row(each) for each in entrants])

    def _row(self, entrant: Entrant) -> Row:
        outcomes = {sequence.name: self._outcome(entrant, sequence) for sequence in self._sequences}
        seeds = {scoring.seeds_setting(outcome.found.path) for outcome in outcomes.values()}
        require("restart" not in seeds, f"{entrant.label} was tracked with seeds=restart. Use eval protocol=vot.")
        settings = entrant.config and as_preset(entrant.config, entrant.label)
        # Nothing but its first box can tell another tool which single object is meant.
        is_seeded = "gt" in seeds or self.is_single_object and seeds == {None}
        return Row(entrant.label, entrant.detections, settings, is_seeded, outcomes)

    def _outcome(self, entrant: Entrant, sequence: Sequence) -> Outcome:
        truth = self.truths[sequence.name]
        found = scoring.checked_results(truth, entrant.folder / f"{sequence.name}.txt")
        counts, comparisons = self.count(sequence.name, found)
        failures = find_failures(truth, found, comparisons)
        record = read_record(entrant, sequence) if entrant.config else {}
        return Outcome(
            counts, found, failures, record.get("frames", 0), record.get("seconds", {}), record.get("machine")
        )

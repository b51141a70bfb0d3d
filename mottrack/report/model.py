"""What a report shows, in whichever form."""

from dataclasses import dataclass
from functools import cached_property

from mottrack.evaluation import scoring
from mottrack.evaluation.bootstrap import ENOUGH_SEQUENCES, Estimate, resampled
from mottrack.evaluation.comparison import Counts
from mottrack.evaluation.failures import Failures
from mottrack.io.boxfile import BoxFile
from mottrack.io.sources import Sequence


@dataclass(frozen=True)
class Outcome:
    """One tracker on one sequence. Another tool's results come without times."""

    counts: Counts
    found: BoxFile
    failures: Failures
    frames: int
    seconds: dict[str, float]  # by stage
    machine: str | None

    @cached_property
    def scores(self) -> scoring.Scores:
        return scoring.score([self.counts])

    @property
    def fps(self) -> float | None:
        return self.frames / sum(self.seconds.values()) if self.frames else None


@dataclass(frozen=True, eq=False)
class Row:
    """One tracker on all sequences."""

    label: str
    detections: str
    settings: str | None  # as a preset
    is_seeded: bool  # from the ground truth
    outcomes: dict[str, Outcome]

    @cached_property
    def _resampled(self) -> Counts:
        return scoring.fields(resampled([outcome.counts for outcome in self.outcomes.values()]))

    @cached_property
    def scores(self) -> scoring.Scores:
        return scoring.as_scores({name: values[0] for name, values in self._resampled.items()})

    def estimate(self, field: str) -> Estimate:
        return Estimate.of(self._resampled[field])

    def lead(self, other: "Row", field: str) -> Estimate:
        """By how much it scores higher than `other`, with both on the same draws of sequences."""
        return Estimate.of(self._resampled[field] - other._resampled[field])

    @cached_property
    def milliseconds(self) -> dict[str, float]:
        """Per frame, by stage."""
        timed = [outcome for outcome in self.outcomes.values() if outcome.frames]
        frames, stages = sum(outcome.frames for outcome in timed), timed[0].seconds if timed else ()
        return {stage: 1000 * sum(outcome.seconds[stage] for outcome in timed) / frames for stage in stages}

    @property
    def fps(self) -> float | None:
        return 1000 / sum(self.milliseconds.values()) if self.milliseconds else None


@dataclass(frozen=True)
class Group:
    """Trackers that may be compared with each other."""

    title: str
    baseline: Row  # the first that was listed
    rows: list[Row]  # best first


@dataclass(frozen=True)
class Report:
    dataset: str
    rules: str
    sequences: list[Sequence]
    truths: dict[str, BoxFile]
    rows: list[Row]

    @property
    def main_fields(self) -> tuple[str, ...]:
        """Those that get intervals. The first ranks the trackers."""
        return ("AUC", "Precision") if self.rules == "OTB" else ("HOTA", "MOTA", "IDF1")

    @property
    def more_fields(self) -> tuple[str, ...]:
        return () if self.rules == "OTB" else ("DetA", "AssA", "IDSW")

    @cached_property
    def groups(self) -> list[Group]:
        groups = []
        for title, is_seeded in (("Trackers", False), ("Seeded from ground truth", True)):
            if rows := [row for row in self.rows if row.is_seeded == is_seeded]:
                groups.append(Group(title, rows[0], sorted(rows, key=lambda row: -row.scores[self.main_fields[0]])))
        return groups

    def verdict(self, group: Group) -> str:
        """One sentence on who leads, and whether the data can tell."""
        field, (best, *others) = self.main_fields[0], group.rows
        score = f"{field} {best.scores[field]:.1f}"
        if not others:
            return f"{best.label} scores {score}."
        lead = best.lead(others[0], field)
        if lead.value == 0:
            return f"{best.label} and {others[0].label} tie at {score}."
        if len(self.sequences) < ENOUGH_SEQUENCES:
            doubt = "There are too few sequences to tell whether that would hold on others."
        elif (lead.low or 0) > 0:
            doubt = "The interval lies above zero, so the lead is likely to hold on similar sequences."
        else:
            doubt = "The interval includes zero, so these sequences do not tell the two apart."
        return f"{best.label} leads with {score}, {lead.text('+')} over {others[0].label}. {doubt}"

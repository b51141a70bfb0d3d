"""How far a score would move with other sequences of the same kind."""

from typing import NamedTuple

import numpy as np

from mottrack.arrays import Floats
from mottrack.evaluation.comparison import Counts

RESAMPLES = 2000
ENOUGH_SEQUENCES = 5  # with fewer, intervals come out too narrow to judge by


class Estimate(NamedTuple):
    """A value with its 95% interval. One sequence gives no interval."""

    value: float
    low: float | None
    high: float | None

    @classmethod
    def of(cls, values: Floats) -> "Estimate":
        """From a field of `resampled` counts, or the difference of two."""
        low, high = np.percentile(values[1:], [2.5, 97.5]).tolist() if len(values) > 1 else (None, None)
        return cls(float(values[0]), low, high)

    def interval(self, sign: str = "") -> str:
        return "" if self.low is None else f"[{self.low:{sign}.1f}, {self.high:{sign}.1f}]"

    def text(self, sign: str = "") -> str:
        return f"{self.value:{sign}.1f} {self.interval(sign)}".strip()


def resampled(sequences: list[Counts]) -> Counts:
    """The total of the sequences' counts, and after it the totals of sequences drawn with replacement.

    The draws depend on the number of sequences alone, so those of any two trackers are paired.
    """
    count = len(sequences)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES if count > 1 else 0)
    weights = np.vstack([np.ones(count), draws])
    return {name: weights @ np.array([counts[name] for counts in sequences]) for name in sequences[0]}

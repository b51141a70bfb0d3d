"""Searching a pipeline's settings with Optuna."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from omegaconf import OmegaConf
from optuna.distributions import CategoricalDistribution, FloatDistribution

from mottrack.config.composition import set_value
from mottrack.errors import InputError, require
from mottrack.evaluation import scoring
from mottrack.evaluation.comparison import Counts
from mottrack.io.boxfile import BoxFile
from mottrack.io.results import row_values
from mottrack.io.sources import Sequence
from mottrack.study.marking import Marker
from mottrack.study.sharing import Workshop
from mottrack.study.space import Space

_FEW_SETTINGS = 6


class Search:
    """Scores settings in memory. Detections are computed once for each way that the detector is set."""

    def __init__(self, config: Any, marker: Marker, metric: str) -> None:
        self._config, self._marker, self._metric, self._workshop = config, marker, metric, Workshop()
        self.best: dict[str, Any] = {}  # the changes to the config that scored highest; none until any does better
        self.start_score = self.best_score = 0.0
        self.refusals: list[str] = []

    def changed(self, changes: dict[str, Any]) -> Any:
        config = self._config.copy()
        for key, value in changes.items():
            OmegaConf.update(config, key, value, merge=False)
        return config

    def counts(self, changes: dict[str, Any], sequences: list[Sequence]) -> list[Counts]:
        config = self.changed(changes)
        pipeline, counts = self._workshop.pipeline(config), []
        for sequence in sequences:
            run = self._workshop.run(pipeline, sequence, config.seeds)
            parts = [row_values(frame.number, t.ids, t.boxes, t.scores, t.classes) for frame, t in run]
            values = np.concatenate([np.empty((0, 8)), *parts])
            counts.append(
                self._marker.count(sequence.name, BoxFile(Path(), values, np.zeros(len(values), np.int64)))[0]
            )
        return counts

    def run(self, space: Space, sequences: list[Sequence], trials: int, seed: int) -> Iterator[None]:
        """Yield after each trial."""
        for key, distribution in space.items():  # a wrong name or type is the user's to mend, not a failed trial
            is_fraction = (
                isinstance(distribution, FloatDistribution) and type(OmegaConf.select(self._config, key)) is int
            )
            require(not is_fraction, f"{key} is a whole number, so search it with range(from,to), not with interval.")
            set_value(self._config.copy(), key, _example(distribution))
        self.start_score = self.best_score = self._score({}, sequences)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        # Among many settings, random starts are far worse than the defaults. CMA-ES starts from the ranges' middles.
        is_wide = len(space) > _FEW_SETTINGS and not any(isinstance(d, CategoricalDistribution) for d in space.values())
        sampler = optuna.samplers.CmaEsSampler(seed=seed) if is_wide else optuna.samplers.TPESampler(seed=seed)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for _ in range(trials):
            trial = study.ask(space)
            changes = {key: float(f"{v:.4g}") if isinstance(v, float) else v for key, v in trial.params.items()}
            try:
                score = self._score(changes, sequences)
            except InputError as error:  # the component refuses these values
                self.refusals.append(str(error))
                score = self.start_score - 100
            study.tell(trial, score)
            if score > self.best_score:
                self.best, self.best_score = changes, score
            if any(key.startswith("detector.") for key in space):
                self._workshop = Workshop()  # or every trial's detector would stay loaded
            yield

    def _score(self, changes: dict[str, Any], sequences: list[Sequence]) -> float:
        return scoring.score(self.counts(changes, sequences), is_combined=True)[self._metric]


def _example(distribution: Any) -> Any:
    return distribution.choices[0] if isinstance(distribution, CategoricalDistribution) else distribution.low

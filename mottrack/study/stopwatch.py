"""Running a pipeline stage after stage on one thread, to see where its time goes."""

import copy
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from mottrack.runner.run import Run
from mottrack.study.sharing import Remembered
from mottrack.types import Frame, Tracks

_METHODS = {
    "embedder": ("embed",),
    "propagator": ("encode", "start", "predict", "correct"),
    "associator": ("match",),
}


class Stopwatch:
    """Iterating it runs the sequence. Then `stages` has the seconds of each stage."""

    def __init__(self, run: Run, seeds: str | None) -> None:
        self._seconds: dict[str, float] = defaultdict(float)
        parts = {kind: self._watched(getattr(run.pipeline, kind), names) for kind, names in _METHODS.items()}
        self._shared = run.detector if isinstance(run.detector, Remembered) else None
        self._answers_before = self._shared.answers if self._shared else 0
        self.run = Run(replace(run.pipeline, **parts), run.sequence, seeds)
        self.frames = 0

    def __iter__(self) -> Iterator[tuple[Frame, Tracks]]:
        pipeline, observations = self.run.pipeline, self.run.observations(overlapped=False)
        vars(pipeline)["observe"] = self._timed("observe", pipeline.observe)  # on the run's own copy
        fetch, step = self._timed("fetch", next), self._timed("step", self.run.step)
        while observation := fetch(observations, None):
            self.frames += 1
            yield step(observation)

    def stages(self) -> dict[str, float]:
        spent = self._seconds
        moving = spent["start"] + spent["predict"] + spent["correct"]
        stages = {
            "read": spent["fetch"] - spent["observe"],
            "detect": 0.0,
            "embed": spent["embed"],
            "propagate": spent["encode"] + moving,
            "associate": spent["match"],
            "other": max(0.0, spent["step"] - moving - spent["match"]),
        }
        if self._shared:  # each pipeline is charged for the detections, though only the first waited for them
            seconds = (self._shared.answers - self._answers_before) * self._shared.seconds_per_frame
            stages["detect" if self._shared.needs_pixels else "read"] += seconds
        return stages

    def _watched(self, component: Any, methods: tuple[str, ...]) -> Any:
        if component is None:
            return None
        twin = copy.copy(component)
        vars(twin).update({name: self._timed(name, getattr(component, name)) for name in methods})
        return twin

    def _timed(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any) -> Any:
            start, result = time.perf_counter(), function(*arguments)
            self._seconds[name] += time.perf_counter() - start
            return result

        return timed

"""Search the settings of pipeline=motion: tune_motion.py DATA [--cross-validate]

One set serves all four datasets. Each generation of CMA-ES sees the clips played differently, which keeps
it from fitting the luck of single crossings. With --cross-validate, each half of the sequences is scored
with settings searched on the other half, from round values and not from the defaults.
"""

import argparse
import dataclasses
from pathlib import Path
from typing import Any

import cma
import numpy as np

from boxes import DATASETS, Clip, combined_hota, load_clips
from mottrack import Pipeline
from mottrack.association.motion import MotionAssociator
from mottrack.motion.kalman import KalmanPropagator

Data = dict[str, list[Clip]]
Settings = dict[str, float]

START = {
    "base": 0.5, "reach": 0.3, "distance": 0.1, "misfit": 0.1, "depth_change": 0.5, "low_score": 1.0,
    "bottom_noise": 0.02, "bottom_spread": 0.5, "height_noise": 0.05,
    "lost": 0.1, "lost_time": 0.1, "veteran": 0.1, "unconfirmed": 0.5,
    "centre_noise": 0.2, "speed_noise": 0.5, "start_speed": 2.0, "size_noise": 0.1, "detection_noise": 0.03,
    "low_score_noise": 3.0, "settling": 2.0, "size_adaptation": 0.02, "crowd_drift": 1.0, "report_hidden": 0.3,
}  # fmt: skip
PLAYS = [(False, 1), (True, 1), (False, 2), (True, 1), (False, 1), (True, 2)]  # backwards, step


def pipeline_with(settings: Settings) -> Pipeline:
    def tuned(default: Any, **more: Any) -> Any:
        names = settings.keys() & {field.name for field in dataclasses.fields(default)}
        return dataclasses.replace(default, **{name: settings[name] for name in names}, **more)

    return Pipeline(tuned(KalmanPropagator()), tuned(MotionAssociator(), life=tuned(MotionAssociator().life)))


def scores(settings: Settings, data: Data) -> dict[str, float]:
    pipeline = pipeline_with(settings)
    return {name: round(combined_hota([clip.count(pipeline) for clip in clips]), 2) for name, clips in data.items()}


def search(data: Data, generations: int) -> Settings:
    def decoded(point: np.ndarray) -> Settings:
        return {name: float(f"{value * np.exp(x):.2g}") for (name, value), x in zip(START.items(), point, strict=True)}

    plays = [{name: [clip.resampled(*play) for clip in clips] for name, clips in data.items()} for play in PLAYS]
    options = {"popsize": 14, "seed": 1, "verbose": -9, "CMA_diagonal": True}
    strategy, means = cma.CMAEvolutionStrategy(np.zeros(len(START)), 0.4, options), []
    for generation in range(generations):
        points, play = strategy.ask(), plays[generation % len(plays)]
        strategy.tell(points, [-sum(scores(decoded(point), play).values()) for point in points])
        means.append(strategy.mean.copy())
    # The late means, and not the best sample, which is mostly the luckiest.
    return decoded(np.mean(means[-2 * len(plays) :], axis=0))


def cross_validate(data: Data, generations: int) -> dict[str, float]:
    counts: dict[str, list] = {name: [] for name in data}
    for half in (0, 1):
        pipeline = pipeline_with(search({name: clips[half::2] for name, clips in data.items()}, generations))
        for name, clips in data.items():
            counts[name] += [clip.count(pipeline) for clip in clips[1 - half :: 2]]
    return {name: round(combined_hota(each), 2) for name, each in counts.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--generations", type=int, default=36)
    parser.add_argument("--cross-validate", action="store_true")
    arguments = parser.parse_args()
    datasets = {name: load_clips(arguments.data, name) for name in DATASETS}
    print("defaults", scores({}, datasets), flush=True)
    if arguments.cross_validate:
        print("held out", cross_validate(datasets, arguments.generations))
    else:
        print(found := search(datasets, arguments.generations), scores(found, datasets))

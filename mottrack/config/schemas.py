"""The types of the commands' top-level settings. Their values and meanings are in conf/."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING

from mottrack.learning.schedule import Schedule


@dataclass
class TrackConfig:
    source: str | None = MISSING
    sequences: list[str] = MISSING
    seeds: str | None = MISSING
    classes: list[str] = MISSING
    output: str | None = MISSING
    overwrite: bool = MISSING
    render: bool = MISSING
    jsonl: bool = MISSING
    show: bool = MISSING
    duration: float | None = MISSING
    reconnect: float = MISSING
    device: str = MISSING
    precision: str = MISSING
    runtime: str = MISSING
    fps: float | None = MISSING
    detect_every: int = MISSING
    camera_motion: bool | None = MISSING
    score_range: list[float] | None = MISSING
    detector: Any = MISSING
    embedder: Any = MISSING
    propagator: Any = MISSING
    associator: Any = MISSING


@dataclass
class TrainConfig:
    data: list[str] = MISSING
    val: list[str] = MISSING
    teacher: str | None = MISSING
    teacher_fps: float = MISSING
    output: str | None = MISSING
    device: str = MISSING
    precision: str = MISSING
    workers: int = MISSING
    compile: bool = MISSING
    schedule: Schedule = field(default_factory=Schedule)
    model: Any = MISSING


@cache
def register_schemas() -> None:
    ConfigStore.instance().store("mottrack_track_schema", TrackConfig)
    ConfigStore.instance().store("mottrack_train_schema", TrainConfig)

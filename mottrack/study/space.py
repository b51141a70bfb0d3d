"""The settings that tuning may change, and how far."""

import re
from typing import Any

from omegaconf import OmegaConf
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from mottrack.config.composition import is_literal, leaves, parse_override
from mottrack.config.registry import KINDS
from mottrack.errors import require

Space = dict[str, BaseDistribution]
_IS_SHARE = re.compile(r"(score|iou|overlap|similarity|momentum|share|rate|above|below|penalty|return)$")
_FACTOR, _SHARE_REACH = 4.0, 0.3


def given_space(settings: dict[str, str]) -> Space:
    """Of the settings that are written as a sweep."""
    space: Space = {}
    for key, text in settings.items():
        if is_literal(key) or not (override := parse_override(key, text)).is_sweep_override():
            continue
        require(key not in KINDS, f"tune searches settings, not the choice of {key}. mottrack compare ranks those.")
        sweep: Any = override.value()
        if override.is_interval_sweep():
            is_log = "log" in sweep.tags
            require(sweep.start < sweep.end and (sweep.start > 0 or not is_log), f"{key}={text} is no usable interval.")
            space[key] = FloatDistribution(sweep.start, sweep.end, log=is_log)
        elif override.is_range_sweep() and sweep.step == 1 and isinstance(sweep.start, int):
            require(sweep.start < sweep.stop, f"{key}={text} is empty.")
            space[key] = IntDistribution(sweep.start, int(sweep.stop) - 1)
        else:
            space[key] = CategoricalDistribution(list(override.sweep_iterator()))  # type: ignore[arg-type]
    return space


def default_space(config: Any, fixed: set[str]) -> Space:
    """A range around every fractional setting of the associator and the propagator that is in use."""
    space: Space = {}
    for kind in ("associator", "propagator"):
        for key, value in leaves(OmegaConf.to_container(config[kind]), f"{kind}."):
            if not isinstance(value, float) or value <= 0 or key in fixed:
                continue
            if not _IS_SHARE.search(key) or value > 1 and ".life." not in key:
                space[key] = FloatDistribution(value / _FACTOR, value * _FACTOR, log=True)
            elif value < 1:  # from 1 up, a threshold is switched off
                reach = min(_SHARE_REACH, value, 1 - value)
                space[key] = FloatDistribution(value - reach, value + reach)
    return space

"""Hydra's sweeps and launchers."""

import itertools
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Transformer
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from omegaconf.errors import OmegaConfBaseException

from mottrack.config.arguments import exists, literal, split_list
from mottrack.config.composition import config_loader, is_literal, parse_override
from mottrack.errors import InputError, missing_extra, require, unknown

MAX_SWEEP = 10_000
_LAUNCHER_PACKAGES = {"joblib": "joblib", "submitit_local": "submitit", "submitit_slurm": "submitit"}


def sweep_values(key: str, text: str) -> list[str]:
    """The values that `a,b`, `choice(a,b)` or `range(1,4)` stands for. Anything else is a single value."""
    if is_literal(key):
        is_single = key == "output" or exists(text) or "," not in text
        return [text] if is_single or text.count("[") == 1 and text[0] + text[-1] == "[]" else split_list(f"[{text}]")
    override = parse_override(key, text)
    if not override.is_sweep_override():
        return [text]
    require(override.is_discrete_sweep(), f"{key}={text} has no end of values. List them, or use mottrack tune.")
    return list(itertools.islice(override.sweep_iterator(Transformer.str), MAX_SWEEP + 1))  # type: ignore[arg-type]


def sweep(settings: dict[str, str]) -> list[dict[str, str]]:
    """Every combination of the settings that have several values."""
    swept = {key: values for key, text in settings.items() if (values := sweep_values(key, text)) != [text]}
    points = list(itertools.islice(itertools.product(*swept.values()), MAX_SWEEP + 1))
    require(0 < len(points) <= MAX_SWEEP, f"A sweep must have from 1 to {MAX_SWEEP:,} runs.")
    return [dict(zip(swept, point, strict=True)) for point in points]


class Launcher:
    """The launcher that `hydra/launcher=` and `hydra.launcher.*` configure. Its own files go into `folder`."""

    def __init__(self, settings: dict[str, str], folder: Path) -> None:
        self._loader, self.name = config_loader(), settings.get("hydra/launcher", "basic")
        known = self._loader.get_group_options("hydra/launcher")
        if self.name in _LAUNCHER_PACKAGES and self.name not in known:
            package = f"hydra-{_LAUNCHER_PACKAGES[self.name]}-launcher"
            raise missing_extra(f"hydra/launcher={self.name}", package, "launchers")
        if self.name not in known:
            raise unknown("launcher", self.name, known)
        for key in settings:
            require(key.lstrip("+").startswith(("hydra/launcher", "hydra.launcher.")), f"{key}= is not a setting.")
        if version.getbase() is None or not version.base_at_least("1.2"):
            version.setbase("1.3")
        overrides = [f"{key}={value}" for key, value in settings.items()]
        try:
            self._config = self._loader.load_configuration("launch", overrides, RunMode.MULTIRUN)
        except (HydraException, OmegaConfBaseException) as error:
            raise InputError(f"Cannot set up the launcher: {' '.join(str(error).split())}") from None
        require(self._config.hydra.launcher.get("n_jobs") != 0, "hydra.launcher.n_jobs can't be 0. -1 means all cores.")
        self._folder = literal(folder.absolute())

    def launch(self, job: Callable[[int], None], count: int) -> None:
        """Call `job` with each number below `count`, wherever the launcher runs it. It must be picklable."""
        config = self._config
        config.hydra.sweep.dir = self._folder
        # Each job composes the config anew, from the overrides.
        quoted = self._folder.replace("'", "\\'")
        config.hydra.overrides.hydra.append(literal(f"hydra.sweep.dir='{quoted}'"))
        HydraConfig.instance().set_config(config)
        context = HydraContext(config_loader=self._loader, callbacks=Callbacks(config))
        launcher = Plugins.instance().instantiate_launcher(context, partial(_call, job), config)
        launcher.launch([[f"job={number}"] for number in range(count)], initial_job_idx=0)


def _call(job: Callable[[int], None], config: Any) -> None:
    job(config.job)

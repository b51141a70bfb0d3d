"""Composing a command's config from presets and overrides, and building its components."""

import dataclasses
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from mottrack.config.arguments import literal, split_list, unquoted
from mottrack.config.registry import CONFIG_FOLDER, KINDS, options, selected
from mottrack.config.schemas import register_schemas
from mottrack.config.source import NAME_KEY, EntryPointSource, hints_of
from mottrack.config.stored import Layer, read_preset, read_saved
from mottrack.errors import InputError, require, unknown

_GROUPS = {"track": ("pipeline", "detector", "embedder", "propagator", "associator"), "train": ("model",)}
_PATH_KEYS = ("source", "output", "detections", "file", "weights", "data", "val", "seeds", "config", "model")
_NAME_KEYS = ("classes", "sequences", "teacher", "pipeline", "pipelines")


def compose(command: str, settings: dict[str, str]) -> Any:
    """The command's checked config. `config=FILE` starts from a saved one."""
    settings = {key.lstrip("+"): value for key, value in settings.items()}
    saved = read_saved(Path(settings.pop("config")).expanduser(), command) if "config" in settings else Layer()
    choices = {group: settings.pop(group) for group in _GROUPS[command] if group in settings}
    if "detections" in settings and command == "track":
        require(choices.setdefault("detector", "stored") == "stored", "Give either detections= or detector=.")
        settings = {"detector.file": settings.pop("detections")} | settings
    preset = (read_preset(choices.pop("pipeline")) if "pipeline" in choices else Layer()).under(choices)
    saved = saved.under(preset.choices)
    config = _compose_groups(command, saved.choices)
    for key, value in (*leaves(saved.values), *leaves(preset.values)):
        set_value(config, key, value)
    for key, text in settings.items():
        set_value(config, key, _parse_value(config, key, text))
    return config


def config_loader() -> ConfigLoaderImpl:
    """A loader of our own, because Hydra's global one may belong to the caller's application."""
    Plugins.instance().register(EntryPointSource)
    register_schemas()
    search_path = ConfigSearchPathImpl()
    search_path.append("hydra", "pkg://hydra.conf")
    search_path.append("main", f"file://{CONFIG_FOLDER}")
    search_path.append("entry points", f"{EntryPointSource.scheme()}://")
    search_path.append("schema", "structured://")
    return ConfigLoaderImpl(search_path)


def _compose_groups(command: str, choices: dict[str, str]) -> DictConfig:
    for group, name in choices.items():
        choices[group] = name = "none" if name == "null" else name
        if name not in options(group):
            raise unknown(group, name, options(group))
    overrides = [f"{group}={name}" for group, name in choices.items()]
    try:
        config = config_loader().load_configuration(command, overrides, RunMode.RUN, from_shell=False)
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(f"Cannot compose {' '.join(overrides)}: {' '.join(str(error).split())}") from None
    with open_dict(config):
        del config["hydra"]
    return config


def is_literal(key: str) -> bool:
    """Whether the setting holds paths or names, which are taken to the letter."""
    return key.rpartition(".")[2] in _PATH_KEYS or key in _NAME_KEYS


def parse_override(key: str, text: str) -> Override:
    """A value by Hydra's grammar."""
    try:
        return OverridesParser.create().parse_override(f"value={text}")
    except HydraException:
        raise InputError(f"Cannot read the value in {key}={text}.") from None


def _parse_value(config: DictConfig, key: str, text: str) -> Any:
    if not is_literal(key):
        override = parse_override(key, text)
        several = f"{key}={text} has several values. A list is written [{text}], and a sweep needs --multirun."
        require(not override.is_sweep_override(), several)
        return override.value()
    require(text, f"{key}= needs a value.")
    if OmegaConf.is_list(OmegaConf.select(config, key)):
        return [] if text == "null" else [literal(item) for item in split_list(text)]
    return None if text == "null" else literal(unquoted(text))


def set_value(config: DictConfig, key: str, value: Any) -> None:
    known = [name for name, _ in leaves(OmegaConf.to_container(config)) if not name.endswith(NAME_KEY)]
    if key not in known:
        parent = key.rpartition(".")[0]
        inside = [name for name in known if name.startswith(f"{key}.")]
        same_ending = [name for name in known if name.endswith("." + key.rpartition(".")[2])]
        if inside or same_ending:
            raise InputError(f"There is no setting {key!r}. Did you mean {' or '.join((inside or same_ending)[:3])}?")
        siblings = [name for name in known if name.rpartition(".")[0] == parent]
        groups = [name for name in ("pipeline", "detections", "config", *KINDS) if name in config or "source" in config]
        raise unknown("setting", key, siblings + groups * (not parent) or known)
    try:
        OmegaConf.update(config, key, value, merge=False)
        OmegaConf.select(config, key)
    except OmegaConfBaseException as error:
        raise InputError(f"{key}={value} is not valid: {str(error).splitlines()[0]}") from None


def leaves(tree: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def differences(first: DictConfig, second: DictConfig) -> list[str]:
    """The keys whose values differ."""
    one, other = (dict(leaves(OmegaConf.to_container(config))) for config in (first, second))
    return [key for key in one | other if one.get(key) != other.get(key)]


def to_object(node: DictConfig) -> Any:
    """A typed node as its dataclass, which checks its own values."""
    try:
        return OmegaConf.to_object(node)
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key}= must be given.") from None
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key} is not valid: {str(error).splitlines()[0]}") from None


def build(config: DictConfig, kind: str, base: type) -> Any:
    """The configured component of one kind, or None for the option `none`."""
    if NAME_KEY not in config[kind]:
        return None
    settings = to_object(config[kind])
    arguments = {field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)}
    name = arguments.pop(NAME_KEY)
    with selected(kind, name) as entry:
        component = entry.load()
        if not issubclass(component, base):
            raise TypeError(f"it is not a subclass of mottrack's {base.__name__}.")
        for key, hint in hints_of(component).items():
            is_choice = key in arguments and typing.get_origin(hint) is typing.Literal
            if is_choice and arguments[key] not in typing.get_args(hint):
                raise unknown(f"{kind}.{key}", str(arguments[key]), map(str, typing.get_args(hint)))
        return component(**arguments)

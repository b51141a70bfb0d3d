"""Composing a command's config from presets and overrides, and building its components."""

import dataclasses
import re
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from mottrack.config.arguments import unknown
from mottrack.config.registry import CONFIG_FOLDER, KINDS, load_class, options
from mottrack.config.schemas import register_schemas
from mottrack.config.source import NAME_KEY, EntryPointSource
from mottrack.errors import InputError, require
from mottrack.io.files import read_text

FORMAT_VERSION = 1
_GROUPS = {"track": ("pipeline", "detector", "embedder", "propagator", "associator"), "train": ("model",)}
_PATH_KEYS = ("source", "output", "detections", "file", "weights", "data", "val", "seeds")


def compose(command: str, settings: dict[str, str]) -> Any:
    """The command's checked config. `config=FILE` starts from a saved one."""
    settings = {key.lstrip("+"): value for key, value in settings.items()}
    saved = _read_saved(Path(settings.pop("config")).expanduser(), command) if "config" in settings else {}
    choices = {group: settings.pop(group) for group in _GROUPS[command] if group in settings}
    if "detections" in settings and command == "track":
        require(choices.setdefault("detector", "stored") == "stored", "Give either detections= or detector=.")
        settings = {"detector.file": settings.pop("detections")} | settings
    for group in (group for group in KINDS if group in saved):
        if group in choices or "pipeline" in choices:
            del saved[group]  # the saved settings were another component's
        else:
            choices[group] = saved[group].get(NAME_KEY, "none")
    config = _compose_groups(command, choices)
    for key, value in _leaves(saved):
        _set(config, key, value)
    for key, text in settings.items():
        _set(config, key, _parse_value(config, key, text))
    return config


def _compose_groups(command: str, choices: dict[str, str]) -> DictConfig:
    for group, name in choices.items():
        choices[group] = name = "none" if name == "null" else name
        if name not in options(group):
            raise unknown(group, name, options(group))
    Plugins.instance().register(EntryPointSource)
    register_schemas()
    # A loader of its own, because Hydra's global one may belong to the caller's application.
    search_path = ConfigSearchPathImpl()
    search_path.append("hydra", "pkg://hydra.conf")
    search_path.append("main", f"file://{CONFIG_FOLDER}")
    search_path.append("entry points", f"{EntryPointSource.scheme()}://")
    search_path.append("schema", "structured://")
    overrides = [f"{group}={name}" for group, name in choices.items()]
    try:
        config = ConfigLoaderImpl(search_path).load_configuration(command, overrides, RunMode.RUN, from_shell=False)
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(f"Cannot compose {' '.join(overrides)}: {' '.join(str(error).split())}") from None
    with open_dict(config):
        del config["hydra"]
    return config


def _parse_value(config: DictConfig, key: str, text: str) -> Any:
    """A value by Hydra's grammar, except that a path is taken to the letter."""
    if key.rpartition(".")[2] not in _PATH_KEYS:
        try:
            override = OverridesParser.create().parse_override(f"value={text}")
        except HydraException:
            raise InputError(f"Cannot read the value in {key}={text}.") from None
        require(not override.is_sweep_override(), f"{key}={text} has several values. A list is written [{text}].")
        return override.value()
    require(text, f"{key}= needs a path.")
    if not OmegaConf.is_list(OmegaConf.select(config, key)):
        return None if text == "null" else literal(_unquoted(text))
    if text[0] + text[-1] != "[]" or Path(text).exists():
        return [literal(text)]
    items = re.findall(r"""\s*("[^"]*"|'[^']*'|[^,]+)\s*(?:,|$)""", text[1:-1])
    return [literal(_unquoted(item.strip())) for item in items]


def _unquoted(text: str) -> str:
    """Without the quotes that a user of Hydra may have added from habit."""
    is_quoted = len(text) > 1 and text[0] == text[-1] in "'\"" and not Path(text).exists()
    return text[1:-1] if is_quoted else text


def literal(text: str | Path) -> str:
    """Text that OmegaConf will not take for an interpolation."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", str(text))


def _set(config: DictConfig, key: str, value: Any) -> None:
    known = [name for name, _ in _leaves(OmegaConf.to_container(config)) if not name.endswith(NAME_KEY)]
    if key.endswith(NAME_KEY):
        return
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


def _leaves(tree: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def differences(first: DictConfig, second: DictConfig) -> list[str]:
    """The keys whose values differ."""
    one, other = (dict(_leaves(OmegaConf.to_container(config))) for config in (first, second))
    return [key for key in one | other if one.get(key) != other.get(key)]


def _read_saved(path: Path, command: str) -> dict[str, Any]:
    try:
        saved: Any = OmegaConf.to_container(OmegaConf.create(read_text(path)))
    except (yaml.YAMLError, OmegaConfBaseException, AssertionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    is_config = isinstance(saved, dict) and all(isinstance(saved.get(kind, {}), dict) for kind in KINDS)
    require(is_config and saved.pop("command", None) == command, f"{path} is not a config of mottrack {command}.")
    version = saved.pop("format_version", None)
    require(version == FORMAT_VERSION, f"{path} has format version {version}; this release reads {FORMAT_VERSION}.")
    return saved


def as_yaml(command: str, config: DictConfig) -> str:
    """The config as a file that `config=` runs again."""
    return f"command: {command}\nformat_version: {FORMAT_VERSION}\n{OmegaConf.to_yaml(config)}"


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
    component = load_class(kind, name)
    require(issubclass(component, base), f"{kind}={name} is not a subclass of mottrack's {base.__name__}.")
    for key, hint in typing.get_type_hints(component.__init__).items():  # type: ignore[misc]
        if typing.get_origin(hint) is typing.Literal and arguments[key] not in typing.get_args(hint):
            raise unknown(f"{kind}.{key}", str(arguments[key]), map(str, typing.get_args(hint)))
    return component(**arguments)

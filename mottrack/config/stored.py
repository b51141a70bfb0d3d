"""Settings in files: the configs that runs save, and the presets of users and plugins."""

import logging
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from mottrack.config.arguments import exists, literal
from mottrack.config.registry import COMPONENT_KINDS, CONFIG_FOLDER, KINDS, USER_PRESETS, registered, selected, variants
from mottrack.config.source import NAME_KEY
from mottrack.errors import InputError, hide_passwords, require
from mottrack.io.files import read_text

FORMAT_VERSION = 1
# These say what to track and where to, so they are no part of a pipeline.
RUN_SETTINGS = ("source", "sequences", "output", "overwrite", "render", "jsonl", "show", "duration", "reconnect")


@dataclass
class Layer:
    """What one file sets: the option of some groups, and a tree of values."""

    choices: dict[str, str] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)

    def under(self, choices: dict[str, str]) -> "Layer":
        """With other choices on top. A swapped component loses its values, and another preset swaps them all."""
        swapped = {*choices, *(KINDS if "pipeline" in choices else ())}
        return Layer(
            {group: name for group, name in self.choices.items() if group not in swapped} | choices,
            {key: value for key, value in self.values.items() if key not in swapped},
        )


def read_saved(path: Path, command: str) -> Layer:
    values = _read_mapping(path)
    require(values.pop("command", None) == command, f"{path} is not a config of mottrack {command}.")
    return _layer(path, values, values.pop("format_version", None), is_complete=True)


def as_yaml(command: str, config: DictConfig) -> str:
    """The config as a file that `config=` runs again."""
    if "://" in (config.get("source") or ""):
        config = config.copy()
        config.source = literal(hide_passwords(config.source))
    return f"command: {command}\nformat_version: {FORMAT_VERSION}\n{OmegaConf.to_yaml(config)}"


def as_preset(config: DictConfig, comment: str) -> str:
    """The config's pipeline as a file that `pipeline=` accepts."""
    values: Any = OmegaConf.to_container(config)
    defaults = [{f"override /{kind}": values[kind].pop(NAME_KEY, "none")} for kind in COMPONENT_KINDS]
    kept = {key: value for key, value in values.items() if key not in RUN_SETTINGS and value != {}}
    body = OmegaConf.to_yaml({"format_version": FORMAT_VERSION, "defaults": defaults, **kept})
    return f"# {' '.join(comment.split())}\n{body}"


def read_preset(name: str, derived: tuple[Path, ...] = ()) -> Layer:
    """A preset, as values on top of a bundled one. `derived` are the files that build on it."""
    path = _find_preset(name, derived[-1].parent if derived else Path())
    if path is None:
        return Layer({"pipeline": name})
    require(path.resolve() not in derived, f"The preset {path} builds on itself.")
    values = _read_mapping(path)
    is_saved_config = values.pop("command", None) == "track"
    defaults = values.pop("defaults", [])
    require(isinstance(defaults, list), f"{path}: defaults must be a list.")
    own = _layer(path, values, values.pop("format_version", FORMAT_VERSION), is_saved_config)
    base = Layer({"pipeline": "motion"})  # which changes none of the command's own defaults
    for entry in defaults:
        if isinstance(entry, dict):
            own.choices |= {str(key).removeprefix("override").strip(" /"): str(value) for key, value in entry.items()}
        elif entry != "_self_":
            base = read_preset(str(entry), (*derived, path.resolve()))
    strangers = [group for group in own.choices if group not in COMPONENT_KINDS]
    require(not strangers, f"{path}: a preset chooses {', '.join(COMPONENT_KINDS)}, not {', '.join(strangers)}.")
    layer = base.under(own.choices)
    merged: Any = OmegaConf.to_container(OmegaConf.merge(layer.values, own.values))
    return Layer(layer.choices, {key: value for key, value in merged.items() if key not in RUN_SETTINGS})


def _find_preset(name: str, folder: Path) -> Path | None:
    """The file of a plugin's or a user's preset. None for a bundled one, and for a name that is unknown."""
    named = variants("pipeline").get(name)
    is_bundled, own = named and named.is_relative_to(CONFIG_FOLDER), USER_PRESETS / f"{name}.yaml"
    if (is_bundled or name in registered("pipeline")) and folder == Path() and exists(str(own)):
        logging.getLogger("mottrack").warning("%s is an installed preset. For your own, write pipeline=%s.", name, own)
    if is_bundled:
        return None
    if name in registered("pipeline"):
        with selected("pipeline", name) as entry:
            return Path(str(files(entry.module) / f"{name}.yaml")).resolve(strict=True)
    path = folder / Path(name).expanduser()
    if path.suffix in (".yaml", ".yml"):
        return path
    return named or (Path(f"{path}.yaml") if exists(f"{path}.yaml") else None)


def _read_mapping(path: Path) -> dict[str, Any]:
    try:
        values: Any = OmegaConf.to_container(OmegaConf.create(read_text(path)))
    except (yaml.YAMLError, OmegaConfBaseException, AssertionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    require(isinstance(values, dict) and values, f"{path} holds no settings.")
    return values


def _layer(path: Path, values: dict[str, Any], version: Any, is_complete: bool) -> Layer:
    """In a complete config, a component without a name is absent. In a preset it is the base's."""
    require(
        str(version) == str(FORMAT_VERSION),
        f"{path} has format version {version}; this release reads {FORMAT_VERSION}.",
    )
    choices = {}
    for kind in (kind for kind in KINDS if kind in values):
        if isinstance(values[kind], str):
            values[kind] = {NAME_KEY: values[kind]}
        require(isinstance(values[kind], dict), f"{path}: {kind} must be a name, or hold settings.")
        if is_complete or NAME_KEY in values[kind]:
            choices[kind] = str(values[kind].pop(NAME_KEY, "none"))
    return Layer(choices, values)

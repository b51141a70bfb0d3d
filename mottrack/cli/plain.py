"""The settings that are a command's own, and no component's. They skip Hydra, which would double the time of some."""

import dataclasses
import typing
from pathlib import Path
from typing import Any, TypeVar

from mottrack.config.arguments import split_arguments, split_list
from mottrack.errors import InputError, require, unknown

Settings = TypeVar("Settings")


def parse(schema: type[Settings], words: list[str], positional: tuple[str, ...]) -> Settings:
    """Fill a dataclass of paths, numbers, text and switches from `key=value` words."""
    given, hints = split_arguments(words, positional), typing.get_type_hints(schema)
    for key in given:
        if key not in hints:
            raise unknown("setting", key, hints)
    return take(schema, given)[0]


def take(schema: type[Settings], given: dict[str, str]) -> tuple[Settings, dict[str, str]]:
    """Fill the dataclass from the settings that it has, and return the others too."""
    hints, values = typing.get_type_hints(schema), {}
    for key in (key for key in given if key in hints):
        is_list, kind = typing.get_origin(hints[key]) is list, (*typing.get_args(hints[key]), hints[key])[0]
        values[key] = split_list(given[key]) if is_list else _convert(key, given[key], kind)
    for field in dataclasses.fields(schema):  # type: ignore[arg-type]
        has_default = field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING
        require(field.name in values or has_default, f"{field.name}= must be given.")
    return schema(**values), {key: text for key, text in given.items() if key not in hints}


def _convert(key: str, text: str, kind: type) -> Any:
    require(text, f"{key}= needs a value.")
    try:
        if kind is bool:
            return {"true": True, "false": False}[text.lower()]
        return Path(text).expanduser() if kind is Path else kind(text)
    except (KeyError, ValueError):
        raise InputError(f"{key} must be {'true or false' if kind is bool else 'a number'}, not {text!r}.") from None

"""Settings of the commands that have no components to compose. They skip Hydra, which would double their time."""

import dataclasses
import typing
from pathlib import Path
from typing import Any, TypeVar

from mottrack.config.arguments import split_arguments, unknown
from mottrack.errors import InputError, require

Settings = TypeVar("Settings")


def parse(schema: type[Settings], words: list[str], positional: tuple[str, ...]) -> Settings:
    """Fill a dataclass of paths, numbers, text and switches from `key=value` words."""
    hints, given = typing.get_type_hints(schema), split_arguments(words, positional)
    values = {}
    for key, text in given.items():
        if key not in hints:
            raise unknown("setting", key, hints)
        values[key] = _convert(key, text, (*typing.get_args(hints[key]), hints[key])[0])
    for field in dataclasses.fields(schema):  # type: ignore[arg-type]
        require(field.name in values or field.default is not dataclasses.MISSING, f"{field.name}= must be given.")
    return schema(**values)


def _convert(key: str, text: str, kind: type) -> Any:
    require(text, f"{key}= needs a value.")
    try:
        if kind is bool:
            return {"true": True, "false": False}[text.lower()]
        return Path(text).expanduser() if kind is Path else kind(text)
    except (KeyError, ValueError):
        raise InputError(f"{key} must be {'true or false' if kind is bool else 'a number'}, not {text!r}.") from None

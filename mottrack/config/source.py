"""Serves the entry points to Hydra as config groups, each typed by its class's constructor."""

import collections.abc
import dataclasses
import inspect
import typing
from typing import Any

from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import MISSING, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from mottrack.config.registry import KINDS, OPTIONAL_KINDS, registered, selected

NAME_KEY = "_name_"  # the entry point that a node configures
_SIMPLE = (bool, int, float, str)
# A constructor argument of one of these names follows the top-level setting.
_SHARED_SETTINGS = ("device", "precision", "runtime")


def schema_of(component: type, name: str) -> type:
    """A dataclass with the constructor's arguments, so that a component's defaults are written only once.

    An argument that no setting could hold, such as a function, is left out and keeps its default.
    """
    hints, is_dataclass = hints_of(component), dataclasses.is_dataclass(component)
    factories = {field.name: field.default_factory for field in dataclasses.fields(component)} if is_dataclass else {}
    fields: list[Any] = [(NAME_KEY, str, dataclasses.field(default=name))]
    for argument in inspect.signature(component).parameters.values():
        if argument.kind in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD):
            continue
        default = MISSING if argument.default is argument.empty else argument.default
        if argument.name in _SHARED_SETTINGS:
            default = f"${{{argument.name}}}"
        factory = factories.get(argument.name, dataclasses.MISSING)
        if factory is dataclasses.MISSING:
            factory = lambda value=default: value  # noqa: E731
        hint = _plain(hints.get(argument.name, Any))
        field = (argument.name, hint | None if default is None and hint in _SIMPLE else hint, factory)
        if hint in _SIMPLE or default is MISSING or _is_setting(*field):
            fields.append((*field[:2], dataclasses.field(default_factory=factory)))
    return dataclasses.make_dataclass(f"{component.__name__}Settings", fields)


def hints_of(component: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(component if dataclasses.is_dataclass(component) else component.__init__)
    except NameError:  # a type that is imported for type checkers only, so the defaults have to tell
        arguments = inspect.signature(component).parameters.values()
        return {each.name: type(each.default) for each in arguments if type(each.default) in _SIMPLE}


def _is_setting(name: str, hint: Any, factory: Any) -> bool:
    try:
        OmegaConf.structured(
            dataclasses.make_dataclass("One", [(name, hint, dataclasses.field(default_factory=factory))])
        )
    except (OmegaConfBaseException, ValueError):
        return False
    return True


def _plain(hint: Any) -> Any:
    """The nearest type that OmegaConf knows."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return type(arguments[0])
    if origin in (collections.abc.Sequence, tuple) and arguments:
        is_uniform = set(arguments) <= {arguments[0], ...}
        return list[arguments[0]] if is_uniform else list[Any]  # type: ignore[valid-type]
    return hint


class EntryPointSource(ConfigSource):
    """Imports a component only when it is selected."""

    @staticmethod
    def scheme() -> str:
        return "mottrack"

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return config_path.strip("/") in KINDS

    def is_config(self, config_path: str) -> bool:
        kind, _, name = config_path.removesuffix(".yaml").partition("/")
        return name in self.list(kind, ObjectType.CONFIG)

    def load_config(self, config_path: str) -> ConfigResult:
        kind, _, name = config_path.removesuffix(".yaml").partition("/")
        node = OmegaConf.create({})
        if name != "none":
            with selected(kind, name) as entry:
                node = OmegaConf.structured(schema_of(entry.load(), name))
        return ConfigResult(self.provider, f"{self.scheme()}://{self.path}", node, header={"package": None})

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        if config_path not in KINDS or results_filter == ObjectType.GROUP:
            return []
        return [*registered(config_path), *(["none"] if config_path in OPTIONAL_KINDS else [])]

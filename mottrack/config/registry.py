"""The installed components and the presets. Listing them reads package metadata and imports nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from mottrack.errors import InputError, require, system_library_hint

COMPONENT_KINDS = ("detector", "embedder", "propagator", "associator")
KINDS = (*COMPONENT_KINDS, "model")
OPTIONAL_KINDS = ("detector", "embedder")

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package; an editable install leaves it in the checkout.
CONFIG_FOLDER = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
USER_PRESETS = Path("presets")  # in the working directory


_entry_points = cache(entry_points)


@cache
def registered(kind: str) -> dict[str, EntryPoint]:
    """The entry points of one kind, by name."""
    return {
        entry.name: entry for entry in sorted(_entry_points().select(group=f"mottrack.{kind}"), key=lambda e: e.name)
    }


def variants(group: str) -> dict[str, Path]:
    """The options that are files: under conf/ and, for presets, in the user's own folder."""
    own = sorted(USER_PRESETS.glob("*.yaml")) if group == "pipeline" else []
    bundled = {path.stem: path for path in sorted((CONFIG_FOLDER / group).glob("*.yaml"))}
    return bundled | {path.stem: path for path in own if path.stem not in bundled}


def description(path: Path) -> str:
    """The comment at the top of an option's file."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return next((line[2:] for line in lines if line.startswith("# ") and "@package" not in line), "")


def options(group: str) -> list[str]:
    """Every name that `group=` accepts."""
    return list(dict.fromkeys([*registered(group), *variants(group), *(["none"] if group in OPTIONAL_KINDS else [])]))


def distribution_of(entry: EntryPoint) -> str:
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else "an unknown distribution"


@contextmanager
def selected(kind: str, name: str) -> Iterator[EntryPoint]:
    """Yield an entry point to load. A broken plugin fails here, under its own name, and harms no other command."""
    entry = registered(kind)[name]
    rivals = {other.value: distribution_of(other) for other in _entry_points().select(group=entry.group, name=name)}
    require(len(rivals) < 2, f"{kind}={name} is registered by {' and '.join(rivals.values())}. Uninstall one.")
    try:
        yield entry
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {' '.join(str(error).split())}{system_library_hint(error)}"
        raise InputError(f"{kind}={name} of {distribution_of(entry)} failed to load: {cause}") from error


def load_class(kind: str, name: str) -> type:
    with selected(kind, name) as entry:
        return entry.load()

"""The installed components and the bundled presets. Listing them reads package metadata and imports nothing."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from mottrack.errors import InputError

COMPONENT_KINDS = ("detector", "embedder", "propagator", "associator")
KINDS = (*COMPONENT_KINDS, "model")
OPTIONAL_KINDS = ("detector", "embedder")

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package; an editable install leaves it in the checkout.
CONFIG_FOLDER = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


@cache
def registered(kind: str) -> dict[str, EntryPoint]:
    """The entry points of one kind, by name."""
    return {entry.name: entry for entry in sorted(entry_points(group=f"mottrack.{kind}"), key=lambda e: e.name)}


def variants(group: str) -> dict[str, str]:
    """The options that are files under conf/, each with the comment that describes it."""
    found = {}
    for path in sorted((CONFIG_FOLDER / group).glob("*.yaml")):
        comments = [line for line in path.read_text(encoding="utf-8").splitlines() if line.startswith("# ")]
        found[path.stem] = next((line[2:] for line in comments if "@package" not in line), "")
    return found


def options(group: str) -> list[str]:
    """Every name that `group=` accepts."""
    return [*registered(group), *variants(group), *(["none"] if group in OPTIONAL_KINDS else [])]


def distribution_of(entry: EntryPoint) -> str:
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else "an unknown distribution"


def load_class(kind: str, name: str) -> type:
    """Import a component. A broken plugin fails here, when it is selected, and harms no other command."""
    entry = registered(kind)[name]
    try:
        return entry.load()
    except Exception as error:
        raise InputError(
            f"{kind}={name} of {distribution_of(entry)} failed to load: {type(error).__name__}: {error}"
        ) from None

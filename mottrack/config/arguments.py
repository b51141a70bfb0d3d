"""Command-line words as keys and values. Imports no Hydra, so that commands without components start quickly."""

import difflib
import re
from collections.abc import Iterable
from pathlib import Path

from mottrack.errors import InputError

_KEY = re.compile(r"[+~]{0,2}[A-Za-z_][\w.]*", re.ASCII)


def split_arguments(words: Iterable[str], positional: tuple[str, ...] = ()) -> dict[str, str]:
    """Read `key=value` words. Bare words fill the `positional` keys in order. A repeated key keeps its last value."""
    settings, bare = {}, []
    for word in words:
        key, equals, value = word.partition("=")
        if equals and _KEY.fullmatch(key) and not (positional and _exists(word)):
            settings[key] = value
        elif word.startswith("--") and not _exists(word):
            raise InputError(f"Settings are written key=value, without dashes: {word!r} is not understood.")
        else:
            bare.append(word)
    free = [key for key in positional if key not in settings]
    if len(bare) > len(free):
        raise InputError(f"Expected key=value, not {bare[len(free)]!r}. Quote a path that has spaces.")
    return dict(zip(free, bare, strict=False)) | settings


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """An error for a mistyped name, which offers the nearest known one or else all of them."""
    known = list(known)
    close = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
    return InputError(
        f"There is no {what} {name!r}. "
        + (f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(known)}.")
    )


def _exists(word: str) -> bool:
    try:
        return Path(word).exists()
    except OSError:  # too long to be a path
        return False

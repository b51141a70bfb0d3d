"""Command-line words as keys and values. Imports no Hydra, so that commands without components start quickly."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from mottrack.errors import InputError

_KEY = re.compile(r"[+~]{0,2}(hydra/)?[A-Za-z_][\w.]*", re.ASCII)
# An item is quoted, or runs to the next comma that is outside brackets.
_ITEM = re.compile(r"""\s*("[^"]*"|'[^']*'|(?:\[[^]]*\]|[^,])+)\s*(?:,|$)""")


def split_arguments(words: Iterable[str], positional: tuple[str, ...] = ()) -> dict[str, str]:
    """Read `key=value` words. Bare words fill the `positional` keys in order. A repeated key keeps its last value."""
    settings, bare = {}, []
    for word in words:
        key, equals, value = word.partition("=")
        if equals and _KEY.fullmatch(key) and not (positional and exists(word)):
            settings[key] = value
        elif word.startswith("--") and not exists(word):
            raise InputError(f"Settings are written key=value, without dashes: {word!r} is not understood.")
        else:
            bare.append(word)
    free = [key for key in positional if key not in settings]
    if len(bare) > len(free):
        raise InputError(f"Expected key=value, not {bare[len(free)]!r}. Quote a path that has spaces.")
    return dict(zip(free, bare, strict=False)) | settings


def split_pipeline(words: Iterable[str]) -> dict[str, str]:
    """Read a pipeline's words, of which the first may be a bare preset."""
    return split_arguments(word if place or "=" in word else f"pipeline={word}" for place, word in enumerate(words))


def split_words(text: str) -> list[str]:
    """One value that holds several words, such as "motion fps=10"."""
    try:
        return [text] if exists(text) else shlex.split(text.replace("\\", "\\\\"))
    except ValueError:
        raise InputError(f"A quote is not closed in {text}.") from None


def split_list(text: str) -> list[str]:
    """The items of `[a,b]`, each to the letter. Anything else, and a path that exists, is a single item."""
    if text[:1] + text[-1:] != "[]" or exists(text):
        return [text]
    return [unquoted(item.strip()) for item in _ITEM.findall(text[1:-1])]


def join_list(items: Iterable[str]) -> str:
    """The reverse of `split_list`."""
    quoted = (
        item if re.fullmatch(r"[\w./:-]+", item) else f"'{item}'" if '"' in item else f'"{item}"' for item in items
    )
    return f"[{','.join(quoted)}]"


def unquoted(text: str) -> str:
    """Without the quotes that a user of Hydra may have added from habit."""
    is_quoted = len(text) > 1 and text[0] == text[-1] in "'\"" and not exists(text)
    return text[1:-1] if is_quoted else text


def literal(text: str | Path) -> str:
    """Text that OmegaConf will not take for an interpolation."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", str(text))


def exists(word: str) -> bool:
    try:
        return Path(word).exists()
    except OSError:  # too long to be a path
        return False

"""Fingerprints of files and of code, which tell whether work that was kept is still valid."""

import hashlib
import sys
from functools import cache
from pathlib import Path


def digest_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:32]


def content_digest(path: Path) -> str:
    """Of a file's bytes, or of the names and bytes of the files under a folder."""
    if path.is_dir():
        entries = (entry for entry in sorted(path.iterdir()) if not entry.name.startswith((".", "__pycache__")))
        return digest_of([(entry.name, content_digest(entry)) for entry in entries if entry.exists()])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def code_digest(module: str) -> str:
    """Of the whole package that an imported module is part of. A version would miss edits to a plugin under way."""
    return _package_digest(module.partition(".")[0])


@cache
def _package_digest(name: str) -> str:
    package = sys.modules[name]
    places = getattr(package, "__path__", None) or filter(None, [getattr(package, "__file__", None)])
    return digest_of([content_digest(Path(place)) for place in places])

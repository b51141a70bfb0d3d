"""Small file operations that every reader and writer shares."""

import itertools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mottrack.errors import InputError, require


def read_text(path: Path) -> str:
    """Return a UTF-8 file's text, without its byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def natural_order(path: Path) -> list[int | str]:
    """A sort key under which 2.jpg comes before 10.jpg."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", path.name.lower()))]


def visible_entries(folder: Path) -> list[Path]:
    """The folder's files and folders in natural order, without hidden ones."""
    return sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=natural_order)


def partial_path(path: Path) -> Path:
    """Where `path` is written until it is complete, so that unfinished work can't pass for finished."""
    return path.with_name(f"{path.stem}.partial{path.suffix}")


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only once it is whole and on disk."""
    partial = partial_path(path)
    yield partial
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    partial.replace(path)


def unused_folder(parent: Path, name: str) -> Path:
    """The first of parent/name, parent/name-2, ... that does not exist."""
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(parent / name for name in names if not (parent / name).exists())


def check_outputs(paths: list[Path], inputs: list[Path], overwrite: bool) -> None:
    """Refuse to write over an input at all, and over anything else unless asked."""
    for path in paths:
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        require(folder.is_dir(), f"The output {folder} is a file, not a folder.")
        for target in (target for target in (path, partial_path(path)) if target.exists()):
            is_input = any(target.samefile(source) for source in inputs)
            require(not is_input, f"{target} is an input, and would be overwritten. Choose another output.")
            require(not target.is_dir(), f"{target} is a folder. Choose another output.")
        require(overwrite or not path.exists(), f"{path} exists. Choose another output, or add overwrite=true.")

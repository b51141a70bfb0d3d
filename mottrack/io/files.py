"""Small file operations that every reader and writer shares."""

import itertools
import os
import re
import time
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
    """Yield a path to write to, which replaces `path` only once it is whole and on disk. Its folder is made."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(path)
    yield partial
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    partial.replace(path)


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file whole."""
    with written_whole(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace", newline="\n")


class LineWriter:
    """A growing text file that holds whole lines only, however the process ends or the disk fills."""

    _WAIT_SECONDS = 0.2  # the most that a kill can lose

    def __init__(self, path: Path) -> None:
        self._file, self._written_at = path.open("wb", buffering=0), 0.0
        self._waiting: list[str] = []

    def write(self, lines: str) -> None:
        self._waiting.append(lines)
        if time.monotonic() > self._written_at + self._WAIT_SECONDS:
            self._flush()

    def _flush(self) -> None:
        block, self._waiting, start = memoryview("".join(self._waiting).encode()), [], self._file.tell()
        try:
            while block:
                block = block[self._file.write(block) :]
        except OSError:
            self._file.truncate(self._file.seek(start))
            raise
        self._written_at = time.monotonic()

    def close(self) -> None:
        with self._file:
            self._flush()


def unused_folder(parent: Path, name: str) -> Path:
    """The first of parent/name, parent/name-2, ... that does not exist."""
    return next(folder for folder in map(parent.joinpath, numbered(name)) if not folder.exists())


def set_aside(paths: list[Path], parent: Path, name: str) -> None:
    """Move those of the files that exist into parent/name, or parent/name-2 if that has their like, and so on."""
    if found := [path for path in paths if path.exists()]:
        folders = map(parent.joinpath, numbered(name))
        folder = next(each for each in folders if not any((each / p.name).exists() for p in paths))
        folder.mkdir(parents=True, exist_ok=True)
        for path in found:
            path.replace(folder / path.name)


def numbered(name: str) -> Iterator[str]:
    return (f"{name}-{number}" if number > 1 else name for number in itertools.count(1))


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

"""Tables of numbers in text files, however people and spreadsheets save them."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mottrack.arrays import Floats, Ints
from mottrack.errors import InputError
from mottrack.io.files import read_text

_STARTS_WITH_NUMBER = re.compile(r"""[\s"']*([-+]?[\d.]+(e[-+]?\d+)?|nan)["']?([\s,;]|$)""", re.IGNORECASE)


def read_numbers(
    path: Path, layout: str, check_header: Callable[[Path, int, list[str]], None] | None = None
) -> tuple[Floats, Ints]:
    """Return the rows and each row's line number. Titles, headers, comments and empty rows are left out.

    `layout` names the columns in messages. `check_header` gets the cells of each line above the numbers.
    """
    lines = read_text(path).split("\n")
    # The first test is only a quick way to pass the many lines that start with a digit.
    kept = [index for index, line in enumerate(lines) if "0" <= line < ":" or _has_content(line)]
    first = next((place for place, index in enumerate(kept) if _STARTS_WITH_NUMBER.match(lines[index])), len(kept))
    for index in kept[:first]:
        line = lines[index].strip()
        cells = re.split(r"[,;]\t?|\t" if re.search(r"[,;\t]", line) else r"\s+", line)
        is_damaged_row = sum(bool(_STARTS_WITH_NUMBER.match(cell)) for cell in cells) >= 3
        if is_damaged_row or first == len(kept) and len(cells) < 4:
            raise InputError(f"{path}, line {index + 1}: expected numbers ({layout}), found {line[:60]!r}.")
        if check_header:
            check_header(path, index + 1, cells)
    numbers = np.array(kept[first:], dtype=np.int64) + 1
    rows = [lines[index] for index in kept[first:]]
    return _parse(path, rows, numbers, layout) if rows else np.empty((0, 0)), numbers


def _has_content(line: str) -> bool:
    # A comment needs its space, or a row that starts with a spreadsheet's #N/A would vanish.
    return bool(line.strip(' \t,;"#\x1a\xa0')) and not line.startswith("# ")


def _refuse_thousands(path: Path, rows: list[str], numbers: Ints, marks: str) -> None:
    """1,210 is a fraction only if some other number, such as 0,9 or 20,25, shows that the mark is a decimal one."""
    for mark in marks:
        grouped = re.compile(rf"(?<![\d.,])[1-9]\d{{0,2}}(\{mark}\d{{3}})+(?![\d.,e])")
        if not any(mark in grouped.sub("", row) for row in rows if mark in row):
            for number, row in zip(numbers, rows, strict=True):
                if mark in row and (found := grouped.search(row)):
                    mend = "Save the file without thousands separators."
                    raise InputError(f"{path}, line {number}: {found[0]} may be a fraction or a whole number. {mend}")


def _parse(path: Path, rows: list[str], numbers: Ints, layout: str) -> Floats:
    sample = rows[0].strip()
    delimiter = next((mark for mark in ";\t," if mark in sample.replace(",\t", ",")), None)
    if delimiter in (";", "\t"):
        _refuse_thousands(path, rows, numbers, ",." if delimiter == ";" else ",")
    if delimiter in (";", "\t") and any("," in row for row in rows):
        pointed = next((number for number, row in zip(numbers, rows, strict=True) if "." in row), None)
        if pointed:
            raise InputError(
                f"{path}, line {pointed}: the file has both commas and points in its numbers. "
                "Save it without thousands separators."
            )
        rows = [row.replace(",", ".") for row in rows]
    if delimiter and sample.endswith(delimiter) or rows[0].endswith("\t"):
        rows = [row.rstrip(f"{delimiter or ''} \t") for row in rows]

    def load(some: list[str]) -> Floats:
        return np.loadtxt(some, delimiter=delimiter, comments=None, quotechar='"', ndmin=2)

    try:
        return load(rows)
    except ValueError:
        # Halve the rows until the first bad one is left: NumPy's own message counts rows inconsistently.
        low, high = 0, len(rows)
        while high - low > 1:
            middle = (low + high) // 2
            try:
                load([rows[0], *rows[low:middle]])
                low = middle
            except ValueError:
                high = middle
        raise InputError(
            f"{path}, line {numbers[low]}: expected only numbers ({layout}), "
            f"as many on every line, but found {rows[low][:80]!r}."
        ) from None

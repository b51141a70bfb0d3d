"""MOTChallenge's seqinfo.ini."""

import configparser
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from mottrack.errors import InputError, require
from mottrack.io.files import read_text
from mottrack.limits import MAX_FRAME

DEFAULT_RATE = Fraction(30)


class SequenceInfo(NamedTuple):
    """What a sequence folder says of itself; None where it is silent."""

    rate: Fraction | None = None
    length: int | None = None
    image_folder: str | None = None


def read_sequence_info(folder: Path) -> SequenceInfo:
    path = folder / "seqinfo.ini"
    if not path.is_file():
        return SequenceInfo()
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        # Indented lines would be read as the continuation of a value.
        parser.read_string("\n".join(line.strip() for line in read_text(path).splitlines()), source=path.name)
    except configparser.Error as error:
        raise InputError(f"{path} is not a valid INI file: {' '.join(error.message.split())}") from None
    sections = [name for name in parser.sections() if name.strip().lower() == "sequence"]
    require(sections, f"{path} has no [Sequence] section.")
    values = {key: value.strip("\"'") for key, value in parser[sections[0]].items()}
    rate, length = (_positive_number(path, key, values.get(key.lower())) for key in ("frameRate", "seqLength"))
    require(length is None or length.is_integer(), f"{path}: seqLength is not a whole number.")
    return SequenceInfo(exact_rate(rate) if rate else None, int(length) if length else None, values.get("imdir"))


def exact_rate(frames_per_second: Fraction | float) -> Fraction:
    return Fraction(frames_per_second).limit_denominator(1001)


def _positive_number(path: Path, key: str, text: str | None) -> float | None:
    if not text:
        return None
    numerator, _, denominator = text.partition("/")
    try:
        number = float(numerator) / float(denominator or 1)
    except (ValueError, ZeroDivisionError):
        number = 0
    require(1e-3 <= number <= MAX_FRAME, f"{path}: {key} is {text!r}, but must be a positive number such as 29.97.")
    return number

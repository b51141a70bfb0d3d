"""The errors that a user can mend."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A bad path, setting or file. The command line prints it as one message and exits with 2."""


class DamagedSourceError(InputError):
    """Part of a source could not be decoded. Raised after every readable frame was delivered."""


class JobsFailedError(Exception):
    """Some of a launcher's jobs failed. The message names each."""

    def __init__(self, message: str, is_input_error: bool) -> None:
        super().__init__(message)
        self.status = 2 if is_input_error else 1


def require(condition: object, message: str) -> None:
    """Raise an `InputError` with `message` unless `condition` holds."""
    if not condition:
        raise InputError(message)


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """An error for a mistyped name, which offers the nearest known one or else all of them."""
    known = list(known)
    close = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
    return InputError(
        f"There is no {what} {name!r}. "
        + (f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(known)}.")
    )


def missing_extra(feature: str, package: str, extra: str) -> InputError:
    return InputError(f"{feature} needs the package {package}. In mottrack's checkout, run: pip install '.[{extra}]'")

"""The errors that a user can mend."""

import difflib
import re
from collections.abc import Iterable

_URL = re.compile(r"[a-z]{3,}:/\S*", re.IGNORECASE)  # one slash, as it stands after being taken for a path
_LOGIN = re.compile(r"(?i)([a-z]{3}://?)(?:(?!://).)*@")  # to the last @, since a password may hold any character
_SECRET_FIELD = re.compile(r"([\w-]*(?:pass|pwd|token|key|secret|auth|sig)[\w-]*=)[^&\s]*", re.IGNORECASE)


class InputError(ValueError):
    """A bad path, setting or file. The command line prints it as one message and exits with 2."""


class DamagedSourceError(InputError):
    """Part of a source could not be decoded. Raised after every readable frame was delivered."""


class LimitError(InputError):
    """An input is past one of the stated limits."""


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


def system_library_hint(error: BaseException) -> str:
    """What to do if OpenCV failed to import on a bare server. Nothing for any other error."""
    is_missing = re.search(r"lib(GL|glib|gthread|SM|X|xcb)\S*\.so", str(error))
    return " On Debian or Ubuntu, run: apt install libgl1 libglib2.0-0" if is_missing else ""


def hide_passwords(text: str) -> str:
    """The text with the logins and secret fields of its URLs starred out."""
    return _URL.sub(lambda url: _SECRET_FIELD.sub(r"\1***", url[0]), _LOGIN.sub(r"\1***@", text))

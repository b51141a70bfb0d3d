"""The errors that a user can mend."""


class InputError(ValueError):
    """A bad path, setting or file. The command line prints it as one message and exits with 2."""


class DamagedSourceError(InputError):
    """Part of a source could not be decoded. Raised after every readable frame was delivered."""


def require(condition: object, message: str) -> None:
    """Raise an `InputError` with `message` unless `condition` holds."""
    if not condition:
        raise InputError(message)

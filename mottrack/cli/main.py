"""Dispatching a command, and turning its errors into messages and an exit status."""

import gc
import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from mottrack import __version__
from mottrack.cli.help import COMMANDS, help_text
from mottrack.errors import InputError, JobsFailedError, hide_passwords, system_library_hint, unknown

_SWEEP_FLAGS = ("--multirun", "-m")
_AFTER_STOP = {
    "track": " Unfinished results are kept as NAME.partial.*.",
    "compare": " The same output= resumes.",
    "train": " The same output= resumes.",
}


def console() -> int:
    """The command as a process of its own.

    The libraries create many lasting objects on import, so garbage is collected less often, and not on the way out.
    """
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    return status


def main(arguments: list[str] | None = None) -> int:
    """Return 0 when done, 2 for a usage or input error, and 1 for anything else."""
    words = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        with _stoppable():
            return execute(words)
    except KeyboardInterrupt:
        return _fail(f"Stopped.{_AFTER_STOP.get(words[0], '')}", 1)


def execute(arguments: list[str]) -> int:
    """Run a command, here or as a launcher's job."""
    command, *words = [word for word in arguments if word not in _SWEEP_FLAGS] or ["--help"]
    if command in ("--help", "-h", "help", "--version"):
        print(f"mottrack {__version__}" if command == "--version" else help_text(None))
        return 0
    try:
        if command not in COMMANDS:
            raise unknown("command", command, COMMANDS)
        if "--help" in words or "-h" in words:
            print(help_text(command))
            return 0
        _show_notices()
        is_sweep = any(word in _SWEEP_FLAGS for word in arguments)
        if is_sweep or any(word.lstrip("+").startswith(("hydra/launcher=", "hydra.launcher.")) for word in words):
            import_module("mottrack.cli.multirun").run(execute, command, words, is_sweep)
        else:
            import_module(f"mottrack.cli.{command.replace('-', '_')}").run(words)
    except InputError as error:
        return _fail(error, 2)
    except JobsFailedError as error:
        return _fail(error, error.status)
    except ImportError as error:
        if not system_library_hint(error):
            raise
        return _fail(f"OpenCV can't load: {error}.{system_library_hint(error)}", 2)
    except OSError as error:  # a full disk, a folder that can't be written
        return _fail(error, 2 if isinstance(error, PermissionError | FileNotFoundError | NotADirectoryError) else 1)
    return 0


def _fail(message: object, status: int) -> int:
    print(hide_passwords(f"mottrack: {message}"), file=sys.stderr)
    return status


@contextmanager
def _stoppable() -> Iterator[None]:
    """Make SIGTERM stop as cleanly as Ctrl-C. Either can land in compiled code, which raises another error for it."""
    received = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    earlier = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except Exception:
        if received:
            raise KeyboardInterrupt from None
        raise
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a progress bar swaps stderr while it is shown.
        print(record.getMessage(), file=sys.stderr)


def _show_notices() -> None:
    logger = logging.getLogger("mottrack")
    logger.handlers, logger.propagate = [_Notices()], False
    logging.getLogger("mottrack.api").disabled = True  # the command says the same at the end of each sequence
    logging.getLogger("timm").setLevel(logging.ERROR)  # it warns of the classifier that a backbone leaves out

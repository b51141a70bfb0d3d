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
from mottrack.config.arguments import unknown
from mottrack.errors import InputError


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
    command, *words = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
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
        with _stoppable():
            import_module(f"mottrack.cli.{command}").run(words)
    except InputError as error:
        print(f"mottrack: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        sequel = {"track": " Unfinished results are kept as NAME.partial.*.", "train": " The same output= resumes."}
        print(f"mottrack: Stopped.{sequel.get(command, '')}", file=sys.stderr)
        return 1
    except OSError as error:  # a full disk, a folder that can't be written
        print(f"mottrack: {error}", file=sys.stderr)
        return 2 if isinstance(error, PermissionError | FileNotFoundError | NotADirectoryError) else 1
    return 0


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

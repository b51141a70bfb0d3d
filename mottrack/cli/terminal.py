"""Progress bars and tables."""

import time

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from mottrack.evaluation.scoring import Evaluation
from mottrack.evaluation.tables import as_tables


def progress_bar(is_shown: bool = True) -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        refresh_per_second=4,
        redirect_stdout=False,
        disable=not is_shown,
    )


class FrameBar:
    """One sequence's bar, with its frames per second. It is cheap enough to tell of every frame."""

    def __init__(self, progress: Progress, name: str, expected_frames: int | None) -> None:
        self._progress, self._task = progress, progress.add_task(name, total=expected_frames, note="")
        self._count, self._start, self._shown_at = 0, time.perf_counter(), 0.0

    def reach(self, count: int) -> None:
        self._count = count
        if (now := time.perf_counter()) > self._shown_at + 0.1:
            self._shown_at = now
            self._progress.update(self._task, completed=count, note=f"{count / (now - self._start):,.0f} fps")

    def finish(self) -> None:
        self._shown_at = 0.0
        self._progress.update(self._task, total=self._count)
        self.reach(self._count)


def print_scores(evaluation: Evaluation) -> None:
    print_tables(*as_tables(evaluation, _console().width))


def print_tables(*tables: Table) -> None:
    _console().print(*tables)


def _console() -> Console:
    console = Console()
    if not console.is_terminal:
        console.width = 200
    return console

"""Progress bars and tables."""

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


def print_scores(evaluation: Evaluation) -> None:
    print_tables(*as_tables(evaluation, _console().width))


def print_tables(*tables: Table) -> None:
    _console().print(*tables)


def _console() -> Console:
    console = Console()
    if not console.is_terminal:
        console.width = 200
    return console

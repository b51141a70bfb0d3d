"""Progress bars and tables."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from mottrack.evaluation.scoring import Evaluation
from mottrack.evaluation.tables import as_tables


def progress_bar() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        refresh_per_second=4,
        redirect_stdout=False,
    )


def print_scores(evaluation: Evaluation) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = 200
    for table in as_tables(evaluation, console.width):
        console.print(table)

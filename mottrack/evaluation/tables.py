"""An evaluation as a readable table, as JSON and as CSV."""

import csv
import io
import json
from collections.abc import Iterable
from dataclasses import asdict

from rich import box
from rich.table import Table
from rich.text import Text

from mottrack.evaluation.scoring import Evaluation, Scores

FORMAT_VERSION = 1
_HEADINGS = {"CLR_FP": "FP", "CLR_FN": "FN", "CLR_Pr": "Prec", "CLR_Re": "Rec"}
_MAIN_FIELDS = ("HOTA", "DetA", "AssA", "LocA", "MOTA", "MOTP", "IDF1", "IDSW")
_MORE_FIELDS = ("CLR_FP", "CLR_FN", "Frag", "MT", "ML", "CLR_Pr", "CLR_Re")


def _rows(evaluation: Evaluation) -> list[tuple[str, Scores]]:
    classes = [(f"class {label}", scores) for label, scores in evaluation.classes.items()]
    return [*evaluation.sequences.items(), *classes, ("COMBINED", evaluation.combined)]


def as_tables(evaluation: Evaluation, width: int) -> list[Table]:
    """One table or, if that would be wider than `width` characters, two."""
    rows = _rows(evaluation)
    fits = width >= max(len(name) for name, _ in rows) + 7 * len(_MAIN_FIELDS + _MORE_FIELDS)
    tables = []
    parts = [_MAIN_FIELDS + _MORE_FIELDS] if fits else [_MAIN_FIELDS, _MORE_FIELDS]
    for fields in parts if "HOTA" in evaluation.combined else [tuple(evaluation.combined)]:
        table = plain_table(["Sequence"], fields)
        for place, (name, scores) in enumerate(rows, 1):
            cells = [cell_text(scores[key]) for key in fields]
            table.add_row(
                Text(name + " *" * (name in evaluation.seeded_from_truth)),
                *cells,
                style="bold" if place == len(rows) else None,
            )
        tables.append(table)
    scorer = "; CLEAR and identity metrics by motmetrics" if evaluation.scorer == "motmetrics" else ""
    tables[0].title = f"Rules: {', '.join(sorted(set(evaluation.rules.values())))}{scorer}"
    if evaluation.seeded_from_truth:
        tables[-1].caption = "* seeded from ground truth"
    return tables


def as_json(evaluation: Evaluation) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **asdict(evaluation)}, indent=2) + "\n"


def as_csv(evaluation: Evaluation) -> str:
    seeded = evaluation.seeded_from_truth
    rows = [
        [name, *scores.values(), name in seeded or bool(seeded) and name not in evaluation.sequences]
        for name, scores in _rows(evaluation)
    ]
    return csv_text([["sequence", *evaluation.combined, "seeded_from_truth"], *rows])


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """A spreadsheet would run a name such as =1+1, so an apostrophe marks it as text."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()


def cell_text(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.1f}"


def plain_table(labels: Iterable[str], figures: Iterable[str], title: str | None = None) -> Table:
    """A table for the terminal, with columns of text and then columns of figures."""
    table = Table(box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1), pad_edge=False, title=title and Text(title))
    table.title_justify = table.caption_justify = "left"
    for name in labels:
        table.add_column(Text(name), overflow="fold")
    for name in figures:
        table.add_column(Text(_HEADINGS.get(name, name)), justify="right", no_wrap=True)
    return table

"""An evaluation as a readable table, as JSON and as CSV."""

import csv
import io
import json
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
        table = Table(box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1), pad_edge=False)
        table.add_column("Sequence", overflow="fold")
        for name in fields:
            table.add_column(_HEADINGS.get(name, name), justify="right", no_wrap=True)
        for place, (name, scores) in enumerate(rows, 1):
            cells = [str(scores[key]) if isinstance(scores[key], int) else f"{scores[key]:.1f}" for key in fields]
            table.add_row(
                Text(name + " *" * (name in evaluation.seeded_from_truth)),
                *cells,
                style="bold" if place == len(rows) else None,
            )
        tables.append(table)
    scorer = "; CLEAR and identity metrics by motmetrics" if evaluation.scorer == "motmetrics" else ""
    tables[0].title = f"Rules: {', '.join(sorted(set(evaluation.rules.values())))}{scorer}"
    tables[0].title_justify = "left"
    if evaluation.seeded_from_truth:
        tables[-1].caption, tables[-1].caption_justify = "* seeded from ground truth", "left"
    return tables


def as_json(evaluation: Evaluation) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **asdict(evaluation)}, indent=2) + "\n"


def as_csv(evaluation: Evaluation) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["sequence", *evaluation.combined, "seeded_from_truth"])
    for name, scores in _rows(evaluation):
        # A spreadsheet would run a name such as =1+1; the apostrophe marks it as text.
        is_formula = name.lstrip().startswith(("=", "+", "-", "@"))
        is_seeded = (
            name in evaluation.seeded_from_truth or name not in evaluation.sequences and evaluation.seeded_from_truth
        )
        writer.writerow([f"'{name}" if is_formula else name, *scores.values(), bool(is_seeded)])
    return text.getvalue()

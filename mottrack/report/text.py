"""The report for a terminal, as Markdown and as CSV."""

import re

from rich.table import Table
from rich.text import Text

from mottrack.evaluation.bootstrap import RESAMPLES
from mottrack.evaluation.tables import cell_text, csv_text, plain_table
from mottrack.report.model import Group, Report

CSV_VERSION = 1
METHOD = (
    f"Brackets hold 95% intervals, from {RESAMPLES:,} draws of the sequences with replacement. "
    "All trackers get the same draws, so a difference can be sure even where two scores' own intervals overlap."
)


def rate_text(fps: float | None) -> str:
    return "" if fps is None else f"{fps:,.0f}" if fps >= 100 else f"{fps:.1f}"


def _summary(report: Report, group: Group, more_fields: tuple[str, ...]) -> list[list[str]]:
    first, *others = report.main_fields
    lines = [["Pipeline", "Detections", first, f"Δ{first}", *others, *more_fields, "fps"]]
    for row in group.rows:
        lead = "baseline" if row is group.baseline else row.lead(group.baseline, first).text("+")
        scores = [cell_text(row.scores[field]) for field in (*others, *more_fields)]
        lines.append([row.label, row.detections, row.estimate(first).text(), lead, *scores, rate_text(row.fps)])
    return lines


def as_tables(report: Report) -> list[Table]:
    tables = []
    for group in report.groups:
        heading, *lines = _summary(report, group, report.more_fields[-1:])
        tables.append(table := plain_table(heading[:2], heading[2:], f"{group.title}; rules: {report.rules}"))
        table.caption = Text(report.verdict(group))
        for line in lines:
            table.add_row(*map(Text, line))
    return tables


def as_markdown(report: Report) -> str:
    field, parts = report.main_fields[0], [f"# Trackers on {_escaped(report.dataset)}"]
    parts.append(f"{len(report.sequences)} sequence(s), scored by the {report.rules} rules. {METHOD}")
    for group in report.groups:
        table = _markdown_table(_summary(report, group, report.more_fields), labels=2)
        parts += [f"## {group.title}", _escaped(report.verdict(group)), table]
        scores = [
            [name, *(cell_text(row.outcomes[name].scores[field]) for row in group.rows)] for name in report.truths
        ]
        parts.append(_markdown_table([[f"{field} by sequence", *(row.label for row in group.rows)], *scores]))
    if timed := [row for row in report.rows if row.milliseconds]:
        times = [[row.label, *(f"{value:.3g}" for value in row.milliseconds.values())] for row in timed]
        parts += ["## Time per stage", _markdown_table([["ms per frame", *timed[0].milliseconds], *times])]
    return "\n\n".join(parts) + "\n"


def _markdown_table(lines: list[list[str]], labels: int = 1) -> str:
    cells = [[_escaped(cell) for cell in line] for line in lines]
    cells.insert(1, ["---"] * labels + ["--:"] * (len(lines[0]) - labels))
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _escaped(text: str) -> str:
    text = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*|~$#]|(?<=\])[(\[:]|\b_|_\b", r"\\\g<0>", text)


def as_csv(report: Report) -> str:
    """A line per tracker and sequence. Each tracker's COMBINED line also has its intervals and times."""
    lines = []
    for group in report.groups:
        for row in group.rows:
            about = {"pipeline": row.label, "detections": row.detections, "seeded_from_truth": row.is_seeded}
            combined = {"sequence": "COMBINED", **row.scores, "fps": row.fps, "baseline": group.baseline.label}
            for field in report.main_fields:
                combined |= zip((f"{field}_low", f"{field}_high"), row.estimate(field)[1:], strict=True)
                leads = (f"{field}_lead{end}" for end in ("", "_low", "_high"))
                combined |= zip(leads, row.lead(group.baseline, field), strict=True)
            lines.append(about | combined | {f"ms_{stage}": value for stage, value in row.milliseconds.items()})
            lines += [about | {"sequence": name, **own.scores, "fps": own.fps} for name, own in row.outcomes.items()]
    columns = list(dict.fromkeys(name for line in lines for name in line))
    return csv_text([[*columns, "format_version"], *([*map(line.get, columns), CSV_VERSION] for line in lines)])

"""The report as one HTML file that needs nothing else."""

import json
from pathlib import Path

import jinja2
from markupsafe import Markup

from mottrack import __version__
from mottrack.evaluation.bootstrap import ENOUGH_SEQUENCES
from mottrack.evaluation.tables import cell_text
from mottrack.report.browser import MAX_CROPS, browser_data
from mottrack.report.charts import Axis, Scatter
from mottrack.report.model import Report
from mottrack.report.text import METHOD, rate_text

_FOLDER = Path(__file__).parent / "assets"


def as_html(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": cell_text, "rate": rate_text}
    # Inside a script element only a "<" could end the data.
    failures = json.dumps(browser_data(report), separators=(",", ":")).replace("<", "\\u003c")
    outcomes = [outcome for row in report.rows for outcome in row.outcomes.values()]
    return environment.get_template("report.html").render(
        report=report,
        failures=Markup(failures),
        style=Markup((_FOLDER / "report.css").read_text(encoding="utf-8")),
        script=Markup((_FOLDER / "report.js").read_text(encoding="utf-8")),
        machines=sorted({outcome.machine for outcome in outcomes if outcome.machine}),
        has_few_sequences=len(report.sequences) < ENOUGH_SEQUENCES,
        method=METHOD,
        max_crops=MAX_CROPS,
        version=__version__,
        Axis=Axis,
        Scatter=Scatter,
    )

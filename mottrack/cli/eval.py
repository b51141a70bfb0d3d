"""mottrack eval"""

from dataclasses import dataclass
from pathlib import Path

from mottrack.cli.plain import parse
from mottrack.cli.terminal import print_scores
from mottrack.errors import require
from mottrack.evaluation.scoring import evaluate_files, pair_files
from mottrack.evaluation.tables import as_csv, as_json
from mottrack.io.files import check_outputs, write_text


@dataclass
class Settings:
    gt: Path
    results: Path
    protocol: str = "mot"
    rules: str = "auto"
    scorer: str = "mottrack"
    json: Path | None = None
    csv: Path | None = None
    overwrite: bool = False


def run(words: list[str]) -> None:
    settings = parse(Settings, words, positional=("gt", "results"))
    require(settings.json is None or settings.json != settings.csv, "json= and csv= must be different files.")
    files = pair_files(settings.gt, settings.results)
    reports = {path: write for path, write in ((settings.json, as_json), (settings.csv, as_csv)) if path}
    check_outputs(list(reports), [path for pair in files.values() for path in pair], settings.overwrite)
    evaluation = evaluate_files(files, settings.rules, settings.scorer, settings.protocol)
    print_scores(evaluation)
    for path, write in reports.items():
        write_text(path, write(evaluation))

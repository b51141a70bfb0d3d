"""mottrack compare"""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from mottrack.cli.plain import take
from mottrack.cli.terminal import print_tables, progress_bar
from mottrack.config.arguments import exists, join_list, split_arguments
from mottrack.errors import require
from mottrack.io.files import check_outputs, set_aside, unused_folder, write_text
from mottrack.report import text
from mottrack.report.page import as_html
from mottrack.study.entrants import check_entrants, labelled_sequences, read_entrants
from mottrack.study.marking import Marker
from mottrack.study.trials import Trials

_MARK = ".mottrack-compare"  # in a folder whose results and reports are this command's own
_WRITERS = {"report.csv": text.as_csv, "report.md": text.as_markdown, "report.html": as_html}


@dataclass
class Settings:
    data: Path
    pipelines: list[str]
    output: Path | None = None
    sequences: list[str] = field(default_factory=list)
    rules: str = "auto"
    report: bool = True
    overwrite: bool = False


class Comparison:
    """Creating it checks the settings and the data, and loads no model."""

    def __init__(self, given: dict[str, str]) -> None:
        settings, shared = take(Settings, given)
        self._settings = settings
        require(settings.pipelines, "Name the pipelines, as in: pipelines=[motion,bytetrack]")
        listed = given["pipelines"]
        require(
            listed[0] == "[" or "," not in listed or exists(listed), f"Write a list in brackets: 'pipelines=[{listed}]'"
        )
        self.folder = settings.output or unused_folder(Path("runs"), "compare")
        self.sequences = labelled_sequences(settings.data, settings.sequences)
        self._entrants = read_entrants(settings.pipelines, shared, self.folder)
        check_entrants(self._entrants, self.sequences)
        self._marker = Marker(self.sequences, settings.rules)
        self._reports = [self.folder / name for name in _WRITERS]
        results = [each.folder / f"{s.name}.txt" for each in self._entrants if each.config for s in self.sequences]
        inputs = [each.folder / f"{s.name}.txt" for each in self._entrants if not each.config for s in self.sequences]
        check_outputs([*self._reports, *results], inputs, settings.overwrite or (self.folder / _MARK).exists())

    def begin(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / _MARK).touch()
        if self._settings.report:  # or an earlier report could pass for this run's, should it be stopped
            set_aside(self._reports, self.folder / "earlier", "report")

    def track(self) -> None:
        trials = Trials(self._entrants, self.folder / "earlier")
        trials.check(self.sequences[0])
        self.begin()
        count = len(self.sequences) * sum(each.config is not None for each in self._entrants)
        with progress_bar() as progress:
            bar = progress.add_task("tracking", total=count, note="")
            for sequence in self.sequences:
                progress.update(bar, note=sequence.name)
                for _ in trials.track(sequence):
                    progress.advance(bar)
        if trials.reused:
            logging.getLogger("mottrack").warning("Kept %d of %d results from before.", trials.reused, count)

    def finish(self) -> dict[str, float]:
        """Write the report, and return each pipeline's main score."""
        if not self._settings.report:
            return {}
        report = self._marker.report(self._settings.data, self._entrants)
        print_tables(*text.as_tables(report))
        for path in self._reports:
            write_text(path, _WRITERS[path.name](report))
        print(f"Wrote {self._reports[-1]}, with report.md and report.csv beside it")
        return {f"{row.label} {report.main_fields[0]}": row.scores[report.main_fields[0]] for row in report.rows}


def read_settings(words: list[str]) -> dict[str, str]:
    return split_arguments(words, positional=("data",))


def run(words: list[str]) -> None:
    comparison = Comparison(read_settings(words))
    comparison.track()
    comparison.finish()


def split(settings: dict[str, str]) -> list[dict[str, str]]:
    """A job per sequence, for a launcher."""
    comparison = Comparison(settings)
    comparison.begin()
    return [settings | {"sequences": join_list([each.name]), "report": "false"} for each in comparison.sequences]


def merge(settings: dict[str, str]) -> dict[str, float]:
    return Comparison(settings).finish()

"""Sweeps and launchers. Each job is an ordinary command, so any of them can be run again alone."""

import logging
import shlex
import shutil
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from rich.text import Text

from mottrack.cli.terminal import print_tables
from mottrack.config.arguments import split_arguments
from mottrack.config.launching import Launcher, sweep
from mottrack.errors import JobsFailedError, require
from mottrack.evaluation.tables import cell_text, csv_text, plain_table
from mottrack.io.files import check_outputs, unused_folder, write_text
from mottrack.runtime.target import gpu_count

SWEEP_VERSION = 1
_COMMANDS = ("track", "compare", "train")
_SHOWN_FIELDS = ("HOTA", "MOTA", "IDF1", "IDSW", "AUC", "Precision", "Accuracy", "Failures")


@dataclass(frozen=True)
class Jobs:
    """Commands, and the folder in which each leaves its log and its exit status."""

    main: Callable[[list[str]], int]
    commands: list[list[str]]
    folder: Path
    shares_gpus: bool  # whether the jobs run on this machine, with nothing to hand out its GPUs

    def __call__(self, number: int) -> None:
        words = self.commands[number]
        is_placed = any(word.startswith(("device=cpu", "device=cuda:", "runtime=openvino")) for word in words)
        if self.shares_gpus and not is_placed:
            words = [*words, f"device=cuda:{number % count}"] if (count := gpu_count()) > 1 else words
        with self.log(number).open("w", encoding="utf-8") as log, redirect_stdout(log), redirect_stderr(log):
            try:
                status = self.main(words)
            except Exception:
                traceback.print_exc()
                status = 1
        self.log(number).with_suffix(".status").write_text(str(status))
        print(f"Job {number + 1} of {len(self.commands)} {'failed' if status else 'is done'}", file=sys.stderr)

    def log(self, number: int) -> Path:
        return self.folder / f"job-{number + 1}.log"

    def status(self, number: int) -> int | None:
        path = self.log(number).with_suffix(".status")
        return int(path.read_text() or 1) if path.exists() else None

    def explain(self, number: int) -> str:
        has_ended = self.status(number) is not None
        lines = self.log(number).read_text(encoding="utf-8").splitlines() if has_ended else []
        cause = f"failed: {lines[-1].removeprefix('mottrack: ')} (Log: {self.log(number)})" if lines else "did not end."
        return f"Job {number + 1} {cause}\n  Run it alone: mottrack {shlex.join(self.commands[number])}"


def run(main: Callable[[list[str]], int], command: str, words: list[str], is_sweep: bool) -> None:
    require(command in _COMMANDS, f"Sweeps and launchers work with {', '.join(_COMMANDS)}, not with {command}.")
    require(not any("://" in word for word in words), "Streams can't go to a sweep or a launcher. Track them together.")
    module: Any = import_module(f"mottrack.cli.{command}")
    given = getattr(module, "read_settings", split_arguments)(words)
    settings = {key: text for key, text in given.items() if not key.lstrip("+").startswith("hydra")}
    folder = Path(settings["output"]).expanduser() if "output" in settings else unused_folder(Path("runs"), command)
    logs = unused_folder(folder / "jobs", "launch")
    launcher = Launcher({key: text for key, text in given.items() if key not in settings}, logs / "hydra")
    points = sweep(settings) if is_sweep else [{}]
    check_outputs([folder / "sweep.csv"] if points[0] else [], [], settings.get("overwrite", "").lower() == "true")
    runs = [settings | point | {"output": str(folder / str(n) if point else folder)} for n, point in enumerate(points)]
    parts = [module.split(each) if hasattr(module, "split") else [each] for each in runs]
    commands = [[command, *(f"{key}={text}" for key, text in job.items())] for part in parts for job in part]

    jobs = Jobs(main, commands, logs.absolute(), shares_gpus=launcher.name == "joblib")
    logs.mkdir(parents=True)
    try:
        launcher.launch(jobs, len(commands))
    except Exception as error:  # a job that was killed takes the launcher with it
        logging.getLogger("mottrack").warning("The launcher failed: %s", " ".join(str(error).split())[:500])
    failed, scores, first = [n for n in range(len(commands)) if jobs.status(n) != 0], [], 0
    for each, point, part in zip(runs, points, parts, strict=True):
        is_whole, first = not any(first <= number < first + len(part) for number in failed), first + len(part)
        if point:
            print(shlex.join(f"{key}={text}" for key, text in point.items()))
        scores.append({"finished": is_whole} | (module.merge(each) if is_whole and hasattr(module, "merge") else {}))
    if points[0]:
        _summarise(folder, points, scores)
    if failed:
        sequel = "\nThen repeat the whole command for the report." * (command == "compare")
        message = f"{len(failed)} of {len(commands)} jobs failed.\n" + "\n".join(map(jobs.explain, failed)) + sequel
        raise JobsFailedError(message, is_input_error=all(jobs.status(number) == 2 for number in failed))
    shutil.rmtree(logs / "hydra", ignore_errors=True)


def _summarise(folder: Path, points: list[dict[str, str]], scores: list[dict[str, Any]]) -> None:
    fields = list(dict.fromkeys(name for found in scores for name in found))
    shown = [name for name in fields if name.rpartition(" ")[2] in _SHOWN_FIELDS]
    table, lines = plain_table(["Folder", *points[0]], shown), []
    for number, (point, found) in enumerate(zip(points, scores, strict=True)):
        figures = [cell_text(found[name]) if name in found else "" for name in shown]
        table.add_row(*map(Text, [str(folder / str(number)), *point.values(), *figures]))
        lines.append([number, *point.values(), *map(found.get, fields), SWEEP_VERSION])
    print_tables(table)
    write_text(folder / "sweep.csv", csv_text([["folder", *points[0], *fields, "format_version"], *lines]))
    print(f"Wrote {folder / 'sweep.csv'}")

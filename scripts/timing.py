"""What the benchmarks share."""

import argparse
import os
import platform
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path


def parser_for(description: str | None) -> argparse.ArgumentParser:
    """A parser with the folder of benchmark data as its first argument. Making it prints the hardware."""
    print(f"{platform.machine()}, {len(os.sched_getaffinity(0))} cores, Python {platform.python_version()}")
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=lambda text: Path(text).resolve(), help="the folder of benchmark data")
    return parser


def side_by_side(jobs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each job's median seconds. The jobs take turns, after one round of warming up, so that drift hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - start)
    return {name: sorted(seconds[1:])[rounds // 2] for name, seconds in times.items()}


def print_row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def run_parts(description: str | None, *parts: Callable[[Path], None]) -> None:
    """Run a benchmark's parts in order, or the one that --only names."""
    parser = parser_for(description)
    parser.add_argument("--only", choices=[part.__name__ for part in parts])
    arguments = parser.parse_args()
    for part in parts:
        if arguments.only in (None, part.__name__):
            part(arguments.data)


def run_program(*words: object, cwd: str | None = None) -> tuple[float, int, str]:
    """A whole command's seconds, its peak memory in MB, and the last line that it printed."""
    with tempfile.TemporaryFile("w+") as printed:
        start = time.perf_counter()
        with subprocess.Popen(list(map(str, words)), cwd=cwd, stdout=printed, stderr=printed) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        printed.seek(0)
        lines = printed.read().splitlines()
    if status:
        raise SystemExit("\n".join(lines))
    return seconds, usage.ru_maxrss // 1000, "".join(lines[-1:])

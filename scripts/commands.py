"""Running mottrack's commands quietly, and scoring what they write."""

import contextlib
import io
import tempfile
from pathlib import Path

import mottrack
from mottrack.cli.main import main


def command(*words: object) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
        status = main([str(word) for word in words])
    if status:
        raise SystemExit(errors.getvalue())


def scored(dataset: Path, *overrides: str, refined: bool = False, protocol: str = "mot") -> mottrack.Evaluation:
    with tempfile.TemporaryDirectory() as folder:
        command("track", dataset, *overrides, "render=false", f"output={folder}")
        if refined:
            command("refine", folder, f"data={dataset}", f"output={folder}/refined")
        return mottrack.evaluate(dataset, Path(folder, "refined" * refined), protocol=protocol)


def hota(dataset: Path, *overrides: str, refined: bool = False) -> float:
    return scored(dataset, *overrides, refined=refined).combined["HOTA"]

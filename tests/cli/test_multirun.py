import shlex
import sys
from pathlib import Path

import pytest

from builders import read_csv, run_program, write_noisy_dataset
from mottrack.config.launching import sweep

STORED = ("pipeline=motion", "detections=det.txt")
JOBLIB = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=2")


def results(folder):
    return {path.relative_to(folder): path.read_text() for path in Path(folder).rglob("s?.txt")}


def mottrack(*words, status=0):
    """In a process of its own, which takes the launcher's workers with it when it ends."""
    return run_program(sys.executable, "-m", "mottrack", *words, status=status)


def test_what_counts_as_a_sweep():
    fixed = {"classes": "[car,bus]", "score_range": "[0,2]", "output": "a,b"}
    points = sweep(fixed | {"pipeline": "sort,motion", "fps": "range(1,3)", "detector.input_size": "[1,2],[3,4]"})
    assert len(points) == 8 and points[-1] == {"pipeline": "motion", "fps": "2", "detector.input_size": "[3,4]"}


def test_a_sweep_gives_a_folder_per_run_and_a_table(cli):
    write_noisy_dataset(Path("data"), count=2)
    words = (
        "track",
        "data",
        *STORED,
        "associator=sort,bytetrack",
        "associator.life.max_lost=0.05,1",
        "output=o'ut ${x}",
    )
    cli(*words, "--multirun")
    cli("track", "data", *STORED, "associator=bytetrack", "associator.life.max_lost=0.05", "output=alone")
    rows = read_csv(Path("o'ut ${x}/sweep.csv"))
    assert results("o'ut ${x}/2") == results("alone") and [row["IDSW"] for row in rows] == ["6", "0", "6", "0"]
    assert "exists" in cli(*words, "-m", status=2)
    cli(
        "compare",
        "data",
        "pipelines=[associator=sort name=sort]",
        "associator.life.max_lost=0.05,1",
        "-m",
        "output=duels",
    )
    assert [row["sort HOTA"] for row in read_csv(Path("duels/sweep.csv"))] == [row["HOTA"] for row in rows[:2]]


@pytest.mark.parametrize("launcher", [JOBLIB, ("--multirun", "hydra/launcher=submitit_local")])
def test_launched_results_equal_a_serial_runs(cli, launcher):
    write_noisy_dataset(Path("data"), count=2)
    for command in (("track", "data", *STORED), ("compare", "data", "pipelines=[motion,sort]")):
        cli(*command, f"output=serial/{command[0]}")
        assert "HOTA" in mottrack(*command, *launcher, f"output=spread/{command[0]}")
    assert results("spread") == results("serial") and len(results("spread")) == 6
    serial, spread = ([row["HOTA"] for row in read_csv(Path(f, "compare/report.csv"))] for f in ("serial", "spread"))
    assert serial == spread


def test_a_failed_job_is_named_and_runs_again_alone(cli):
    broken = write_noisy_dataset(Path("my data"), count=3) / "s1/det/det.txt"
    good = broken.read_text()
    broken.write_text(good + "oops\n")
    printed = mottrack("track", "my data", *STORED, *JOBLIB, "output=out", status=2)
    assert "1 of 3 jobs failed" in printed and "s1/det/det.txt, line" in printed and len(results("out")) == 2
    broken.write_text(good)
    cli(*shlex.split(printed.partition("Run it alone: mottrack ")[2]))
    cli("track", "my data", *STORED, "output=serial")
    assert results("out") == results("serial")


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("hydra/launcher=jobib", "Did you mean joblib"),
        ("hydra.launcher.n_job=2", "n_job"),
        ("fps=interval(1,2)", "mottrack tune"),
        ("associator.bas=1,2", "associator.base"),
        ("detections=data/s0/det/det.txt", "can't serve 2"),
    ],
)
def test_bad_input_launches_nothing(cli, word, message):
    write_noisy_dataset(Path("data"), count=2)
    assert message in cli("track", "data", *STORED, word, "--multirun", status=2) and not Path("runs").exists()

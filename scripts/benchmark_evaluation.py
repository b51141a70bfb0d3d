"""The time to score MPNTrack's results on MOT17-train, beside TrackEval."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import mottrack
from reference import trackeval_scores
from timing import parser_for, print_row, side_by_side

if __name__ == "__main__":
    data = parser_for(__doc__).parse_args().data
    truth, results = data / "MOT17-train", data / "results/MPNTrack"
    python = partial(subprocess.run, check=True, capture_output=True)
    ways: dict[str, tuple[Any, Any]] = {
        "Whole command": (
            partial(python, [sys.executable, "-m", "mottrack", "eval", truth, results]),
            partial(python, [sys.executable, Path(__file__).with_name("reference.py"), truth, results, "MOT17"]),
        ),
        "In process": (partial(mottrack.evaluate, truth, results), partial(trackeval_scores, truth, results, "MOT17")),
    }
    print_row("Seconds", "mottrack", "TrackEval", "Ratio")
    for way, (ours, theirs) in ways.items():
        first, second = side_by_side({"mottrack": ours, "TrackEval": theirs}, rounds=5).values()
        print_row(way, f"{first:.2f}", f"{second:.2f}", f"{second / first:.1f}x")

"""The stored-detection datasets that the association scripts share, held in memory."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mottrack import Detections, Frame, Pipeline, Tracker
from mottrack.evaluation import hota
from mottrack.evaluation.comparison import Counts
from mottrack.evaluation.rules import apply_rules, choose_rules
from mottrack.evaluation.scoring import total
from mottrack.io.boxfile import BoxFile, read_box_file
from mottrack.io.sources import find_sequences
from mottrack.io.stored import StoredDetector
from mottrack.types import REPORT

DATASETS = {
    "MOT17 YOLOX": ("MOT17-val-half", "yolox.txt"),
    "MOT17 FRCNN": ("MOT17-val-half", "det.txt"),
    "DanceTrack": ("DanceTrack-13", "det.txt"),
    "MOT15": ("MOT15-train", "det.txt"),
}


@dataclass
class Clip:
    name: str
    fps: float
    frames: list[Detections]
    truth: BoxFile
    rules: str

    def resampled(self, backwards: bool, step: int) -> "Clip":
        """The same scene played backwards or at a lower rate: other luck at every crossing, but the same task."""
        step = step if self.fps >= 20 else 1
        order = np.arange(len(self.frames))[:: -step if backwards else step]
        numbers = np.zeros(len(self.frames) + 1)
        numbers[order + 1] = np.arange(len(order)) + 1
        values = np.column_stack([numbers[self.truth.frames], self.truth.values[:, 1:]])
        truth = BoxFile(self.truth.path, values, self.truth.lines)[values[:, 0] > 0]
        truth = truth[np.argsort(truth.frames, kind="stable")]
        return Clip(self.name, self.fps / step, [self.frames[index] for index in order], truth, self.rules)

    def count(self, pipeline: Pipeline) -> Counts:
        """Track the clip, and return HOTA's counts."""
        update = Tracker(pipeline).update
        snapshots = [update(frame, time=number / self.fps)._rows for number, frame in enumerate(self.frames)]
        numbers = np.repeat(np.arange(len(snapshots)) + 1, [len(rows) for rows in snapshots])
        rows = np.frombuffer(b"".join(snapshots), REPORT)  # type: ignore[arg-type]
        corners = rows["box"][:, :2]
        values = np.column_stack([numbers, rows["id"], corners + 1, rows["box"][:, 2:] - corners])
        return hota.count(next(apply_rules(self.truth, BoxFile(Path(self.name), values, numbers), self.rules))[1])


def load_clips(data: Path, dataset: str) -> list[Clip]:
    folder, file = DATASETS[dataset]
    clips = []
    for sequence in find_sequences(data / folder):
        detector, truth = (
            StoredDetector(file).for_sequence(sequence.name, sequence.path),
            read_box_file(sequence.path / "gt/gt.txt"),
        )
        length, time_at = sequence.times(None)
        frames = detector.detect([Frame(index + 1, time_at(index)) for index in range(length)])
        rules = choose_rules({sequence.name: truth})[sequence.name]
        clips.append(Clip(sequence.name, float(sequence.timing()[0]), frames, truth, rules))
    return clips


def combined_hota(counts: list[Counts]) -> float:
    return float(hota.shares(total(counts))["HOTA"])

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import mottrack
from builders import read_csv, write_noisy_dataset, write_rows, write_sequence
from mottrack.evaluation.bootstrap import Estimate, resampled
from mottrack.study.trials import Trials

DUEL = ("data=data", "pipelines=[motion,sort]", "output=out")


def combined(folder="out"):
    return {row["pipeline"]: row for row in read_csv(Path(folder, "report.csv")) if row["sequence"] == "COMBINED"}


def test_presets_overrides_and_folders_get_the_scores_of_track_and_eval(cli):
    write_noisy_dataset(Path("data"))
    cli("track", "data", "pipeline=sort", "detections=det.txt", "output=their tool")
    entries = "[sort,motion,sort associator.life.max_lost=1 score_range=[0,1] name=patient,their tool]"
    printed = cli("compare", "data=data", f"pipelines={entries}", "output=out")
    rows, expected = combined(), mottrack.evaluate("data", "their tool").combined
    assert set(rows) == {"sort", "motion", "patient", "their tool"} and all(label in printed for label in rows)
    for label in ("sort", "their tool"):
        assert {field: float(rows[label][field]) for field in expected} == pytest.approx(expected)
    assert Path("out/results/sort/s3.txt").read_text() == Path("their tool/s3.txt").read_text()
    assert float(rows["patient"]["HOTA_lead_low"]) > 0 and float(rows["their tool"]["HOTA_lead_high"]) == 0
    assert float(rows["sort"]["ms_associate"]) > 0 and rows["their tool"]["fps"] == ""
    assert "| patient |" in Path("out/report.md").read_text(encoding="utf-8")
    cli("track", "config=out/results/sort/s3.yaml", "output=again")
    assert Path("again/s3.txt").read_text() == Path("their tool/s3.txt").read_text()


def test_intervals_are_paired():
    hard = np.random.default_rng(0).uniform(20, 80, 12)
    first, second = (resampled([{"x": np.array(value / 12)} for value in hard + lead])["x"] for lead in (0, 1))
    own, gain = Estimate.of(first), Estimate.of(second - first)
    assert own.value == pytest.approx(hard.mean()) and gain == pytest.approx((1, 1, 1))
    assert own.high - own.low == pytest.approx(2 * 1.96 * hard.std() / 12**0.5, rel=0.1)
    assert Estimate.of(resampled([{"x": np.array(3.0)}])["x"]) == (3, None, None)


@dataclass
class Counting(mottrack.Detector):
    weights: Path | None = None
    seen = []

    def detect(self, frames):
        self.seen.extend(frame.number for frame in frames)
        return [mottrack.Detections([[10 + 2 * frame.number, 10, 30 + 2 * frame.number, 50]]) for frame in frames]


def test_a_shared_detector_sees_each_frame_once_and_new_weights_are_noticed(cli, register):
    register("detector", "counting", Counting)
    write_sequence(Path("data/a"))
    Path("w.bin").write_text("1")
    words = (
        "data=data",
        "pipelines=[motion detect_every=2,sort,ocsort]",
        "detector=counting",
        "detector.weights=w.bin",
    )
    cli("compare", *words, "output=out")
    assert sorted(Counting.seen) == list(range(1, 21))
    assert all(float(row["ms_detect"]) > 0 for row in combined().values())
    assert "Kept 3 of 3" in cli("compare", *words, "output=out") and len(Counting.seen) == 20
    Path("w.bin").write_text("2")
    assert "Kept" not in cli("compare", *words, "output=out")


def test_a_stopped_run_resumes_at_the_next_sequence(cli, monkeypatch):
    write_noisy_dataset(Path("data"), count=3)
    track = Trials.track
    with monkeypatch.context() as patch:
        patch.setattr(Trials, "track", lambda self, s: os.kill(os.getpid(), 15) if s.name == "s2" else track(self, s))
        assert "resumes" in cli("compare", *DUEL, status=1)
    assert not Path("out/report.html").exists()
    assert "Kept 4 of 6" in cli("compare", *DUEL)


@pytest.mark.parametrize("change", ["setting", "detections", "rate", "result"])
def test_results_of_other_settings_or_inputs_are_set_aside_not_reused(cli, change):
    write_noisy_dataset(Path("data"), count=1)
    cli("compare", *DUEL)
    name = {"detections": "data/s0/det/det.txt", "rate": "data/s0/seqinfo.ini"}.get(change, "out/results/sort/s0.txt")
    if change != "setting":  # the same size and the same time, so that only the content tells
        path, times = Path(name), Path(name).stat()
        path.write_text(path.read_text().replace("25", "26").replace("0.9", "0.8"))
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    before = Path("out/results/sort/s0.txt").read_text()
    words = ["associator.life.confirm_hits=4"] * (change == "setting")
    assert ("Kept" in cli("compare", *DUEL, *words)) == (change == "result")  # there, motion's is still good
    assert Path("out/earlier/sort/s0.txt").read_text() == before and Path("out/earlier/report/report.html").exists()
    cli("compare", *DUEL[:2], *words, "output=fresh")
    assert Path("out/results/sort/s0.txt").read_text() == Path("fresh/results/sort/s0.txt").read_text()


def test_seeded_runs_stand_apart(cli):
    write_sequence(Path("data/a"))
    cli("track", "data", "pipeline=siammt", "seeds=gt", "render=false", "output=theirs")
    printed = cli("compare", "data=data", "pipelines=[motion,siammt,theirs]", "detections=det.txt", "output=out")
    assert printed.index("motion") < printed.index("Seeded from ground truth") < printed.index("siammt")
    rows = combined()
    assert [rows[label]["seeded_from_truth"] for label in ("motion", "siammt", "theirs")] == ["False", "True", "True"]
    assert rows["theirs"]["baseline"] == "siammt" and rows["siammt"]["detections"] == "none"


def test_single_object_data_is_ranked_by_auc(cli):
    write_rows(Path("data/a/groundtruth_rect.txt"), [(5, 5, 20, 20)] * 4)
    write_rows(Path("theirs/a.txt"), [(n, 7, 5, 5, 20, 20) for n in (1, 2)])
    cli("compare", "data=data", "pipelines=[theirs]", "output=out")
    assert float(combined()["theirs"]["AUC"]) == pytest.approx(50 * 20 / 21)
    assert combined()["theirs"]["seeded_from_truth"] == "True"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["pipelines=[motoin]"], "Did you mean motion"),
        (["pipelines=motion,sort"], "in brackets"),
        (["pipelines=[motion,their/results]"], "no such folder"),
        (["pipelines=[motion,siammt]"], "siammt on s0"),
        (["pipelines=[]"], "Name the pipelines"),
        (["pipelines=[sort,sort]"], "Two pipelines"),
        (["pipelines=[afos,motion]", "detections=det.txt"], "same settings"),
        (["pipelines=[sort associator.min_io=1]"], "associator.min_iou"),
        (["pipelines=[short]"], "no result file s1.txt"),
        (["pipelines=[sort]", "sequences=[s9]"], "no sequence 's9'"),
        (["pipelines=[sort]", "detections=data/s0/det/det.txt"], "can't serve 2"),
        (["pipelines=[sort]", "render=true"], "track alone"),
        (["pipelines=[sort]", "output=short"], "overwrite=true"),
    ],
)
def test_bad_input(cli, words, message):
    write_noisy_dataset(Path("data"), count=2)
    write_rows(Path("short/s0.txt"), [])
    shutil.copy("short/s0.txt", "short/report.md")
    assert message in cli("compare", "data=data", *words, status=2) and not Path("runs").exists()


def test_the_record_of_a_result_is_versioned(cli):
    write_noisy_dataset(Path("data"), count=1)
    cli("compare", *DUEL)
    assert json.loads(Path("out/results/sort/s0.json").read_text())["format_version"] == 1

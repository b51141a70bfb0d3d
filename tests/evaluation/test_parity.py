from pathlib import Path

import motmetrics
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mottrack
from builders import write_rows
from reference import trackeval_scores


def assert_same_as_trackeval(dataset, results, rules):
    ours, theirs = mottrack.evaluate(dataset, results, rules), trackeval_scores(dataset, results, rules)
    for name, scores in (ours.sequences | {"combined": ours.combined}).items():
        assert scores == pytest.approx({field: theirs[name][field] for field in scores}, abs=1e-6, rel=0), name


def scatter(rng, frames, count, lattice):
    """Rows of objects that wander, vanish and swap IDs. On a coarse lattice, exact ties and IoUs of 0.5 abound."""
    boxes, ids, rows = rng.uniform([0, 0, 10, 10], [20, 10, 30, 30], (count, 4)), rng.permutation(50)[:count], []
    presence = rng.choice([0.3, 0.9, 1])
    for frame in range(1, frames + 1):
        boxes[:, :2] += rng.normal(0, 1.5, (count, 2))
        ids = rng.permutation(ids) if rng.random() < 0.15 else ids
        shown = [row for row in rng.permutation(count) if rng.random() < presence]
        rows += [(frame, ids[row], *(np.round(boxes[row] / lattice) * lattice).round(2)) for row in shown]
    return rows


@settings(max_examples=300)
@given(st.integers(0), st.sampled_from(["MOT15", "MOT17", "MOT20"]), st.sampled_from([0.01, 0.1, 5, 10]))
def test_generated_cases(tmp_path_factory, seed, rules, lattice):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("case")
    for name in "ab":
        frames = rng.integers(1, 15)
        truth, found = (scatter(rng, frames, rng.integers(7), lattice) for _ in range(2))
        labels = rng.choice([1, 1, 1, 1, 1, 2, 3, 6, 7, 8, 12], 50)
        write_rows(folder / "gt" / name / "gt/gt.txt", [(*r, int(rng.random() < 0.9), labels[r[1]], 1) for r in truth])
        (folder / "gt" / name / "seqinfo.ini").write_text(f"[Sequence]\nseqLength={frames}")
        write_rows(folder / "results" / f"{name}.txt", [(*row, 1, -1, -1, -1) for row in found])
    assert_same_as_trackeval(folder / "gt", folder / "results", rules)


def test_a_published_tracker_on_mot17(data):
    assert set(mottrack.evaluate(data / "MOT17-train", data / "results/MPNTrack").rules.values()) == {"MOT17"}
    assert_same_as_trackeval(data / "MOT17-train", data / "results/MPNTrack", "MOT17")


@pytest.mark.parametrize(("dataset", "rules"), [("MOT15-train", "MOT15"), ("DanceTrack-13", "MOT15")])
def test_trackeval_accepts_and_agrees_on_what_track_writes(cli, data, dataset, rules):
    assert f"Rules: {rules}" in cli("track", data / dataset, "pipeline=motion", "detections=det.txt", "output=out")
    assert_same_as_trackeval(data / dataset, Path("out").absolute(), rules)


def test_motmetrics_gives_the_figures_that_it_publishes():
    folder = Path(motmetrics.__file__).parent / "data" / "TUD-Campus"
    scores = mottrack.evaluate(folder / "gt.txt", folder / "test.txt", scorer="motmetrics").combined
    assert [scores[name] for name in ("CLR_FP", "CLR_FN", "IDSW", "Frag")] == [13, 150, 7, 7]
    assert [scores["MOTA"], scores["IDF1"], 100 - scores["MOTP"]] == pytest.approx([52.6, 55.8, 27.7], abs=0.05)

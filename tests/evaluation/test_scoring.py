import csv
import json
from pathlib import Path

import pytest

import mottrack
from builders import write_rows, write_sequence

BOX = (10, 10, 20, 40)


def score(tmp_path, truth, found, name="gt", **options):
    paths = write_rows(tmp_path / f"{name}.txt", truth), write_rows(tmp_path / "found.txt", found)
    return mottrack.evaluate(*paths, **options)


def test_one_switch_halfway_by_hand(tmp_path):
    found = [(n, 2_000_000_000 + (n > 5), *BOX) for n in range(1, 11)]
    scores = score(tmp_path, [(n, 1, *BOX) for n in range(1, 11)], found).combined
    wanted = {"DetA": 100, "AssA": 50, "HOTA": 100 * 0.5**0.5, "MOTA": 90, "IDF1": 50, "IDSW": 1, "Frag": 0, "MT": 1}
    assert {name: scores[name] for name in wanted} == pytest.approx(wanted)


@pytest.mark.parametrize("ending", [(-1, -1, -1), (4.48, -5.5, 0), (7, 3, 0)])
def test_mot15s_eighth_column_is_no_class(tmp_path, ending):
    evaluation = score(tmp_path, [(1, 1, *BOX, 1, *ending)], [(1, 1, *BOX)])
    assert evaluation.combined["HOTA"] == 100 and list(evaluation.rules.values()) == ["MOT15"]


@pytest.mark.parametrize(("name", "label", "false"), [("a", 7, 0), ("a", 6, 1), ("MOT20-01", 6, 0)])
def test_distractors_follow_the_rules_that_the_data_calls_for(tmp_path, name, label, false):
    truth, found = [(1, 1, *BOX, 1, 1, 1), (1, 2, 90, 9, 9, 9, 0, label, 1)], [(1, 1, *BOX), (1, 2, 90, 9, 9, 9)]
    assert score(tmp_path, truth, found, name).combined["CLR_FP"] == false
    assert score(tmp_path, truth, found, name, rules="mot15").combined["CLR_FP"] == 1


def test_each_class_is_scored_on_its_own(tmp_path):
    truth = [(1, 1, *BOX, 1, 1, 1), (1, 2, 90, 9, 9, 9, 1, 3, 1)]
    evaluation = score(tmp_path, truth, [(1, 1, *BOX, 1, -1, 1, -1), (1, 2, 90, 9, 9, 9, 1, -1, 5, -1)])
    assert {label: scores["HOTA"] for label, scores in evaluation.classes.items()} == {1: 100, 3: 0, 5: 0}
    assert evaluation.combined["DetA"] == pytest.approx(100 / 3)
    with pytest.raises(mottrack.InputError, match="no class.*rules=MOT15"):
        score(tmp_path, truth, [(1, 1, *BOX)])


@pytest.mark.parametrize(
    ("row", "message"),
    [((1, 1), "already has a box"), ((2, -1), "negative"), ((0, 1), "from 1"), ((21, 1), "past the sequence's end")],
)
def test_faulty_results_are_refused_with_file_and_line(cli, row, message):
    write_sequence(Path("data/a"), video=False)
    write_rows(Path("results/a.txt"), [(1, 1, *BOX), (*row, *BOX)])
    printed = cli("eval", "gt=data", "results=results", status=2)
    assert "a.txt, line 2" in printed and message in printed


def test_missing_and_empty_results_and_the_reports(cli):
    for name in ("=1+1", "[b]b"):
        write_sequence(Path("data", name), video=False)
    write_rows(Path("results/=1+1.txt"), [])
    assert "no result file [b]b.txt" in cli("eval", "data", "results", status=2)
    Path("results/[b]b.txt").write_text(Path("data/[b]b/gt/gt.txt").read_text())
    assert "[b]b" in cli("eval", "data", "results", "json=s.json", "csv=s.csv")
    report = json.loads(Path("s.json").read_text())
    assert report["sequences"]["=1+1"]["CLR_FN"] == 40 and report["combined"]["MOTA"] == 50
    assert [row["sequence"] for row in csv.DictReader(Path("s.csv").read_text().splitlines())] == [
        "'=1+1",
        "[b]b",
        "COMBINED",
    ]
    assert "is an input" in cli("eval", "data", "results", "json=results/=1+1.txt", "overwrite=true", status=2)

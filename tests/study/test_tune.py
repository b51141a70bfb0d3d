from pathlib import Path

import pytest

import mottrack
from builders import write_noisy_dataset
from mottrack.study.tuning import Search


def test_the_held_out_gain_is_real_and_the_preset_works_from_the_users_folder(cli, monkeypatch):
    write_noisy_dataset(Path("data"), count=3)
    searched, score = set(), Search._score
    monkeypatch.setattr(Search, "_score", lambda *call: searched.update(s.name for s in call[2]) or score(*call))
    space = ("associator.life.max_lost=interval(0.01,1)", "associator.life.confirm_hits=1,2")
    printed = cli("tune", "data=data", "pipeline=sort", *space, "trials=6", "output=presets/mine.yaml")
    assert searched == {"s0", "s2"} and "mine" in cli("plugins")
    scores = []
    for place, preset in enumerate(("sort", "mine", "presets/mine.yaml")):
        cli("track", "data", "sequences=[s1]", f"pipeline={preset}", "detections=det.txt", f"output={place}")
        scores.append(mottrack.evaluate("data/s1", str(place)).combined["HOTA"])
    line = next(line for line in printed.splitlines() if "Held out " in line)
    assert line.split()[3:5] == [f"{scores[0]:.1f}", f"{scores[1]:.1f}"] and scores[0] + 5 < scores[1] == scores[2]
    assert "exists" in cli("tune", "data=data", "output=presets/mine.yaml", status=2)


@pytest.mark.parametrize("preset", ["motion", "ocsort"])
def test_the_default_search_is_repeatable(cli, preset):
    write_noisy_dataset(Path("data"), count=2)
    for folder in "ab":
        cli("tune", "data", f"pipeline={preset}", "trials=4", f"output={folder}")
    assert Path("a/tuned.yaml").read_text() == Path("b/tuned.yaml").read_text()


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("sequences=[s0]", "two sequences"),
        ("metric=hota2", "no metric"),
        ("associator.bas=interval(0,1)", "Did you mean associator.base"),
        ("associator=sort,motion", "compare"),
    ],
)
def test_bad_input(cli, word, message):
    assert message in cli("tune", write_noisy_dataset(Path("data"), count=2), word, status=2)

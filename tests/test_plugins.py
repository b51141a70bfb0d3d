import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pytest

import mottrack
from builders import read_csv, run_program, write_sequence
from mottrack import InputError, testing
from mottrack.association.classic import Sort
from mottrack.config.registry import COMPONENT_KINDS, registered
from mottrack.motion.kalman import KalmanPropagator


def test_new_plugins_of_every_kind_install_and_compete(cli, tmp_path):
    names = {kind: f"my-{kind}" for kind in COMPONENT_KINDS}
    for kind, name in names.items():
        cli("new-plugin", f"name={name}", f"output={kind}", f"kind={kind}")
    assert "exists" in cli("new-plugin", "name=other", "output=detector", status=2)
    python = partial(run_program, sys.executable, "-m", env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})
    python(
        "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--target=site", *map("./{}".format, names)
    )
    assert "4 passed" in python("pytest", "-p", "no:cacheprovider", *(f"{kind}/tests" for kind in names))
    assert "my-associator" in python("mottrack", "--help") and "mottrack-my-embedder 0.1" in python(
        "mottrack", "plugins"
    )

    write_sequence(Path("data/a"))
    entries = [*names.values(), "motion associator=my-associator associator.min_iou=0.99"]
    compare = ("mottrack", "compare", "data=data", f"pipelines=[{','.join(entries)}]", "output=out")
    python(*compare)
    scores = {row["pipeline"]: float(row["HOTA"]) for row in read_csv(Path("out/report.csv"))}
    assert set(scores) == set(entries) and scores["my-associator"] > 90 > scores[entries[-1]]
    assert "Float" in python("mottrack", "track", "associator=my-associator", "associator.min_iou=high", status=2)

    code = Path("site/mottrack_my_associator/__init__.py")
    code.write_text(code.read_text() + "# edited\n")
    assert "Kept 3 of 5" in python(*compare)
    code.write_text("import nothing_of_the_kind\n")
    python("mottrack", "track", "data", "pipeline=sort", "detections=det.txt", "render=false")
    for choice in ("associator", "pipeline"):
        printed = python("mottrack", "track", "data", f"{choice}=my-associator", status=2)
        assert "mottrack-my-associator 0.1.0 failed to load" in printed and printed.count("\n") == 1


@pytest.mark.parametrize("word", ["name=motion", "name=2fast", "name=a/b", "name=afos"])
def test_unusable_names(cli, word):
    assert "name" in cli("new-plugin", word, status=2) and not list(Path().iterdir())


BUNDLED = [
    (kind, name)
    for kind in COMPONENT_KINDS
    for name, entry in registered(kind).items()
    if entry.dist.name == "mottrack" and name != "hub"  # those download, and are checked with their own tests
]


@pytest.mark.parametrize(("kind", "name"), BUNDLED)
def test_bundled_components_keep_the_contract(kind, name, tmp_path):
    component = getattr(mottrack.create_pipeline("motion", f"{kind}={name}"), kind)
    if name == "stored":
        component = component.for_sequence("a", write_sequence(tmp_path, video=False))
    getattr(testing, f"check_{kind}")(component)


class Twice(Sort):
    def match(self, tracks, detections):
        return [(0, 0), (0, 0)]


class Meddling(Sort):
    def match(self, tracks, detections):
        detections.scores *= 0.99
        return super().match(tracks, detections)


class Remembering(KalmanPropagator):
    calls = 0

    def correct(self, tracks, features):
        super().correct(tracks, features)
        self.calls += 1
        tracks.boxes += self.calls / 100


class Percentages(mottrack.Detector):
    def detect(self, frames):
        return [mottrack.Detections([[0, 0, 5, 5]], [97]) for _ in frames]


class Unscaled(mottrack.Embedder):
    def embed(self, frames, boxes):
        return [own.copy() for own in boxes]


@pytest.mark.parametrize(
    ("check", "component", "rule"),
    [
        (testing.check_associator, Twice, "matched twice"),
        (testing.check_associator, Meddling, "must not change"),
        (testing.check_propagator, Remembering, "many streams"),
        (testing.check_detector, Percentages, "from 0 to 1"),
        (testing.check_embedder, Unscaled, "unit length"),
    ],
)
def test_the_checks_name_the_broken_rule(check, component, rule):
    with pytest.raises(AssertionError, match=rule):
        check(component())


def test_a_users_preset_builds_on_another_and_loses_a_swapped_parts_values(cli):
    Path("base.yaml").write_text("defaults: [ocsort]\nassociator: {inertia: 0.5}\nfps: 10\n")
    Path("mine.yaml").write_text(
        "\ufeff# Mine\r\ndefaults:\r\n  - base\r\nassociator.min_iou: 0.1\r\n", encoding="utf-8"
    )
    pipeline = mottrack.create_pipeline("mine")
    assert (pipeline.associator.inertia, pipeline.associator.min_iou, pipeline.fps) == (0.5, 0.1, 10)
    assert mottrack.create_pipeline("base.yaml", "associator=sort").propagator.replay_gaps
    for text, message in (("defaults: [mine]", "itself"), ("format_version: 2", "version 2"), ("fsp: 1", "'fsp'")):
        Path("base.yaml").write_text(text)
        with pytest.raises(InputError, match=message):
            mottrack.create_pipeline("mine")


@pytest.mark.parametrize("annotation", [float, "OnlyForTypeCheckers"])
def test_arguments_that_no_setting_can_hold_keep_their_defaults(register, annotation):
    def __init__(
        self, limit: annotation = 0.5, pair: tuple[int, float] = (1, 2.5), cost: Callable = abs, cap: float = None
    ):
        vars(self).update(limit=limit, pair=list(pair), cost=cost, cap=cap)

    Odd.__init__ = __init__
    register("associator", "odd", Odd)
    odd = mottrack.create_pipeline("motion", "associator=odd", "associator.limit=1", "associator.cap=3").associator
    assert (repr(odd.limit), odd.pair, odd.cost, odd.cap) == ("1.0", [1, 2.5], abs, 3)


class Odd(mottrack.Associator):
    match = None


def test_a_preset_hidden_by_an_installed_one_is_pointed_out(cli):
    write_sequence(Path("data/a"), video=False), write_sequence(Path("data/b"), video=False)
    assert "installed preset" in cli("tune", "data", "output=presets/sort.yaml", status=2)
    Path("presets").mkdir()
    Path("presets/sort.yaml").write_text("defaults: [sort]")
    assert "pipeline=presets/sort.yaml" in cli("track", "pipeline=sort", "--cfg")
    assert "installed" not in cli("track", "pipeline=presets/sort.yaml", "--cfg")

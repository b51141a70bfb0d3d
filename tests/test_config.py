import subprocess
import sys
from importlib.metadata import EntryPoint
from typing import Literal

import pytest

import mottrack
from mottrack import Associator, InputError
from mottrack.config import registry
from mottrack.config.composition import compose
from mottrack.config.stored import as_yaml


@pytest.mark.parametrize("preset", registry.options("pipeline"))
def test_every_preset_composes_and_survives_saving(preset, tmp_path):
    config = compose("track", {"pipeline": preset, "fps": "12.5"})
    (tmp_path / "saved.yaml").write_text(text := as_yaml("track", config))
    assert as_yaml("track", compose("track", {"config": str(tmp_path / "saved.yaml")})) == text


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("associator=bytetrak", "Did you mean bytetrack"),
        ("associator.life.max_los=2", "Did you mean associator.life.max_lost"),
        ("max_lost=2", "associator.life.max_lost"),
        ("associator.life.confirm_hits=two", "Integer"),
        ("associator.life.max_lost=-1", "0 or more"),
        ("propagator.size_noise=nan", "0 or more"),
        ("render=maybe", "bool"),
        ("fps=0", "fps"),
        ("fps=1,2", "several values"),
        ("fps=${nothing}", "not valid"),
        ("score_range=[1]", "low,high"),
        ("device=gpu", "auto, cpu, cuda"),
        ("propagator=none", "no propagator"),
    ],
)
def test_bad_overrides(override, message):
    with pytest.raises(InputError, match=message):
        mottrack.create_tracker("motion", override)


@pytest.mark.parametrize(
    "path", ["a b,c=[d]#'.mp4", "2024_01", "~x", "é/日本", "${HOME}", "C:\\a\\${b}\\", "true", "1e3"]
)
def test_paths_are_taken_to_the_letter(path):
    assert compose("track", {"pipeline": "motion", "source": path}).source == path
    assert list(compose("train", {"data": path}).data) == [path]


def test_a_list_of_paths():
    assert list(compose("train", {"data": "[a b/é.json, 'c,d',2024_01]"}).data) == ["a b/é.json", "c,d", "2024_01"]


def test_a_swapped_component_keeps_none_of_the_presets_values():
    config = compose("track", {"pipeline": "afos_paper", "detector": "afos"})
    assert config.detector.weights == "shipped" and config.associator._name_ == "hierarchical"


class Greedy(Associator):
    def __init__(self, limit: float = 0.5, order: Literal["near", "far"] = "near"):
        self.limit = limit

    def match(self, tracks, detections):
        return []


def test_a_third_party_component_gets_typed_overrides_and_a_broken_one_harms_no_other(monkeypatch):
    monkeypatch.setitem(sys.modules, "their_package", sys.modules[__name__])
    for name, target in (("greedy", "their_package:Greedy"), ("broken", "missing_package:Thing")):
        monkeypatch.setitem(registry.registered("associator"), name, EntryPoint(name, target, "mottrack.associator"))
    assert mottrack.create_pipeline("motion", "associator=greedy", "associator.limit=2").associator.limit == 2.0
    with pytest.raises(InputError, match="near, far"):
        mottrack.create_pipeline("motion", "associator=greedy", "associator.order=up")
    with pytest.raises(InputError, match="associator=broken .* failed to load"):
        mottrack.create_pipeline("motion", "associator=broken")


def test_a_motion_only_run_never_imports_torch_or_a_video_library():
    program = (
        "import sys, mottrack; assert 'numpy' not in sys.modules;"
        "mottrack.create_tracker('motion').update(mottrack.Detections([[0, 0, 5, 5]]));"
        "assert not {'torch', 'cv2', 'av'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers
from safetensors.torch import load_file, save_file

import mottrack
from builders import texture, write_video
from mottrack import Frame, InputError, testing
from mottrack.io.video import VideoReader
from mottrack_hub.detector import HubDetector
from mottrack_hub.embedder import HubEmbedder


@pytest.fixture(scope="module")
def cars(data):
    return [image for _, image in itertools.islice(VideoReader(data / "clips/car.mp4"), 186, 192)]


def test_cars_are_tracked_by_class_name(cli, detr, cars):
    write_video(Path("cars.mp4"), cars, rate=12)
    cli("track", "cars.mp4", "detector=hub", f"detector.model={detr}", "classes=[car]", "jsonl=true", "output=out")
    tracks = [track for line in Path("out/cars.jsonl").read_text().splitlines() for track in json.loads(line)["tracks"]]
    assert {track["class_name"] for track in tracks} == {"car"} and [track["id"] for track in tracks].count(1) >= 4


def test_detr_keeps_the_contract_and_its_boxes_in_low_precision(detr, cars):
    fast, plain = (HubDetector(detr, min_score=0.8, precision=name) for name in ("auto", "fp32"))
    testing.check_detector(fast, cars[-1:])
    first, second = (each.detect([Frame(1, 0, cars[-1])])[0] for each in (fast, plain))
    assert len(second) and first.boxes == pytest.approx(second.boxes, abs=2) and fast.revision


def test_another_architecture_from_a_folder_and_never_with_random_weights(tmp_path):
    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    config = transformers.YolosConfig(**sizes, image_size=[64, 64], id2label={0: "<fish>", 1: "crab"})
    transformers.YolosForObjectDetection(config).save_pretrained(tmp_path)
    transformers.YolosImageProcessor(size={"shortest_edge": 64, "longest_edge": 96}).save_pretrained(tmp_path)
    pipeline = mottrack.create_pipeline("hub", f"detector.model={tmp_path}", "classes=[Crab]", "detector.min_score=0")
    assert pipeline.classes == (1,) and len(pipeline.detector.detect([Frame(1, 0, texture(90, 70))])[0])
    weights = {key: value.clone() for key, value in load_file(tmp_path / "model.safetensors").items()}
    save_file({key: value for key, value in weights.items() if "bbox" not in key}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="lacks 6 weights"):
        HubDetector(str(tmp_path))
    with pytest.raises(InputError, match="Cannot load"):
        HubDetector(str(tmp_path / "missing"))


def test_a_reid_checkpoint_under_a_prefix(tmp_path):
    state = timm.create_model("resnet10t", num_classes=751).state_dict()
    torch.save({"state_dict": {f"module.base.{key}": value for key, value in state.items()}}, tmp_path / "reid.pth")
    first, second = (HubEmbedder("resnet10t", str(tmp_path / "reid.pth")) for _ in range(2))
    testing.check_embedder(first)
    given = [Frame(1, 0, texture(90, 70))], [np.tile([5.0, 5, 40, 60], (70, 1))]
    assert first.embed(*given)[0].shape == (70, 512) and np.array_equal(first.embed(*given), second.embed(*given))
    with pytest.raises(InputError, match="reid.pth does not fit"):
        HubEmbedder("resnet18", str(tmp_path / "reid.pth"))


def test_pretrained_features_tell_patterns_apart(detr):
    boxes = np.array([[20.0, 20, 80, 140], [22, 21, 82, 141], [200, 60, 260, 180]])
    image = texture(320, 240) // 4
    image[30:130, 35:65], image[100:140, 205:255] = (0, 0, 255), (255, 255, 0)
    own, near, other = HubEmbedder().embed([Frame(1, 0, image)], [boxes])[0]
    assert own @ near > own @ other + 0.1

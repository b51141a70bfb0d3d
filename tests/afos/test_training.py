import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from builders import moving_texture, write_coco, write_video
from mottrack.config.composition import compose
from mottrack.learning.loop import Trainer
from mottrack_afos.checkpoint import FILES
from mottrack_afos.training.augment import Augmentation, Scene, random_view

TINY = [
    "data=set/coco.json",
    "val=set/coco.json",
    "precision=fp32",
    "model.pretrained=false",
    "model.network.backbone=test_resnet",
    "model.network.channels=24",
    "model.augment.size=[128,128]",
    "model.input_size=[128,128]",
    "schedule.batch_size=4",
]
PLAIN = [f"model.augment.{name}=0" for name in ("mosaic", "occlusions", "degrade", "colour", "rotation", "stretch")]


@given(st.integers(0))
def test_boxes_follow_the_pixels_through_augmentation(seed):
    image = np.zeros((300, 400, 3), np.uint8)
    cv2.ellipse(image, (200, 150), (30, 70), 0, 0, 360, (255, 255, 255), -1)
    scene = Scene(image, np.array([[170.0, 80, 231, 221]]), np.array([0]), np.empty((0, 4)))
    settings = Augmentation(scale=[0.3, 1.2], target_size=[], rotation=20, colour=0)
    view = random_view(scene, 320, 256, settings, np.random.default_rng(seed))
    x, y, width, height = cv2.boundingRect((view.image[..., 0] > 127).astype(np.uint8))
    assert view.boxes[0] == pytest.approx([x, y, x + width, y + height], abs=1.5)


def test_a_tiny_model_overfits_a_few_images(cli):
    write_coco(Path("set"))
    quick = [
        "schedule.epochs=150",
        "schedule.warmup_steps=10",
        "schedule.learning_rate=0.005",
        "schedule.validate_every=999",
    ]
    cli("train", *TINY, *PLAIN, *quick, "model.augment.target_size=[]", "model.augment.scale=[0.9,1.1]", "output=run")
    log = [json.loads(line) for line in Path("run/log.jsonl").read_text().splitlines()]
    assert log[-1]["AP50"] > 95 and log[-1]["TPR@FAR=0.1"] > 50 and log[-1]["embedding"] < log[0]["embedding"] / 4


def test_a_stopped_run_resumes_to_the_same_weights_and_only_as_itself(cli, monkeypatch):
    write_coco(Path("set"))
    words = ["train", *TINY, "device=cpu", "schedule.epochs=6", "schedule.save_every=0"]
    cli(*words, "output=whole", "workers=1")
    learn = Trainer._learn_from

    def learn_until_killed(self, batch):
        if self.step == 3:
            raise KeyboardInterrupt
        return learn(self, batch)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "_learn_from", learn_until_killed)
        cli(*words, "output=parts", status=1)
    assert not Path("parts/weights.safetensors").exists()
    assert "another schedule.seed" in cli(*words, "output=parts", "schedule.seed=1", status=2)
    assert "Resuming" in cli(*words, "output=parts")
    whole, parts = (load_file(f"{name}/weights.safetensors") for name in ("whole", "parts"))
    assert all(torch.equal(whole[key], parts[key]) for key in whole)


def test_fine_tuning_the_shipped_model_leaves_its_frozen_layers(cli):
    write_coco(Path("set"))
    cli(
        "train",
        "data=set/coco.json",
        "model.weights=shipped",
        "model.augment.size=[96,96]",
        "schedule.epochs=2",
        "schedule.warmup_steps=0",
        "output=run",
    )
    before, after = load_file(FILES.shipped), load_file("run/weights.safetensors")
    changed = {key for key in before if not torch.equal(before[key], after[key])}
    assert "heads.0.branches.weight" in changed and not any("conv_dw" in key or "blocks.1." in key for key in changed)


def test_the_papers_configuration_trains_and_tracks(cli):
    config = compose("train", {"model": "afos_paper"})
    assert (config.model.network.backbone, config.model.network.embedding_size) == ("darknet53", 512)
    assert (config.schedule.optimizer, list(config.schedule.milestones)) == ("sgd", [30, 50])
    write_coco(Path("set"), count=2)
    small = ["model.pretrained=false", "model.augment.size=[64,64]", "schedule.epochs=1", "schedule.batch_size=2"]
    cli("train", "model=afos_paper", "data=set/coco.json", *small, "output=run")
    write_video(Path("a.mp4"), moving_texture(2))
    cli("track", "a.mp4", "pipeline=afos_paper_864", "detector.weights=run/weights.safetensors", "output=out")
    assert Path("out/a.txt").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Give the training data"),
        (["data=no.json"], "no.json does not exist"),
        ([*TINY, "schedule.optimizer=adam"], "adamw or sgd"),
        ([*TINY, "model.category=car"], "no car boxes"),
    ],
)
def test_bad_training_input(cli, words, message):
    write_coco(Path("set"))
    assert message in cli("train", *words, status=2) and not Path("runs").exists()

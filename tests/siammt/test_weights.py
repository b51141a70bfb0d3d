from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

import mottrack
from builders import moving_texture, texture, write_coco, write_rows, write_sequence
from mottrack_siammt.backbone import AlexNet
from mottrack_siammt.checkpoint import FILES, load_network

QUICK = ["model.pairs_per_epoch=8", "model.validation_pairs=1", "schedule.batch_size=4", "schedule.warmup_steps=0"]


def siamfc(layout):
    """A stranger's SiamFC, as a plain sequence of layers, and its state dict in one of the usual layouts."""
    torch.manual_seed(0)
    stages = AlexNet(0.0).stages.eval()
    for layer in stages.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.running_var.uniform_(50, 100)
    if layout == "flat":
        flat = nn.Sequential(*(layer for stage in stages for layer in stage))
        return stages, {f"module.features.{key}": value for key, value in flat.state_dict().items()}
    return stages, {f"backbone.conv{int(key[0]) + 1}{key[1:]}": value for key, value in stages.state_dict().items()}


@pytest.mark.parametrize(("layout", "name"), [("staged", "a.pth"), ("flat", "a.pt"), ("flat", "a.safetensors")])
def test_siamfc_checkpoints_load(tmp_path, layout, name):
    stages, state = siamfc(layout)
    (save_file if name.endswith("safetensors") else torch.save)(state, tmp_path / name)
    images = torch.from_numpy(texture(127, 127))[None]
    expected = stages(images.flip(3).permute(0, 3, 1, 2).float())
    assert expected.shape == (1, 256, 6, 6)
    assert torch.allclose(load_network(str(tmp_path / name))(images), expected, atol=1e-3)


def test_a_checkpoint_with_code_or_of_another_network_is_refused(tmp_path):
    torch.save(nn.Linear(2, 2), tmp_path / "module.pth")
    torch.save(nn.Conv2d(2, 2, 3).state_dict(), tmp_path / "other.pth")
    for name, message in (("module.pth", "plain state dict"), ("other.pth", "1 convolutions"), ("no.pth", "not exist")):
        with pytest.raises(mottrack.InputError, match=f"{name}.*{message}"):
            load_network(str(tmp_path / name))
    assert FILES.shipped.stat().st_size < 10e6


@pytest.mark.parametrize("propagator", ["siammt_paper", "siamfc"])
def test_the_papers_backbone_keeps_its_coordinates(tmp_path, propagator):
    """Even random features match a pattern to itself, once they have no mean."""
    stages, state = siamfc("staged")
    ground = np.full((240, 320, 3), 114, np.uint8)
    state["backbone.conv5.0.bias"] -= stages(torch.full((1, 3, 87, 87), 114.0)).detach().flatten()
    torch.save(state, tmp_path / "a.pth")
    tracker = mottrack.create_tracker(
        "siammt_paper", f"propagator={propagator}", f"propagator.weights={tmp_path / 'a.pth'}"
    )
    tracker.add([100, 80, 164, 144])
    for x in (100, 108, 116):
        image = ground.copy()
        image[80:144, x : x + 64] = texture(64, 64)
        tracks = tracker.update(image=image)
    assert (tracks.boxes[0, :2] + tracks.boxes[0, 2:]) / 2 == pytest.approx([148, 112], abs=4)


def test_fine_tuning_freezes_three_layers(cli):
    torch.save(siamfc("staged")[1], "a.pth")
    write_coco(Path("set"))
    cli(
        "train",
        "model=siammt_finetune",
        "model.weights=a.pth",
        "data=set/coco.json",
        *QUICK,
        "schedule.epochs=1",
        "schedule.learning_rate=0.1",
        "output=run",
    )
    before, after = load_network("a.pth").state_dict(), load_file("run/weights.safetensors")
    kept = [torch.equal(before[key].half(), after[key]) for key in (f"backbone.stages.{n}.0.weight" for n in range(5))]
    assert kept == [True, True, True, False, False]


def test_the_papers_configuration_trains_from_every_layout(cli):
    write_sequence(Path("mot"), frames=4)
    for folder in ("got/a", "vid/Data/VID/train/a", "vid/Annotations/VID/train/a"):
        Path(folder).mkdir(parents=True)
    write_rows(Path("got/a/groundtruth.txt"), [(20, 20, 40, 40)] * 2)
    for number, image in enumerate(moving_texture(2)):
        cv2.imwrite(f"got/a/{number}.jpg", image)
        cv2.imwrite(f"vid/Data/VID/train/a/{number}.JPEG", image)
        edges = "<xmax>60</xmax><xmin>20</xmin><ymax>70</ymax><ymin>20</ymin>"
        annotation = f"<annotation><object><trackid>0</trackid><bndbox>{edges}</bndbox></object></annotation>"
        Path(f"vid/Annotations/VID/train/a/{number}.xml").write_text(annotation)
    data = "data=[mot,got,vid/Annotations/VID/train]"
    assert "val_loss" in cli(
        "train", "model=siammt_paper", data, "val=vid/Annotations", *QUICK, "schedule.epochs=1", "output=run"
    )
    assert load_network("run/weights.safetensors").is_alexnet


def test_a_small_model_learns_from_stills(cli):
    write_coco(Path("set"))
    small = [
        "model.pretrained=false",
        "model.network.backbone=test_resnet",
        "model.network.channels=16",
        "precision=fp32",
    ]
    cli(
        "train",
        "model=siammt",
        "data=set/coco.json",
        *small,
        *QUICK,
        "model.pairs_per_epoch=60",
        "schedule.epochs=4",
        "output=run",
    )
    losses = [
        float(line.split('"score": ')[1].split(",")[0]) for line in Path("run/log.jsonl").read_text().splitlines()
    ]
    assert losses[-1] < 0.7 * losses[0]

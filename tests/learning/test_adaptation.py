import os
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import mottrack
from builders import moving_texture, read_rows, run_program, write_coco, write_rows, write_sequence, write_video

TINY = ("schedule.epochs=1", "schedule.batch_size=2", "model.samples_per_epoch=4", "model.augment.size=[96,96]")

# torchrun's store listens on every interface, unless this process already has one on the port.
TORCHRUN_ON_LOOPBACK = """
import socket, sys, torch.distributed.run
listener = socket.create_server(("127.0.0.1", 0))
port = listener.getsockname()[1]
store = torch.distributed.TCPStore("127.0.0.1", port, None, True, multi_tenant=True, master_listen_fd=listener.detach())
torch.distributed.run.main(["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}", *sys.argv[1:]])
"""
TRAIN_AND_KEEP_EACH_RANKS_WEIGHTS = """
import os, sys, torch
from mottrack.cli.main import main
from mottrack.learning.loop import Trainer
run = Trainer.run
def run_and_keep(self, workers):
    yield from run(self, workers)
    torch.save([list(self._model.parameters()), self._batches[0]["image"]], f"rank{os.environ['RANK']}.pt")
Trainer.run = run_and_keep
sys.exit(main(sys.argv[1:]))
"""


class Teacher(mottrack.Detector):
    gives_classes, class_names = True, {1: "person", 3: "car"}

    def detect(self, frames):
        boxes = [[10, 10, 50, 40], [100, 10, 120, 70], [60, 80, 90, 110]]
        return [mottrack.Detections(boxes, [0.99, 0.99, 0.3], [3, 1, 3]) for _ in frames]


def test_a_teacher_labels_another_class_and_the_labels_are_kept(cli, register, monkeypatch):
    register("detector", "teacher", Teacher)
    write_video(Path("yard.mp4"), moving_texture(25))
    words = ("train", "data=yard.mp4", "teacher=motion detector=teacher", "model.category=car", *TINY, "output=run")
    cli(*words)
    labels = read_rows("run/model-labelled/1-yard/gt/gt.txt")
    assert labels[labels[:, 6] == 1, :6].round().tolist() == [[n, 1, 11, 11, 40, 30] for n in range(1, 6)]
    assert labels[labels[:, 6] == 0, 2].tolist() == [61] * 5  # the doubtful car is no background; the person is
    assert mottrack.create_pipeline("detector.weights=run/weights.safetensors").class_names == {0: "car"}
    monkeypatch.delattr(Teacher, "detect")
    assert "Resuming" in cli(*words)
    assert "another teacher_fps" in cli(*words, "teacher_fps=1", status=2)


def test_a_teacher_ignores_ground_truth_and_must_find_something(cli):
    write_rows(write_sequence(Path("a")) / "det/det.txt", [(1, -1, 5, 5, 20, 40, 0.1)])
    assert "no lasting track" in cli("train", "data=a", "teacher=motion detections=det.txt", *TINY, status=2)


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_under_torchrun_learn_the_same_from_different_samples(cli):
    Path("train.py").write_text(TRAIN_AND_KEEP_EACH_RANKS_WEIGHTS)
    words = ("train", f"data={write_coco(Path('coco'))}", "model.weights=shipped", *TINY, "device=cpu")
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    printed = run_program(sys.executable, "-c", TORCHRUN_ON_LOOPBACK, "train.py", *words, env=environment, timeout=300)
    (first, first_images), (second, second_images) = (torch.load(f"rank{rank}.pt") for rank in (0, 1))
    assert all(map(torch.equal, first, second)) and len(first_images) == 1
    assert not np.array_equal(first_images, second_images)
    assert printed.count("Wrote") == 1 and [path.name for path in Path("runs").iterdir()] == ["train"]
    assert load_file("runs/train/weights.safetensors") and "Resuming" in cli(*words, "output=runs/train")

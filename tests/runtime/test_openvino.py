import os
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

import mottrack
from builders import moving_texture, run_program, texture, write_video
from mottrack import Frame, InputError
from mottrack.io.images import read_image
from mottrack.runtime.openvino import OpenVinoEngine
from mottrack_afos.checkpoint import FILES
from mottrack_afos.components import AfosDetector
from mottrack_siammt.checkpoint import load_network

WATCHED_RUN = """
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and print("NETWORK"))
from mottrack.cli.main import main
assert main(["track", "walk.mp4", "device=cpu"]) == 0
print("loaded:", *(name for name in ("torch", "openvino", "openvino_telemetry") if name in sys.modules))
"""


def test_only_the_first_run_loads_torch_and_none_sends_or_leaves_anything(cli, tmp_path):
    write_video(Path("walk.mp4"), moving_texture(9))
    home = {"HOME": str(tmp_path / "home"), "MOTTRACK_CACHE": str(tmp_path / "cache")}
    first, second = (run_program(sys.executable, "-c", WATCHED_RUN, env=os.environ | home, timeout=300) for _ in "12")
    assert "loaded: torch openvino\n" in first and "loaded: openvino\n" in second
    assert "NETWORK" not in first + second and not list(tmp_path.glob("home/intel*"))


def test_the_cache_follows_the_weights_and_survives_damage(tmp_path, monkeypatch):
    def best_score():
        detector = AfosDetector(str(tmp_path / "w.safetensors"), [64, 64], "cpu")
        return detector._predict(Frame(1, 0, texture(64, 64)))._scores.max()

    monkeypatch.setenv("MOTTRACK_CACHE", str(tmp_path / "cache"))
    FILES.save(network := FILES.load(FILES.shipped), tmp_path / "w.safetensors", {})
    score, (kept,) = best_score(), (tmp_path / "cache").iterdir()
    kept.write_bytes(kept.read_bytes()[:5000] + bytes(10**6) + kept.read_bytes()[10**6 + 5000 :])
    assert best_score() == score
    network.calibration[1] += 5
    FILES.save(network, tmp_path / "w.safetensors", {})
    monkeypatch.setenv("MOTTRACK_CACHE", str(kept))  # a file, so that nothing can be kept
    assert best_score() > score + 0.1


def test_a_batch_gives_the_same_bits_as_single_frames(data):
    images = [read_image(path) for path in sorted((data / "video-mot15/TUD-Stadtmitte/img1").iterdir())[::30]]
    detector = AfosDetector(device="cpu")
    for together, image in zip(detector.detect([Frame(1, 0, image) for image in images]), images, strict=True):
        (alone,) = detector.detect([Frame(1, 0, image)])
        assert np.array_equal(together.boxes, alone.boxes) and np.array_equal(together.embeddings, alone.embeddings)


@pytest.mark.parametrize(
    "words", [("runtime=onnx",), ("runtime=openvino", "precision=fp16"), ("motion", "device=cuda:99")]
)
def test_impossible_targets(words):
    with pytest.raises(InputError, match="runtime|CUDA"):
        mottrack.create_pipeline(*words)


def test_exported_networks_give_what_torch_gives(cli, data):
    street = read_image(min((data / "video-mot15/TUD-Stadtmitte/img1").iterdir()))
    cli("export", "pipeline=hybrid", "frame_size=[640,480]", "output=out")
    for name in ("afos", "siammt"):
        onnx.checker.check_model(f"out/{name}.onnx")
    afos, siammt = (OpenVinoEngine(Path(f"out/{n}.onnx").read_bytes(), True, "fp32") for n in ("afos", "siammt"))
    boxes, scores, _, is_whole = afos(np.stack([street * 0, street]))
    (wanted,) = AfosDetector(device="cpu", precision="fp32", runtime="torch").detect([Frame(1, 0, street)])
    assert is_whole.all() and boxes[1, scores[1] > 0] == pytest.approx(wanted.boxes, abs=0.1)
    crops = np.stack([street[:128, :160], street[200:328, 300:460]])
    features = load_network("shipped")(torch.from_numpy(crops)).permute(0, 2, 3, 1).detach().numpy()
    assert siammt(crops)[0] == pytest.approx(features, abs=1e-3)
    for words, message in (
        (["motion"], "no network"),
        (["hybrid", "output=a.onnx"], "folder"),
        (["output=out"], "exists"),
    ):
        assert message in cli("export", *words, status=2)

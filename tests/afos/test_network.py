import json

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch.nn import functional

import mottrack
from builders import texture
from mottrack import Frame, InputError
from mottrack.io.images import read_image
from mottrack.runtime.eager import TorchEngine, optimize
from mottrack.runtime.onnx import to_onnx
from mottrack.runtime.openvino import OpenVinoEngine
from mottrack.runtime.target import Target
from mottrack_afos.checkpoint import FILES
from mottrack_afos.components import AfosDetector, AfosEmbedder
from mottrack_afos.graphs import graphs_of
from mottrack_afos.grid import grid_for
from mottrack_afos.network import AfosNetwork, Architecture, patches_at
from mottrack_afos.predictor import Prediction, Suppression

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")


@pytest.fixture
def street(data):
    return read_image(sorted((data / "video-mot15/TUD-Stadtmitte/img1").iterdir())[0])


@pytest.mark.parametrize(
    "backbone",
    [
        "resnet18",
        "mobilenetv4_conv_small",
        "cs3darknet_s",
        "resnetv2_18",
        "convnext_atto",
        "swin_tiny_patch4_window7_224",
    ],
)
def test_any_timm_backbone(backbone):
    network, images = AfosNetwork(Architecture(backbone, 8)), torch.from_numpy(texture(96, 64))[None]
    network(torch.cat([images, 255 - images]))  # gives the batch norms statistics to fold
    predictions = network.eval()(images)
    dense, sparse = graphs_of(network)
    converted = OpenVinoEngine(to_onnx(dense), True, "fp32")
    for engine in (converted, TorchEngine(optimize(dense, Target("torch", "cpu", "fp32")), "cpu")):
        assert engine(images.numpy())[2] == pytest.approx(predictions.appearance.detach().numpy(), abs=1e-3)
    assert optimize(sparse, Target("torch", "cpu", "fp32"))(*sparse.examples.values())[0].shape == (2, 128)
    assert predictions.logits.shape == (1, 96 + 24 + 6) and predictions.distances.shape == (1, 126, 4)


@pytest.mark.parametrize("backbone", ["nonsense", "hf-hub:someone/model", "vit_tiny_patch16_224"])
def test_unusable_backbones_are_named(backbone):
    with pytest.raises(InputError, match=backbone):
        AfosNetwork(Architecture(backbone))


def test_embeddings_at_chosen_samples_equal_the_dense_convolution():
    network = AfosNetwork(Architecture("test_resnet", 8, 16, shared_heads=False)).eval()
    appearance = network(torch.from_numpy(np.stack([texture(96, 64, seed) for seed in (0, 1)]))).appearance
    dense = []
    for head, cells, width in zip(network.heads, appearance[:, :-1].split([96, 24, 6], 1), (12, 6, 3), strict=True):
        level = cells.mT.unflatten(2, (-1, width))
        kernel = head.embedding.weight.view(16, 3, 3, 8).permute(0, 3, 1, 2)
        dense.append(functional.conv2d(level, kernel, head.embedding.bias, padding=1)[1].flatten(1).T)
    grid = grid_for(96, 64)
    patches = patches_at(appearance, torch.ones(126, dtype=torch.long), torch.tensor(grid.neighbours))
    found = network.embed(patches, torch.tensor(grid.levels))
    assert torch.allclose(found, functional.normalize(torch.cat(dense)), atol=1e-5)


def test_the_shipped_file_is_small_and_describes_itself():
    with safe_open(FILES.shipped, "pt") as file:
        metadata = file.metadata()
    assert FILES.shipped.stat().st_size < 10e6 and metadata["format_version"] == "1"
    assert Architecture(**json.loads(metadata["architecture"])) == Architecture()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "format 'other'"),
        ({"format_version": "2"}, "version '2'"),
        ({"architecture": '{"channels": 32}'}, "does not fit"),
        ({"architecture": '{"depth": 3}'}, "does not describe"),
    ],
)
def test_a_mismatched_checkpoint_is_named(tmp_path, change, message):
    with safe_open(FILES.shipped, "pt") as file:
        save_file(load_file(FILES.shipped), tmp_path / "other.safetensors", file.metadata() | change)
    with pytest.raises(InputError, match=f"other.safetensors.*{message}"):
        FILES.load(tmp_path / "other.safetensors")


def test_detector_and_embedder_share_one_forward_pass(monkeypatch):
    tracker = mottrack.create_tracker("afos", "embedder=afos", "device=cpu", "detector.nms.min_score=0")
    calls, predict = [], Prediction.__init__
    monkeypatch.setattr(Prediction, "__init__", lambda *arguments: calls.append(1) or predict(*arguments))
    tracker.update(image=texture(64, 48))
    assert len(calls) == 1


@pytest.mark.parametrize(("width", "height"), [(1, 1), (2000, 3), (101, 333)])
def test_any_image_size_and_boxes_outside_it(width, height):
    boxes = np.array([[-50.0, -50, 10, 10], [5000, 5000, 5100, 5100], [0, 0, 0, 0]])
    (vectors,) = AfosEmbedder().embed([Frame(1, 0, texture(width, height))], [boxes])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("device", "precision", "runtime"),
    [
        *(("cpu", precision, runtime) for precision in ("fp32", "auto") for runtime in ("torch", "openvino")),
        ("cpu", "fp16", "auto"),  # what CUDA computes in
        pytest.param("cuda", "fp32", "auto", marks=needs_gpu),
        pytest.param("cuda", "auto", "auto", marks=needs_gpu),
    ],
)
def test_every_fast_path_agrees_with_the_plain_network(street, device, precision, runtime):
    plain = [TorchEngine(graph.module, "cpu") for graph in graphs_of(FILES.load(FILES.shipped))]
    boxes, scores, looks = Prediction(plain, street, (768, 480)).detect(Suppression())
    detector = AfosDetector(device=device, precision=precision, runtime=runtime)
    for image in [street[::-1]] * 4 * (device == "cuda") + [street]:  # a CUDA graph is recorded on other pixels
        found = detector.detect([Frame(n, 0, image) for n in (1, 2)])[1]
    assert (sure := scores > 0.7).sum() >= 4
    nearest = np.abs(boxes[sure, None] - found.boxes).sum(axis=2).argmin(axis=1)
    assert found.boxes[nearest] == pytest.approx(boxes[sure], abs=4)
    assert found.scores[nearest] == pytest.approx(scores[sure], abs=0.04)
    assert np.median((found.embeddings[nearest] * looks[sure]).sum(axis=1)) > 0.98


@needs_gpu
def test_cuda_agrees_with_the_cpu_on_the_raw_outputs():
    network, images = FILES.load(FILES.shipped), torch.from_numpy(texture(320, 256))[None]
    with torch.no_grad():
        expected, found = network(images), network.cuda()(images.cuda())
    assert torch.allclose(found.logits.cpu(), expected.logits, atol=0.05)
    assert torch.allclose(found.distances.cpu(), expected.distances, rtol=0.02)


def test_the_embedder_recognises_the_detectors_people(street):
    (found,) = AfosDetector().detect([Frame(1, 0, street)])
    found = found[found.scores > 0.7]
    (vectors,) = AfosEmbedder().embed([Frame(1, 0, street)], [found.boxes + 2])
    assert (vectors @ found.embeddings.T).argmax(axis=1).tolist() == list(range(len(found)))

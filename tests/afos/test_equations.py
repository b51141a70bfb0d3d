"""The paper's equations, against cases worked by hand."""

import math

import numpy as np
import pytest
import torch

from mottrack_afos.enms import enms, vote
from mottrack_afos.grid import grid_for
from mottrack_afos.network import AfosNetwork, Architecture
from mottrack_afos.targets import TargetSettings, assign, centerness
from mottrack_afos.training.augment import Scene
from mottrack_afos.training.loss import AfosLoss, LossSettings, balance, distance_iou, focal_loss
from mottrack_afos.training.task import supervision
from mottrack_afos.training.validation import average_precision, fit_calibration, match_detections, true_positive_rate

PAPER = {"ranges": [[0, 160], [64, 320], [256, 608]], "centerness": 0.8}
GRID = grid_for(128, 128)


def sample_at(x, y):
    return int(np.flatnonzero((GRID.points == [x, y]).all(axis=1))[0])


def test_samples_sit_at_cell_centres():
    assert GRID.points[[0, 1, 16, 256, 320]].tolist() == [[4, 4], [12, 4], [4, 12], [8, 8], [16, 16]]


def test_centerness():
    points = np.array([[20.0, 50], [10, 50], [10, 20], [0, 50], [60, 200]])
    expected = [1, math.sqrt(10 / 30), math.sqrt(10 / 30 * 20 / 80), 0, 0]
    assert centerness(points, np.array([[0.0, 0, 40, 100]]))[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("side", "overlapping", "disjoint"),
    [(40, [0], [0]), (100, [0, 1], [0]), (112, [0, 1], [0]), (150, [0, 1], [1]), (300, [1, 2], [2]), (2000, [2], [2])],
)
def test_regression_ranges(side, overlapping, disjoint):
    for overlap, levels in ((True, overlapping), (False, disjoint)):
        found = TargetSettings(**PAPER, overlap=overlap).levels_of(np.array([[0.0, 0, 10, side]]))
        assert np.flatnonzero(found).tolist() == levels


def test_an_ambiguous_sample_goes_to_the_target_in_which_it_is_most_central():
    boxes = np.array([[10.0, 6, 70, 66], [7, 6, 67, 66]])  # at (36, 36): sqrt(26/34) = 0.87 and sqrt(29/31) = 0.97
    owners, centerness_map = assign(GRID, boxes, TargetSettings(**PAPER))
    assert owners[sample_at(36, 36)] == 1 and centerness_map[sample_at(36, 36)] == pytest.approx(math.sqrt(29 / 31))
    assert owners[sample_at(44, 36)] == 0 and owners[sample_at(52, 36)] == -1


def test_a_thin_person_keeps_its_best_sample():
    owners, centerness_map = assign(GRID, np.array([[11.0, 16, 19, 56]]), TargetSettings(**PAPER))
    assert centerness_map.max() < 0.8 and np.flatnonzero(owners == 0).tolist() == [sample_at(12, 36)]


@pytest.mark.parametrize(("beta", "weight"), [(0, 1), (1, 0.4), (2, 0.16)])
def test_the_reweighted_focal_loss(beta, weight):
    logits, positive = torch.tensor([0.8, 0.3]).logit(), torch.tensor([True, False])
    found = focal_loss(logits, positive.float(), positive, torch.tensor([0.9, 0.6]), LossSettings(beta=beta))
    assert found.tolist() == pytest.approx([-(0.2**2) * math.log(0.8), -weight * 0.3**2 * math.log(0.7)], rel=1e-5)


def test_iou_from_distances():
    assert distance_iou(torch.tensor([[1.0, 1, 3, 1]]), torch.tensor([[2.0, 2, 2, 2]])).item() == pytest.approx(6 / 18)


def test_learned_loss_weights():
    assert balance(torch.tensor(6.0), torch.tensor(math.log(2))).item() == pytest.approx(3 + math.log(2))


def losses_for(identity, ignored=()):
    scene = Scene(
        np.zeros((128, 128, 3), np.uint8),
        np.array([[20.0, 20, 50, 70]]),
        np.array([identity]),
        np.reshape(ignored, (-1, 4)),
    )
    batch = {key: torch.from_numpy(value)[None] for key, value in supervision(scene, TargetSettings()).items()}
    torch.manual_seed(0)
    model = AfosLoss(AfosNetwork(Architecture("test_resnet", 8, 8)), 5, LossSettings(), frozen=[], compile=False)
    torch.nn.init.zeros_(model.classifier.weight)
    batch["image"] = torch.from_numpy(scene.image)[None]
    return model.task_losses(model.network(batch["image"]), batch)


def test_identity_loss_and_the_unlabelled_identity():
    (named, named_terms), (unnamed, unnamed_terms) = losses_for(3), losses_for(-1)
    assert named[0, 2].item() == pytest.approx(math.log(5))  # a classifier that knows nothing of five identities
    assert torch.equal(named[:, :2], unnamed[:, :2]) and not unnamed_terms[:, 2].any()
    assert named_terms.tolist() == [[True, True, True], [True, False, False], [True, False, False]]


def test_a_crowd_region_is_neither_positive_nor_negative():
    losses, _ = losses_for(3, ignored=[0.0, 0, 128, 128])
    assert losses[0, 0] > 0 and losses[1:, 0].tolist() == [0, 0]


def test_enms_keeps_two_overlapping_people_whom_plain_nms_merges():
    boxes = np.array([[0.0, 0, 40, 100], [2, 0, 42, 100], [10, 0, 50, 100], [200, 0, 240, 100]])
    scores, looks = np.array([0.9, 0.8, 0.7, 0.95]), np.array([[1, 0], [0.8, 0.6], [0, 1], [1, 0]], dtype=np.float32)
    kept, survivor = enms(boxes, scores, looks, 0.5, 0.2, 1.0)
    assert kept.tolist() == [3, 0, 2] and survivor.tolist() == [0, 0, 2, 3]
    assert enms(boxes, scores, looks, 0.5, -1.0, 1.0)[0].tolist() == [3, 0]
    assert enms(boxes, scores, looks, 0.5, 0.2, 0.55)[0].tolist() == [3, 0]
    assert 0 < vote(boxes, scores, survivor)[0, 0] < 1


def test_average_precision_with_a_duplicate_and_a_crowd():
    targets, crowd = np.array([[0.0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]]), np.array([[100.0, 0, 200, 50]])
    ious, counted = match_detections(np.array([targets[0], targets[0], [110, 0, 120, 10], targets[1]]), targets, crowd)
    assert ious.tolist() == [1, 0, 0, 1] and counted.tolist() == [True, True, False, True]
    assert average_precision(np.array([0.9, 0.8, 0.6]), ious[counted] > 0, 3) == pytest.approx((1 + 2 / 3) / 3)


def test_true_positive_rate():
    angles = np.radians([0, 5, 60, 180, 1])
    looks = np.column_stack([np.cos(angles), np.sin(angles)])
    assert true_positive_rate(looks, np.array([0, 0, 1, 1, -1]), 0.1) == 0.5


def test_calibration_recovers_a_known_line():
    logits = torch.linspace(-3, 3, 50, dtype=torch.float64)
    line = fit_calibration(logits.sigmoid().numpy(), (2 * logits - 1).sigmoid().numpy())
    assert line.tolist() == pytest.approx([2, -1], abs=0.01)

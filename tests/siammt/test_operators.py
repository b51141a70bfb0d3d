import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from mottrack_siammt import correlation
from mottrack_siammt.backbone import AlexNet, effective_size, to_feature_coordinates
from mottrack_siammt.correlation import FeatureMaps
from mottrack_siammt.peaks import find_peaks
from mottrack_siammt.regions import plan
from mottrack_siammt.training.loss import score_loss

SCALES = 1.0375 ** torch.arange(-1.0, 2.0)


def maps_of(batches, owners):
    return FeatureMaps.of(batches, torch.tensor(owners), torch.ones(len(owners), 2), torch.zeros(len(owners), 2))


def test_the_sizes_of_table_one():
    with torch.device("meta"):
        backbone, sizes = AlexNet(0.1), []
        for layer in backbone.modules():
            if isinstance(layer, torch.nn.Conv2d | torch.nn.MaxPool2d):
                layer.register_forward_hook(lambda _, __, output: sizes.append(tuple(output.shape[:0:-1])))
        backbone(torch.zeros(1, 720, 1280, 3))
    assert sizes[:4] == [(635, 355, 96), (317, 177, 96), (313, 173, 256), (156, 86, 256)]
    assert sizes[4:] == [(154, 84, 384), (152, 82, 384), (150, 80, 256)]


def test_equations_one_and_two():
    assert (effective_size(1280, 87), effective_size(720, 87)) == (1193, 633)
    found = to_feature_coordinates(torch.tensor([300.0, 380.0]), (1280, 720), 87)
    assert found.tolist() == pytest.approx([32.06, 42.06], abs=0.005)


def test_cropping_takes_one_bilinear_sample_per_bin_and_zero_outside():
    ramp = (torch.arange(10.0) + 100 * torch.arange(8.0)[:, None] + 1)[None, None]
    crops = maps_of([ramp], [0, 0]).crop(torch.tensor([[4.25, 3.5], [-1.0, 0.5]]), torch.tensor([[1.5, 1], [1, 1]]), 2)
    assert crops[..., 0].tolist() == [[[304.5, 306], [404.5, 406]], [[0, 0.5], [0, 50.5]]]


def test_pairwise_correlation_is_each_pair_on_its_own():
    areas, exemplars = torch.randn(3, 22, 22, 4), torch.randn(3, 6, 6, 4)
    each = [
        functional.conv2d(a.permute(2, 0, 1), e.permute(2, 0, 1)[None]) for a, e in zip(areas, exemplars, strict=True)
    ]
    assert torch.allclose(correlation.correlate_pairwise(areas, exemplars), torch.cat(each), atol=1e-4)


@given(st.integers(0, 2**32), st.sampled_from([1.0, 2.0, 5.0]))
def test_the_fast_path_equals_the_papers_form(seed, largest_bin):
    torch.manual_seed(seed)
    maps = maps_of([torch.randn(2, 8, 30, 40), torch.randn(1, 8, 12, 9)], [0, 1, 2, 2, 0])
    arguments = (
        maps,
        torch.randn(5, 6, 6, 8),
        torch.rand(5, 2) * 60 - 10,
        0.2 + torch.rand(5, 2) * largest_bin,
        SCALES,
    )
    assert torch.allclose(correlation.search(*arguments), correlation.search_by_cropping(*arguments), atol=1e-3)


@given(st.floats(-7, 7), st.floats(-7, 7), st.integers(0, 2))
def test_peaks_equal_those_of_the_whole_upsampled_map(x, y, scale):
    steps = torch.arange(-8.0, 9.0)
    bump = torch.exp(-((steps - x) ** 2 + (steps[:, None] - y) ** 2) / 8)
    scores = (bump * torch.where(torch.arange(3) == scale, 1.1, 1.0)[:, None, None])[None]
    peaks = find_peaks(scores, torch.tensor([0.854]), 0.9745)

    whole = functional.interpolate(scores - scores.min(), size=272, mode="bicubic")[0, scale]
    hann = torch.outer(*[torch.hann_window(272, periodic=False)] * 2)
    row, column = divmod(int((0.824 * whole / whole.sum() + 0.176 * hann / hann.sum()).argmax()), 272)
    assert peaks.scales.item() == scale
    assert peaks.shifts[0].tolist() == pytest.approx([(column - 135.5) / 16, (row - 135.5) / 16], abs=0.07)


def test_equation_three():
    logits, truth = torch.tensor([[2.0, -1.0, 3.0]]), torch.tensor([[1.0, 0.0, 0.0]])
    terms = [max(lg, 0) - lg * gt + math.log(1 + math.exp(-abs(lg))) for lg, gt in ((2, 1), (-1, 0), (3, 0))]
    assert score_loss(logits, truth).item() == pytest.approx(terms[0] / 2 + (terms[1] + terms[2]) / 4)


def pixels(windows):
    return sum(len(each.corners) * math.prod(each.size) for each in windows)


def test_a_crowd_shares_one_pass_and_a_lone_object_pays_for_its_surroundings_only():
    places = np.random.default_rng(0).uniform(0, [640, 480], (60, 2))
    assert [each.size for each in plan(places, np.full((60, 2), 44.0), np.array([640, 480]), 44)] == [(640, 480)]
    assert pixels(plan(places[:1], np.array([[30.0, 60]]), np.array([1920, 1080]), 44)) < 1920 * 1080 / 40


@given(st.lists(st.tuples(st.floats(0, 1920), st.floats(0, 1080), st.floats(3, 1900), st.floats(3, 1000)), min_size=1))
def test_every_object_is_planned_once_and_costs_no_more_than_a_tile(rows):
    rows = np.array(rows)
    planned = plan(rows[:, :2], rows[:, 2:], np.array([1920, 1080]), 44)
    assert sorted(np.concatenate([each.rows for each in planned])) == list(range(len(rows)))
    assert pixels(planned) <= len(rows) * 208**2

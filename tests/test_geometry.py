import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import box_arrays
from mottrack.geometry import iou_matrix, moved_by
from mottrack.overlaps import _pairs_by_grid, overlapping_pairs


def test_iou_by_hand():
    others = np.array([[5.0, 0, 15, 10], [10, 0, 20, 10], [2, 2, 7, 7]])
    assert iou_matrix(np.array([[0.0, 0, 10, 10]]), others)[0] == pytest.approx([1 / 3, 0, 1 / 4])


@given(box_arrays(), box_arrays())
def test_iou_is_symmetric_bounded_and_unmoved_by_a_similarity(first, second):
    ious, affine = iou_matrix(first, second), np.array([[2.0, 0, 7], [0, 2, -3]])
    assert np.array_equal(ious, iou_matrix(second, first).T)
    assert ((ious >= 0) & (ious <= 1)).all()
    assert np.allclose(iou_matrix(moved_by(first, affine), moved_by(second, affine)), ious)
    assert (iou_matrix(first, first).diagonal() == 1).all()


@given(box_arrays(40, 400), box_arrays(40, 400).filter(len), st.booleans())
def test_both_searches_find_each_overlapping_pair_once(first, second, with_giant):
    if with_giant:
        second[0] = [-1e6, -50, 1e6, 200]
    expected = np.argwhere(iou_matrix(first, second) > 0).tolist()
    assert overlapping_pairs(first, second).tolist() == expected
    assert sorted(_pairs_by_grid(first, second).tolist()) == expected

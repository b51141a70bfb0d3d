import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from mottrack import assign, assignment


@settings(max_examples=400)
@given(st.integers(1, 60), st.integers(1, 60), st.sampled_from([0.02, 0.05, 0.2, 1]), st.booleans(), st.integers(0))
def test_the_total_gain_is_the_optimum(rows, columns, density, with_ties, seed):
    rng = np.random.default_rng(seed)
    gains = rng.integers(-1, 4, (rows, columns)).astype(float) if with_ties else rng.uniform(-0.2, 1, (rows, columns))
    gains *= rng.random(gains.shape) < density
    pairs = rng.permutation(np.argwhere(gains))
    chosen = assign(pairs, gains[tuple(pairs.T)])
    assert len(set(chosen[:, 0])) == len(set(chosen[:, 1])) == len(chosen)
    assert (gains[tuple(chosen.T)] > 0).all()
    best = gains.clip(min=0)
    assert gains[tuple(chosen.T)].sum() == pytest.approx(best[linear_sum_assignment(-best)].sum())


def test_two_fair_pairs_beat_one_good_one():
    assert sorted(assign([[0, 0], [0, 1], [1, 0]], [0.9, 0.6, 0.6]).tolist()) == [[0, 1], [1, 0]]


def test_nan_is_never_matched():
    assert assign([[0, 0], [1, 1]], [np.nan, 1]).tolist() == [[1, 1]]


@pytest.mark.parametrize(("pairs", "gains"), [([[0, -1]], [1]), ([[0, 0]], [1, 2])])
def test_malformed_input_is_refused(pairs, gains):
    with pytest.raises(ValueError, match="two indices"):
        assign(pairs, gains)


@given(st.integers(0, 999))
def test_the_sparse_solver_gains_as_much_as_the_dense(seed):
    rng = np.random.default_rng(seed)
    table = rng.integers(1, 9, (9, 7)) * (rng.random((9, 7)) < 0.5)
    pairs = np.argwhere(table)
    sparse = assignment._sparse_choice(np.column_stack([pairs, table[*pairs.T], pairs[:, 0]]).astype(float))
    assert table[*sparse.T].sum() == table[*assign(pairs, table[*pairs.T]).T].sum()
    assert all(len(set(side)) == len(sparse) for side in sparse.T)

import pytest

import mottrack
from builders import read_rows, write_rows


def walk(identity, frames, y=10, label=-1):
    return [(n, identity, 10 + 2 * n, y, 40, 100, 1, -1, label, -1) for n in frames]


def refined(tmp_path, rows, **settings):
    mottrack.refine(write_rows(tmp_path / "in.txt", rows), tmp_path / "out.txt", **settings)
    return read_rows(tmp_path / "out.txt")


def test_a_chain_of_fragments_becomes_one_gapless_track(tmp_path):
    rows = refined(tmp_path, walk(9, range(1, 31)) + walk(4, range(41, 71)) + walk(2, range(80, 101)))
    assert rows.tolist() == [list(row) for row in walk(9, range(1, 101))]


@pytest.mark.parametrize(
    "other",
    [
        walk(2, range(41, 71), y=400, label=0),
        walk(2, range(41, 71), label=3),
        walk(2, range(200, 230), label=0),
        walk(2, range(25, 50), label=0),
    ],
)
def test_tracks_stay_apart_if_far_of_another_class_late_or_simultaneous(tmp_path, other):
    rows = refined(tmp_path, walk(1, range(1, 31), label=0) + other)
    assert set(rows[:, 1]) == {1, 2} and len(rows) == 30 + len(other)


def test_only_short_gaps_are_filled(tmp_path):
    assert refined(tmp_path, walk(1, [1, 4, 50]), fps=10)[:, 0].tolist() == [1, 2, 3, 4, 50]


def test_the_input_is_never_overwritten(tmp_path):
    path = write_rows(tmp_path / "in.txt", [])
    assert mottrack.refine(path, tmp_path / "out.txt") == (0, 0)
    with pytest.raises(mottrack.InputError, match="is an input"):
        mottrack.refine(path, path, overwrite=True)

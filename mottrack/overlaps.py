"""Finding the boxes that overlap, in time that grows with their number and not with its square."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from mottrack.arrays import Floats, Ints
from mottrack.compiled import compiled, inlined
from mottrack.errors import LimitError
from mottrack.geometry import pair_iou
from mottrack.limits import MAX_PAIRS, TOO_MANY_PAIRS

_WORD = 32
_MOST_TO_TRY_ALL = 100_000  # pairs; below this, building a grid costs more than it saves


@compiled
def overlapping_pairs(first: Floats, second: Floats) -> Ints:
    """Rows of (i, j) for which `first[i]` and `second[j]` share area, in order of i."""
    if len(first) * len(second) > _MOST_TO_TRY_ALL:
        return _pairs_by_grid(first, second)
    # With the edges in rows of their own, the compiler tests many boxes per instruction. Each answer is a bit.
    words = (len(second) + _WORD - 1) // _WORD
    edges = np.full((4, words * _WORD), np.nan)
    for j in range(len(second)):
        for edge in range(4):
            edges[edge, j] = second[j, edge]
    masks, count = np.empty((len(first), words), dtype=np.int64), 0
    for i in range(len(first)):
        left, top, right, bottom = first[i, 0], first[i, 1], first[i, 2], first[i, 3]
        for word in range(words):
            mask = 0
            for bit in range(_WORD):
                k = np.uint64(word * _WORD + bit)  # unsigned, or numba would test it for being negative
                hit = (left < edges[2, k]) & (edges[0, k] < right) & (top < edges[3, k]) & (edges[1, k] < bottom)
                mask |= int(hit) << bit
                count += hit
            masks[i, word] = mask
    pairs, count = np.empty((count, 2), dtype=np.int64), 0
    for i in range(len(first)):
        for word in range(words):
            mask = masks[i, word]
            while mask:
                pairs[count, 0], pairs[count, 1] = i, word * _WORD + trailing_zeros(mask)
                mask, count = mask & (mask - 1), count + 1
    return pairs


@compiled
def pairs_with_ious(first: Floats, second: Floats) -> tuple[Ints, Floats]:
    """The overlapping pairs, and the IoU of each."""
    pairs = overlapping_pairs(first, second)
    ious = np.empty(len(pairs))
    for index in range(len(pairs)):
        ious[index] = pair_iou(first, pairs[index, 0], second, pairs[index, 1])
    return pairs, ious


@inlined
def _overlap(first: Floats, i: int, second: Floats, j: int) -> bool:
    across = (first[i, 0] < second[j, 2]) & (second[j, 0] < first[i, 2])
    return across & (first[i, 1] < second[j, 3]) & (second[j, 1] < first[i, 3])


@compiled
def _cell_spans(boxes: Floats, origin: Floats, per_pixel: Floats, shape: Ints) -> Ints:
    """Per box: its first column, first row, last column and last row."""
    spans = np.empty((len(boxes), 4), dtype=np.int64)
    for index in range(len(boxes)):
        for edge in range(4):
            axis = edge & 1
            cell = (boxes[index, edge] - origin[axis]) * per_pixel[axis]
            spans[index, edge] = min(cell, shape[axis] - 1) if cell > 0 else 0
    return spans


@compiled
def _pairs_by_grid(first: Floats, second: Floats) -> Ints:
    origin, per_pixel, shape = np.empty(2), np.empty(2), np.empty(2, dtype=np.int64)
    for axis in range(2):
        low, high, total = np.inf, -np.inf, 0.0
        for j in range(len(second)):
            low, high = min(low, second[j, axis]), max(high, second[j, axis + 2])
            total += second[j, axis + 2] - second[j, axis]
        # Cells of two mean boxes a side, but never many more cells than boxes.
        cells = (high - low) * len(second) / (2 * total)
        shape[axis] = min(cells, 2 * np.sqrt(len(second))) + 1 if cells > 0 else 1
        origin[axis], per_pixel[axis] = low, shape[axis] / (high - low)
    queries, spans = _cell_spans(first, origin, per_pixel, shape), _cell_spans(second, origin, per_pixel, shape)

    # A counting sort files each box under every cell that it touches.
    columns = shape[0]
    starts = np.zeros(columns * shape[1] + 2, dtype=np.int64)
    for j in range(len(second)):
        for row in range(spans[j, 1], spans[j, 3] + 1):
            for column in range(spans[j, 0], spans[j, 2] + 1):
                starts[row * columns + column + 2] += 1
    starts = np.cumsum(starts)
    members = np.empty(starts[-1], dtype=np.int64)
    for j in range(len(second)):
        for row in range(spans[j, 1], spans[j, 3] + 1):
            for column in range(spans[j, 0], spans[j, 2] + 1):
                members[starts[row * columns + column + 1]] = j
                starts[row * columns + column + 1] += 1

    tries = 0
    for i in range(len(first)):
        for row in range(queries[i, 1], queries[i, 3] + 1):
            tries += max(0, starts[row * columns + queries[i, 2] + 1] - starts[row * columns + queries[i, 0]])
    pairs, count = np.empty((min(tries, MAX_PAIRS + len(second)) + 1, 2), dtype=np.int64), 0
    for i in range(len(first)):
        for row in range(queries[i, 1], queries[i, 3] + 1):
            for column in range(queries[i, 0], queries[i, 2] + 1):
                for place in range(starts[row * columns + column], starts[row * columns + column + 1]):
                    j = members[place]
                    # Two boxes may share several cells; the pair counts in the first of them.
                    is_first = (row == max(queries[i, 1], spans[j, 1])) & (column == max(queries[i, 0], spans[j, 0]))
                    pairs[count, 0], pairs[count, 1] = i, j
                    count += is_first & _overlap(first, i, second, j)
        if count > MAX_PAIRS:
            raise LimitError(TOO_MANY_PAIRS)
    return pairs[:count]

"""The one assignment routine: the one-to-one choice of candidate pairs with the greatest total gain."""

import lap
import numpy as np

from mottrack.arrays import Floats, Ints
from mottrack.compiled import compiled, inlined

# A pair is settled only by a clear lead, so that the best choice is the only best one.
_CLEAR_LEAD = 1e-9
_BLOCK_SIDE = 24  # small contests go to lap together, up to this many rows or columns
_MAX_DENSE_SIDE = 3000


def assign(pairs: Ints, gains: Floats) -> Ints:
    """Choose among `pairs` (rows of two indices, none repeated). A gain that is not positive is never chosen."""
    pairs, gains = np.ascontiguousarray(pairs, dtype=np.int64), np.ascontiguousarray(gains, dtype=np.float64)
    if gains.ndim != 1 or pairs.shape != (len(gains), 2) or len(pairs) and pairs.min() < 0:
        raise ValueError("assign takes rows of two indices from 0, and one gain for each row.")
    return finish(*settle(pairs, gains))


def finish(settled: Ints, contested: Floats) -> Ints:
    """Complete what `settle` returned, by giving its contests to lap."""
    if len(contested) == 0:
        return settled
    if len(contested) > _MAX_DENSE_SIDE and len(np.unique(contested[:, :2])) > _MAX_DENSE_SIDE:
        return np.concatenate([settled, _sparse_choice(contested)])
    chosen, start = [settled], 0
    while start < len(contested):
        costs, names, start = _next_block(contested, start)
        chosen.append(_named_pairs(lap.lapjv(costs, return_cost=False)[0], costs, names))
    return np.concatenate(chosen)


def _sparse_choice(contested: Floats) -> Ints:
    """For contests that may link so many boxes that a full matrix would not fit in memory."""
    from scipy.sparse import csgraph, csr_array  # slow to import, and seldom needed

    (row_names, rows), (column_names, columns) = (np.unique(contested[:, side], return_inverse=True) for side in (0, 1))
    # Every row gets a spare column, which stands for no match. An edge needs a weight, so all are raised by 1.
    spare, gains = np.arange(len(row_names)), contested[:, 2].clip(max=1e100)
    edges = (np.append(rows, spare), np.append(columns, len(column_names) + spare))
    graph = csr_array((np.append(1 + gains / gains.max(), np.ones(len(spare))), edges))
    rows, columns = csgraph.min_weight_full_bipartite_matching(graph, maximize=True)
    is_match = columns < len(column_names)
    return np.column_stack([row_names[rows[is_match]], column_names[columns[is_match]]]).astype(np.int64)


@compiled
def settle(pairs: Ints, gains: Floats) -> tuple[Ints, Floats]:
    """Return the pairs that plainly belong to the best choice, and the contests that remain.

    The contests are rows of (row, column, gain, group), sorted by group; no two groups share a row or column.
    Compiled associators call this directly and pass its result to `finish`.
    """
    edges, count, row_count, column_count = np.empty(len(pairs), dtype=np.int64), 0, 0, 0
    for edge in range(len(pairs)):
        edges[count] = edge
        count += gains[edge] > 0
        row_count, column_count = max(row_count, pairs[edge, 0] + 1), max(column_count, pairs[edge, 1] + 1)
    # Rows and columns are the nodes of one graph, the columns after the rows.
    leads = np.empty((row_count + column_count, 2))  # a node's best and second-best gain
    marks = np.zeros((row_count + column_count, 4), dtype=np.int64)
    taken, group, wanted, troubled = marks[:, 0], marks[:, 1], marks[:, 2], marks[:, 3]
    settled, done = np.empty((min(row_count, column_count), 2), dtype=np.int64), 0

    # A pair that gains more than its row's and its column's alternatives together is always right.
    while count:
        _rank_gains(pairs, gains, edges, count, row_count, leads)
        before = done
        for place in range(count):
            edge = edges[place]
            row, column = pairs[edge, 0], row_count + pairs[edge, 1]
            if gains[edge] > leads[row, 1] + leads[column, 1] + _CLEAR_LEAD:
                settled[done, 0], settled[done, 1] = pairs[edge, 0], pairs[edge, 1]
                taken[row] = taken[column] = 1
                done += 1
        if done == before:
            break
        remaining = 0
        for place in range(count):
            edge = edges[place]
            edges[remaining] = edge
            remaining += taken[pairs[edge, 0]] + taken[row_count + pairs[edge, 1]] == 0
        count = remaining
    if count == 0:
        return settled[:done], np.empty((0, 4))

    for node in range(len(group)):
        group[node] = node
    for place in range(count):
        edge = edges[place]
        group[_root(group, pairs[edge, 0])] = _root(group, row_count + pairs[edge, 1])
    # Where every row of a group has a favourite of its own, nothing does better; likewise for columns.
    for place in range(count):
        edge = edges[place]
        ends = (pairs[edge, 0], row_count + pairs[edge, 1])
        for side in range(2):
            if gains[edge] >= leads[ends[side], 0] - _CLEAR_LEAD:
                wanted[ends[1 - side]] += 1
                if wanted[ends[1 - side]] > 1 or leads[ends[side], 0] <= leads[ends[side], 1] + _CLEAR_LEAD:
                    troubled[_root(group, ends[0])] |= 1 << side
    contested, remaining = np.empty((count, 4)), 0
    for place in range(count):
        edge = edges[place]
        row, column = pairs[edge, 0], pairs[edge, 1]
        root = _root(group, row)
        if troubled[root] == 3:
            contested[remaining, 0], contested[remaining, 1] = row, column
            contested[remaining, 2], contested[remaining, 3] = gains[edge], root
            remaining += 1
        elif gains[edge] == leads[row_count + column if troubled[root] == 1 else row, 0]:
            settled[done, 0], settled[done, 1] = row, column
            done += 1
    if remaining == 0:
        return settled[:done], contested[:0]
    return settled[:done], _sorted_by_group(contested[:remaining], len(group))


@inlined
def _rank_gains(pairs: Ints, gains: Floats, edges: Ints, count: int, row_count: int, leads: Floats) -> None:
    for place in range(count):
        edge = edges[place]
        for node in (pairs[edge, 0], row_count + pairs[edge, 1]):
            leads[node, 0] = leads[node, 1] = 0.0
    for place in range(count):
        edge = edges[place]
        for node in (pairs[edge, 0], row_count + pairs[edge, 1]):
            leads[node, 1] = max(leads[node, 1], min(leads[node, 0], gains[edge]))
            leads[node, 0] = max(leads[node, 0], gains[edge])


@inlined
def _root(group: Ints, node: int) -> int:
    while group[node] != node:
        group[node] = group[group[node]]
        node = group[node]
    return node


@compiled
def _sorted_by_group(contested: Floats, group_count: int) -> Floats:
    starts = np.zeros(group_count + 1, dtype=np.int64)
    for index in range(len(contested)):
        starts[int(contested[index, 3]) + 1] += 1
    starts, ordered = np.cumsum(starts), np.empty_like(contested)
    for index in range(len(contested)):
        group = int(contested[index, 3])
        for field in range(4):
            ordered[starts[group], field] = contested[index, field]
        starts[group] += 1
    return ordered


@compiled
def _next_block(contested: Floats, start: int) -> tuple[Floats, Ints, int]:
    """A square cost matrix of whole groups from `start` on, its rows' and columns' indices, and where it ends."""
    end = start + 1
    while end < len(contested) and (end - start < 3 * _BLOCK_SIDE or contested[end, 3] == contested[end - 1, 3]):
        end += 1
    names, places = np.empty((2, end - start), dtype=np.int64), np.empty((2, end - start), dtype=np.int64)
    side = 0
    for axis in range(2):
        indices = contested[start:end, axis]
        place_of, count = np.full(int(indices.max()) + 1, -1), 0
        for edge in range(end - start):
            index = int(indices[edge])
            if place_of[index] < 0:
                place_of[index], names[axis, count] = count, index
                count += 1
            places[axis, edge] = place_of[index]
        side = max(side, count)
    # Leaving a row unmatched costs 0, as does any pair that is no candidate, so lap needs no padding or limit.
    costs = np.zeros((side, side))
    for edge in range(end - start):
        costs[places[0, edge], places[1, edge]] = -min(contested[start + edge, 2], 1e100)
    return costs, names, end


@compiled
def _named_pairs(columns: Ints, costs: Floats, names: Ints) -> Ints:
    pairs, count = np.empty((len(columns), 2), dtype=np.int64), 0
    for row, column in enumerate(columns):
        if costs[row, column] < 0:
            pairs[count, 0], pairs[count, 1] = names[0, row], names[1, column]
            count += 1
    return pairs[:count]

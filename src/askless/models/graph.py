"""Learning from unlabelled rows: each row is pulled toward its neighbours, so clusters tighten."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from askless import threads
from askless.arrays import Floats, Ints
from askless.data.features import spread

_N_NEIGHBOURS = 8
_PULL = 0.98
_N_ROUNDS = 16
_N_TREES = 6
_LEAF_SIZE = 500
_MAX_WIDTH = 128
_N_FOR_DIRECTIONS = 5_000
_COLUMNS_AT_ONCE, _ROWS_AT_ONCE = 32, 10_000


def smoothed(points: Floats, rng: np.random.Generator) -> Floats:
    """Approach the fixed point of  z = pull * (mean of the neighbours' z) + (1 - pull) * x."""
    # Smoothing leaves little in the minor directions anyway.
    if (directions := main_directions(points, _MAX_WIDTH)) is not None:
        points = points @ directions
    links = incidence(neighbours(points, min(_N_NEIGHBOURS, len(points) - 1), rng), len(points))
    links = links + links.T
    walk = sparse.diags_array(_PULL / links.sum(axis=1)) @ links

    smooth = points.copy() if directions is None else points

    def pull(start: int) -> None:
        columns = smooth[:, start : start + _COLUMNS_AT_ONCE]
        moved, anchor = np.ascontiguousarray(columns), (1 - _PULL) * columns
        for _ in range(_N_ROUNDS):
            moved = walk @ moved
            moved += anchor
        columns[:] = moved

    list(threads.side_by_side(pull, range(0, smooth.shape[1], _COLUMNS_AT_ONCE)))
    smooth /= spread(smooth)
    return smooth


def main_directions(points: Floats, n: int) -> Floats | None:
    """Return the `n` along which the points spread most, if they have more."""
    if points.shape[1] <= n:
        return None
    some = points[:: 1 + len(points) // _N_FOR_DIRECTIONS]
    return np.ascontiguousarray(np.linalg.eigh(some.T @ some)[1][:, -n:])


def incidence(linked: Ints, n_columns: int, weight: float = 1) -> sparse.csr_array:
    """Return the matrix that has `weight` in each row's `linked` columns."""
    starts = np.arange(len(linked) + 1) * linked.shape[1]
    edges = np.full(linked.size, weight, np.float32), linked.ravel(), starts
    return sparse.csr_array(edges, shape=(len(linked), n_columns))


def neighbours(points: Floats, k: int, rng: np.random.Generator) -> Ints:
    """Return about the k nearest other rows of each row, in time n log n.

    Each of a few random trees halves the rows until the parts are small enough to search in full.
    """
    found = np.empty((len(points), _N_TREES * k), np.int32)
    distances = np.empty(found.shape, np.float32)

    def search(tree: int) -> None:
        slots = slice(tree * k, (tree + 1) * k)
        for leaf in _leaves(points, np.arange(len(points)), generators[tree]):
            members = points[leaf]
            # Squared distances, less a term that is the same for all of one row's neighbours.
            apart = members @ (-2 * members.T)
            apart += np.einsum("ij,ij->i", members, members)
            np.fill_diagonal(apart, np.inf)
            closest, distances[leaf, slots] = take_lowest(apart, k)
            found[leaf, slots] = leaf[closest]

    def best(start: int) -> Ints:
        rows, apart = found[start : start + _ROWS_AT_ONCE], distances[start : start + _ROWS_AT_ONCE]
        order = np.argsort(rows, axis=1)
        rows, apart = np.take_along_axis(rows, order, 1), np.take_along_axis(apart, order, 1)
        apart[:, 1:][rows[:, 1:] == rows[:, :-1]] = np.inf  # Found by more than one tree.
        return np.take_along_axis(rows, take_lowest(apart, k)[0], axis=1)

    generators = rng.spawn(_N_TREES)
    list(threads.side_by_side(search, range(_N_TREES)))
    return np.vstack(list(threads.side_by_side(best, range(0, len(points), _ROWS_AT_ONCE))))


def take_lowest(values: Floats, k: int) -> tuple[Ints, Floats]:
    """Return the places and values of each row's `k` lowest, which become infinite in `values`.

    For a small k, this is several times quicker than partitioning.
    """
    every = np.arange(len(values))
    places, lowest = np.empty((k, len(values)), np.intp), np.empty((k, len(values)), values.dtype)
    for i in range(k):
        place = values.argmin(axis=1, out=places[i])
        lowest[i], values[every, place] = values[every, place], np.inf
    return places.T, lowest.T


def _leaves(points: Floats, rows: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    if len(rows) <= _LEAF_SIZE:
        yield rows
        return
    # A random direction, bent toward the ones along which these rows spread most.
    sample = points[rng.choice(rows, 64)]
    sample -= sample.mean(axis=0)
    direction = sample.T @ (sample @ (sample[0] - sample[1]))
    # Taking most of the rows is slower than multiplying all of them.
    along = (points @ direction)[rows] if len(rows) > len(points) / 5 else points[rows] @ direction
    cut = int(len(rows) * rng.uniform(0.35, 0.65))
    for part in np.split(rows[np.argpartition(along, cut)], [cut]):
        yield from _leaves(points, part, rng)

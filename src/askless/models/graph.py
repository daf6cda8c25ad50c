"""Learning from unlabelled rows: each row is pulled toward its neighbours, so clusters tighten."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from askless.arrays import Floats, Ints
from askless.data.features import spread

_N_NEIGHBOURS = 8
_PULL = 0.98
_N_ROUNDS = 16
_N_TREES = 6
_LEAF_SIZE = 500
_MAX_WIDTH = 128
_N_FOR_DIRECTIONS = 5_000


def smoothed(points: Floats, rng: np.random.Generator) -> Floats:
    """Approach the fixed point of  z = pull * (mean of the neighbours' z) + (1 - pull) * x."""
    if points.shape[1] > _MAX_WIDTH:  # Smoothing leaves little in the minor directions anyway.
        some = points[:: 1 + len(points) // _N_FOR_DIRECTIONS]
        points = points @ np.linalg.eigh(some.T @ some)[1][:, -_MAX_WIDTH:]
    nearest = neighbours(points, min(_N_NEIGHBOURS, len(points) - 1), rng)
    starts = np.arange(len(points) + 1) * nearest.shape[1]
    edges = np.ones(nearest.size, np.float32), nearest.ravel(), starts
    links = sparse.csr_array(edges, shape=(len(points), len(points)))
    links = links + links.T
    walk = sparse.diags_array(_PULL / links.sum(axis=1)) @ links

    smooth, anchor = points, (1 - _PULL) * points
    for _ in range(_N_ROUNDS):
        smooth = walk @ smooth
        smooth += anchor
    return smooth / spread(smooth)


def place(new: Floats, points: Floats, smooth: Floats) -> Floats:
    """Put new points among the smoothed ones, at the mean of their neighbours."""
    from sklearn.neighbors import NearestNeighbors  # Slow to import, and only needed here.

    index = NearestNeighbors(n_neighbors=min(_N_NEIGHBOURS, len(points))).fit(points)
    return np.asarray(index.kneighbors_graph(new) @ smooth / index.n_neighbors, np.float32)


def neighbours(points: Floats, k: int, rng: np.random.Generator) -> Ints:
    """Return about the k nearest other rows of each row, in time n log n.

    Each of a few random trees halves the rows until the parts are small enough to search in full.
    """
    found = np.empty((len(points), _N_TREES * k), np.intp)
    distances = np.empty(found.shape, np.float32)
    for tree in range(_N_TREES):
        slots = slice(tree * k, (tree + 1) * k)
        for leaf in _leaves(points, np.arange(len(points)), rng):
            members = points[leaf]
            # Squared distances, less a term that is the same for all of one row's neighbours.
            apart = members @ (-2 * members.T)
            apart += np.einsum("ij,ij->i", members, members)
            np.fill_diagonal(apart, np.inf)
            closest = np.argpartition(apart, k - 1, axis=1)[:, :k]
            found[leaf, slots] = leaf[closest]
            distances[leaf, slots] = np.take_along_axis(apart, closest, axis=1)

    order = np.argsort(found, axis=1)
    found, distances = np.take_along_axis(found, order, 1), np.take_along_axis(distances, order, 1)
    distances[:, 1:][found[:, 1:] == found[:, :-1]] = np.inf  # Found by more than one tree.
    return np.take_along_axis(found, np.argpartition(distances, k - 1, axis=1)[:, :k], axis=1)


def _leaves(points: Floats, rows: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    if len(rows) <= _LEAF_SIZE:
        yield rows
        return
    # A random direction, bent toward the ones along which these rows spread most.
    sample = points[rng.choice(rows, 64)]
    sample -= sample.mean(axis=0)
    direction = sample.T @ (sample @ (sample[0] - sample[1]))
    order = np.argsort(points[rows] @ direction, kind="stable")
    for part in np.split(rows[order], [int(len(rows) * rng.uniform(0.35, 0.65))]):
        yield from _leaves(points, part, rng)

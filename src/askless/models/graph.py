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
_N_GROUPS = 4
_N_CENTRINGS = 4
_OVERLAP = 2  # The points around a centre, for each that is nearest to it.
_LEAST_AROUND = 400


def smoothed(points: Floats, rng: np.random.Generator) -> Floats:
    """Approach the fixed point of  z = pull * (mean of the neighbours' z) + (1 - pull) * x."""
    if (directions := _main_directions(points)) is not None:
        points = points @ directions
    links = _incidence(neighbours(points, min(_N_NEIGHBOURS, len(points) - 1), rng), len(points))
    links = links + links.T
    walk = sparse.diags_array(_PULL / links.sum(axis=1)) @ links

    smooth, anchor = points, (1 - _PULL) * points
    for _ in range(_N_ROUNDS):
        smooth = walk @ smooth
        smooth += anchor
    return smooth / spread(smooth)


class Placer:
    """Puts new points among the `smooth` ones, at the mean of some near neighbours.

    A new point goes to the nearest of about √n / 2 centres, and looks only at the points around it.
    Those are dealt into groups, and the nearest in each group is a neighbour.
    """

    def __init__(self, points: Floats, smooth: Floats, rng: np.random.Generator) -> None:
        self._directions, self._smooth = _main_directions(points), smooth
        self._points = points = self._narrow(points)
        self._halves = np.einsum("ij,ij->i", points, points) / 2
        n_cells, self._n_groups = 1 + int(len(points) ** 0.5 / 2), min(_N_GROUPS, len(points))
        self._centres = points[rng.choice(len(points), n_cells, replace=False)]
        for _ in range(_N_CENTRINGS):  # Lloyd's algorithm.
            members = _incidence(self._cells(points)[:, None], n_cells).T
            self._centres = (members @ points + self._centres) / (members.sum(axis=1)[:, None] + 1)
        n_around = min(len(points), max(_LEAST_AROUND, _OVERLAP * len(points) // n_cells))
        ranked = (np.argsort(self._halves - points @ centre) for centre in self._centres)
        size = n_around - n_around % self._n_groups
        self._around = [rows[:size].reshape(-1, self._n_groups).T.copy() for rows in ranked]

    def __call__(self, new: Floats) -> Floats:
        new = self._narrow(new)
        cells, nearest = self._cells(new), np.empty((len(new), self._n_groups), np.intp)
        for cell in np.unique(cells):
            rows, groups = np.flatnonzero(cells == cell), self._around[cell]
            closeness = new[rows] @ self._points[groups.ravel()].T
            closeness -= self._halves[groups.ravel()]
            best = closeness.reshape(len(rows), *groups.shape).argmax(axis=2)
            nearest[rows] = groups[np.arange(len(groups)), best]
        return np.asarray(_incidence(nearest, len(self._points), 1 / self._n_groups) @ self._smooth)

    def _narrow(self, points: Floats) -> Floats:
        return points if self._directions is None else points @ self._directions

    def _cells(self, points: Floats) -> Ints:
        closeness = points @ self._centres.T - np.square(self._centres).sum(axis=1) / 2
        return np.asarray(closeness.argmax(axis=1))


def _main_directions(points: Floats) -> Floats | None:
    """Return those to keep of too many. Smoothing leaves little in the minor ones anyway."""
    if points.shape[1] <= _MAX_WIDTH:
        return None
    some = points[:: 1 + len(points) // _N_FOR_DIRECTIONS]
    return np.ascontiguousarray(np.linalg.eigh(some.T @ some)[1][:, -_MAX_WIDTH:])


def _incidence(linked: Ints, n_columns: int, weight: float = 1) -> sparse.csr_array:
    """Return the matrix that has `weight` in each row's `linked` columns."""
    starts = np.arange(len(linked) + 1) * linked.shape[1]
    edges = np.full(linked.size, weight, np.float32), linked.ravel(), starts
    return sparse.csr_array(edges, shape=(len(linked), n_columns))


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

"""Finding where new rows would lie, had they been in the graph when it was smoothed."""

import numpy as np

from askless.arrays import Floats, Ints
from askless.models.graph import incidence, main_directions, take_lowest

_N_NEIGHBOURS = 4
_N_LISTINGS = 7
_WIDTH = 63
_N_FOR_CENTRES = 20_000
_N_CENTRINGS = 4
_SAME = 1e-8  # A squared distance that is only rounding.


class Placer:
    """Puts each new point at the mean `smooth` position of its nearest `points`, or nearly those.

    Each old point is listed under its few nearest centres, of which there are about √n. A new point
    is compared only with the list of its own nearest centre. An old point keeps its position.
    """

    def __init__(self, points: Floats, smooth: Floats, rng: np.random.Generator) -> None:
        self._directions, self._smooth = main_directions(points, _WIDTH), smooth
        points = self._narrow(points)
        centres = _centres(
            points[:: 1 + len(points) // _N_FOR_CENTRES], int(len(points) ** 0.5), rng
        )
        blocks = np.array_split(points, 1 + len(points) // _N_FOR_CENTRES)
        n_listings = min(_N_LISTINGS, len(centres))
        listed = [_nearest(_seeking(block), _sought(centres), n_listings) for block in blocks]
        lists = incidence(np.vstack(listed), len(centres)).tocsc()
        self._lists = [rows for rows in np.split(lists.indices, lists.indptr[1:-1]) if len(rows)]
        self._centres, self._points = _sought(centres[np.diff(lists.indptr) > 0]), _sought(points)

    def __call__(self, new: Floats) -> Floats:
        new = _seeking(self._narrow(new))
        cells = _nearest(new, self._centres, 1)[:, 0]
        nearest = np.empty((len(new), _N_NEIGHBOURS), np.intp)
        for cell in np.unique(cells):
            rows, listed = np.flatnonzero(cells == cell), self._lists[cell]
            nearest[rows] = listed[_nearest(new[rows], self._points.take(listed, 0), _N_NEIGHBOURS)]
        apart = new[:, :-1] + self._points[nearest[:, 0], :-1] / 2
        is_old = np.einsum("ij,ij->i", apart, apart) < _SAME
        nearest[is_old] = nearest[is_old, :1]
        return np.asarray(incidence(nearest, len(self._points), 1 / _N_NEIGHBOURS) @ self._smooth)

    def _narrow(self, points: Floats) -> Floats:
        return points if self._directions is None else points @ self._directions


def _centres(points: Floats, n: int, rng: np.random.Generator) -> Floats:
    """Take a few steps of Lloyd's algorithm."""
    centres = points[rng.choice(len(points), n, replace=False)]
    for _ in range(_N_CENTRINGS):
        members = incidence(_nearest(_seeking(points), _sought(centres), 1), len(centres)).T
        centres = (members @ points + centres) / (members.sum(axis=1)[:, None] + 1)
    return centres


def _nearest(seeking: Floats, sought: Floats, k: int) -> Ints:
    """Return each row's `k` nearest. Where there are fewer, the first is repeated."""
    return take_lowest(seeking @ sought.T, k)[0]


def _seeking(points: Floats) -> Floats:
    """Add a column, so that products with `_sought` points rise with the distance to them."""
    return np.hstack([points, np.ones((len(points), 1), np.float32)])


def _sought(points: Floats) -> Floats:
    return np.hstack([-2 * points, np.einsum("ij,ij->i", points, points)[:, None]])

"""Rows of numbers that are pictures, whose edges say more than their pixels do."""

import numpy as np

from askless.arrays import Floats

LEAST_SIDE = 7
_MAX_ROUGHNESS = 0.8  # Unrelated columns have 1.
_STRAY_SHARE = 0.002  # Of pixels at each end of the scale, which may be codes for "unknown".
_N_DIRECTIONS = 8
_N_CELLS = 6  # Along each side.
N_EDGES = _N_DIRECTIONS * _N_CELLS**2
_BLOCK = 2**17  # Pixels worked on at once.


class Shading:
    """Puts pixels in [0, 1], all by the same scale. An empty one takes the commonest shade."""

    def __init__(self, pixels: Floats) -> None:
        some = pixels[:: 1 + pixels.size // (8 * _BLOCK)]
        known = some[np.isfinite(some)]
        known = known if len(known) else np.zeros(1)
        shades, counts = np.unique(known, return_counts=True)
        self._background = float(shades[counts.argmax()])
        darkest, brightest = np.quantile(known, [_STRAY_SHARE, 1 - _STRAY_SHARE]).tolist()
        self._darkest, self._contrast = darkest, brightest - darkest or 1.0

    def __call__(self, pixels: Floats) -> Floats:
        shaded = np.nan_to_num(pixels, nan=self._background)
        shaded -= self._darkest
        shaded /= self._contrast
        return np.asarray(shaded.clip(0, 1, out=shaded))


def picture_width(pixels: Floats) -> int | None:
    """Return the width at which these rows fold into pictures, if there is one.

    In a picture, a column is much like the next one, and like the one a whole width away, but less
    like those in between. A series fails the last test, and most tables the first.
    """
    centred = pixels - pixels.mean(axis=0)
    variances, n = np.square(centred).mean(axis=0), pixels.shape[1]
    if variances.sum() ** 2 <= n / 4 * np.square(variances).sum():
        return None  # A few columns dwarf the others, so they do not share a unit.

    def roughness(lag: int) -> float:
        return float(np.square(centred[:, lag:] - centred[:, :-lag]).mean() / variances.mean() / 2)

    widths = [width for width in range(LEAST_SIDE, n // LEAST_SIDE + 1) if n % width == 0]
    width = min(widths, key=roughness, default=None)
    if width is None or max(roughness(1), roughness(width)) > _MAX_ROUGHNESS:
        return None
    return width if roughness(width) < 0.7 * roughness(width // 2) else None


def edges(pixels: Floats, width: int) -> Floats:
    """Return how much each picture brightens in each direction, around each point of a grid."""
    pictures = pixels.reshape(len(pixels), -1, width)
    down, across = (_pooling(side) for side in pictures.shape[1:])
    angles = np.linspace(0, 2 * np.pi, _N_DIRECTIONS, endpoint=False, dtype=np.float32)
    found = np.empty((len(pixels), _N_DIRECTIONS, _N_CELLS, _N_CELLS), np.float32)
    step = 1 + _BLOCK // pixels.shape[1]
    for start in range(0, len(pixels), step):
        dy, dx = np.gradient(pictures[start : start + step], axis=(1, 2))
        steepness = np.sqrt(dx * dx + dy * dy) + 1e-6
        for i, angle in enumerate(angles):
            facing = np.maximum(dx * np.cos(angle) + dy * np.sin(angle), 0) / steepness
            for _ in range(3):
                facing *= facing  # To the eighth power, so a slope counts in about one direction.
            found[start : start + step, i] = down @ (facing * steepness) @ across.T
    return np.sqrt(found.reshape(len(pixels), -1))


def _pooling(side: int) -> Floats:
    """Return each pixel's weight in each cell along a side. Cells overlap, to forgive shifts."""
    places = (np.arange(side) + 0.5) * _N_CELLS / side - 0.5
    return np.asarray(np.exp(-2 * (places - np.arange(_N_CELLS)[:, None]) ** 2), np.float32)

"""Numbers for each kind of column. A block is fitted on the pool, and then reads any rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from askless.arrays import Floats
from askless.data.cache import Cache
from askless.data.encoder import load_encoder
from askless.data.pool import OnProgress
from askless.data.tfidf import Tfidf

_MAX_FIT_ROWS = 20_000
_N_KNOTS = 129
_MAX_LEVELS = 64
CATEGORY_STEP = 0.35  # The size of an indicator, where the range of a number is 1.
# In UTF-8 a byte says about as much in Chinese as in English, which a character does not.
_LONG_BYTES, _ENDING_BYTES = 2_000, 300
_WHITENING_ROWS = 3_000
_WHITENING_FADES_AT = 80  # Columns.


def sample(n_rows: int, size: int = _MAX_FIT_ROWS) -> np.ndarray:
    """Return the rows to fit on: all of a small pool, and a fixed random part of a large one."""
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))


class NumberScale:
    """Maps a column onto [0, 1], halfway between its ranks and its values with the tails drawn in.

    Units and outliers then stop mattering, while pixels that are rarely lit are not blown up as
    they would be by standardising. Where cells are empty, a second feature says which.
    """

    def __init__(self, values: Floats) -> None:
        known = np.sort(values[np.isfinite(values)]).astype(np.float64)
        self._marks_empty = len(known) < len(values)
        known = known if len(known) else np.zeros(1)
        self._knots = np.unique(known[np.linspace(0, len(known) - 1, _N_KNOTS).astype(int)])
        middle = known[len(known) // 2]
        tamed = np.arcsinh((self._knots - middle) / (np.abs(known - middle).mean() or 1))
        ranks = sum(np.searchsorted(known, self._knots, side) for side in ("left", "right"))
        self._levels = sum((x - x[0]) / (np.ptp(x) or 1) for x in (tamed, np.asarray(ranks))) / 2
        self._middle = middle

    def __call__(self, values: Floats) -> Floats:
        empty = ~np.isfinite(values)
        scaled = np.interp(np.where(empty, self._middle, values), self._knots, self._levels)
        features = np.array([scaled, CATEGORY_STEP * empty], np.float32)
        return features[[len(self._knots) > 1, self._marks_empty]]


class OneHot:
    """One feature for each of a column's commonest values."""

    def __init__(self, cells: pa.Array) -> None:
        counts = pc.value_counts(cells)
        order = np.argsort(-counts.field("counts").to_numpy(), kind="stable")
        self._levels = counts.field("values").take(order[:_MAX_LEVELS])

    def __call__(self, cells: pa.Array) -> Floats:
        codes = pc.index_in(cells, self._levels).fill_null(-1).to_numpy()
        is_level = codes == np.arange(len(self._levels))[:, None]
        return np.where(is_level, np.float32(CATEGORY_STEP), np.float32(0))


class Projection:
    """The leading principal directions of a wide matrix, dense or sparse: 90% of its variance."""

    def __init__(self, matrix: Any, max_width: int) -> None:
        self._directions = np.eye(1, dtype=np.float32)
        if matrix.shape[1] == 1:  # As when every text in a sample is blank.
            return
        from sklearn.decomposition import TruncatedSVD  # Slow to import.

        matrix = matrix[sample(matrix.shape[0])]
        if not sparse.issparse(matrix):
            matrix = matrix - matrix.mean(axis=0)
        svd = TruncatedSVD(min(max_width, *matrix.shape), n_iter=2, random_state=0)
        with np.errstate(invalid="ignore", divide="ignore"):  # Equal rows have no variance.
            explained = np.cumsum(svd.fit(matrix).explained_variance_ratio_)
        directions = svd.components_[: np.searchsorted(explained, 0.9) + 1].T
        # SciPy would otherwise copy them into this order for every product.
        self._directions = (
            np.ascontiguousarray(directions) if sparse.issparse(matrix) else directions
        )

    def __call__(self, matrix: Any) -> Floats:
        return np.asarray(matrix @ self._directions, np.float32)


class Whitening:
    """Shrinks the directions in which neighbours differ, as those seldom change the class.

    Among many columns no row is really near another, so there it does less and less.
    """

    def __init__(self, points: Floats) -> None:
        points = points[sample(len(points), _WHITENING_ROWS)]
        starts = points[: _WHITENING_ROWS // 3]
        apart = np.einsum("ij,ij->i", points, points) - 2 * starts @ points.T
        k = min(4, len(points) - 1)  # The nearest row is itself.
        steps = points[np.argpartition(apart, k, axis=1)[:, : k + 1]] - starts[:, None]
        steps = steps.reshape(-1, points.shape[1]).astype(np.float64)
        variances, directions = np.linalg.eigh(steps.T @ steps)
        floor = 0.1 + (len(variances) / _WHITENING_FADES_AT) ** 4
        scales = (variances / (variances.mean() or 1) + floor) ** -0.5
        self._matrix = ((directions * scales) @ directions.T).astype(np.float32)

    def __call__(self, points: Floats) -> Floats:
        return np.asarray(points @ self._matrix)


class TextBlock:
    """TF-IDF of words, word pairs and letter groups, and a vector for each text's meaning."""

    def __init__(self, texts: Sequence[str], encoder: str | None) -> None:
        # The closing mark keeps the vocabulary from being empty, whatever the texts are.
        fitted_on = [texts[i] for i in sample(len(texts))] + [".", "."]
        self.count = Tfidf(fitted_on)
        self._encoder = load_encoder(fitted_on, encoder)
        if self._encoder is None:
            self._topics = Projection(self.count(fitted_on), max_width=128)
        self._are_long = np.median([len(text.encode()) for text in fitted_on]) > _LONG_BYTES

    @property
    def encodes(self) -> bool:
        return self._encoder is not None

    def read(
        self, texts: Sequence[str], on_progress: OnProgress | None, cache: Cache
    ) -> tuple[list[Floats], list[Any]]:
        """Return dense views and sparse ones. The first of each is of the whole text.

        The others are of how it opens and, among long texts, of how it ends: a verdict in the last
        lines would be lost in the mean of a few thousand words.
        """
        endings = [*map(_ending, texts)] if self._are_long else []
        words = [self.count(part) for part in (texts, endings) if part]
        if self._encoder is None:
            return [unit_rows(self._topics(part)) for part in words], words
        vectors = self._encoder.encode_cached([*texts, *endings], on_progress, cache)
        meaning, opening = np.hsplit(vectors, [self._encoder.width])
        n = len(texts)
        return [meaning[:n], opening[:n], *([meaning[n:]] if endings else [])], words


def _ending(text: str) -> str:
    return text.encode()[-_ENDING_BYTES:].decode(errors="ignore")


def unit_rows(matrix: Any) -> Any:
    """Scale each row of a dense or sparse matrix to length 1, unless it is all zero."""
    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    return sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ matrix

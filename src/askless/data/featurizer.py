"""From a pool's cells to features, in the same way for the pool and for any later rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from askless.arrays import Floats, Ints
from askless.data import pictures
from askless.data.blocks import (
    NumberScale,
    OneHot,
    Projection,
    TextBlock,
    Whitening,
    sample,
    unit_rows,
)
from askless.data.cache import Cache
from askless.data.cells import Cells
from askless.data.columns import Columns, Role, assign_pool_roles
from askless.data.encoder import OnProgress
from askless.data.features import Features, View, mixed, spread
from askless.data.hashes import digests
from askless.data.pool import Pool
from askless.errors import InputError

_MAX_PLAIN_WIDTH = 200  # Wider tables are projected, and wider sparse ones count as words.
_TEXT_WEIGHT = 12  # Beside a table, the text weighs as much as this many columns.
_TEXT_COLUMNS_FOR_TREES = 16
_MAX_TEXT_VIEWS = 4
_EDGES_SHARE = 0.85
_PICTURES_JUDGED = 500
_TABULAR = (Role.NUMBER, Role.CATEGORY)

Read = tuple[Features, list[bytes]]  # With, for each row, bytes that only its copies share.


class Featurizer:
    """Fitted on a pool, whose `features` and `copies` it holds. `transform` reads new rows.

    Rows share a number in `copies` when their features come from equal cells, letter case and
    spacing apart. `views` are groups of columns, by position: unless given, each text, and the
    other columns together. `own` is a matrix of the user's features for the same rows.
    """

    def __init__(
        self,
        pool: Pool,
        columns: Columns,
        on_progress: OnProgress | None = None,
        cache: Cache | None = None,
        views: list[list[int]] | None = None,
        own: Any = None,
        encoder: str | None = None,
    ) -> None:
        self.columns = columns
        self._views = views or _natural_views(columns)
        self._is_sparse = sparse.issparse(pool.cells) and len(pool.names) > _MAX_PLAIN_WIDTH
        self._width = self._picture_width(pool)
        self._fitted: dict[object, Any] = {}
        self.features, identities = self._read(pool, on_progress, cache or Cache())
        self._own = None
        if own is not None:
            self._own = Featurizer(Pool(own), assign_pool_roles(Pool(own), {}, ()))
            self.features = self.features.beside(self._own.features, own)
            identities = _extended(identities, self._own.copies)
        self.copies: Ints = np.unique(digests(identities), return_inverse=True)[1]

    def transform(self, rows: Pool, own: Any = None) -> Features:
        if (own is None) != (self._own is None):
            raise InputError(
                "Pass features= for new rows if, and only if, the labelled ones had it."
            )
        features = self._read(rows, None, Cache())[0]
        return features.beside(self._own.transform(Pool(own)), own) if self._own else features

    def _step(self, key: object, fit: Any, *data: Any) -> Any:
        """Return a step of the pipeline. The first rows through it, the pool's, fit it."""
        if key not in self._fitted:
            self._fitted[key] = fit(*data)
        return self._fitted[key]

    def _read(self, rows: Pool, on_progress: OnProgress | None, cache: Cache) -> Read:
        cells = Cells(rows, self.columns, keep_sparse=self._is_sparse)
        if self._is_sparse:
            read = self._read_counts(cells)
        else:
            read = (
                self._read_pictures(cells, self._width) if self._width else self._read_table(cells)
            )
        if self.columns.having(Role.TEXT):
            read = self._add_texts(cells, read, on_progress, cache)
        features, identities = read
        views = [view for group in self._views for view in self._read_group(cells, group)]
        return replace(features, parts=(*features.parts, *views)), identities

    def _read_table(self, cells: Cells) -> Read:
        columns = self.columns.having(*_TABULAR)
        table = self._scaled(cells, columns)
        dense = self._points("table", table)
        dense = self._points("whitened", self._step("whitening", Whitening, dense)(dense))
        kept = table if len(columns) <= _MAX_PLAIN_WIDTH else np.empty((len(table), 0), np.float32)
        return Features(dense, None, kept), [row.tobytes() for row in table]

    def _read_pictures(self, cells: Cells, width: int) -> Read:
        pixels = cells.pixels()
        pixels = self._step("shading", pictures.Shading, pixels)(pixels)
        shades = self._points("shades", pixels)
        edges = self._points("edges", unit_rows(pictures.edges(pixels, width)))
        kept = pixels if pixels.shape[1] <= _MAX_PLAIN_WIDTH else pixels[:, :0].copy()
        features = Features(mixed(shades, edges, _EDGES_SHARE), None, kept, (shades,))
        return features, [row.tobytes() for row in pixels]

    def _read_counts(self, cells: Cells) -> Read:
        matrix = cells.counts(self.columns.having(Role.NUMBER))
        words = unit_rows(matrix)
        topics = unit_rows(self._step("topics", Projection, words, 128)(words))
        stored = map(slice, matrix.indptr[:-1], matrix.indptr[1:])
        identities = [matrix.indices[row].tobytes() + matrix.data[row].tobytes() for row in stored]
        return Features(self._standardise("meaning", topics), words, topics[:, :0]), identities

    def _add_texts(
        self, cells: Cells, others: Read, on_progress: OnProgress | None, cache: Cache
    ) -> Read:
        distinct, text_of = cells.texts(self.columns.having(Role.TEXT))
        block = self._step("text", TextBlock, distinct)
        words = block.count(distinct)
        meaning, *opening = (
            self._standardise(("meaning", i), vectors[text_of])
            for i, vectors in enumerate(block.vectors(distinct, words, on_progress, cache))
        )
        share = _TEXT_WEIGHT / (_TEXT_WEIGHT + len(self.columns.having(*_TABULAR)))
        dense = mixed(others[0].dense, meaning, share) if share < 1 else meaning
        table = others[0].table
        if table.shape[1]:
            topics = self._step("topics", Projection, meaning, _TEXT_COLUMNS_FOR_TREES)(meaning)
            table = np.hstack([table, 0.5 + topics])
        return Features(dense, words[text_of], table, tuple(opening)), _extended(others[1], text_of)

    def _read_group(self, cells: Cells, group: list[int]) -> Iterator[View]:
        """Yield a view of the group's texts, and one of its other columns."""
        if texts := [i for i in group if self.columns.roles[i] == Role.TEXT]:
            distinct, text_of = cells.texts(texts)
            yield self._fitted["text"].count(distinct)[text_of]
        if others := [i for i in group if self.columns.roles[i] in _TABULAR]:
            if self._is_sparse:
                yield unit_rows(cells.counts(others))
            else:
                yield self._points(tuple(others), self._scaled(cells, others))

    def _scaled(self, cells: Cells, columns: list[int]) -> Floats:
        parts = [np.empty((0, len(cells)), np.float32)]
        for i in columns:
            is_number = self.columns.roles[i] == Role.NUMBER
            values = cells.numbers(i) if is_number else cells.levels(i)
            parts.append(self._step(i, NumberScale if is_number else OneHot, values)(values))
        return np.ascontiguousarray(np.vstack(parts).T)

    def _points(self, key: object, table: Floats) -> Floats:
        if not table.shape[1]:  # No column varies, so the rows are all at one point.
            return np.zeros((len(table), 1), np.float32)
        if table.shape[1] > _MAX_PLAIN_WIDTH:
            table = self._step(("projection", key), Projection, table, _MAX_PLAIN_WIDTH)(table)
        return self._standardise(key, table)

    def _standardise(self, key: object, points: Floats) -> Floats:
        centre, scale = self._step(key, lambda: (points.mean(axis=0), spread(points)))
        return np.asarray((points - centre) / scale)

    def _picture_width(self, pool: Pool) -> int | None:
        is_wide = len(self.columns.having(Role.NUMBER)) >= pictures.LEAST_SIDE**2
        if self._is_sparse or not is_wide or self.columns.having(Role.TEXT, Role.CATEGORY):
            return None
        try:
            pixels = Cells(pool.take(sample(len(pool), _PICTURES_JUDGED)), self.columns).pixels()
        except (
            InputError
        ):  # Some column is too untidy to read from a few rows, as pixels never are.
            return None
        return pictures.picture_width(pictures.Shading(pixels)(pixels))


def _natural_views(columns: Columns) -> list[list[int]]:
    texts, others = columns.having(Role.TEXT), columns.having(*_TABULAR)
    each_text = [[i] for i in texts] if 1 < len(texts) <= _MAX_TEXT_VIEWS else []
    return [*each_text, others] if texts and others else each_text


def _extended(identities: list[bytes], numbers: Ints) -> list[bytes]:
    return [row + number.tobytes() for row, number in zip(identities, numbers, strict=True)]

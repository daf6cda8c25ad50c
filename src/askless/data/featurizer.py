"""From a pool's cells to features, in the same way for the pool and for any later rows."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from askless.arrays import Floats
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
from askless.data.embeddings import embedding_columns
from askless.data.features import Features, View, fingerprints, mixed, spread
from askless.data.hashes import digests
from askless.data.pool import OnProgress, Pool
from askless.data.vision import ImageBlock
from askless.errors import InputError

_MAX_PLAIN_WIDTH = 200  # Wider tables are projected, and wider sparse ones count as words.
_WEIGHT = 12  # Beside a table, the text, an image or an embedding weighs as this many columns.
_TOPICS_FOR_TREES = 16
_MAX_TEXT_VIEWS = 4
_EDGES_SHARE = 0.85
_ROWS_JUDGED = 500
_ENCODED_PART, _PART_CELLS = 2_048, 9_000_000
# Rows that hold only means are moved a typical distance from all others, to be no one's like.
_APART = np.float32(0.5**0.5)
_TABULAR = (Role.NUMBER, Role.CATEGORY)

Read = tuple[Features, np.ndarray]  # With, for each row, 64 bits that only its copies share.


@dataclass(frozen=True)
class Source:
    """What is seen of the rows' text, of one of their images, or of one of their embeddings."""

    points: Floats
    copies: np.ndarray
    words: View | None = None
    parts: tuple[View, ...] = ()


class Featurizer:
    """Fitted on a pool, whose `features` and `copies` it holds. `transform` reads new rows.

    Rows share a number in `copies` when their features come from equal cells, letter case and
    spacing apart. `views` are groups of columns, by position: unless given, each text, and the
    other columns together. `own` is a matrix of the user's features for the same rows.
    `encoder` names a pretrained model, as `hub.canonical` returns it.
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
        self.columns, self._encoder = columns, encoder
        self._is_sparse = sparse.issparse(pool.cells) and len(pool.names) > _MAX_PLAIN_WIDTH
        self._picture, self._embeddings = self._make_out_numbers(pool)
        loose = {i for group in self._embeddings for i in group}
        self._tabular = [i for i in columns.having(*_TABULAR) if i not in loose]
        self._embeddings += [[i] for i in columns.having(Role.EMBEDDING)]
        self._views = views or self._natural_views()
        self._fitted: dict[object, Any] = {}
        self.features, self.copies = self._read(pool, on_progress, cache or Cache())
        self._own = None
        if own is not None:
            self._own = Featurizer(Pool(own), assign_pool_roles(Pool(own), {}, ()))
            self.features = self.features.beside(self._own.features, own)
            self.copies = _together(self.copies, self._own.copies)

    def without_rows(self) -> "Featurizer":
        """Return one that reads other rows alike, and holds none of the pool's."""
        twin = copy.copy(self)
        twin.features, twin.copies = self.features[np.arange(0)], self.copies[:0].copy()
        twin._own = self._own and self._own.without_rows()
        return twin

    @property
    def encodes(self) -> bool:
        """Whether rows go through a network or are opened as files, which is worth caching."""
        return self._has(Role.IMAGE) or (self._has(Role.TEXT) and self._fitted["text"].encodes)

    @property
    def part_rows(self) -> int:
        """How many rows to read at once, so that a part is small and soon done."""
        if self.encodes:
            return _ENCODED_PART
        return int(
            np.clip(
                _PART_CELLS // (len(self.columns.names) + self.features.dense.shape[1]),
                1_024,
                32_768,
            )
        )

    def transform(self, rows: Pool, own: Any = None) -> Features:
        return self.read(rows, own)[0]

    def read(self, rows: Pool, own: Any = None, cache: Cache | None = None) -> Read:
        if (own is None) != (self._own is None):
            raise InputError(
                "Pass features= for new rows if, and only if, the labelled ones had it."
            )
        features, copies = self._read(rows, None, cache or Cache())
        if self._own is None:
            return features, copies
        theirs, their_copies = self._own.read(Pool(own))
        return features.beside(theirs, own), _together(copies, their_copies)

    def _step(self, key: object, fit: Any, *data: Any) -> Any:
        """Return a step of the pipeline. The first rows through it, the pool's, fit it."""
        if key not in self._fitted:
            self._fitted[key] = fit(*data)
        return self._fitted[key]

    def _read(self, rows: Pool, on_progress: OnProgress | None, cache: Cache) -> Read:
        cells = Cells(rows, self.columns, keep_sparse=self._is_sparse)
        if self._is_sparse:
            read = self._read_counts(cells)
        elif self._picture:
            read = self._read_pictures(cells, *self._picture)
        else:
            read = self._read_table(cells)
        sources = {tuple(group): self._read_embedding(cells, group) for group in self._embeddings}
        for i in self.columns.having(Role.IMAGE):
            sources[i,] = self._read_images(cells, i, on_progress, cache)
        texts = [self._read_texts(cells, on_progress, cache)] if self._has(Role.TEXT) else []
        for n_before, source in enumerate([*sources.values(), *texts]):
            read = self._add(read, source, n_before)
        features, copies = read
        views = [view for group in self._views for view in self._read_group(cells, group, sources)]
        return replace(features, parts=(*features.parts, *views)), copies

    def _read_table(self, cells: Cells) -> Read:
        table = self._scaled(cells, self._tabular)
        dense = self._points("table", table)
        dense = self._points("whitened", self._step("whitening", Whitening, dense)(dense))
        kept = table if len(self._tabular) <= _MAX_PLAIN_WIDTH else table[:, :0].copy()
        # A table may pass for an embedding, so trees still get its columns one by one.
        if len(self._tabular) < len(every := self.columns.having(*_TABULAR)) <= _MAX_PLAIN_WIDTH:
            kept = self._scaled(cells, every)
        return Features(dense, None, kept), fingerprints(table)

    def _read_pictures(self, cells: Cells, columns: list[int], width: int) -> Read:
        pixels = cells.pixels(columns)
        pixels = self._step("shading", pictures.Shading, pixels)(pixels)
        shades = self._points("shades", pixels)
        edges = self._points("edges", unit_rows(pictures.edges(pixels, width)))
        kept = pixels if pixels.shape[1] <= _MAX_PLAIN_WIDTH else pixels[:, :0].copy()
        features = Features(mixed(shades, edges, _EDGES_SHARE), None, kept, (shades,))
        return features, fingerprints(pixels)

    def _read_counts(self, cells: Cells) -> Read:
        matrix = cells.counts(self.columns.having(Role.NUMBER))
        words = unit_rows(matrix)
        topics = unit_rows(self._step("topics", Projection, words, 128)(words))
        copies = fingerprints(matrix)
        return Features(self._standardise("meaning", topics), words, topics[:, :0]), copies

    def _read_embedding(self, cells: Cells, columns: list[int]) -> Source:
        """Move and scale it as a whole, which keeps its distances."""
        key = "embedding", columns[0]
        vectors = cells.embeddings(columns, self._fitted.get((*key, "width")))
        self._fitted[*key, "width"] = vectors.shape[1]
        filled = self._filled(key, vectors)
        is_missing = False if filled is vectors else np.isnan(vectors).all(axis=1)
        return Source(self._set_apart(key, filled, is_missing), fingerprints(vectors))

    def _read_images(
        self, cells: Cells, i: int, on_progress: OnProgress | None, cache: Cache
    ) -> Source:
        paths, sums = cells.files(i, cache)
        block = self._step(i, ImageBlock, self.columns.names[i], paths, self._encoder)
        seen = block.read(paths, sums, on_progress, cache)
        shades, edges, meaning = (self._filled((i, part), x) for part, x in enumerate(seen))
        shades, edges = self._points((i, "shades"), shades), self._points((i, "edges"), edges)
        points, part = mixed(shades, edges, _EDGES_SHARE), shades
        if meaning.shape[1]:
            meaning, part = self._standardise((i, "meaning"), meaning), points
            # The encoder learned from photographs, and makes less of a digit than its edges do.
            points = mixed(meaning, part, 0.5) if block.are_glyphs else meaning
        points, part = (
            np.hstack([view, _APART * np.isnan(seen[0][:, :1])]) for view in (points, part)
        )
        kinds = np.where(sums, sums, digests(ascii(path).encode() for path in paths))
        return Source(points, kinds, parts=(part,))

    def _read_texts(self, cells: Cells, on_progress: OnProgress | None, cache: Cache) -> Source:
        distinct, text_of = cells.texts(self.columns.having(Role.TEXT))
        block = self._step("text", TextBlock, distinct, self._encoder)
        dense, counts = block.read(distinct, on_progress, cache)
        meaning, *parts = (self._standardise(("text", i), x[text_of]) for i, x in enumerate(dense))
        words, *more = (view[text_of] for view in counts)
        copies = digests(text.encode() for text in distinct)[text_of]
        return Source(meaning, copies, words, (*parts, *more))

    def _add(self, read: Read, source: Source, n_before: int) -> Read:
        features, copies = read
        share = _WEIGHT / (_WEIGHT * (1 + n_before) + len(self._tabular))
        dense = mixed(features.dense, source.points, share) if share < 1 else source.points
        table = features.table
        if table.shape[1]:
            project = self._step(("topics", n_before), Projection, source.points, _TOPICS_FOR_TREES)
            table = np.hstack([table, 0.5 + project(source.points)])
        added = Features(dense, source.words, table, (*features.parts, *source.parts))
        return added, _together(copies, source.copies)

    def _read_group(
        self, cells: Cells, group: list[int], sources: dict[tuple[int, ...], Source]
    ) -> Iterator[View]:
        """Yield a view of each image and embedding in the group, of its texts, and of the rest."""
        for columns, source in sources.items():
            if set(columns) <= set(group):
                yield source.points
                group = sorted(set(group) - set(columns))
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

    def _standardise(self, key: object, points: Floats, out: Floats | None = None) -> Floats:
        centre, scale = self._step(key, lambda: (points.mean(axis=0), spread(points)))
        points = np.subtract(points, centre, out=out)
        points /= scale
        return np.asarray(points)

    def _set_apart(self, key: object, vectors: Floats, is_missing: Any) -> Floats:
        points = np.empty((len(vectors), vectors.shape[1] + 1), np.float32)
        self._standardise(key, vectors, points[:, :-1])
        points[:, -1] = _APART * is_missing
        return points

    def _filled(self, key: object, vectors: Floats) -> Floats:
        """Put each column's mean where it has no number."""
        is_known = np.isfinite(vectors)
        means = self._step(
            (key, "means"),
            lambda: (
                vectors.mean(0)
                if is_known.all()
                else vectors.sum(0, where=is_known) / is_known.sum(0).clip(1)
            ),
        )
        return vectors if is_known.all() else np.where(is_known, vectors, means.astype(np.float32))

    def _has(self, *roles: Role) -> bool:
        return bool(self.columns.having(*roles))

    def _make_out_numbers(self, pool: Pool) -> tuple[tuple[list[int], int] | None, list[list[int]]]:
        """Return the columns and width of the picture that the numbers are, or their embeddings."""
        numbers = self.columns.having(Role.NUMBER)
        if self._is_sparse or len(numbers) < pictures.LEAST_SIDE**2:
            return None, []
        cells = Cells(pool.take(sample(len(pool), _ROWS_JUDGED)), self.columns)
        try:
            if not self._has(Role.TEXT, Role.CATEGORY):
                pixels = cells.pixels(columns := cells.pixel_columns())
                if width := pictures.picture_width(pictures.Shading(pixels)(pixels)):
                    return (columns, width), []
            return None, embedding_columns(numbers, self.columns.names, cells.numbers)
        except InputError:  # Some column is too untidy to read from a few rows, as these never are.
            return None, []

    def _natural_views(self) -> list[list[int]]:
        texts = self.columns.having(Role.TEXT)
        each_text = [[i] for i in texts] if 1 < len(texts) <= _MAX_TEXT_VIEWS else []
        each_image = [[i] for i in self.columns.having(Role.IMAGE)]
        others = [group for group in (*self._embeddings, *each_image, self._tabular) if group]
        return [*each_text, *others] if len(others) + bool(texts) > 1 else each_text


def _together(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return fingerprints(np.column_stack([first, second.astype(np.uint64)]))

"""Numbers for a column of image files: what a pretrained encoder sees, and their own edges."""

import itertools
import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from askless.arrays import Floats, Ints
from askless.data import hub, images, pictures
from askless.data.blocks import sample, unit_rows
from askless.data.cache import Cache
from askless.data.hashes import digests
from askless.data.pool import OnProgress
from askless.data.transformer import Dino
from askless.errors import InputError
from askless.threads import side_by_side

if TYPE_CHECKING:
    from PIL.Image import Image

_SIDE, _SMALL_SIDE = 224, 112  # What the encoder sees. Its time goes with the area.
_TINY = 64
_EDGES_SIDE, _SHADES_SIDE = 28, 8
_N_SHADES = 3 * _SHADES_SIDE**2
_BATCH = 4
_N_JUDGED = 25
_N_NAMED = 10
# The colours of ImageNet, by which DINOv2's input was standardised.
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)

logger = logging.getLogger("askless")


class ImageBlock:
    """Fitted on the pool's files. `are_glyphs` if most are tiny and grey, as scanned digits are."""

    def __init__(self, column: str, paths: list[Path | None], encoder: str | None) -> None:
        images.require_pillow(column)
        self._column, self._known = column, dict[int, Floats]()
        named = [path for path in paths if path]
        judged = [*_readable([named[i] for i in sample(len(named), _N_JUDGED)])]
        if not (judged := judged or [*itertools.islice(_readable(named), 1)]):
            raise InputError(
                f"None of the images in column {column!r} can be read"
                f"{f': {_complaint(named[0])}' if named else ''}. Correct the paths, which start "
                "from the data file's folder, or leave the column out with --ignore."
            )
        size = np.median([max(image.size) for image in judged])
        is_grey = np.mean([np.ptp(np.asarray(image), axis=2).max() < 8 for image in judged]) > 0.5
        self.are_glyphs = bool(is_grey and size <= _TINY)
        self._side = _SMALL_SIDE if size <= _SMALL_SIDE else _SIDE
        self._network, version = load_network(encoder, self._side)
        self._version = f"{version} {self._side} {_EDGES_SIDE} {_SHADES_SIDE}"
        self._width = self._describe(judged[:1]).shape[1]

    def read(
        self,
        paths: list[Path | None],
        sums: np.ndarray,
        on_progress: OnProgress | None,
        cache: Cache,
    ) -> list[Floats]:
        """Return the shades, edges and meaning of files with these checksums, or NaN for each.

        Without an encoder, the meaning has no columns. An image of the pool is known by its
        checksum, under any name.
        """
        distinct, firsts, image_of = np.unique(sums, return_index=True, return_inverse=True)

        def describe(new: Ints) -> Floats:
            vectors = np.empty((len(new), self._width), np.float32)
            batches = np.array_split(np.arange(len(new)), -(-len(new) // _BATCH))
            files = ([(paths[i], sums[i]) for i in firsts[new[batch]]] for batch in batches)
            for batch, described in zip(batches, side_by_side(self._read, files), strict=True):
                vectors[batch] = described
                if on_progress:
                    on_progress("Looking at the images", int(batch[-1]) + 1, len(new))
            return vectors

        name = f"images-{digests([self._column.encode()])[0]:x}"
        vectors = cache.each(name, self._version, distinct, describe)
        self._known = self._known or dict(zip(distinct.tolist(), vectors, strict=True))
        vectors = vectors[image_of]
        _name_unreadable([paths[i] for i in np.flatnonzero(np.isnan(vectors[:, 0]))])
        return np.hsplit(vectors, [_N_SHADES, _N_SHADES + pictures.N_EDGES])

    def _read(self, files: list[tuple[Path | None, int]]) -> Floats:
        vectors, opened = np.full((len(files), self._width), np.nan, np.float32), {}
        for i, (path, checksum) in enumerate(files):
            if checksum in self._known:
                vectors[i] = self._known[checksum]
            elif path and checksum:
                with suppress(images.UnreadableError):
                    opened[i] = images.open_image(path, 2 * self._side)
        if opened:
            vectors[list(opened)] = self._describe(list(opened.values()))
        return vectors

    def _describe(self, opened: "list[Image]") -> Floats:
        def squares(side: int) -> Floats:
            """Squeezed and not cropped, since what decides the class may be at the edge."""
            return np.array([image.resize((side, side)) for image in opened], np.float32) / 255

        greys = squares(_EDGES_SIDE).mean(axis=3).reshape(len(opened), -1)
        parts = [squares(_SHADES_SIDE).reshape(len(opened), -1)]
        parts.append(unit_rows(pictures.edges(greys, _EDGES_SIDE)))
        if self._network:
            tokens = self._network((squares(self._side) - _MEAN) / _DEVIATION)
            parts += map(unit_rows, (tokens[:, 0], tokens[:, 1:].mean(axis=1)))
        return np.hstack(parts)


def _readable(paths: list[Path]) -> "Iterator[Image]":
    for path in paths:
        with suppress(images.UnreadableError):
            yield images.open_image(path, _SIDE)


def _complaint(path: Path) -> str:
    try:
        images.open_image(path, _TINY)
    except images.UnreadableError as error:
        return f"{path} {error}"
    return f"{path} has just changed"


def _name_unreadable(paths: list[Path | None]) -> None:
    if named := list(dict.fromkeys(filter(None, paths))):
        more = f"; and {len(named) - _N_NAMED:,} more" if len(named) > _N_NAMED else ""
        logger.warning(
            "Images that cannot be read: %s%s. Their rows stay, and are labelled without them.",
            "; ".join(map(_complaint, named[:_N_NAMED])),
            more,
        )


def load_network(encoder: str | None, side: int) -> tuple[Dino | None, str]:
    """Return the user's `encoder` or, if it can be had, the usual one; and its version."""
    if encoder == hub.NO_MODEL:
        return None, ""
    chosen = hub.chosen(encoder, for_images=True)
    model = chosen or hub.IMAGES
    try:
        return Dino(model.file(hub.WEIGHTS), model.config, side), model.version
    except Exception as error:
        if chosen:
            raise hub.unusable(model.source, error) from None
        hub.do_without(model, error, "images are compared by their colours and edges")
        return None, ""

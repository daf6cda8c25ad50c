"""Cells that name image files: telling them apart, knowing when a file changes, and opening it."""

import hashlib
import importlib.util
import os
import re
import stat
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from askless.arrays import Ints
from askless.data.cache import Cache
from askless.data.tables import as_text, is_text, some_filled
from askless.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

CHECKSUM = "askless_checksum"  # Of a row's image files, so that a replaced file is an edited row.
FOLDER = "askless_folder"  # Where its paths start, so that it can teach a project elsewhere.
SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".gif", ".webp", ".avif", ".bmp", ".tif", ".tiff")
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP", "TIFF")
_SIGNATURE = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8|RIFF.{4}WEBP|II\*\0|MM\0\*", re.DOTALL)
_NEARLY_WHITE = 230


class UnreadableError(Exception):
    """An image cannot be shown or learned from. The message completes "The file ..."."""


def is_image(name: str) -> bool:
    return name.strip().lower().endswith(SUFFIXES)


def locate(cell: str, folder: Path) -> Path:
    """Return the file that a cell names. A relative path may have been written on Windows."""
    path = folder / cell.strip()
    return folder / cell.strip().replace("\\", "/") if "\\" in cell and not _stamp(path) else path


def names_images(column: pa.ChunkedArray, folder: Path, least_share: float = 0.9) -> bool:
    """Say whether most filled cells end like an image's name, and some such file exists.

    Without such endings, the first few must name files that start as images do.
    """
    cells = some_filled(column) if is_text(column) else []
    if not (names := [cell for cell in cells if is_image(cell)]):
        return bool(cells) and all(_starts_as_image(locate(cell, folder)) for cell in cells[:3])
    is_usual = len(names) >= least_share * len(cells)
    return is_usual and any(_stamp(locate(name, folder)) for name in names)


def _starts_as_image(path: Path) -> bool:
    if not _stamp(path) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return _SIGNATURE.match(file.read(12)) is not None


def has_pillow() -> bool:
    return importlib.util.find_spec("PIL") is not None


def require_pillow(column: str) -> None:
    if not has_pillow():
        raise InputError(
            f"Column {column!r} names images, and reading them needs an optional extra. "
            'In askless\'s own folder, run: pip install ".[images]"'
        )


def with_checksums(table: Any, folder: Path, cache: Cache) -> Any:
    """Add `CHECKSUM` and `FOLDER` to a table that names images. Anything else is left alone."""
    if not isinstance(table, pa.Table):
        return table
    # However few of its cells name images, the user may say that a column does.
    columns = [column for column in table.columns if names_images(column, folder, least_share=0)]
    if not columns:
        return table
    cells = [cell for column in columns for cell in as_text(column).to_pylist()]
    sums = checksums([locate(cell, folder) for cell in cells], cache).reshape(len(columns), -1)
    table = table.drop_columns([name for name in (CHECKSUM, FOLDER) if name in table.column_names])
    table = table.append_column(CHECKSUM, pa.array(" ".join(map(spelled, row)) for row in sums.T))
    return table.append_column(FOLDER, pa.repeat(str(folder.absolute()), len(table)))


def spelled(checksum: int) -> str:
    """Write a checksum so that no spreadsheet takes it for a number."""
    return f"x{checksum:016x}"


def checksums(paths: Sequence[Path | None], cache: Cache) -> np.ndarray:
    """Return 64 bits of each file's SHA-256, or 0. A file that was not touched is not reread."""
    stamps = [_stamp(path) if path else 0 for path in paths]

    def read(rows: Ints) -> np.ndarray:
        with ThreadPoolExecutor(pa.cpu_count()) as workers:
            files = (paths[row] if stamps[row] else None for row in rows)
            return np.fromiter(workers.map(_checksum, files), np.uint64)

    return cache.each("checksums", "", np.array(stamps, np.uint64), read)


def _checksum(path: Path | None) -> int:
    if path is None:
        return 0
    try:
        with path.open("rb") as file:
            return _bits(hashlib.file_digest(file, "sha256"))
    except OSError:
        return 0


def as_recorded(cell: str, folder: Path, recorded: str) -> tuple[Path | None, int]:
    """Find the file on which an answer was given, by its row's `FOLDER` and `CHECKSUM`.

    Return it with its checksum. Whatever has taken its name since is another image, and gives None.
    """
    path = locate(cell, folder)
    if spelled(checksum := int(checksums([path], Cache())[0])) in recorded:
        return path, checksum
    return None, 0 if " " in recorded else int(recorded.removeprefix("x"), 16)


def _stamp(path: Path) -> int:
    """Return a number that changes whenever a file is written or replaced, or 0 if it is none."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return 0
    facts = str(path), status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
    return _bits(hashlib.sha256(ascii(facts).encode())) if stat.S_ISREG(status.st_mode) else 0


def _bits(digest: Any) -> int:
    return int.from_bytes(digest.digest()[:8])


def open_image(path: Path, side: int) -> "Image":
    """Return a file's first frame, upright and in RGB, shrunk to fit a square of this side."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    # Pillow warns of a 100-megapixel photograph, and refuses only what is twice as large.
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
    if not _stamp(path):
        raise UnreadableError("is missing")
    try:
        with Image.open(path, formats=_FORMATS) as image:
            image.draft("RGB", (side, side))  # A JPEG can be decoded at a fraction of its size.
            shown = _in_eight_bits(image)
            mode = "RGBA" if shown.has_transparency_data else "RGB"
            shown = shown if shown.mode == mode else shown.convert(mode)
            shown.thumbnail((side, side))
            shown = ImageOps.exif_transpose(shown)
    except PermissionError:
        raise UnreadableError("may not be read") from None
    except UnidentifiedImageError:
        raise UnreadableError("is not an image") from None
    except Image.DecompressionBombError:
        raise UnreadableError("has too many pixels") from None
    except Exception:  # Decoders raise all kinds.
        raise UnreadableError("is damaged") from None
    shown.info.clear()
    return _opaque(shown) if shown.mode == "RGBA" else shown


def _in_eight_bits(image: "Image") -> "Image":
    """Stretch deep greys, as from a microscope, over 0 to 255. Pillow would clip them to white."""
    from PIL import Image

    if image.mode[0] not in "IF":
        return image
    greys = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    return Image.fromarray(((greys - greys.min()) * (255 / (np.ptp(greys) or 1))).astype(np.uint8))


def _opaque(image: "Image") -> "Image":
    """Lay a transparent image on white or, if it is itself white, on black."""
    from PIL import Image, ImageStat

    visible = ImageStat.Stat(image.convert("L"), image.getchannel("A"))
    is_white = visible.count[0] and visible.mean[0] > _NEARLY_WHITE and visible.stddev[0] < 10
    backdrop = Image.new("RGB", image.size, "black" if is_white else "white")
    backdrop.paste(image, mask=image)
    return backdrop

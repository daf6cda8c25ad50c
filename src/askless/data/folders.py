"""A folder of images or text files, as a table with a row a file."""

import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa

from askless.data import datasets
from askless.data.images import SUFFIXES, is_image
from askless.errors import InputError

_DOCUMENT_SUFFIXES = (".txt", ".text", ".md", ".rst")
_N_NOTES = 2  # Such as a README and a licence.
_LITTER = ("__macosx", "thumbs.db", "desktop.ini")

logger = logging.getLogger("askless")


def listing(folder: Path) -> list[str]:
    return sorted(_walk(folder, ()))


def parquet_files(names: list[str]) -> list[str]:
    """Return a folder's Parquet files, unless they only accompany its images or texts."""
    found = datasets.among(names)
    n_others = sum(is_image(name) or name.lower().endswith(_DOCUMENT_SUFFIXES) for name in names)
    return found if n_others <= len(found) + _N_NOTES else []


def read_folder(folder: Path, names: list[str], read_text: Callable[[Path], str]) -> pa.Table:
    """Return each file's path from `folder`, its subfolder if there are any, and its text.

    The rows are the images, even if each has a caption beside it, or else the text files.
    """
    images = [name for name in names if is_image(name)]
    documents = [name for name in names if name.lower().endswith(_DOCUMENT_SUFFIXES)]
    rows = documents if len(documents) > 2 * len(images) else images
    if not rows:
        raise InputError(
            f"The folder {str(folder)!r} holds no images ({' '.join(SUFFIXES)}), no text files "
            f"({' '.join(_DOCUMENT_SUFFIXES)}) and no Parquet. Name one data file."
        )
    if others := sorted(set(names) - set(rows)):
        kind = "images" if rows is images else "text files"
        logger.warning(
            "Only the %s in %s are rows. Other files: %s, such as %s.",
            *(kind, folder, f"{len(others):,}", others[0]),
        )
    columns = {"file": rows}
    if any(subfolders := [name.rpartition("/")[0] for name in rows]):
        columns["folder"] = subfolders
    if rows is documents:
        columns["text"] = [_text_of(folder / name, read_text) for name in rows]
    return pa.table({name: pa.array(cells, pa.large_string()) for name, cells in columns.items()})


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[str]:
    """Yield the paths of all files but hidden ones. Links are followed, though not in a circle."""
    if (real := folder.resolve()) in above:
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise InputError(
            f"The folder {str(folder)!r} cannot be listed ({error.strerror}). "
            "Change its permissions, or move it out."
        ) from None
    for entry in entries:
        if entry.name.startswith(".") or entry.name.lower() in _LITTER:
            continue
        if entry.name != entry.name.encode(errors="replace").decode():
            logger.warning("%a is left out, as its name is not in UTF-8. Rename it.", entry.path)
        elif entry.is_dir():
            inside = _walk(folder / entry.name, (*above, real))
            yield from (f"{entry.name}/{name}" for name in inside)
        else:
            yield entry.name


def _text_of(path: Path, read_text: Callable[[Path], str]) -> str:
    try:
        if not path.is_file():
            raise InputError("It is not a file, or is a link to none.")
        return read_text(path)
    except (InputError, OSError) as error:
        logger.warning("%s cannot be read, so its row has no text. %s", path, error)
        return ""

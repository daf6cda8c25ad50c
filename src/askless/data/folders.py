"""A folder of images or text files, as a table with a row a file."""

import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa

from askless.data.images import is_image
from askless.errors import InputError

DOCUMENT_SUFFIXES = (".txt", ".text", ".md", ".rst")

logger = logging.getLogger("askless")


def read_folder(folder: Path, read_text: Callable[[Path], str]) -> pa.Table:
    """Return each file's path from `folder`, its subfolder if there are any, and its text.

    The rows are the images or the text files, whichever are more, in the order of their paths.
    """
    names = sorted(_walk(folder))
    images = [name for name in names if is_image(name)]
    documents = [name for name in names if name.lower().endswith(DOCUMENT_SUFFIXES)]
    rows = max(images, documents, key=len)
    if not rows:
        raise InputError(
            f"The folder {str(folder)!r} holds no images and no text files. "
            "Name one that does, or name a data file."
        )
    columns = {"file": rows}
    if any(subfolders := [name.rpartition("/")[0] for name in rows]):
        columns["folder"] = subfolders
    if rows is documents:
        columns["text"] = [read_text(folder / name) for name in rows]
    return pa.table(columns)


def _walk(folder: Path) -> Iterator[str]:
    for parent, subfolders, files in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        yield from (Path(parent, name).relative_to(folder).as_posix() for name in files)

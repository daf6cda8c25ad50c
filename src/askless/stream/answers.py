"""A stream's answers as people type them, in a column of its rows or in a file of their own."""

import json
import logging
from pathlib import Path
from typing import Any

from askless.data.feed import Mark, below, resumed
from askless.data.formulas import unescape
from askless.data.reading import Reading
from askless.data.scanning import Block
from askless.data.tables import ADDED as EXPORTED
from askless.data.tables import locate, spelling
from askless.errors import InputError
from askless.log.classes import MAX_CLASSES, UNSURE, is_blank
from askless.stream.iwal import IWAL
from askless.stream.outlet import ADDED

logger = logging.getLogger("askless")

ID, LABEL = ADDED[0], EXPORTED[0]


class Labels:
    """Takes the ways in which people type a class as the one that came first."""

    def __init__(self, stream: IWAL) -> None:
        self._classes = {spelling(value): value for value in stream.classes_.tolist()}
        self._typed: dict[str, Any] = {"?": UNSURE}

    def __call__(self, block: Block, i: int, name: str, cell: str) -> Any:
        if cell not in self._typed and not is_blank(cell):
            label: Any = unescape(cell.strip())
            if block.written:  # In JSON, a class may be a number or a boolean.
                value = json.loads(block.written[i]).get(name)
                label = value if isinstance(value, int | float) else label
            if not is_blank(label):
                if len(self._classes) >= MAX_CLASSES and spelling(label) not in self._classes:
                    raise InputError(
                        f"{label!r} is one class more than the limit of {MAX_CLASSES:,}. "
                        f"Check that {name!r} holds classes, not free text or measurements."
                    )
                self._typed[cell] = self._classes.setdefault(spelling(label), label)
        return self._typed.get(cell)


class LateAnswers:
    """A file of answers, which may grow or be saved again while the stream runs."""

    def __init__(self, path: Path, stream: IWAL, labels: Labels) -> None:
        if path.exists() and not path.is_file():
            raise InputError(f"{str(path)!r} is not a plain file. Add answers to the end of one.")
        if not path.exists():
            logger.warning("There is no file %r yet. It will be read when it appears.", str(path))
        self._path, self._stream, self._labels = path, stream, labels
        self._mark, self._version = Mark(), (0, 0, False)

    def collect(self, *, is_growing: bool) -> None:
        if not self._path.is_file():
            return
        status = self._path.stat()
        version = status.st_size, status.st_mtime_ns, is_growing
        if version == self._version or not status.st_size:
            return
        self._version = version
        feed, self._mark = resumed(self._path, Reading(), self._mark, is_growing=is_growing)
        id_place, label_place = locate(feed.names, [ID, LABEL])
        for block in filter(None, below(feed, self._mark.n_rows)):
            if id_place is None or label_place is None:
                raise InputError(
                    f"{feed.name} needs two columns: {ID}, as the stream wrote it, and {LABEL}."
                )
            ids, cells = block.cells([id_place]), block.cells([label_place])
            for i, cell in enumerate(cells):
                if (label := self._labels(block, i, feed.names[label_place], cell)) is not None:
                    self._tell(ids[i].strip().removesuffix(".0"), label, block.lines[i])
            self._mark = self._mark.after(block)

    def _tell(self, row_id: Any, label: Any, line: int) -> None:
        try:
            if not (row_id.isascii() and row_id.isdigit()):
                raise InputError(f"{row_id!r} is no row's number. Copy {ID} from the output.")
            self._stream.tell(int(row_id), label)
        except InputError as error:
            raise InputError(f"Line {line} of {self._path.name}: {error}") from None

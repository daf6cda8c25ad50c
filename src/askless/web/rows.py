"""Rows as the page shows them. Every cell is text, since JSON has no NaN, bytes or big integers."""

import hashlib

from askless.data.columns import Role
from askless.data.images import CHECKSUM
from askless.data.tables import cell_text
from askless.job.questions import Question
from askless.labeler import Labeler
from askless.log.classes import is_blank
from askless.searching import visible
from askless.web.form import Json

_SHORT = 60
_PREVIEW = 240


class Rows:
    def __init__(self, labeler: Labeler, images: list[int]) -> None:
        self._pool, self._roles = labeler.pool, visible(labeler)
        self._images = {self._pool.names[i]: i for i in images}

    def card(self, row: int, question: int | None = None, note: str = "") -> Json:
        """Return all that the page needs to ask about a row."""
        cells, images = self._cells(row), self.images(row)
        fields = [
            {"name": name, "text": text, "kind": self._kind(name, text)}
            | ({"kind": "image", "image": images[name]} if name in images else {})
            for name, text in cells.items()
        ]
        seen = self._digest(row, cells)
        return {"id": question, "row": row, "seen": seen, "fields": fields, "note": note}

    def images(self, row: int) -> dict[str, str]:
        """Return the address of each image that a row names, by column."""
        cells = self._pool.values(row) if self._images else {}
        return {name: f"image/{row}/{i}" for name, i in self._images.items() if _text(cells[name])}

    def asking(self, question: Question, note: str) -> Json:
        """Return a question's card. That of a comparison holds the other row's."""
        card = self.card(question.row, question.id, note)
        if question.other is None:
            return card
        seen = self.digest(question.row, question.other)
        other, toward = self.card(question.other), str(question.toward)
        return {**card, "other": other, "toward": toward, "seen": seen}

    def digest(self, *rows: int | None) -> str:
        """Return a card's `seen`, by which an answer proves which cells it was given for."""
        return "".join(self._digest(row, self._cells(row)) for row in rows if row is not None)

    def preview(self, row: int) -> str:
        cells = {name: text for name, text in self._cells(row).items() if text}
        prose = [
            text
            for name, text in cells.items()
            if name in self._images or self._kind(name, text) == "prose"
        ]
        return " · ".join(prose or (f"{name} {text}" for name, text in cells.items()))[:_PREVIEW]

    def _cells(self, row: int) -> dict[str, str]:
        values = self._pool.values(row)
        return {name: _text(values[name]) for name in self._roles}

    def _digest(self, row: int, cells: dict[str, str]) -> str:
        files = self._pool.values(row)[CHECKSUM] if CHECKSUM in self._pool.names else ""
        seen = repr((sorted(cells.items()), files))
        return hashlib.blake2b(seen.encode(), digest_size=8).hexdigest()

    def _kind(self, name: str, text: str) -> str:
        role = self._roles[name]
        if role is Role.IGNORED:
            return "ignored"
        return "prose" if role is Role.TEXT or len(text) > _SHORT or "\n" in text else "fact"


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if is_blank(value) else cell_text(value)

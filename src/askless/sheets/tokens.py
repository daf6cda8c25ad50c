"""What a sheet's askless_question cells hold, and what a project remembers of each question.

A token names a row by its content, not by its position or its question's id. So it finds the same
row after the data is re-sorted or extended, and no row at all in other data. It starts with a
letter, which keeps a spreadsheet from taking it for a number or a date.
"""

import re
from collections import defaultdict

import numpy as np
import pyarrow as pa

from askless import events as ev
from askless.catalogue import loosely
from askless.classes import CANNOT_TELL, UNSURE
from askless.data.hashes import match, row_hashes
from askless.data.pool import Pool
from askless.data.tables import find_column, locate
from askless.errors import InputError
from askless.result import Job

QUESTION, LABEL, NOTE = "askless_question", "askless_label", "askless_note"
VIA = "sheet"
# The row's hash, its place among identical rows, and the answers that preceded the sheet, if any.
_TOKEN = re.compile(r"q([0-9a-f]{16})-([1-9]\d{0,9})(?:-(\d{1,9}))?")


class Register:
    """A project at one moment, looked up by position in the data."""

    def __init__(self, job: Job) -> None:
        if job.opened.hashes is None:
            raise InputError("Sheets need a project to come back to. Pass project=PATH.")
        self._log, self._order, self._hashes = job.log, job.opened.order, job.opened.hashes
        self._job, self._row_at = job, job.opened.row_at
        self._by_hash = np.argsort(self._hashes, kind="stable")
        self._sorted = self._hashes[self._by_hash]

        self._answers: dict[int | None, list[ev.Answered]] = defaultdict(list)
        self._notes: dict[int | None, list[str]] = defaultdict(list)
        self._names = defaultdict(set, {CANNOT_TELL: {UNSURE.value}})
        for event in job.log.events:
            match event:
                case ev.Answered(question):
                    self._answers[question].append(event)
                case ev.Noted(question, text):
                    self._notes[question].append(loosely(text))
                case ev.Named(label, value):
                    self._names[label].add(loosely(value))

    def token(self, position: int) -> str:
        row = self._row_at[position]
        twins = self._rows_with(self._hashes[row])
        token = f"q{self._hashes[row]:016x}-{np.searchsorted(twins, row) + 1}"
        n_earlier = len(self._answers[self.question(position)])
        return f"{token}-{n_earlier}" if n_earlier else token

    def find_all(self, tokens: list[str], sheet: pa.Table) -> list[tuple[int, int] | None]:
        """Return the position of each token's row, and how many answers came before the token."""
        parsed = [_TOKEN.fullmatch(token.strip().lower()) for token in tokens]
        parts = {line: found for line, found in enumerate(parsed) if found}
        digests = {line: np.uint64(int(found[1], 16)) for line, found in parts.items()}
        positions = {}
        for line, found in parts.items():
            if (nth := int(found[2])) <= len(twins := self._rows_with(digests[line])):
                positions[line] = int(self._order[twins[nth - 1]])
        positions |= self._by_id({x: d for x, d in digests.items() if x not in positions}, sheet)
        return [
            (positions[line], int(parts[line][3] or 0)) if line in positions else None
            for line in range(len(tokens))
        ]

    def _by_id(self, digests: dict[int, np.uint64], sheet: pa.Table) -> dict[int, int]:
        """Find edited rows by the sheet's ids, if this very project once had them as they were."""
        pool, name = self._job.pool, self._job.opened.choices.id_column
        if not digests or name is None or (column := locate(sheet.column_names, [name])[0]) is None:
            return {}
        earlier = np.concatenate([self._hashes, *self._job.opened.earlier_hashes()])
        lines = np.array([*digests])[np.isin([*digests.values()], earlier)]
        wanted = row_hashes(Pool(sheet.take(lines)), [column])
        positions = match(wanted, row_hashes(pool, [find_column(pool.names, name)]))
        return {x: at for x, at in zip(lines.tolist(), positions.tolist(), strict=True) if at >= 0}

    def question(self, position: int) -> int | None:
        return self._log.question_of.get(int(self._row_at[position]))

    def answer(self, position: int) -> object:
        """Return the row's answer, or None."""
        if (question := self.question(position)) is None:
            return None
        return self._log.classes.value_of(int(self._log.questions["answer"][question]))

    def note(self, position: int) -> str:
        question = self.question(position)
        return "" if question is None else self._log.notes.get(question, "")

    def has_heard(self, position: int, n_earlier: int, cell: str, value: object) -> bool:
        """Tell whether a sheet may have given this cell, or its class, since its token was made."""
        if (question := self.question(position)) is None:
            return False
        names = {loosely(cell), loosely(UNSURE.value if value is UNSURE else value)}
        # An answer carried over from an earlier version of the data has left its history behind.
        is_carried = self._log.questions["kind"][question] in (ev.Kind.GIVEN, ev.Kind.CARRIED)
        return (is_carried and not n_earlier) or any(
            event.via == VIA and names & self._names[event.label]
            for event in self._answers[question][n_earlier:]
        )

    def has_noted(self, position: int, text: str) -> bool:
        return loosely(text) in self._notes[self.question(position)]

    def _rows_with(self, digest: np.uint64) -> np.ndarray:
        start, end = (np.searchsorted(self._sorted, digest, side) for side in ("left", "right"))
        return self._by_hash[start:end]

"""What a sheet's askless_question cells hold, and what a project remembers of each question.

A token names a row by its content, not by its position or its question's id. So it finds the same
row after the data is re-sorted or extended, and no row at all in other data. It starts with a
letter, which keeps a spreadsheet from taking it for a number or a date: q, or s for a row that a
search found. A comparison's token names both rows.
"""

import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from askless.arrays import Ints
from askless.data.hashes import digests, match, row_hashes
from askless.data.pool import Pool
from askless.data.tables import find_column, locate
from askless.errors import InputError
from askless.job.result import Job
from askless.log import events as ev
from askless.log.classes import CANNOT_TELL, UNSURE
from askless.log.comparisons import ANSWERS
from askless.project.catalogue import loosely

QUESTION, LABEL, NOTE = "askless_question", "askless_label", "askless_note"
ASKS = "askless_asks"
VIA, VIA_SEARCH = "sheet", "search sheet"
# A row's hash and its place among identical rows; in a comparison, the same for the other row; and
# the answers that preceded the sheet, if any.
_ROW = r"([0-9a-f]{16})-([1-9]\d{0,9})"
_TOKEN = re.compile(rf"[qs]{_ROW}(?:v{_ROW})?(?:-(\d{{1,9}}))?")


class Subject(NamedTuple):
    """What a line asks about: the position of a row, and of any row that it is compared with."""

    row: int
    other: int | None = None


Place = tuple[Subject, int]  # With the number of answers that came before the line was written.


def via(token: str) -> str:
    return VIA_SEARCH if token.lower().startswith("s") else VIA


class Register:
    """A project at one moment, looked up by position in the data."""

    def __init__(self, job: Job) -> None:
        if job.opened.hashes is None:
            raise InputError("Sheets need a project to come back to. Pass project=PATH.")
        self._log, self._order, self._hashes = job.log, job.opened.order, job.opened.hashes
        self._job, self._row_at = job, job.opened.row_at
        self._sorted = np.sort(self._hashes)
        self._pairs = {
            Subject(*self._order[job.log.rows_of(question)].tolist()): question
            for question in job.log.compared
        }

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

    def token(self, subject: Subject, *, is_found: bool = False, is_veiled: bool = False) -> str:
        """`is_veiled` hides which rows are equal, where the expert may see none of their cells."""
        rows = [self._row_at[position] for position in subject if position is not None]
        token = ("s" if is_found else "q") + "v".join(self._name(row, is_veiled) for row in rows)
        n_earlier = len(self._answers[self.question(subject)])
        return f"{token}-{n_earlier}" if n_earlier else token

    def find_all(self, tokens: list[str], sheet: pa.Table) -> list[Place | None]:
        """Return what each token asks about, and how many answers came before it."""
        parsed = [_TOKEN.fullmatch(token.strip().lower()) for token in tokens]
        parts = {line: found for line, found in enumerate(parsed) if found}
        firsts = {line: self._position(*found.group(1, 2)) for line, found in parts.items()}
        lost = {line: _digest(parts[line][1]) for line, at in firsts.items() if at is None}
        firsts |= self._by_id(lost, sheet)
        places: list[Place | None] = [None] * len(tokens)
        for line, found in parts.items():
            other = self._position(*found.group(3, 4)) if found[3] else None
            if (row := firsts[line]) is not None:
                # A second row that has been edited is no row, so that pair was never asked.
                subject = Subject(row, -1 if found[3] and other is None else other)
                places[line] = subject, int(found[5] or 0)
        return places

    @cached_property
    def _by_hash(self) -> Ints:
        return np.argsort(self._hashes)

    @cached_property
    def _veiled(self) -> np.ndarray:
        """A hash for each row, of its own hash and its place among identical rows."""
        nth = np.empty_like(self._hashes)
        by_hash = np.argsort(self._hashes, kind="stable")
        nth[by_hash] = np.arange(len(nth)) - np.searchsorted(self._sorted, self._sorted)
        return digests(map(bytes, np.c_[self._hashes, nth].astype("<u8")))

    def _name(self, row: int, is_veiled: bool) -> str:
        if is_veiled:
            return f"{self._veiled[row]:016x}-1"
        digest, nth = self._hashes[row], 1
        if (
            np.searchsorted(self._sorted, digest, "right")
            > np.searchsorted(self._sorted, digest) + 1
        ):
            nth += int(np.searchsorted(self._rows_with(digest), row))
        return f"{digest:016x}-{nth}"

    def _position(self, digits: str, nth: str) -> int | None:
        if not len(twins := self._rows_with(_digest(digits))):
            twins = np.flatnonzero(self._veiled == _digest(digits))
        return int(self._order[twins[int(nth) - 1]]) if int(nth) <= len(twins) else None

    def _by_id(self, lost: dict[int, np.uint64], sheet: pa.Table) -> dict[int, int]:
        """Find edited rows by the sheet's ids, if this very project once had them as they were."""
        pool, name = self._job.pool, self._job.opened.choices.id_column
        if not lost or name is None or (column := locate(sheet.column_names, [name])[0]) is None:
            return {}
        earlier = np.concatenate([self._hashes, *self._job.opened.earlier_hashes()])
        lines = np.array([*lost])[np.isin([*lost.values()], earlier)]
        wanted = row_hashes(Pool(sheet.take(lines)), [column])
        positions = match(wanted, row_hashes(pool, [find_column(pool.names, name)]))
        return {x: at for x, at in zip(lines.tolist(), positions.tolist(), strict=True) if at >= 0}

    def question(self, subject: Subject) -> int | None:
        if subject.other is not None:
            return self._pairs.get(subject)
        return self._log.question_of.get(int(self._row_at[subject.row]))

    def question_id(self, subject: Subject) -> int | None:
        """Return the id by which a labeler knows the question, if it has been asked."""
        question = self.question(subject)
        return None if question is None else self._job.opened.first_id + question

    def answer(self, subject: Subject) -> object:
        """Return the answer that stands, or None."""
        if (question := self.question(subject)) is None:
            return None
        meaning = self._log.classes.value_of if subject.other is None else ANSWERS.get
        return meaning(self._log.answer_to(question))

    def note(self, subject: Subject) -> str:
        question = self.question(subject)
        return "" if question is None else self._log.notes.get(question, "")

    def has_heard(self, subject: Subject, n_earlier: int, cell: str, value: object) -> bool:
        """Tell whether a sheet may have given this cell, or its class, since its token was made."""
        if (question := self.question(subject)) is None:
            return False
        told = [x.label for x in self._answers[question][n_earlier:] if x.via in (VIA, VIA_SEARCH)]
        if subject.other is not None:
            return value in map(ANSWERS.get, told)
        names = {loosely(cell), loosely(UNSURE.value if value is UNSURE else value)}
        # An answer carried over from an earlier version of the data has left its history behind.
        is_carried = self._log.questions["kind"][question] in (ev.Kind.GIVEN, ev.Kind.CARRIED)
        return (is_carried and not n_earlier) or any(names & self._names[label] for label in told)

    def has_noted(self, subject: Subject, text: str) -> bool:
        return loosely(text) in self._notes[self.question(subject)]

    def _rows_with(self, digest: np.uint64) -> np.ndarray:
        start, end = (np.searchsorted(self._sorted, digest, side) for side in ("left", "right"))
        return np.sort(self._by_hash[start:end])


def _digest(digits: str) -> np.uint64:
    return np.uint64(int(digits, 16))

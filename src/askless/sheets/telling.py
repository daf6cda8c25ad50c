"""Recording a sheet's answers: all of them, or none."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from askless.data import files
from askless.data.reading import Reading
from askless.data.sheet import Sheet
from askless.errors import InputError
from askless.labeler import Labeler
from askless.project.catalogue import Catalogue, loosely
from askless.sheets.replies import Reply, displaced, meaning, read_replies, verdict
from askless.sheets.tokens import LABEL, QUESTION, Place, Register, Subject, via

_MAX_SHEET_BYTES = 20_000_000  # No person fills in a larger file.
_FORMULA_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])|Err:\d+")
Problems = list[tuple[int, str]]  # Each with its line.


@dataclass
class Told:
    """What a sheet came to.

    Attributes
    ----------
    n_new, n_corrected, n_known, n_blank
        Lines that answered an open question, replaced an answer, repeated one, and gave none.
    n_lapsed
        Comparisons that were left out, because they were asked of an earlier version of the data.
    outdated
        Lines that were left out, because their answer has been changed since it was told.
    """

    n_new: int = 0
    n_corrected: int = 0
    n_known: int = 0
    n_blank: int = 0
    n_notes: int = 0
    n_lapsed: int = 0
    new_classes: list[str] = field(default_factory=list)
    outdated: list[int] = field(default_factory=list)


def tell(
    labeler: Labeler,
    path: Path,
    *,
    who: str = "",
    new_classes: bool = False,
    again: bool = False,
) -> Told:
    """Record the answers and notes in a sheet, or raise an error that lists all its problems.

    `new_classes` adds names that look like misspellings. `again` records answers that were told
    before and have been changed since.
    """
    sheet = _read(labeler, path)
    replies, catalogue = read_replies(sheet, path.name), labeler.catalogue
    told = Told(n_blank=sum(not reply.label for reply in replies))
    with labeler.together():
        register = Register(labeler.job())
        found = register.find_all([reply.token for reply in replies], sheet.table)
        problems = _unplaced(replies, found) + _unsorted(labeler, sheet, replies, found)
        placed = {reply: at for reply, at in zip(replies, found, strict=True) if at is not None}

        fresh: dict[Reply, Subject] = {}
        for reply, (subject, n_earlier) in placed.items():
            if not reply.label:
                continue
            if (value := _answer(catalogue, reply, subject)) is None:
                cure = "Write A, B or level, or ? if you cannot tell."
                problems.append((reply.line, f"{reply.label!r} is no comparison's answer. {cure}"))
            elif subject.other is not None and register.question(subject) is None:
                told.n_lapsed += 1
            elif value == register.answer(subject):
                told.n_known += 1
            elif register.has_heard(subject, n_earlier, reply.label, value) and not again:
                told.outdated.append(reply.line)
            else:
                fresh[reply] = subject
        labels = [reply for reply, subject in fresh.items() if subject.other is None]
        has_pairs = any(subject.other is not None for subject, _ in placed.values())
        told.new_classes, doubts = _add_classes(catalogue, labels, new_classes, has_pairs)
        if problems := problems + doubts + _conflicts(catalogue, placed):
            error = InputError(f"Nothing was recorded. Correct {path.name}, then tell it again.")
            for line, problem in sorted(problems):
                error.add_note(f"Line {line}: {problem}")
            raise error

        for subject, reply in {subject: reply for reply, subject in fresh.items()}.items():
            value, question = _answer(catalogue, reply, subject), register.question_id(subject)
            if question is None:
                labeler.volunteer(subject.row, value, who=who, via=via(reply.token))
            else:
                labeler.tell(question, value, who=who, via=via(reply.token))
            told.n_new += register.answer(subject) is None
            told.n_corrected += register.answer(subject) is not None
        told.n_notes = _add_notes(labeler, placed)
    return told


def refuse_to_overwrite(labeler: Labeler, path: Path) -> None:
    """Raise an error if `path` is a sheet of questions with answers that were never told."""
    if not path.is_file() or path.stat().st_size > _MAX_SHEET_BYTES:
        return
    try:
        replies = read_replies(sheet := _read(labeler, path), path.name)
    except InputError:
        is_precious = QUESTION.encode() in path.read_bytes()  # One stray quote spoils a sheet.
    else:
        register = Register(labeler.job())
        found = register.find_all([reply.token for reply in replies], sheet.table)
        pairs = zip(replies, found, strict=True)
        is_precious = any(
            _is_untold(labeler.catalogue, register, x, at) for x, at in pairs if x.label
        )
    if is_precious:
        raise InputError(
            f"{path.name} holds answers that have not been told. Record them with `askless tell`, "
            "or choose another name with -o."
        )


def _read(labeler: Labeler, path: Path) -> Sheet:
    """The expert's spreadsheet may well save in the encoding that the data has."""
    return files.read(path, Reading(encoding=labeler.pool.reading.encoding))


def _answer(catalogue: Catalogue, reply: Reply, subject: Subject) -> Any:
    return meaning(catalogue, reply.label)[0] if subject.other is None else verdict(reply.label)


def _is_untold(catalogue: Catalogue, register: Register, reply: Reply, at: Place | None) -> bool:
    if at is None:
        return True
    if (value := _answer(catalogue, reply, at[0])) is None:
        return True
    if at[0].other is not None and register.question(at[0]) is None:
        return False  # It has lapsed, and can never be told.
    return value != register.answer(at[0]) and not register.has_heard(*at, reply.label, value)


def _unplaced(replies: list[Reply], found: list[Place | None]) -> Problems:
    stray = (
        "is no row of this data. The cell was changed, the row was edited or removed, or the sheet "
        f"is for another file. Restore it, or clear this line's {LABEL}. To follow an edited row "
        "by a column of ids, pass --id COLUMN."
    )
    empty = f"there is an answer, but {QUESTION} is empty. Restore that cell, or delete the line."
    return [
        (reply.line, f"{QUESTION} {reply.token!r} {stray}" if reply.token else empty)
        for reply, at in zip(replies, found, strict=True)
        if reply.label and at is None
    ]


def _unsorted(
    labeler: Labeler, sheet: Sheet, replies: list[Reply], found: list[Place | None]
) -> Problems:
    positions = [at[0].row if at else None for at in found]
    if (moved := displaced(sheet, positions, labeler.pool)) is None:
        return []
    column, rows = moved
    problem = (
        f"on this line and {len(rows) - 1:,} more, {column!r} does not belong with {QUESTION}. "
        "Some columns were sorted without the others. Undo that, or ask for a fresh sheet."
    )
    return [(replies[rows[0]].line, problem)]


def _add_classes(
    catalogue: Catalogue, replies: list[Reply], is_trusted: bool, has_pairs: bool
) -> tuple[list[str], Problems]:
    """Add the new names, the commonest first, so that a rarer one is the suspected misspelling."""
    added: list[str] = []
    problems: Problems = []
    counts = Counter(loosely(reply.label) for reply in replies)
    for reply in sorted(replies, key=lambda reply: -counts[loosely(reply.label)]):
        name, is_new = meaning(catalogue, reply.label)
        if not is_new:
            continue
        if _FORMULA_ERROR.fullmatch(name):
            cure = "Type the class again, with an apostrophe before it."
            problems.append((reply.line, f"{name} is a spreadsheet's error. {cure}"))
        elif not is_trusted and has_pairs and verdict(name) is not None:
            cure = "This line asks for a class. If that is one, pass --new-classes."
            problems.append((reply.line, f"{name!r} answers a comparison. {cure}"))
        elif not is_trusted and loosely(name) in ("x", "unsure"):
            cure = "For 'cannot tell', write ?. If it is a class, pass --new-classes."
            problems.append((reply.line, f"{name!r} is not a class. {cure}"))
        elif not is_trusted and (near := catalogue.near_miss(name)) is not None:
            cure = f"Did you mean {near!r}? If it is a class of its own, pass --new-classes."
            problems.append((reply.line, f"{name!r} is not a class. {cure}"))
        else:
            catalogue.define(name)
            added.append(name)
    return added, problems


def _conflicts(catalogue: Catalogue, placed: dict[Reply, Place]) -> Problems:
    firsts: dict[Subject, Reply] = {}
    problems = []
    for reply, (subject, _) in placed.items():
        if not reply.label or (first := firsts.setdefault(subject, reply)) is reply:
            continue
        if _answer(catalogue, first, subject) != _answer(catalogue, reply, subject):
            problem = f"{reply.label!r} contradicts {first.label!r} on line {first.line}"
            problems.append((reply.line, f"{problem}, which is the same question. Keep one."))
    return problems


def _add_notes(labeler: Labeler, placed: dict[Reply, Place]) -> int:
    register, n_notes = Register(labeler.job()), 0
    for reply, (subject, _) in placed.items():
        question = register.question_id(subject)
        if reply.note and question is not None and not register.has_noted(subject, reply.note):
            labeler.note(question, reply.note)
            n_notes += 1
    return n_notes

"""Adding, defining, renaming, merging and removing classes. Each is one step, and can be undone."""

import difflib
import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np

from askless.errors import InputError, suggest
from askless.log import Log
from askless.log import events as ev
from askless.log.classes import plain
from askless.project.journal import Journal


@dataclass(frozen=True, slots=True)
class Entry:
    """A class, and the answers that a merge or a removal of it would affect."""

    value: Any
    definition: str
    n_answers: int


def id_for(log: Log, answer: object) -> int:
    """Return the id of an answer, adding its class if it is new."""
    if (label := log.classes.find(answer)) is None:
        log.append(ev.Named(label := log.classes.n_ids, plain(answer)))
    return label


class Catalogue:
    """A labeler's classes."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def entries(self) -> list[Entry]:
        """Return each class, with its definition and its number of answers."""
        with self._journal.reading() as log:
            classes, answers = log.classes, log.questions["answer"]
            counts = np.bincount(answers[answers >= 0], minlength=classes.n_ids).tolist()
            return [Entry(v, classes.definitions[i], counts[i]) for i, v in classes.values.items()]

    def spelled(self, typed: str) -> Any:
        """Return the class that a person means by `typed`, forgiving case and spaces, or None."""
        with self._journal.reading() as log:
            label = class_meant(log, typed)
            return None if label is None else log.classes.values[label]

    def near_miss(self, typed: str) -> Any:
        """Return a class of which `typed` looks like a misspelling, or None."""
        names = {loosely(entry.value): entry.value for entry in self.entries()}
        if numbers := re.findall(r"\d+", typed):  # "type 1" is no misspelling of "type 2".
            names = {n: v for n, v in names.items() if re.findall(r"\d+", n) in (numbers, [])}
        close = difflib.get_close_matches(loosely(typed), names, n=1, cutoff=0.75)
        return names[close[0]] if close else None

    def define(self, value: object, definition: str = "") -> None:
        """Give a class a one-line definition, adding the class if it is new."""
        with self._journal.writing() as log:
            label = _current(log, value)
            if label is None:
                log.append(ev.Named(log.classes.n_ids, plain(value), definition.strip()))
            elif definition.strip() != log.classes.definitions[label]:
                log.append(ev.Named(label, log.classes.values[label], definition.strip()))

    def rename(self, value: object, new: object) -> None:
        """Rename a class. If `new` is the name of another, the two are merged."""
        with self._journal.writing() as log:
            label, other = _existing(log, value), _current(log, new)
            if other is None:
                log.append(ev.Named(label, plain(new), log.classes.definitions[label]))
            elif other != label:
                log.append(ev.Merged(label, other))

    def remove(self, value: object) -> None:
        """Give up a class, as when splitting it. Its rows are asked again, and so is any audit."""
        with self._journal.writing() as log:
            if (label := _existing(log, value)) in log.target.min_recall:
                raise InputError(f"{value!r} is the class to find. Change the recall target first.")
            log.append(ev.Removed(label))

    @property
    def can_undo(self) -> bool:
        """Whether there has been an edit since the last answer or random draw."""
        with self._journal.reading() as log:
            return bool(log.undoable)

    def undo(self) -> None:
        """Take back the last edit."""
        with self._journal.writing() as log:
            if not log.undoable:
                raise InputError(
                    "No class has been edited since the last answer or question. "
                    "Rename a class back, or remove a merged one to be asked its rows again."
                )
            log.append(ev.Revoked(log.undoable[-1]))


def class_meant(log: Log, value: object) -> int | None:
    """Return the id of the class that is `value`, or else of the only one spelled loosely so."""
    if (label := log.classes.find(value)) is not None:
        return label
    alike = [i for i, known in log.classes.values.items() if loosely(known) == loosely(value)]
    return alike[0] if len(alike) == 1 else None


def loosely(name: object) -> str:
    """Return a class's name without the letter case and spacing that people vary."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def _current(log: Log, value: object) -> int | None:
    """Return the id of the class that has this name now."""
    name = str(plain(value))
    return next((i for i, known in log.classes.values.items() if str(known) == name), None)


def _existing(log: Log, value: object) -> int:
    if (label := _current(log, value)) is None:
        cure = suggest(str(value), map(str, log.classes.values.values()))
        raise InputError(f"There is no class {value!r}. {cure}")
    return label

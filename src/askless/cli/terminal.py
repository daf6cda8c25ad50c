"""Answering in the terminal. It reads whole lines, so it works over any link, and from a pipe."""

import contextlib
import re
import shutil
import sys
from collections.abc import Callable
from typing import Any

from askless.cli import cards, words
from askless.cli.options import Work
from askless.cli.output import show
from askless.cli.results import write_export, write_report
from askless.errors import InputError
from askless.job.advice import advice, audit_at_stake
from askless.job.questions import Question
from askless.job.terms import Terms
from askless.log.classes import UNSURE
from askless.log.comparisons import TIE
from askless.project.catalogue import loosely
from askless.searching import Search, visible

_VIA = "terminal"
_MAX_MENU = 12
_ADVISE_EVERY = 50
_VERDICTS = {"a": True, "b": False, "=": TIE}
_VERDICT_NAMES = {True: "A leans further", False: "B leans further", TIE: "level"}
_HELP = """
Type one of these, then Enter. Each answer is saved at once.
  a, b or =   of two rows, the one that leans further, or = if they are level
  3 or NAME   answer with that class; Tab completes a name
  part        list the classes whose names hold that text (also /part)
  +NAME       add a class, even one that looks like another, and answer with it
  x           cannot tell: the row is exported without a label
  s or Space  put this row off until later
  u           undo the last answer
  n           write a note on this row
  f           find rows by their words, to volunteer examples of a rare class
  c           list all the classes
  r           rename a class, or merge it into another
  t           change the target, or finish in so many more answers
  q           quit; the same command carries on from here
If a class has one of these letters for its name, put a colon before the command: :n"""


class Sitting:
    """One person's time at the terminal."""

    def __init__(self, work: Work) -> None:
        self._work, self._labeler, self._catalogue = work, work.labeler, work.labeler.catalogue
        self._answered: list[tuple[Question, Any]] = []
        self._undone: Question | None = None
        self._classes: list[Any] = []  # As last shown, which is what a typed number refers to.
        self._advise_at, self._search = 0, Search(work.labeler)
        self._was_exact = self._labeler.progress.is_exact

    def run(self) -> None:
        """Ask until the job is done or the person leaves."""
        _complete_with(lambda: self._classes)
        try:
            while True:
                if question := self._undone or self._next():
                    self._undone = None
                    self._present(question)
                    while not self._obey(question, _read("> ")):
                        pass
                elif not self._finish():
                    return
        except (EOFError, KeyboardInterrupt):
            show("", "Every answer is saved.", *words.status(self._work))

    def _next(self) -> Question | None:
        """Return the next question, after any long work without which answers would be wasted."""
        if task := self._labeler.hold_up:
            show("", f"{task[0]}. Your answers are saved. The next question comes by itself.")
            self._labeler.wait()
        return next(iter(self._labeler.ask()), None)

    def _present(self, question: Question) -> None:
        progress, width = self._labeler.progress, _width()
        show("", "-" * width, *words.headway(progress))
        if progress.n_answers >= self._advise_at and (lines := advice(progress)):
            self._advise_at = progress.n_answers + _ADVISE_EVERY
            show(*lines)
            if progress.sought or progress.is_searching:
                show(f"To search the rows, type {':' * self._is_class('f')}f.")
        if self._was_exact and not progress.is_exact:
            job = self._labeler.job()
            show(*words.contradiction(job), "If the last answer was a slip, u takes it back.")
        self._was_exact, self._classes = progress.is_exact, self._labeler.classes
        if question.other is not None:
            self._present_pair(question, question.other, width)
            return
        self._present_row(question.row)
        hints = {"x": "cannot tell", "s": "put off", "u": "undo", "?": "help", "q": "quit"}
        keys = (f"{':' * self._is_class(key)}{key} {hint}" for key, hint in hints.items())
        show(f"  ({', '.join(keys)})")

    def _present_row(self, row: int) -> None:
        show("", f"Row {row + 1:,}", *cards.row(self._shown(row), _width()), "")
        if not self._classes:
            show("  There are no classes yet. Type a name to add the first.")
        elif len(self._classes) <= _MAX_MENU:
            self._list(self._classes)
        else:
            recent = dict.fromkeys(label for _, label in reversed(self._answered))
            self._list([label for label in recent if label in self._classes][: _MAX_MENU // 2])
            n_classes = len(self._classes)
            show(f"  Type part of a name to search the {n_classes:,} classes, or c for all.")

    def _shown(self, row: int) -> dict[str, Any]:
        pool = self._labeler.pool
        return cards.shown(pool.values(row), visible(self._labeler), pool.folder)

    def _present_pair(self, question: Question, other: int, width: int) -> None:
        heads = [f"A: row {question.row + 1:,}", f"B: row {other + 1:,}"]
        show("", f"Which row leans further toward {question.toward}?")
        show(*cards.pair(self._shown(question.row), self._shown(other), heads, width), "")
        show(
            "  a row A   b row B   = level", "  (x cannot tell, s put off, u undo, ? help, q quit)"
        )

    def _obey(self, question: Question, line: str) -> bool:
        """Act on a line, and return whether it is time for another question."""
        typed = line.strip()
        if not typed:
            return bool(line) and self._command(question, "s")
        try:
            if question.other is not None:
                if (verdict := _VERDICTS.get(loosely(typed))) is None:
                    return self._command(question, typed)
                return self._answer(question, verdict)
            if (label := self._class_for(typed)) is not None:
                return self._answer(question, label)
            if typed.startswith("/"):
                self._list(self._alike(typed[1:]))
                return False
            return self._command(question, typed)
        except InputError as error:
            show(str(error))
            return False

    def _class_for(self, typed: str) -> Any:
        """Return the class that a name, a number or +NAME stands for, or None."""
        if (label := self._catalogue.spelled(typed)) is not None:
            return label
        if typed.startswith("+") and (name := " ".join(typed[1:].split())):
            label = self._catalogue.spelled(name)
            return name if label is None else label
        return self._numbers().get(typed)

    def _command(self, question: Question, typed: str) -> bool:
        match loosely(typed.removeprefix(":")):
            case "x" | "cannot tell":
                return self._answer(question, UNSURE)
            case "s" | "skip":
                self._labeler.put_off(question)
                show("Put off.")
                return True
            case "u" | "undo":
                return self._undo()
            case "n" | "note":
                self._note(question)
            case "f":
                return self._volunteer()
            case "c":
                self._list(self._classes)
            case "r":
                return self._rename()
            case "t":
                return self._retarget()
            case "?" | "help":
                show(*_HELP.splitlines())
            case "q" | "quit" | "exit":
                raise EOFError
            case _ if question.other is not None:
                show(f"{typed!r} does not answer a comparison. Type a, b or =, or ? for help.")
            case _:
                return self._unknown(question, typed)
        return False

    def _unknown(self, question: Question, typed: str) -> bool:
        """Add a class, unless what was typed may be a search, a misspelling or a slip."""
        if alike := self._alike(typed):
            show(f"{typed!r} is not a class. Did you mean:")
            self._list(alike)
        elif typed.startswith(":") or not typed.isprintable() or self._may_be_a_slip(typed):
            show(f"{typed!r} is neither a class nor a command. Type ? for help.")
        else:
            return self._answer(question, " ".join(typed.split()))
        show(f"To add it as a new class, type +{typed}")
        return False

    def _may_be_a_slip(self, typed: str) -> bool:
        return bool(self._numbers()) if typed.isdecimal() else len(typed) == 1 and typed.isascii()

    def _answer(self, question: Question, label: Any) -> bool:
        is_class = label is not UNSURE and question.other is None
        is_new = is_class and self._catalogue.spelled(str(label)) is None
        self._labeler.tell(question, label, via=_VIA)
        self._answered.append((question, label if is_class else None))
        name = label if is_class else _VERDICT_NAMES.get(label, UNSURE.value)
        show(f"Saved: {name}{' (a new class)' * is_new}")
        return True

    def _volunteer(self) -> bool:
        """Show the rows that hold some words, one by one, and take a class for any of them."""
        if not (query := _read("Words to find (blank for none): ").strip()):
            return False
        rows = self._search.unanswered(query)
        show(f"Unanswered rows that hold those words: {len(rows):,}.")
        for row in rows:
            self._classes = self._labeler.classes
            self._present_row(row)
            while typed := _read("Its class, Enter for the next row, or :q to go back: ").strip():
                if (label := self._class_for(typed)) is not None:
                    self._answered.append((self._labeler.volunteer(row, label, via=_VIA), label))
                    show(f"Saved: {label}")
                    break
                if loosely(typed.removeprefix(":")) == "q":
                    return True
                self._list(self._classes if typed == "c" else self._alike(typed))
                show(f"{typed!r} is not a class. To add it, type +{typed}")
        return bool(rows)

    def _undo(self) -> bool:
        if not self._answered:
            show("There is no answer to undo in this sitting.")
            return False
        self._undone, _ = self._answered.pop()
        self._labeler.undo(self._undone, via=_VIA)
        show(f"Undone. Here is that {'row' if self._undone.other is None else 'pair'} again.")
        return True

    def _note(self, question: Question) -> None:
        if text := _read("Note (blank for none): ").strip():
            self._labeler.note(question, text)
            show("Noted.")

    def _rename(self) -> bool:
        if not (old := _read("The class to rename (blank for none): ").strip()):
            return False
        if not (new := _read("Its new name, or the class to merge it into: ").strip()):
            return False
        old, other = self._find(old), self._find(new)
        is_merge = other != old and other in self._classes
        if is_merge:
            show(f"Every answer {old!r} will become {other!r}.")
            progress = self._labeler.progress
            is_sought = any(x.label in (old, other) for x in progress.sought)
            if progress.bound is not None and (is_sought or progress.n_certified is not None):
                show("That ends the audit, and a new one starts from nothing.")
            if not _agrees("Merge them?"):
                return False
        self._catalogue.rename(old, other if is_merge else new)
        return True

    def _retarget(self) -> bool:
        progress = self._labeler.progress
        sought: dict[Any, Any] = {x.label: x.min_recall for x in progress.sought}
        like = "A share to find like 90%" if progress.max_error is None else "A target like 10%"
        typed = _read(f"{like}, CLASS=90% for recall, or a number of answers to finish in: ")
        name, _, share = (part.strip() for part in typed.rpartition("="))
        if not share:
            return False
        if share.isdecimal() and not name:
            self._labeler.finish_in(int(share))
            return True
        if name and self._find(name) not in self._classes:
            raise InputError(f"There is no class {name!r}. Type c to list them.")
        change: dict[str, Any] = {"max_error": share}
        if name or progress.max_error is None:
            labels = [self._find(name)] if name else sought
            change = {"min_recall": sought | dict.fromkeys(labels, share)}
        if warning := audit_at_stake(self._labeler.job().log, Terms(**change)):
            show(warning)
            if not _agrees("Change the target?"):
                return False
        with self._labeler.together():
            self._labeler.retarget(**change)
            if progress.n_certified is None:  # A job that abstains needs its budget.
                self._labeler.finish_in(None)
        return True

    def _finish(self) -> bool:
        """Announce the end, and return whether the person goes back to an answer."""
        rule = "=" * _width()
        headline, _ = words.headway(self._labeler.progress)
        show("", rule, "DONE. There are no more questions.", headline)
        show(str(self._labeler.result()), rule)
        offer = "Write the labelled file and the report now? (y/n, or u to undo an answer) "
        with contextlib.suppress(EOFError):
            while (typed := loosely(_read(offer))) not in ("n", "no", "q"):
                if typed in ("y", "yes"):
                    show(write_export(self._work)[0], *write_report(self._work))
                    return False
                if typed in ("u", ":u") and self._undo():
                    return True
        show("", *words.next_steps(self._work))
        return False

    def _numbers(self) -> dict[str, Any]:
        """Return the classes by number. Where a class is itself a number, none are numbered."""
        if any(re.match(r"[+-]?\d+\b", str(label)) for label in self._classes):
            return {}
        return {str(i): label for i, label in enumerate(self._classes, start=1)}

    def _find(self, typed: str) -> Any:
        label = self._catalogue.spelled(typed)
        return self._numbers().get(typed, typed) if label is None else label

    def _is_class(self, typed: str) -> bool:
        return self._catalogue.spelled(typed) is not None

    def _alike(self, typed: str) -> list[Any]:
        parts, near = loosely(typed).split(), self._catalogue.near_miss(typed)
        return [x for x in self._classes if x == near or all(p in loosely(x) for p in parts)]

    def _list(self, labels: list[Any]) -> None:
        numbers = {label: f"{number:>2} " for number, label in self._numbers().items()}
        notes = {e.value: f": {e.definition}" for e in self._catalogue.entries() if e.definition}
        items = [f"{numbers.get(label, '')}{label}{notes.get(label, '')}" for label in labels]
        if items:
            show(*cards.grid(items, _width()))


def _read(prompt: str) -> str:
    line = input(prompt)
    if not sys.stdin.isatty():
        show(line)  # As a terminal would have echoed it.
    return line.removesuffix("\r")


def _agrees(question: str) -> bool:
    return loosely(_read(f"{question} (y/n) ")) in ("y", "yes")


def _width() -> int:
    return min(max(shutil.get_terminal_size().columns - 1, 20), 100)


def _complete_with(classes: Callable[[], list[Any]]) -> None:
    """Give the prompt line editing, and let Tab complete a class's name."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        return
    import readline

    def complete(text: str, nth: int) -> str | None:
        names = (str(x) for x in classes() if loosely(x).startswith(loosely(text)))
        return [*filter(str.isprintable, names), None][nth]

    readline.set_completer(complete)
    readline.set_completer_delims("")
    is_libedit = "libedit" in (readline.__doc__ or "")
    readline.parse_and_bind("bind ^I rl_complete" if is_libedit else "tab: complete")

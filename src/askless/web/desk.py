"""What the expert can change from the page. Each change is answered with what to show next."""

from collections.abc import Callable
from functools import partial
from typing import Any

from askless.errors import InputError
from askless.job import advice, options
from askless.job.questions import Question
from askless.job.terms import Terms
from askless.labeler import Labeler
from askless.log.classes import UNSURE
from askless.web import panel
from askless.web.form import VERDICTS, Form, Handler, Json
from askless.web.rows import Rows

_Change = Callable[[Form], Json | None]


class Desk:
    """Every browser tab is a holder, and keeps its question by calling `poll`."""

    def __init__(
        self, labeler: Labeler, rows: Rows, name: str, downloads: list[str], *, nameless: str
    ) -> None:
        self._labeler, self._rows, self._name, self._nameless = labeler, rows, name, nameless
        self._downloads, self._notices = downloads, list(labeler.notices)

    def handlers(self) -> dict[str, Handler]:
        catalogue = self._labeler.catalogue
        changes: dict[str, _Change] = {
            "poll": lambda form: None,
            "answer": self._answer,
            "undo": self._undo,
            "put-off": lambda form: self._labeler.put_off(self._question(form)),
            "note": lambda form: self._labeler.note(self._question(form), form.need("text", str)),
            "repeat": lambda form: self._labeler.repeat(self._question(form), self._label(form)),
            "retarget": self._retarget,
            "finish-in": lambda form: self._labeler.finish_in(form.get("n", int)),
            "define": lambda form: catalogue.define(_name(form), form.need("definition", str)),
            "rename": lambda form: catalogue.rename(_name(form), _name(form, "new")),
            "remove": lambda form: catalogue.remove(_name(form)),
            "undo-edit": lambda form: catalogue.undo(),
            "dismiss": lambda form: self._notices.clear(),
        }
        handlers = {name: partial(self._apply, change) for name, change in changes.items()}
        return {**handlers, "leave": self._leave}

    def _apply(self, change: _Change, form: Form) -> Json:
        labeler, tab = self._labeler, form.need("tab", str)
        # One transaction: one wait for the disk, and an error always means that nothing was saved.
        with labeler.together():
            outcome = change(form) or {}
            questions = labeler.ask(holder=tab)
        cards = [self._rows.asking(q, labeler.record(q).note) for q in questions]
        return {
            **outcome,
            "file": self._name,
            "downloads": self._downloads,
            "question": cards[0] if cards else None,
            "classes": [
                {"name": str(e.value), "definition": e.definition, "n_answers": e.n_answers}
                for e in labeler.catalogue.entries()
            ],
            "progress": panel.in_words(labeler.progress),
            "hold_up": None if cards else panel.hold_up(labeler.hold_up),
            "notices": self._notices,
        }

    def _leave(self, form: Form) -> Json:
        self._labeler.release(form.need("tab", str))
        return {}

    def _answer(self, form: Form) -> Json:
        """Answer for a row, asked or not, and say which question that was."""
        who = self._who(form)
        question = None if form.get("id", int) is None else self._question(form)
        if question is not None and question.other is not None:
            verdict = (
                UNSURE if form.get("unsure", bool) else VERDICTS.get(form.need("verdict", str))
            )
            self._labeler.tell(question, verdict, who=who, via="page")
            return {"answered": question.id}
        row = self._row(form) if question is None else question.row
        return {"answered": self._labeler.volunteer(row, self._label(form), who=who, via="page").id}

    def _retarget(self, form: Form) -> Json:
        """Change the target. If that would end the audit, only say so, until it is confirmed."""
        recall, catalogue = form.get("recall", dict), self._labeler.catalogue
        if missing := [name for name in recall or () if catalogue.spelled(name) is None]:
            raise InputError(f"There is no class “{missing[0]}”. Add it under Classes first.")
        change: dict[str, Any] = {
            "max_error": form.get("share", str),
            "min_recall": recall,
            "abstain": form.get("abstain", bool),
        }
        warning = advice.audit_at_stake(self._labeler.job().log, Terms(**change))
        if warning and not form.get("confirmed", bool):
            return {"warning": warning}
        self._labeler.retarget(**change)
        return {}

    def _undo(self, form: Form) -> None:
        self._labeler.undo(self._question(form), who=self._who(form), via="page")
        # The row taken back is the older of the two, so it is now the first on offer.
        self._labeler.release(form.need("tab", str))

    def _question(self, form: Form) -> Question:
        question = self._labeler.record(form.need("id", int)).question
        self._require_seen(form, question.row, question.other)
        return question

    def _row(self, form: Form) -> int:
        row = options.position(form.need("row", int), self._labeler.pool)
        self._require_seen(form, row)
        return row

    def _require_seen(self, form: Form, *rows: int | None) -> None:
        """A tab may outlive its server, and meet another that has other data on the same port."""
        if form.need("seen", str) != self._rows.digest(*rows):
            raise InputError("The data has changed since this row was shown. Reload the page.")

    def _label(self, form: Form) -> Any:
        if form.get("unsure", bool):
            return UNSURE
        typed = _name(form, "label")
        if (known := self._labeler.catalogue.spelled(typed)) is not None:
            return known
        if not form.get("is_new", bool):
            raise InputError(f"There is no class “{typed}” any more. Choose another.")
        return typed

    def _who(self, form: Form) -> str:
        return (form.get("who", str) or "").strip() or self._nameless


def _name(form: Form, field: str = "name") -> str:
    if not (name := form.need(field, str).strip()):
        raise InputError("A class needs a name. Type one.")
    return name

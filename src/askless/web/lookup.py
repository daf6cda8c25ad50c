"""What the page can look up. None of it says why a row was asked, or what the model made of it."""

import random

from askless.job import options
from askless.job.questions import Record
from askless.labeler import Labeler
from askless.log.classes import UNSURE
from askless.searching import Search
from askless.web.form import VERDICTS, Form, Handler, Json, T
from askless.web.rows import Rows

_PAGE = 50
_N_REPEATS = 10


class Lookup:
    def __init__(self, labeler: Labeler, rows: Rows) -> None:
        self._labeler, self._rows, self._finder = labeler, rows, Search(labeler)

    def handlers(self) -> dict[str, Handler]:
        return {
            "history": self._history,
            "search": self._search,
            "card": self._card,
            "spell": self._spell,
            "repeats": self._repeats,
            "consistency": self._consistency,
        }

    def _history(self, form: Form) -> Json:
        only, label = form.get("only", str), form.get("label", str)
        records = [
            record
            for record in self._labeler.history()
            if _is_listed(record, only) and label in (None, _answer(record).get("label"))
        ]
        items = [self._item(record.question.row, record) for record in _on_page(records, form)]
        return {"total": len(records), "items": items}

    def _search(self, form: Form) -> Json:
        return self._page(
            self._finder.rows(form.need("query", str)).tolist(), self._records(), form
        )

    def _card(self, form: Form) -> Json:
        row = options.position(form.need("row", int), self._labeler.pool)
        pair = form.get("pair", int)
        record = self._records().get(row) if pair is None else self._labeler.record(pair)
        if record is None:
            return {"card": self._rows.card(row), "answer": None}
        card = self._rows.asking(record.question, record.note)
        return {"card": card, "answer": _answer(record) or None}

    def _spell(self, form: Form) -> Json:
        """Name the class that was typed, and the class of which it may be a misspelling."""
        catalogue, typed = self._labeler.catalogue, form.need("typed", str)
        found = {"same": catalogue.spelled(typed), "near": catalogue.near_miss(typed)}
        return {key: None if value is None else str(value) for key, value in found.items()}

    def _repeats(self, form: Form) -> Json:
        """Choose rows to answer again, from the older half, which is less fresh in the mind."""
        repeated = self._labeler.consistency
        questions = [
            record.question
            for record in self._labeler.history()
            if "label" in _answer(record)
            and record.via != "given"
            and record.question.id not in repeated
        ]
        older = questions[-max(_N_REPEATS, len(questions) // 2) :]
        chosen = random.sample(older, min(_N_REPEATS, len(older)))
        return {"cards": [self._rows.card(question.row, question.id) for question in chosen]}

    def _consistency(self, form: Form) -> Json:
        agrees, records = self._labeler.consistency, self._records()
        rows = [row for row, record in records.items() if not agrees.get(record.question.id, True)]
        page = self._page(rows, records, form)
        for item in page["items"]:
            again = records[item["row"]].repeated
            item["again"] = again.value if again is UNSURE else str(again)
        return {"n_repeated": len(agrees), **page}

    def _records(self) -> dict[int, Record]:
        """Return the questions about single rows, by row."""
        return {r.question.row: r for r in self._labeler.history() if r.question.other is None}

    def _page(self, rows: list[int], records: dict[int, Record], form: Form) -> Json:
        items = [self._item(row, records.get(row)) for row in _on_page(rows, form)]
        return {"total": len(rows), "items": items}

    def _item(self, row: int, record: Record | None) -> Json:
        item = {"row": row, "preview": self._rows.preview(row), **_details(record)}
        item["images"] = [*self._rows.images(row).values()][:1]
        if record is None or (other := record.question.other) is None:
            return item
        item["images"] += [*self._rows.images(other).values()][:1]
        preview = f"A: {item['preview']}\nB: {self._rows.preview(other)}"
        return {**item, "preview": preview, "pair": record.question.id, "other": {"row": other}}


def _on_page(items: list[T], form: Form) -> list[T]:
    start = form.get("start", int) or 0
    return items[start : start + _PAGE]


def _is_listed(record: Record, only: str | None) -> bool:
    match only:
        case "put-off":
            return record.is_put_off
        case "unsure":
            return record.label is UNSURE
        case "noted":
            return bool(record.note)
        case _:  # All but questions that nobody has touched yet.
            return bool(record.at or record.note or record.is_put_off or _answer(record))


def _answer(record: Record) -> Json:
    """Return the answer in the form in which the page sends one. It is empty if there is none."""
    if record.label is None:
        return {}
    if record.label is UNSURE:
        return {"unsure": True}
    if record.question.other is None:
        return {"label": str(record.label)}
    return {"verdict": next(name for name, value in VERDICTS.items() if value is record.label)}


def _details(record: Record | None) -> Json:
    if record is None:
        return {}
    return {
        "answer": _answer(record) or None,
        "is_put_off": record.is_put_off,
        "who": record.who,
        "at": record.at,
        "note": record.note,
    }

"""Taking a model that has learned on a working set through every row of a large pool."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from askless import threads
from askless.arrays import Floats, Ints
from askless.data.features import Features
from askless.log import Log
from askless.models.belief import Copies, Shortlisted, free_classes, seen_share, shortlist
from askless.models.learner import Rule
from askless.steering.workshop import Workshop

_SAVED = ("listed", "chances", "rows", "answers")

Lessons = tuple[Ints, Ints]  # Rows of the log, and their answers.


@dataclass(frozen=True)
class _Judge:
    """Sent to wherever the rows are. It keeps a few bytes of each."""

    rule: Rule
    share: np.float32
    answered: Copies
    reserved: Collection[int]
    sought: Collection[int]

    def __call__(self, features: Features, copies: np.ndarray) -> tuple[Ints, Floats]:
        return self.sum_up(self.rule.predict_proba(features), copies)

    def sum_up(self, proba: Floats, copies: np.ndarray) -> tuple[Ints, Floats]:
        proba, classes = self.answered.follow(proba * self.share, copies), self.rule.classes
        return shortlist(classes, proba, free_classes(classes, self.reserved), self.sought)


def scan(log: Log, workshop: Workshop, lessons: Lessons, growth: float) -> Shortlisted:
    """Label every row, unless the answers have grown by less than `growth` since that was done."""
    last = last_scan(log, workshop, lessons)
    if last is None or len(lessons[0]) - last.n_answers >= max(1, int(growth * last.n_answers)):
        key, parts = _key(log, workshop), (*_shortlist_all(log, workshop, lessons), *lessons)
        workshop.store.save("scan", key, **dict(zip(_SAVED, parts, strict=True)))
        workshop.last_scan = key, (last := Shortlisted(*parts))
    return last


def last_scan(log: Log, workshop: Workshop, lessons: Lessons) -> Shortlisted | None:
    """Return the latest labels for every row, unless an answer behind them has changed."""
    key = _key(log, workshop)
    if workshop.last_scan is None and (saved := workshop.store.load("scan", key)):
        workshop.last_scan = key, Shortlisted(*(saved[name] for name in _SAVED))
    made_for, last = workshop.last_scan or ("", None)
    return last if last and made_for == key and last.agrees_with(*lessons) else None


def _key(log: Log, workshop: Workshop) -> str:
    return repr((workshop.key, log.seed, log.target.limits_error, sorted(log.target.min_recall)))


def _shortlist_all(log: Log, workshop: Workshop, lessons: Lessons) -> tuple[Ints, Floats]:
    tools, (rows, answers) = workshop.tools(log, for_other_rows=True), lessons
    inside = tools.working.rows
    places = tools.working.places(rows)
    with threads.one_each():
        blend = tools.learner.fit(places, answers)
        rule = tools.learner.rule(blend)
    answered = Copies(tools.copies[places], np.searchsorted(blend.classes, answers))
    judge = _Judge(
        rule, seen_share(answers), answered, log.target.reserved, (*log.target.min_recall,)
    )

    inner = judge.sum_up(blend.proba, tools.copies)
    shape = len(inner[0]), log.n_rows
    labels, chances = (
        np.empty(shape, np.min_scalar_type(-log.classes.n_ids)),
        np.empty(shape, np.float32),
    )
    start, row_at = 0, workshop.opened.row_at
    for verdict in workshop.scan(tools, judge):
        part = row_at[start : (start := start + verdict[0].shape[1])]
        labels[:, part], chances[:, part] = verdict
    labels[:, inside], chances[:, inside] = (each[:, : len(inside)] for each in inner)
    return labels, chances

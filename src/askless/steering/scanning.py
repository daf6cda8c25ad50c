"""Taking a model that has learned on a working set through every row of a large pool."""

from dataclasses import dataclass

import numpy as np

from askless import threads
from askless.arrays import Floats, Ints
from askless.data.features import Features
from askless.log import Log
from askless.log.events import Targeted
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
    target: Targeted

    def __call__(self, features: Features, copies: np.ndarray) -> tuple[Ints, Floats]:
        proba = self.answered.follow(self.rule.predict_proba(features) * self.share, copies)
        is_free = free_classes(self.rule.classes, self.target.reserved)
        return shortlist(self.rule.classes, proba, is_free, self.target.min_recall)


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
    places = tools.working.places(rows)
    with threads.one_each():
        rule = tools.learner.rule(tools.learner.fit(places, answers))
    answered = Copies(tools.copies[places], np.searchsorted(rule.classes, answers))
    judge = _Judge(rule, seen_share(answers), answered, log.target)

    shape = 2 + np.isin(rule.classes, list(log.target.min_recall)).sum(), log.n_rows
    labels = np.empty(shape, np.min_scalar_type(-log.classes.n_ids))
    chances, start = np.empty(shape, np.float32), 0
    for verdict in workshop.scan(tools, judge):
        part = workshop.opened.row_at[start : (start := start + verdict[0].shape[1])]
        labels[:, part], chances[:, part] = verdict
    return labels, chances

"""Issuing questions from one course after another, with or without waiting for the next."""

import logging
import threading
from collections.abc import Callable, Iterator

import numpy as np

from askless import threads
from askless.errors import AsklessError
from askless.log import Log
from askless.log.events import Event, Kind
from askless.project.journal import Journal
from askless.steering import choosing
from askless.steering.course import Course
from askless.steering.deciding import Steering
from askless.steering.proving import hand_over
from askless.steering.workshop import Task, Workshop

_MAX_STOPGAP = 20

logger = logging.getLogger("askless")


class Pacer:
    """Thinks whenever a course runs out. The same seed and answers give the same questions."""

    def __init__(self, journal: Journal, workshop: Workshop) -> None:
        self._journal, self._workshop = journal, workshop
        self._steering = Steering(workshop)
        self._events: Iterator[Event] = iter(())
        self._ends = 0
        self._stamp: tuple[int, ...] = ()
        with journal.reading() as log:
            self._n_answered_before = log.n_answered
        self.latest: Course | None = None  # The last one thought out, for its forecast.

    def issue(self, log: Log) -> bool:
        """Append the next question to the log, or return False if it is time to think."""
        if not self._is_on_course(log):
            return False
        n_before, self._stamp = log.n_issued, ()
        for event in self._events:
            log.append(event)
            if log.n_issued > n_before:
                self._stamp = _stamp(log)
                return True
        return False

    def think(self, n_wanted: int, limit: int | None) -> None:
        """Choose a course toward at most `limit` questions in all. The log stays open meanwhile."""
        self._think(lambda log, n_left: self._steering.next_course(log, n_wanted, n_left), limit)

    def foresee(self, limit: int | None) -> None:
        """Think only as far as is needed for a forecast."""
        self._think(self._steering.foresee, limit)

    def _think(self, decide: Callable[[Log, int | None], Course | None], limit: int | None) -> None:
        then = self._journal.snapshot()
        if then.n_asked >= min(then.n_rows, limit or then.n_rows):
            return
        hand_over(then)
        course = decide(then, limit and limit - then.n_asked)
        with self._journal.reading() as log:
            self.latest = course
            if course and (log.version, log.n_audits) == (then.version, then.n_audits):
                self._follow(course, log)

    def think_ahead(self, log: Log, limit: int | None) -> None:
        """Once someone is answering, begin on slow features. It returns at once."""
        if log.n_answered > self._n_answered_before:
            self._workshop.read_ahead(log)

    @property
    def hold_up(self) -> Task | None:
        """The long work for which new questions are being held back."""
        return None

    def _is_on_course(self, log: Log) -> bool:
        """A course ends early if anyone else has asked, corrected or frozen anything."""
        return log.n_issued < self._ends and self._stamp == _stamp(log)

    def _follow(self, course: Course, log: Log) -> None:
        self._events, self._ends = course.events(log), log.n_issued + course.length
        self._stamp = _stamp(log)


class BackgroundPacer(Pacer):
    """Thinks on another thread. Until a course is ready, it carries on as the last one would."""

    def __init__(self, journal: Journal, workshop: Workshop) -> None:
        super().__init__(journal, workshop)
        self._is_stopgap = False
        self._is_thinking = False
        self._request: tuple[int | None] | None = None
        self._failure: AsklessError | None = None
        self._thread: threading.Thread | None = None
        self._n_patient = 0  # The questions after which a stopgap would waste the expert's time.
        saved = workshop.cache.load("spare", workshop.key)
        self._spare = np.empty(0, np.intp) if saved is None else saved["rows"]

    def issue(self, log: Log) -> bool:
        if self._failure is not None:
            raise self._failure
        if not super().issue(log):
            if not self._is_stopgap:
                self._n_patient = log.n_asked + max(_MAX_STOPGAP, log.n_asked // 10)
            self._follow(self._stopgap(log), log)
            self._is_stopgap = True
            return super().issue(log)
        return True

    @property
    def hold_up(self) -> Task | None:
        """Draws can go on for ever. Teaching without a refit soon stops paying."""
        with self._journal.reading() as log:
            is_spent = self._is_stopgap and log.frozen is None and log.n_asked >= self._n_patient
            return self._workshop.task if is_spent else None

    def think_ahead(self, log: Log, limit: int | None) -> None:
        """Start on the next course, if this one is used up. It returns at once."""
        self._workshop.read_ahead(log)
        if self._is_on_course(log) and not self._is_stopgap:
            return
        self._request = (limit,)
        if not self._is_thinking:
            self._is_thinking = True
            self._thread = threads.in_background(self._work)

    def wait(self) -> None:
        """Return once there is nothing left to think about."""
        if self._thread is not None:
            self._thread.join()

    def _work(self) -> None:
        try:
            while (request := self._next_request()) is not None:
                self.think(1, *request)
                if self.latest is not None and self.latest.spare is not None:
                    self._spare = self.latest.spare
                    self._workshop.cache.save("spare", self._workshop.key, rows=self._spare)
        except AsklessError as error:
            self._is_thinking, self._failure = False, error
        except Exception as error:
            self._is_thinking = False
            logger.error("The model failed (%r), so questions are poorly chosen for now.", error)

    def _next_request(self) -> tuple[int | None] | None:
        with self._journal.reading() as log:
            request, self._request = self._request, None
            if self._is_on_course(log) and not self._is_stopgap:
                request = None
            self._is_thinking = request is not None
            return request

    def _follow(self, course: Course, log: Log) -> None:
        super()._follow(course, log)
        self._is_stopgap = False

    def _stopgap(self, log: Log) -> Course:
        if log.frozen is not None and log.planned is not None:
            predictions = log.frozen.labels, 1 - log.frozen.confidence
            return Course(
                kind=Kind.DRAW, length=log.n_rows, lottery=log.planned, predictions=predictions
            )
        rows = np.append(self._spare, choosing.at_random(log, _MAX_STOPGAP))
        return Course(kind=Kind.TEACH, length=log.n_rows, rows=rows)


def _stamp(log: Log) -> tuple[int, ...]:
    return log.version, log.n_audits, log.n_issued

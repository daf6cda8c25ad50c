"""When a job is over, and how many more questions its budget allows."""

import logging

from askless.audit import ledger
from askless.job import advice
from askless.job.result import Stop
from askless.log import Log

logger = logging.getLogger("askless")


class Goal:
    """The log's target, within the log's budget and the caller's. Comparisons count toward both."""

    def __init__(self, budget: int | None) -> None:
        self.budget = budget
        self._checked: tuple[tuple[int, int] | None, bool] = None, False
        self._said: set[str] = set()

    def max_answers(self, log: Log) -> int | None:
        return min(filter(None, (self.budget, log.target.max_answers)), default=None)

    def limit(self, log: Log) -> int | None:
        """Return the most questions about single rows that the budget allows in the log."""
        n_compared = log.n_comparisons + len(log.waiting) - len(log.open)
        budget = self.max_answers(log)
        return budget and min(log.n_rows, log.n_given + max(0, budget - n_compared))

    def stopped(self, log: Log) -> Stop:
        if log.is_unchecked:
            return Stop.UNCHECKED
        if self._checked[0] != (state := (log.version, len(log.events))):
            self._checked = state, ledger.is_complete(log)
        is_exhausted = log.n_answered == log.n_rows
        if self._checked[1] and (is_exhausted or not log.is_proving):
            return Stop.CERTIFIED
        if is_exhausted:
            return Stop.EXHAUSTED
        budget = self.max_answers(log)
        is_spent = budget and log.n_told >= budget
        return Stop.BUDGET if is_spent else Stop.UNFINISHED

    def explain(self, log: Log) -> None:
        """Say, once each, what makes the job longer than the user may expect."""
        for kind, notice in advice.notices(log).items():
            if kind not in self._said:
                self._said.add(kind)
                logger.warning("%s", notice)

"""When a job is over, and how many more questions its budget allows."""

import logging

from askless.audit import ledger
from askless.log import Log
from askless.result import Stop

logger = logging.getLogger("askless")

_ONE_CLASS_NOTICE_AT = 30


class Goal:
    """The log's target, within the log's budget and the caller's. Comparisons count toward both."""

    def __init__(self, budget: int | None) -> None:
        self.budget = budget
        self._checked: tuple[tuple[int, int] | None, bool] = None, False
        self._said_why = False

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
            self._checked = state, ledger.is_certified(log)
        is_exhausted = log.n_answered == log.n_rows
        if self._checked[1] and (is_exhausted or not log.is_proving):
            return Stop.CERTIFIED
        if is_exhausted:
            return Stop.EXHAUSTED
        budget = self.max_answers(log)
        is_spent = budget and log.n_answers + log.n_comparisons >= budget
        return Stop.BUDGET if is_spent else Stop.UNFINISHED

    def explain_search(self, log: Log) -> None:
        if self._said_why or log.target.max_error or log.n_answers < _ONE_CLASS_NOTICE_AT:
            return
        self._said_why = True
        if ledger.max_error(log) == 0:
            logger.warning(
                "The answers so far name at most one class, so askless is searching for another. "
                "If there may be none, state a target (max_error, --max-error) and it will stop."
            )

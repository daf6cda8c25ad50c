"""Exact mode's steering: prove every label, check a few at random, or give way to the main job.

Nothing here can break the promise. The spot check is an audit like any other.
"""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy.special import bdtrc

from askless import threads
from askless.audit import draws, ledger
from askless.audit.plan import MAX_STAKE
from askless.data.columns import FEATURE_ROLES, Columns, Role
from askless.data.pool import Pool
from askless.errors import InputError
from askless.log import Log, premise
from askless.log import events as ev
from askless.log.classes import NO_ANSWER
from askless.log.comparisons import is_comparison
from askless.log.targets import USUAL_MAX_ERROR
from askless.project.catalogue import id_for
from askless.project.opening import Opened
from askless.shares import parse_share, percent
from askless.steering.course import Course
from askless.steering.reasoning import Reasoner, columns_in_use, raw_numbers

logger = logging.getLogger("askless")

_PRIOR_DRAWS = 30  # The stated noise counts as this many draws, when the stake is chosen.
_FLUKE = 0.001  # A spot check fails when noise would explain its disagreements this rarely.
_LOST = -1.0  # With a log of the wealth below this, a failed spot check is not carried on.
DEAR_SPOT_CHECK = 500
_CHECK_THE_LEAN = "Check that comparisons lean toward the positive class."


class Prover:
    """Chooses the questions for as long as the log is in exact mode."""

    def __init__(self, pool: Pool, opened: Opened) -> None:
        self._pool, self._opened = pool, opened
        self._reasoner: Reasoner | None = None
        self._draws: Iterator[ev.Event] = iter(())
        self._stamp: tuple[object, ...] = ()
        self._said: ev.Refuted | None = None

    @cached_property
    def roles(self) -> Columns:
        return columns_in_use(self._pool, self._opened.columns)

    @property
    def columns(self) -> str:
        """The names of the columns on which a proof made now would rest."""
        return ", ".join(self.roles.names[i] for i in self.roles.having(*FEATURE_ROLES))

    def assume(self, log: Log, exact: premise.Exact | None) -> None:
        """Enter exact mode, change its settings, or note that its columns have changed."""
        if exact is not None:
            raw_numbers(self._pool, self._opened)
            assumed = ev.Assumed(
                exact.method,
                None if exact.compare_cost is None else float(exact.compare_cost),
                None if exact.positive is None else id_for(log, exact.positive),
                float(exact.noise),
                bool(exact.spot_check),
                self.columns,
            )
            _allow_for_noise(log, assumed)
        elif log.assumed is not None:
            assumed = replace(log.assumed, columns=self.columns)
        else:
            return
        if assumed != log.assumed:
            log.append(assumed)
            for i in self.roles.having(Role.IDENTIFIER):
                logger.warning(
                    "The proofs leave out column %r, which looks like an identifier. If the rule "
                    "depends on it, turn it into numbers. If not, --ignore it (ignore= in Python).",
                    self.roles.names[i],
                )

    def review(self, log: Log) -> list[ev.Event]:
        """Return the events that the answers call for: a conclusion, a refutation, or none."""
        if not log.is_exact:
            return []
        if log.concluded is not None:
            return _review_spot_check(log)
        if len(classes := premise.classes_at_stake(log)) > 2:
            return [ev.Refuted(_why_not_two(log, classes))]
        try:
            reasoner = self._reason(log)
        except InputError as error:  # The data is too coarse, or has been edited since.
            return [ev.Refuted(str(error))]
        with threads.suited_to(log.n_rows):
            is_over = not log.waiting and reasoner.next() is None
            if clash := reasoner.contradiction():
                return [ev.Refuted(_why_not_linear(clash, reasoner))]
            return _conclude(log, reasoner) if is_over and log.knows_a_class else []

    def issue(self, log: Log) -> bool:
        """Append the next question to the log, or return False if there is none for now."""
        if log.concluded is not None:
            return self._draw(log)
        assert log.assumed is not None
        reasoner, toward = self._reason(log), premise.positive(log)
        for question in log.waiting:
            reasoner.set_aside(reasoner.query(question))
        with threads.suited_to(log.n_rows):
            if (query := reasoner.next()) is None:
                return False
        if query.other is not None and toward is not None:
            log.append(ev.Compared(query.row, query.other, toward, log.assumed.compare_cost or 0))
        else:  # A comparison must name a class, so until there is one, any row's label is asked.
            row = int(np.argmin(log.is_asked)) if log.is_asked[query.row] else query.row
            log.append(ev.Asked(row, ev.Kind.TEACH))
        return True

    def announce(self, log: Log) -> None:
        """Say, once, that the premise has failed."""
        if log.refuted not in (None, self._said):
            logger.warning("%s", premise.finding(log))
        self._said = log.refuted

    def _reason(self, log: Log) -> Reasoner:
        if self._reasoner is None or self._reasoner.is_outdated:
            self._reasoner = None  # So that two are never in memory at once.
            self._reasoner = Reasoner(self._pool, self._opened, log)
        return self._reasoner

    def _draw(self, log: Log) -> bool:
        """Draw uniformly: if the rule is not linear, no proof says where it bends."""
        assert log.frozen is not None
        stake, _ = _best_bet(log)
        if self._stamp != (log.version, log.n_audits, log.n_asked, stake):
            lottery = log.planned
            if lottery is None or lottery.stake != stake:
                lottery = ev.Planned(np.ones(log.n_rows, np.uint8), stake)
            predictions = log.frozen.labels, 1 - log.frozen.confidence
            course = Course(kind=ev.Kind.DRAW, length=0, lottery=lottery, predictions=predictions)
            self._draws = course.events(log)
        if not log.spot_checks and (n := n_checks_left(log)) > DEAR_SPOT_CHECK:
            logger.warning("%s", premise.dear_check(ledger.max_error(log), f"{n:,}"))
        for event in self._draws:
            log.append(event)
            if isinstance(event, ev.Asked):
                self._stamp = log.version, log.n_audits, log.n_asked, stake
                return True
        return False


def hand_over(snapshot: Log) -> None:
    """Hide from the main job's steering what a failed spot check would mislead it with.

    Those predictions were not its model's. And it would carry on auditing the labels of a rule that
    is far from linear, at several times the cost of teaching a model and freezing anew.
    """
    snapshot.questions["prediction"][sorted(snapshot.spot_checks)] = NO_ANSWER
    if snapshot.is_spot_check and snapshot.frozen is not None:
        evidence = ledger.gather(snapshot)
        wealth = evidence.log_wealth(evidence.allowed(ledger.max_error(snapshot)))
        if not len(wealth) or wealth[-1] < _LOST:
            snapshot.frozen = snapshot.planned = None


def n_checks_left(log: Log, max_error: Fraction | None = None) -> int:
    """Forecast the draws that the spot check still needs, if the rule is linear."""
    _, growth = _best_bet(log, max_error)
    delta = (1 - log.target.confidence) * draws.share_of_delta(max(1, log.n_audits))
    # Draws are without replacement, so each tells a little more than the last.
    share = -math.expm1(math.log(delta) / (growth * log.n_rows)) if growth > 0 else 1
    return max(1, math.ceil(share * log.n_rows) - len(ledger.gather(log).draws))


def _best_bet(log: Log, max_error: Fraction | None = None) -> tuple[float, float]:
    """Return the stake for uniform draws, and what each should add to the log of the wealth.

    If a share p of draws is wrong, a stake s against the share ε adds p log(1 - s) - log(1 - s ε).
    That is largest at s = (ε - p) / (ε (1 - p)). It is rounded, so that plans seldom change.
    """
    assert log.assumed is not None
    n_wrong, n_drawn = _disagreements(log, with_unsure=True)
    p = (n_wrong + _PRIOR_DRAWS * log.assumed.noise) / (n_drawn + _PRIOR_DRAWS)
    target = ledger.max_error(log) if max_error is None else max_error
    epsilon = (math.floor(target * log.n_rows) + 1) / log.n_rows
    stake = min(max(round((epsilon - p) / (epsilon * (1 - p)), 1), 0.1), MAX_STAKE)
    return stake, p * math.log1p(-stake) - math.log1p(-stake * epsilon)


def _disagreements(log: Log, *, with_unsure: bool) -> tuple[int, int]:
    """Count this audit's answered draws that differ from the frozen labels, and all of them."""
    if log.frozen is None:
        return 0, 0
    asked = log.questions[log.n_before_audit :]
    counts = asked["answer"] != NO_ANSWER if with_unsure else asked["answer"] >= 0
    drawn = asked[counts & (asked["kind"] == ev.Kind.DRAW)]
    return int(np.count_nonzero(drawn["answer"] != log.frozen.labels[drawn["row"]])), len(drawn)


def _allow_for_noise(log: Log, assumed: ev.Assumed) -> None:
    """The audit measures agreement with the expert, so even true labels fail it at that rate."""
    if not assumed.noise or not assumed.spot_check:
        return
    noise = parse_share(assumed.noise, "noise")
    if log.target.max_error is None:
        log.append(replace(log.target, max_error=noise + max(noise, USUAL_MAX_ERROR)))
    elif log.target.max_error <= noise and assumed != log.assumed:
        raise InputError(
            f"With {percent(noise)} of answers wrong, even true labels differ from the expert's "
            f"that often, so no spot check can show {percent(log.target.max_error)}. Raise "
            "max_error, or leave the spot check out."
        )


def _conclude(log: Log, reasoner: Reasoner) -> list[ev.Event]:
    """Record every label, and freeze them unless an audit of the same labels is under way."""
    assert log.assumed is not None
    labels, is_forced = reasoner.labels()
    assert not log.proves or (is_forced | log.is_asked).all()
    events: list[ev.Event] = [ev.Concluded(labels)]
    if log.frozen is None:
        should_freeze = log.assumed.spot_check
    else:
        should_freeze = bool(((log.frozen.labels != labels) & ~log.is_asked).any())
    if should_freeze:
        confidence = np.full(log.n_rows, 1 - log.assumed.noise, np.float32)
        events.append(draws.freeze(log, labels, confidence))
    return events


def _review_spot_check(log: Log) -> list[ev.Event]:
    """Hold the disagreements against the stated noise. Without noise, the log allows none."""
    assert log.assumed is not None
    (n_wrong, n_drawn), noise = _disagreements(log, with_unsure=False), log.assumed.noise
    if not noise or not n_wrong or bdtrc(n_wrong - 1, n_drawn, noise) > _FLUKE:
        return []
    why = (
        f"The spot check failed: {n_wrong:,} of {n_drawn:,} answers differed from the linear rule, "
        f"which is too many for noise of {percent(noise)}."
    )
    return [ev.Refuted(why)]


def _why_not_two(log: Log, classes: list[int]) -> str:
    positive, *others = (repr(log.classes.values[i]) for i in classes[:5])
    why = f"Exact mode takes two classes, and there are more: {positive}, {', '.join(others)}."
    if len(others) > 2 or classes[0] in log.questions["answer"]:
        return why
    return f"{why} No answer is {positive}. Name the positive class as the expert spells it."


def _why_not_linear(questions: list[int], reasoner: Reasoner) -> str:
    if set(map(reasoner.query, questions)) & set(reasoner.controls()):
        return (
            "The comparisons contradict themselves or the labels: two rows of different classes "
            f"were put in the wrong order. {_CHECK_THE_LEAN}"
        )
    if all(map(is_comparison, questions)):
        return (
            f"{len(questions)} of the comparisons contradict each other, or fit no linear rule. "
            "If some answers may be wrong, state the noise."
        )
    why = (
        f"No linear rule fits the answers: {len(questions)} of them rule out every one. The rule "
        "is not linear in these columns, or a label or a comparison was answered wrongly."
    )
    return f"{why} {_CHECK_THE_LEAN}" if any(map(is_comparison, questions)) else why

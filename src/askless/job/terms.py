"""What the user asks of a job: checked before anything is stored, and then written to its log."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from askless.errors import InputError, suggest
from askless.log import ABSTAINING_BUDGET, Log
from askless.log import events as ev
from askless.log.classes import plain
from askless.log.comparisons import require_cost
from askless.log.premise import Exact
from askless.project.catalogue import class_meant, id_for
from askless.shares import Share, parse_share, percent

USUAL_COMPARE_COST = 0.25
_RECALL_STEPS = 10**6


@dataclass(frozen=True, kw_only=True)
class Terms:
    """Whatever is None stays as the log has it."""

    classes: list[Any] = field(default_factory=list)
    max_error: Share | None = None
    confidence: Share | None = None
    min_recall: Mapping[Any, Share] | None = None
    abstain: bool | None = None
    compare: bool | None = None
    compare_cost: float | None = None
    positive: Hashable | None = None
    exact: Exact | None = None
    has_budget: bool = False
    has_predictions: bool = False

    def __post_init__(self) -> None:
        require_cost(self.compare_cost)
        if self.exact is not None and not isinstance(self.exact, Exact):
            raise InputError(
                f"exact is {self.exact!r}. Pass askless.exact.Exact(), with any settings."
            )
        if self.min_recall is not None and not isinstance(self.min_recall, Mapping):
            raise InputError('min_recall must name the class to find, like {"include": 0.95}.')
        self.apply(Log(0, 0))

    def say_nothing_to(self, log: Log) -> bool:
        if self.has_budget and log.target.abstain and log.target.max_answers:
            return False
        compare = None if self.compare is False and not log.offered else self.compare
        return replace(self, compare=compare, has_budget=False, has_predictions=False) == Terms()

    def apply(self, log: Log) -> None:
        """Append the events that these terms call for."""
        for value in self.classes:
            id_for(log, value)
        if (target := self._target(log)) != log.target:
            log.append(target)
        if (offer := self._offer(log)) != log.offered:
            assert offer is not None
            log.append(offer)
        if self.exact is not None:
            _require_two_classes("Exact mode takes", self.classes, self.exact.positive)
        is_plain = not (self.has_predictions or log.predicted or log.offered or target.min_recall)
        if (self.exact or log.is_exact) and (target.abstain or not is_plain):
            raise InputError(
                "Exact mode proves every label by itself, so it takes no predictions, recall "
                "target, abstaining or --compare. Leave it out, or use another project."
            )

    def _target(self, log: Log) -> ev.Targeted:
        target = before = log.target
        if self.max_error is not None:
            target = replace(target, max_error=parse_share(self.max_error, "max_error"))
        if self.confidence is not None:
            target = replace(target, confidence=parse_share(self.confidence, "confidence"))
        if self.min_recall is not None:
            is_open = not self.classes and len(log.classes.values) < 2
            sought = {_class(log, x, is_open): _recall(y) for x, y in self.min_recall.items()}
            target = replace(target, min_recall=sought)
        if self.abstain is not None:
            target = replace(target, abstain=bool(self.abstain))
        if before.abstain and (self.has_budget or not target.abstain):
            target = replace(target, max_answers=None)  # The budget that abstaining set gives way.
        if self.abstain and not (self.has_budget or target.max_answers):
            target = replace(target, max_answers=log.n_told + ABSTAINING_BUDGET)

        if target.abstain and target.min_recall:
            raise InputError(
                "Rows left unsure could hide members, so abstaining cannot go with a recall "
                "target. Choose one."
            )
        if target.confidence < before.confidence and log.n_audits:
            raise InputError(
                f"Confidence cannot fall below {percent(before.confidence)} once the audit "
                "has begun, as it would be chosen by the draws. Raise max_error instead."
            )
        return target

    def _offer(self, log: Log) -> ev.Offered | None:
        before = log.offered
        if self.compare is False:
            return before and replace(before, cost=None)
        if not (self.compare or self.compare_cost or (before and self.positive is not None)):
            return before
        # A third class that turns up later only ends the comparisons, so such a job still resumes.
        known = self.classes if before else [*log.classes.values.values()]
        _require_two_classes("Comparisons take", known, None if before else self.positive)
        cost = self.compare_cost or (before and before.cost) or USUAL_COMPARE_COST
        if self.positive is None:
            return ev.Offered(float(cost), before.positive if before else None)
        return ev.Offered(float(cost), _class(log, self.positive, len(log.classes.values) < 2))


def _class(log: Log, value: object, may_be_new: bool) -> int:
    """Return the id of a class that an option names. A misspelt one would be sought in vain."""
    if (label := class_meant(log, value)) is not None and label >= 0:
        return label
    if not may_be_new or label is not None:
        cure = suggest(str(value), map(str, log.classes.values.values()))
        raise InputError(f"There is no class {value!r}. {cure} If it is new, list it in classes.")
    return id_for(log, value)


def _require_two_classes(what: str, classes: list[Any], positive: Hashable | None = None) -> None:
    names = list(dict.fromkeys(str(plain(value)) for value in classes))
    if len(names) > 2:
        raise InputError(
            f"{what} two classes, and {len(names)} are named. Ask about one class against the "
            "rest, or use the main job with labels alone."
        )
    if len(names) == 2 and positive is not None and str(plain(positive)) not in names:
        cure = suggest(str(positive), names)
        raise InputError(f"The positive class {positive!r} is not one of the two. {cure}")


def _recall(value: Share) -> Fraction:
    least = parse_share(value, "min_recall")
    if least < Fraction(1, 2):
        raise InputError(f"min_recall is {percent(least)}, the share to find. Give 50% or more.")
    return min(
        Fraction(math.ceil(least * _RECALL_STEPS), _RECALL_STEPS), 1 - Fraction(1, _RECALL_STEPS)
    )

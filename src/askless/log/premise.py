"""Exact mode's premise, that the rule is linear: how it is stated, and where it stands in a log."""

import numbers
from collections.abc import Hashable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from askless.errors import InputError, suggest
from askless.log import Log
from askless.log.comparisons import require_cost
from askless.shares import percent

METHODS = ("greedy", "rounds")


@dataclass(frozen=True, kw_only=True)
class Exact:
    """Tells a `Labeler` that two classes are parted by a linear rule, and to prove each label.

    Attributes
    ----------
    method
        "greedy" asks what splits the surviving rules most evenly. "rounds" sorts samples.
    compare_cost
        The cost of a comparison, where a label costs 1. With None, only labels are asked.
    positive
        The class that comparisons ask about. The default is the first declared or answered.
    noise
        The share of answers that are wrong at random. Above 0, nothing is proved.
    spot_check
        Audit the labels afterwards, in case the rule is not linear.
    """

    method: str = "greedy"
    compare_cost: float | None = 1.0
    positive: Hashable | None = None
    noise: float = 0.0
    spot_check: bool = True

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            cure = suggest(str(self.method), METHODS)
            raise InputError(f"There is no method {self.method!r}. {cure}")
        require_cost(self.compare_cost)
        noise = self.noise
        if not (isinstance(noise, numbers.Real) and 0 <= noise < 0.5):
            raise InputError(f"noise is {noise!r}. Give a share from 0 to below 0.5, like 0.1.")
        if self.method == "rounds" and noise:
            raise InputError("The method 'rounds' trusts every answer. With noise, use 'greedy'.")


def positive(log: Log) -> int | None:
    """Return the class toward which rows are compared, or None while there is no class."""
    return min(log.classes.values, default=None) if log.positive is None else log.positive


def classes_at_stake(log: Log) -> list[int]:
    """Return the positive class, and then every other that an answer names."""
    answers, first = log.questions["answer"], positive(log)
    others = [i for i in np.unique(answers[answers >= 0]).tolist() if i != first]
    return [] if first is None else [first, *others]


def finding(log: Log) -> str:
    """Say what exact mode has found, if it has come to an end."""
    if log.refuted is not None:
        return (
            f"{log.refuted.why} Every answer is kept, no label counts as proved, and the main job "
            "takes over."
        )
    if log.assumed is None or log.concluded is None:
        return ""
    claim = "If the rule is linear and the answers are right, every label is proved."
    if noise := log.assumed.noise:
        claim = (
            "The labels follow the linear rule that best fits the answers. None is proved, since "
            f"{percent(noise)} of answers may be wrong."
        )
    return claim if log.assumed.spot_check else f"{claim} No spot check has tested that."


def dear_check(max_error: Fraction | float, n_checks: str) -> str:
    return (
        f"To show {percent(max_error)}, the spot check may take {n_checks} answers. A looser "
        "target (max_error, --max-error) takes fewer. The default is strict when a class is rare."
    )

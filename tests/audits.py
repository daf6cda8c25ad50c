"""Audits built by hand, and every way in which their draws could fall."""

import itertools
from fractions import Fraction

import numpy as np

from askless.log import Log
from askless.log.events import Answered, Asked, Frozen, Kind, Named, Planned, Targeted

SHARE = Fraction(9, 10)


def audit(labels, weights, stake, tiers=None, before=(), **target):
    """A log of three classes that has frozen these labels and made one plan."""
    freeze = Frozen(np.array(labels), np.ones(len(labels)), Fraction(1, 20), SHARE, tiers)
    named = [Named(label, label) for label in range(3)]
    plan = Planned(np.array(weights, np.uint8), stake)
    return Log(len(labels), 0, [*named, Targeted(**target), *before, freeze, plan])


def draw(log, rows, truth, left_open=()):
    """Draw these rows and answer them. Return the exact chance that they were the ones drawn."""
    weights, chance = log.planned.weights.astype(int), Fraction(1)
    for row in rows:
        weight, total = int(weights[row]), int(weights[~log.is_asked].sum())
        log.append(Asked(row, Kind.DRAW, chance=weight / total, bet=log.planned.stake / total))
        if row not in left_open:
            log.append(Answered(log.n_asked - 1, int(truth[row])))
        chance *= Fraction(weight, total)
    return chance


def every_audit(log, truth, n_draws, left_open=()):
    """Yield the log after each possible series of draws, with its chance."""
    for rows in itertools.permutations(np.flatnonzero(~log.is_asked).tolist(), n_draws):
        twin = Log(log.n_rows, 0, log.events)
        yield twin, draw(twin, rows, truth, left_open)


def delivered(log):
    labels = log.frozen.labels.copy()
    rows, answers = log.answers()
    labels[rows] = answers
    return labels


def exact_rules_out(steps, total, goal):
    """The test in exact arithmetic. Each step is a draw's chance, bet and loss."""
    wealth, seen = Fraction(1), 0
    for chance, bet, loss in steps:
        if (denominator := 1 - Fraction(bet) * (total - seen)) <= 0:
            return True
        wealth *= (1 - Fraction(bet) * loss / Fraction(chance)) / denominator
        seen += loss
        if wealth >= goal:
            return True
    return False

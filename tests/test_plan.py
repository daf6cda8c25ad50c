"""The forecasts that steer the audit, against simulation."""

import math

import numpy as np
import pytest

from askless.audit import draws
from askless.audit.plan import MAX_STAKE, Outlook, Standing, lottery
from askless.audit.risk import Calibration

GOAL = -math.log(0.045)


def answers_needed(risk, allowed, plan, rng):
    """Follow a plan on one pool drawn from `risk`, which is sorted from the riskiest."""
    wrong = rng.random(len(risk)) < risk
    is_asked = np.arange(len(risk)) < plan.n_outright
    rows, chance, bet = np.array(
        list(draws.draw(lottery(plan.weights(risk)), is_asked, rng))[:2500]
    ).T
    hit = wrong[rows.astype(int)]
    found = np.cumsum(hit)
    for t in range(1, len(hit), 3):
        unseen = found[t - 1] + allowed + 1 - (found - hit)[:t]
        if np.sum(np.log1p(-(bet * hit / chance)[:t]) - np.log1p(-bet[:t] * unseen)) >= GOAL:
            break
    return plan.n_outright + t


@pytest.mark.parametrize("mean_risk", [0.0, 0.02, 0.09])
def test_the_forecast_is_close_to_the_simulated_cost(mean_risk, rng):
    risk = np.sort(rng.beta(0.2, 0.2 / mean_risk, 5000))[::-1] if mean_risk else np.zeros(5000)
    plan = Outlook(risk, Standing(250, GOAL)).plan(250)

    costs = [answers_needed(risk, 250, plan, rng) for _ in range(40)]

    assert plan.cost == pytest.approx(np.mean(costs), rel=0.2)
    assert (plan.n_outright > 100) == (mean_risk > 0.05)


def test_the_bound_for_a_budget_and_the_cost_of_a_bound_are_inverses(rng):
    outlook = Outlook(rng.beta(0.2, 4, 5000), Standing(50, GOAL))

    assert outlook.plan(outlook.lowest_allowed(400)).cost == pytest.approx(400, rel=0.02)


@pytest.mark.parametrize("allowed", [1, 30, 300, 2900])
def test_every_row_can_be_drawn_and_no_draw_stakes_too_much(allowed, rng):
    risk = np.r_[0.0, 1.0, rng.beta(0.1, 2, 3000)]
    planned = lottery(Outlook(risk, Standing(allowed, GOAL)).plan(allowed).weights(risk))

    assert planned.weights.dtype == np.uint8
    assert 0 < planned.stake <= MAX_STAKE * planned.weights.min() + 1e-9


@pytest.mark.parametrize(
    "real",
    [lambda p: p, lambda p: p / 3, lambda p: np.maximum(p, 0.1)],
    ids=["true", "timid", "rash"],
)
def test_calibration_recovers_the_real_share_of_wrong_labels(real, rng):
    doubt = rng.beta(0.3, 4, 4000)
    calibration = Calibration(doubt, rng.random(4000) < real(doubt), np.ones(4000))

    assert calibration.risk(doubt).mean() == pytest.approx(real(doubt).mean(), rel=0.2)
    assert (calibration.risk(doubt, hope=1) < calibration.risk(doubt)).all()

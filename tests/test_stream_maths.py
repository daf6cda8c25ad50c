"""The formulas of streams, against slow and obvious versions."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from scipy import integrate, optimize, sparse, special, stats

from askless.stream import interval
from askless.stream.coin import LEVELS, new_coin, toss
from askless.stream.interval import Tally
from askless.stream.online import moved_margin, threshold
from askless.stream.sample import Answer, thinned
from askless.stream.tokens import tokenize
from askless.stream.weighting import LOSSES, Objective
from benchmarks.stream_interval import WORLDS, simulate


@pytest.mark.parametrize("margin", [-800, -6, -0.3, 0, 2, 12])
@pytest.mark.parametrize("effort", [1e-6, 0.5, 40, 1e5])
def test_an_update_is_the_limit_of_many_small_gradient_steps(margin, effort):
    path = integrate.solve_ivp(lambda _, m: special.expit(-m), (0, effort), [margin], rtol=1e-10)

    assert moved_margin(float(margin), float(effort)) == pytest.approx(path.y[0, -1], abs=1e-3)


def test_two_updates_equal_one_with_the_sum_of_their_weights():
    assert moved_margin(moved_margin(-2.0, 3.0), 50.0) == pytest.approx(moved_margin(-2.0, 53.0))


@pytest.mark.parametrize(("gap", "slack"), [(0.5, 0.01), (30.0, 0.2), (0.11, 0.009)])
def test_the_probability_solves_the_papers_equation(gap, slack):
    chance = threshold(gap, slack)

    assert math.sqrt(slack / chance) + slack / chance == pytest.approx(gap)
    assert threshold(0.99 * (math.sqrt(slack) + slack), slack) == threshold(0.0, slack) == 1


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("slack", [0.3, 10])
def test_the_convex_program_agrees_with_a_general_solver(loss, slack, rng):
    X, x = rng.normal(size=(30, 4)), rng.normal(size=4)
    signs, weights = np.sign(X[:, 0] + rng.normal(size=30) / 2), rng.uniform(1, 10, 30)

    def value(w):
        return weights @ LOSSES[loss].value(signs * (X @ w)) + w @ w / 2

    best = optimize.minimize(value, np.zeros(4))
    room = {"type": "ineq", "fun": lambda w: best.fun + slack - value(w)}
    greatest = -optimize.minimize(lambda w: -w @ x, best.x, constraints=room).fun

    # Empty columns change nothing, except that the solver must do without the Hessian.
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((30, 400))], "csr")
    for matrix, row in ((X, x), (wide, np.pad(x, (0, 400)))):
        objective = Objective(matrix, signs, weights, LOSSES[loss])
        assert objective.greatest(row, slack) == pytest.approx(greatest, abs=5e-3)
        assert objective.greatest(row, slack, enough=math.inf) >= greatest - 5e-3


def test_rows_are_asked_about_with_the_stated_probability_and_independently():
    coin = new_coin(7, Fraction(1, 100), None)

    levels, asks = np.array([toss(coin, 0.29995) for _ in range(40_000)]).T

    assert set(levels) == {3000}
    pairs = np.bincount(2 * asks[::2] + asks[1::2])
    assert stats.chisquare(pairs, 20_000 * np.array([0.49, 0.21, 0.21, 0.09])).pvalue > 1e-4
    assert [toss(coin, wish)[0] for wish in (0.0, math.nan, 7.0)] == [100, LEVELS, LEVELS]


def test_each_bet_is_a_martingale_over_every_way_that_the_tosses_can_fall():
    levels, wealth = [1000, 2500, 10_000, 6000], {0.09: 0.0, -3.0: 0.0}
    for asks, bet in itertools.product(itertools.product([0, 1], repeat=4), wealth):
        chance = math.prod(
            x / LEVELS if a else 1 - x / LEVELS for x, a in zip(levels, asks, strict=True)
        )
        found = Counter(itertools.compress(levels, asks))
        even = interval._bound(found, np.array([bet]), np.ones(1), 0)  # Where the wealth is 1.
        wealth[bet] += chance * (1 - bet) ** (even - 4)

    assert list(wealth.values()) == pytest.approx([1, 1])


def test_the_interval_is_the_counts_that_neither_mixture_rejects():
    tally = Tally(
        0, 0, Counter({100: 30}), Counter({100: 4, 700: 9, LEVELS: 20}), Counter({300: 2})
    )

    def allowed(counts, bets, prior):
        chances, n_wrong = np.array(list(counts.elements())) / LEVELS, np.arange(5001)[:, None]
        logs = np.log(1 - bets[:, None] / chances).sum(axis=1) - n_wrong * np.log(1 - bets)
        return np.flatnonzero(special.logsumexp(logs, 1, prior / prior.sum()) < math.log(2 / 0.05))

    low = allowed(tally.wrong, interval._LOWER_BETS / 100, interval._LOWER_PRIOR)[0]
    suspect = tally.wrong + tally.unanswered
    high = allowed(suspect, interval._UPPER_BETS / 100, interval._UPPER_PRIOR)[-1]
    error = tally.error(5000, 65, 100, 0.95)
    assert (error.low, error.high) == (low / 5000, high / 5000)
    assert tally.error(5000, 66, 100, 0.95).high > error.high  # One question was never tallied.


@pytest.mark.parametrize("withheld", [None, True, False])
def test_a_loose_interval_holds_its_level_under_drift_whichever_answers_are_withheld(withheld, rng):
    n_missed = 0
    for _ in range(100):
        tally, n_wrong, has_missed = Tally(), 0, False
        for step, rate in enumerate([0.02, 0.02, 0.5, 0.5, 0.1, 0.0, 0.9, 0.3]):
            level = 1000 if tally.wrong.total() % 2 else 3000  # It may depend on the past.
            is_wrong, asks = rng.random(300) < rate, rng.random(300) < level / LEVELS
            tally.unanswered[level] += int(asks.sum())
            for outcome in is_wrong[asks & (is_wrong != withheld)]:
                tally.record(0, level, outcome)
            n_wrong, n_rows = n_wrong + is_wrong.sum(), 300 * (step + 1)
            error = tally.error(n_rows, 0, 1000, 0.7)
            has_missed |= not error.low <= n_wrong / n_rows <= error.high
        n_missed += has_missed

    assert n_missed <= 30


def test_whole_streams_are_unbiased_and_keep_their_interval():
    runs = np.array([simulate(WORLDS["drift, late answers"], seed) for seed in range(60)])
    missed, width, own, fixed = runs.T

    assert missed.sum() <= stats.binom.isf(1e-3, 60, 0.05)
    assert width.mean() < 0.5
    assert min(stats.ttest_1samp(bias, 0).pvalue for bias in (own, fixed)) > 1e-3


def test_thinning_keeps_every_weight_on_average(rng):
    answers = [Answer(i, None, 0, weight) for i, weight in enumerate([1, 1, 2, 5, 40.0])]

    totals = np.zeros((4000, 5))
    for row in totals:
        for answer in thinned(answers, rng):
            row[answer.id] = answer.weight

    errors = np.abs(totals.mean(axis=0) - [1, 1, 2, 5, 40])
    assert (errors <= 4 * totals.std(axis=0) / 4000**0.5).all()
    assert np.count_nonzero(totals, axis=1).mean() < 2.5


@pytest.mark.parametrize(
    ("first", "second", "n_shared"),
    [
        ("Late  AGAIN", "late again again", 3),
        ("ÉCOLE fermée", "e\u0301cole ouverte", 1),
        ("退款请求", "请退款", 4),
        ("A+", "A-", 0),
        (" a+", "A+ ", 1),
        ("", "\0", 0),
    ],
)
def test_texts_share_the_tokens_that_a_reader_would_expect(first, second, n_shared):
    starts, keys, _ = tokenize([first, second], 1)

    assert len(np.intersect1d(*np.split(keys, starts[1:2]))) == n_shared
    assert keys[starts[1] :].tolist() == tokenize([second], 1)[1].tolist()
    assert len(set(tokenize([first, first], 2)[1])) == 2 * starts[1]

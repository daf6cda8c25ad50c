"""The test behind the promise, against slow and exact versions of it."""

import itertools
import json
import math
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import askless
from askless.audit import draws, ledger
from askless.audit.evidence import DRAW, Evidence
from askless.log import Log
from askless.log.classes import CANNOT_TELL, NO_ANSWER
from askless.log.events import Answered, Asked, Frozen, Kind, Merged, Named, Planned
from tests.pools import blobs

LEVEL = Fraction(19, 20)


def frozen_log(n_rows, events=()):
    """A log whose frozen labels are all class 0."""
    freeze = Frozen(np.zeros(n_rows, int), np.ones(n_rows), Fraction(1, 20), Fraction(9, 10))
    return Log(n_rows, 0, [*events, freeze])


def drawn_in_order(rows, weights, wrong, stake, left_open=()):
    """Return the log of these draws, and the exact chance that they are the ones made."""
    log, total, chance = frozen_log(len(weights)), sum(weights), Fraction(1)
    for row in rows:
        log.append(Asked(row, Kind.DRAW, chance=weights[row] / total, bet=stake / total))
        if row not in left_open:
            log.append(Answered(log.n_asked - 1, int(wrong[row])))
        chance *= Fraction(weights[row], total)
        total -= weights[row]
    return log, chance


pools = st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=4, max_size=6)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(pools)
def test_the_wealth_has_mean_one_at_the_true_count(pool):
    weights, wrong = zip(*pool, strict=True)
    mean = 0
    for rows in itertools.permutations(range(len(pool)), 3):
        log, chance = drawn_in_order(rows, weights, wrong, stake=0.9)
        evidence = ledger.gather(log)
        mean += chance * math.exp(evidence.log_wealth(sum(wrong) - evidence.n_found - 1)[-1])
    assert mean == pytest.approx(1)


@pytest.mark.parametrize("put_off", [False, True])
@settings(derandomize=True, deadline=None, max_examples=10)
@given(pools)
def test_over_every_order_of_draws_a_false_bound_is_rare_enough(put_off, pool):
    weights, wrong = zip(*pool, strict=True)
    left_open = np.flatnonzero(wrong).tolist() if put_off else []
    confidence, chance_of_a_miss = Fraction(1, 2), 0
    for rows in itertools.permutations(range(len(pool)), 3):
        log, chance = drawn_in_order(rows, weights, wrong, 0.99 * min(weights), left_open)
        still_wrong = sum(wrong) - sum(wrong[row] for row in rows if row not in left_open)
        if ledger.gather(log).bound(confidence) < Fraction(still_wrong, len(pool)):
            chance_of_a_miss += chance
    assert chance_of_a_miss <= Fraction(9, 10) * (1 - confidence)


def slow_bound(evidence, confidence):
    goal = 1 / ((1 - confidence) * evidence.share_of_delta)
    for n_wrong in range(evidence.n_unanswered):
        wealth = Fraction(1)
        for _, chance, bet, wrong, before in evidence.draws.tolist():
            denominator = 1 - Fraction(bet) * (evidence.n_found + n_wrong + 1 - before)
            if denominator <= 0:
                return n_wrong
            wealth *= (1 - Fraction(bet) * wrong / Fraction(chance)) / denominator
            if wealth >= goal:
                return n_wrong
    return evidence.n_unanswered


@pytest.mark.parametrize("seed", range(20))
def test_the_bound_matches_a_search_in_exact_arithmetic(seed):
    rng = np.random.default_rng(seed)
    weights, wrong = rng.integers(1, 20, 60).tolist(), rng.random(60) < rng.uniform(0, 0.4)
    rows = rng.permutation(60)[: rng.integers(0, 40)].tolist()
    evidence = ledger.gather(drawn_in_order(rows, weights, wrong, 0.9, rows[::9])[0])

    assert evidence.bound(LEVEL) == Fraction(slow_bound(evidence, LEVEL), 60)


@pytest.mark.parametrize(("max_error", "needed"), [(Fraction(1, 20), 68), (Fraction(1, 50), 171)])
def test_a_perfect_model_needs_the_known_number_of_draws(max_error, needed):
    def certifies(n_draws, n=10**7):
        records = np.array([(i, 1 / n, 0.9 / n, False, 0) for i in range(n_draws)], DRAW)
        evidence = Evidence(
            n_labelled=n, n_unanswered=n, n_found=0, share_of_delta=Fraction(9, 10), draws=records
        )
        return evidence.shows_at_most(evidence.allowed(max_error), LEVEL)

    assert certifies(needed)
    assert not certifies(needed - 1)


def test_the_allowance_is_computed_exactly():
    assert int(0.29 * 100) == 28
    assert ledger.gather(frozen_log(100)).allowed(Fraction("0.29")) == 29


def test_an_open_question_counts_as_wrong_but_is_never_found():
    log, _ = drawn_in_order([0, 1, 2], [1] * 9, [False, True, False], 0.5, left_open=[0])
    evidence = ledger.gather(log)

    assert evidence.draws["wrong"].tolist() == [True, True, False]
    assert evidence.draws["wrong_before"].tolist() == [0, 1, 2]
    assert evidence.n_found == 1


def test_a_teaching_question_left_open_or_undone_counts_against_the_audit():
    log = frozen_log(9, [Asked(0, Kind.TEACH), Asked(1, Kind.TEACH), Answered(1, 0)])
    log.append(Asked(2, Kind.DRAW, chance=1 / 7, bet=0.1))
    assert ledger.gather(log).draws["wrong_before"].tolist() == [1]

    log.append(Answered(1, NO_ANSWER))
    assert ledger.gather(log).draws["wrong_before"].tolist() == [2]
    assert ledger.gather(log).n_found == 0


def test_cannot_tell_is_a_wrong_label_and_leaves_the_delivered_rows():
    log, _ = drawn_in_order([3], [1] * 9, {3: CANNOT_TELL}, 0.5)
    evidence = ledger.gather(log)

    assert (evidence.n_found, evidence.n_labelled) == (1, 8)


def test_a_disagreement_that_a_merge_erases_or_may_hide_is_wrong_but_never_found():
    log = frozen_log(9, [Named(0, "a"), Named(1, "b")])

    def draw(row):
        log.append(Asked(row, Kind.DRAW, chance=1 / (9 - row), bet=0.1))

    for row in range(3):
        draw(row)
    for event in (Answered(0, 0), Answered(1, 1), Merged(0, into=1), Answered(2, 1)):
        log.append(event)
    draw(3)
    log.append(Answered(3, 1))

    assert ledger.gather(log).draws["wrong"].tolist() == [False, True, True, False]
    assert ledger.gather(log).n_found == 0


def test_a_new_freeze_discards_the_earlier_draws():
    log, _ = drawn_in_order([0, 1], [1] * 9, [True, False], 0.5)
    log.append(replace(log.frozen, share_of_delta=draws.share_of_delta(2)))
    evidence = ledger.gather(log)

    assert (len(evidence.draws), evidence.n_found) == (0, 0)
    assert evidence.share_of_delta == Fraction(9, 100)


def test_draws_come_with_the_chances_that_they_claim(rng):
    plan = Planned(np.array([1, 2, 200, 3, 6], np.uint8), stake=0.9)
    is_asked = np.arange(5) == 2
    pairs = [tuple(itertools.islice(draws.draw(plan, is_asked, rng), 2)) for _ in range(6000)]

    counts = Counter(pairs)
    expected = [6000 * first[1] * second[1] for first, second in counts]
    assert len(counts) == 12
    assert stats.chisquare(list(counts.values()), expected).pvalue > 1e-4


def test_a_plan_that_could_lose_all_its_wealth_is_refused(rng):
    with pytest.raises(ValueError, match="smallest weight"):
        next(draws.draw(Planned(np.array([1, 5]), stake=1.0), np.zeros(2, bool), rng))


def test_other_frozen_labels_get_other_draws():
    log, patched = frozen_log(9), frozen_log(9)
    assert draws.generator(log).random() == draws.generator(patched).random()

    patched.frozen.labels[4] = 1
    assert draws.generator(log).random() != draws.generator(patched).random()


def test_a_certificate_checks_out_from_its_json_alone_and_not_once_altered():
    points, truth = blobs(2000)
    certificate = askless.label(points, truth.__getitem__, random_state=0).certificate
    stored = json.loads(json.dumps(certificate.to_dict()))

    def verifies(changes=(), **draw_changes):
        altered = {**stored, **dict(changes), "draws": {**stored["draws"], **draw_changes}}
        return askless.Certificate.from_dict(altered).verify()

    assert verifies()
    assert not verifies({"bound": stored["bound"] - 0.001})
    assert not verifies({"max_error": 0.02})
    assert not verifies({"confidence": 0.99})
    assert not verifies(wrong=True)
    assert not verifies(bet=[2 * bet for bet in stored["draws"]["chance"]])


def test_a_certificate_stored_before_there_were_other_jobs_still_checks_out():
    n, rows = 1000, range(80)
    stored = {
        **{"max_error": 0.05, "bound": 0.05, "confidence": 0.95, "n_retracted": 0},
        **{"n_labelled": n, "n_unanswered": n - 80, "n_found": 0, "share_of_delta": "9/10"},
        "draws": {
            "row": list(rows),
            "chance": [1 / (n - row) for row in rows],
            "bet": [0.9 / (n - row) for row in rows],
            "wrong": [False] * 80,
            "wrong_before": [0] * 80,
        },
    }

    assert askless.Certificate.from_dict(stored).verify()
    stored["draws"]["wrong_before"] = [-20] * 80
    assert not askless.Certificate.from_dict(stored).verify()

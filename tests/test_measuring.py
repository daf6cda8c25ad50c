"""Intervals and abstaining: their tests against exact versions, and the jobs that give them."""

import json
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import askless
from askless import Certificate, Labeler
from askless.audit import intervals, ledger, subsets
from askless.audit.evidence import log_wealth
from askless.audit.plan import BOOST
from askless.log.classes import CANNOT_TELL
from askless.log.events import N_TIERS, Answered, Asked, Kind, Merged, Planned
from askless.project.verify import verify
from tests.audits import SHARE, audit, delivered, draw, every_audit, exact_rules_out
from tests.pools import answer, blobs, teach_until_frozen

HALF, TENTH = Fraction(1, 2), Fraction(1, 10)


def graded(n_rows=3000):
    """Predictions that are right in the surer half, and ever more often wrong in the other."""
    rng = np.random.default_rng(0)
    predictions, scores = rng.integers(3, size=n_rows), rng.random(n_rows)
    truth = np.where(rng.random(n_rows) < 1 - 2 * scores, 0, predictions)
    return {"predictions": predictions, "scores": scores}, truth


def abstaining(**options):
    given, truth = graded()
    options = {"max_error": 0.1, "abstain": True, "random_state": 0} | options
    return Labeler(None, **given, **options), truth


@pytest.fixture(scope="module")
def measured():
    labeler, truth = abstaining(max_answers=150)
    return askless.finish(labeler, truth.__getitem__), truth


@pytest.mark.parametrize("leaves_open", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_over_every_order_of_draws_each_side_of_an_interval_rarely_misses(seed, leaves_open):
    rng = np.random.default_rng(seed)
    labels, truth = rng.integers(2, size=6), rng.choice([0, 1, 1, CANNOT_TELL], 6)
    log = audit(labels, rng.integers(3, 5, 6), 2.99, confidence=TENTH)
    left_open = rng.permutation(6)[:3] if leaves_open else ()

    missed = np.zeros(4)
    for then, chance in every_audit(log, truth, 3, left_open):
        given, share = delivered(then), np.mean(truth == 1)
        error = np.mean((given != truth)[given != CANNOT_TELL])
        (low, high), (least, most) = intervals.error(then), intervals.class_shares(then)[1]
        missed += float(chance) * np.array([error < low, error > high, share < least, share > most])

    assert missed.max() <= SHARE * (1 - TENTH) / 2


@pytest.mark.parametrize("seed", range(10))
def test_the_intervals_match_a_search_in_exact_arithmetic(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=60)
    truth = np.where(rng.random(60) < seed / 10, rng.integers(3, size=60), labels)
    log = audit(labels, rng.integers(2, 5, 60), 1.8, confidence=HALF)
    rows = rng.permutation(60)[:24]
    draw(log, rows.tolist(), truth, left_open := rows[5 : 5 + seed % 3])
    is_open, odds = np.isin(rows, left_open), log.questions[["chance", "bet"]].tolist()

    def plausible(loss_if, totals):
        """Return the least and the most of the `totals` of unseen loss that stand."""
        found, kept = int(loss_if(truth[rows])[~is_open].sum()), list(totals)
        for sign in (1, -1):
            worst = np.max([sign * loss_if(np.where(is_open, x, truth[rows])) for x in range(3)], 0)
            steps = [(*each, loss) for each, loss in zip(odds, worst.tolist(), strict=True)]
            kept = [n for n in kept if not exact_rules_out(steps, sign * (found + n), 4 / SHARE)]
        return np.array([kept[0], kept[-1]])

    n_unseen = 60 - log.n_answered
    n_wrong = plausible(lambda told: 1 * (told != labels[rows]), range(n_unseen + 1))
    assert list(intervals.error(log)) == pytest.approx(n_wrong / 60)
    n_in = int(np.sum(np.delete(labels, rows[~is_open]) == 1))
    net = plausible(
        lambda told: 1 * (told == 1) - (labels[rows] == 1), range(-n_in, n_unseen - n_in + 1)
    )
    n_members = np.sum(delivered(log) == 1) + net
    assert list(intervals.class_shares(log)[1]) == pytest.approx(n_members / 60)


def test_errors_that_a_merge_puts_right_leave_no_lower_bound():
    log = audit([0] * 40, [1] * 40, 0.9)
    draw(log, range(20), [1] * 40)
    assert intervals.error(log).low > 0

    log.append(Merged(1, into=0))
    assert intervals.error(log).low == 0


def test_before_an_audit_the_intervals_rest_on_the_answers_alone():
    result = Labeler(blobs(10)[0], answers={0: "a", 1: "a", 2: "b", 3: askless.UNSURE}).result()

    assert list(result.error_interval) == [0, 6 / 9]
    assert {label: list(x) for label, x in result.shares.items()} == {
        "a": [0.2, 0.8],
        "b": [0.1, 0.7],
    }


def test_the_subsets_shares_of_delta_sum_to_one():
    assert (sum(subsets.SHARES), len(subsets.SHARES)) == (1, N_TIERS)


@pytest.mark.parametrize("n_rows", [1, 7, 50, 173])
def test_tiers_are_even_and_run_from_the_surest_up(n_rows, rng):
    risk = rng.integers(4, size=n_rows)
    tiers = subsets.tiers(risk, rng)

    assert subsets.are_even(tiers, n_rows)
    assert (np.diff(risk[np.lexsort((risk, tiers))]) >= 0).all()
    assert not subsets.are_even(tiers + 1, n_rows)


def test_a_subsets_boosted_wealth_has_mean_one():
    truth, tiers = np.array([1, 0, 1, 1, 0]), np.arange(5) * 10
    log = audit([0] * 5, [40, 9, 5, 2, 3], 1.9, tiers, abstain=True, max_error=TENTH)

    means = 0
    for then, chance in every_audit(log, truth, 3):
        chain = list(subsets.chain(then))
        wealth = [log_wealth(chain[t].draws, truth[tiers <= t].sum())[-1] for t in tiers]
        means += float(chance) * np.exp(wealth)

    assert means == pytest.approx([1] * 5)
    assert chain[0].draws["bet"] == pytest.approx(BOOST * chain[-1].draws["bet"])


@pytest.mark.parametrize("seed", range(6))
def test_the_largest_subset_matches_the_procedure_in_exact_arithmetic(seed):
    rng, n_rows, target = np.random.default_rng(seed), 430, Fraction(1, 5)
    tiers = subsets.tiers(rng.random(n_rows), rng)
    truth = 1 * (rng.random(n_rows) < np.where(tiers < 12 + 3 * seed, 0.08, 0.5))
    taught = np.flatnonzero(truth)[:6].tolist()
    before = [x for i, row in enumerate(taught) for x in (Asked(row, Kind.TEACH), Answered(i, 1))]
    terms = {"abstain": True, "max_error": target, "confidence": HALF}
    log, plans = audit([0] * n_rows, [1] * n_rows, 0.9, tiers, before, **terms), []
    for reach in (20, 35):
        log.append(Planned(weights := np.where(tiers < reach, 6, 2).astype(np.uint8), 1.5))
        chances = weights * ~log.is_asked / np.sum(weights * ~log.is_asked)
        plans += [np.where(log.is_asked, 6, weights)] * 25
        draw(log, rng.choice(n_rows, 25, replace=False, p=chances).tolist(), truth)

    best, share, drawn = 0, 0, log.questions[len(taught) :].tolist()
    for tier in range(N_TIERS):
        inside, share = tiers <= tier, share + subsets.SHARES[tier]
        steps = [
            (chance, bet * plan[inside].min() / 2, int(truth[row] * inside[row]))
            for (row, _, _, _, chance, bet, *_), plan in zip(drawn, plans, strict=True)
        ]
        goal, n_taught = 2 / (share * SHARE), int(inside[taught].sum())
        n_found, n_unseen = sum(loss for *_, loss in steps), np.sum(inside & ~log.is_asked)
        allowed = math.floor(target * int(np.sum(inside | log.is_asked)))
        if n_unseen <= allowed or exact_rules_out(steps, n_found + allowed + 1, goal):
            best = tier + 1
        at_freeze = math.floor(target * int(inside.sum())) - n_taught
        if n_found + n_unseen > at_freeze and not exact_rules_out(steps, at_freeze + 1, goal):
            share = 0
        handed = list(subsets.chain(log))[tier].share_of_delta if tier % 12 == 0 else None
        assert handed in (None, 2 / goal)

    assert subsets.largest(log, target)[0] == best > 0


@pytest.mark.parametrize(("n_corrected", "hands_on"), [(2, True), (3, False)])
def test_a_subset_that_passes_only_thanks_to_corrections_hands_nothing_on(n_corrected, hands_on):
    tiers, rows = np.arange(1000) // 20, range(20)
    asked = [x for i in rows for x in (Asked(i, Kind.TEACH), Answered(i, int(i < n_corrected)))]
    log = audit([0] * 1000, [1] * 1000, 0.9, tiers, asked, abstain=True, max_error=TENTH)

    second = list(subsets.chain(log))[1]

    assert second.share_of_delta == SHARE * (subsets.SHARES[1] + hands_on * subsets.SHARES[0])


def test_an_open_question_counts_against_the_subsets_that_hold_its_row():
    log = audit([0] * 100, [1] * 100, 0.9, np.arange(100) // 2, abstain=True)
    draw(log, [2, 0], [0] * 100, left_open=[2])
    first, second, *_ = subsets.chain(log)

    assert first.draws[["wrong", "wrong_before"]].tolist() == [(False, 0), (False, 0)]
    assert second.draws[["wrong", "wrong_before"]].tolist() == [(True, 0), (False, 1)]
    assert second.n_found == 0


def test_abstaining_certifies_the_surer_rows_and_leaves_the_rest(measured):
    result, truth = measured
    has_label, scores = result.source != "unsure", graded()[0]["scores"]

    assert (result.stopped, result.n_answers, result.bound) == ("budget", 150, 0.1)
    assert result.n_abstained == np.sum(~has_label) == 3000 - result.evidence.n_labelled
    assert has_label.mean() > 0.25
    assert np.mean(result.labels[has_label] != truth[has_label]) <= 0.1
    assert set(result.labels[~has_label]) == {None}
    assert scores[has_label].mean() > scores[~has_label].mean()
    assert f"other {result.n_abstained:,} rows" in str(result)


def test_the_intervals_hold_the_truth_and_their_estimates(measured):
    result, truth = measured
    error = np.mean(graded()[0]["predictions"] != truth)
    pairs = [(result.shares[label], np.mean(truth == label)) for label in range(3)]

    for interval, value in [(result.error_interval, error), *pairs]:
        assert interval.low <= min(value, interval.estimate)
        assert max(value, interval.estimate) <= interval.high < interval.low + 0.75


def test_a_subsets_certificate_checks_out_from_json_and_claims_no_smaller_bound():
    tiers = subsets.tiers(np.arange(1000), np.random.default_rng(0))
    log = audit([0] * 1000, np.where(tiers < 20, 16, 2), 1.8, tiers, abstain=True, max_error=TENTH)
    draw(log, [*range(80), 999], [0] * 1000)
    certificate = ledger.certificate(log)
    stored = json.loads(json.dumps(certificate.to_dict()))

    assert certificate.evidence.draws["bet"][-1] > certificate.evidence.draws["chance"][-1]
    assert Certificate.from_dict(stored).verify()
    least = float(certificate.evidence.bound(Fraction(19, 20)))
    assert not Certificate.from_dict(stored | {"bound": least, "max_error": 0.11}).verify()
    assert not Certificate.from_dict(stored | {"is_subset": False}).verify()


def test_good_predictions_leave_no_row_out():
    truth = np.arange(2000) % 2
    result = askless.label(None, truth.__getitem__, predictions=truth, abstain=True, random_state=0)

    assert (result.stopped, result.n_abstained) == ("certified", 0)
    assert result.n_answers < 400


def test_with_features_alone_and_a_small_budget_the_promise_is_about_what_is_delivered():
    points, truth = blobs(600, apart=2.5)
    result = askless.label(points, truth.__getitem__, abstain=True, max_answers=40, random_state=0)

    assert result.certificate.evidence.n_labelled == np.sum(result.source != "unsure") >= 40


@pytest.mark.parametrize(
    ("edit", "ends"),
    [
        (lambda labeler: labeler.retarget(max_error=0.2), False),
        (lambda labeler: labeler.retarget(max_error=0.09), True),
        (lambda labeler: labeler.retarget(abstain=False), True),
        (lambda labeler: labeler.catalogue.rename(2, 1), True),
    ],
)
def test_what_ends_an_abstaining_audit(edit, ends):
    labeler, truth = abstaining(max_answers=60)
    teach_until_frozen(labeler, truth)
    edit(labeler)

    assert (labeler.job().log.frozen is None) == ends


def test_the_budget_that_abstaining_sets_gives_way_and_goes_with_it(tmp_path):
    def budget(**options):
        return abstaining(project=tmp_path / "job.askless", **options)[0].progress.max_answers

    assert budget() == budget(abstain=None) == 1000
    assert budget(abstain=None, max_error=None, max_answers=2000) == 2000
    assert budget() == 1000
    assert budget(abstain=False) is None


def test_an_abstaining_project_verifies_and_keeps_a_budget_when_its_data_is_edited(tmp_path):
    given, truth = graded(500)
    frame, path = pd.DataFrame(given).assign(id=range(500)), tmp_path / "job.askless"
    options = {"predictions": "predictions", "scores": "scores", "id_column": "id"}
    labeler = Labeler(frame, abstain=True, project=path, random_state=0, **options)
    with labeler.together():
        answer(labeler, truth, 20, batch=10)

    assert "abstains on" in verify(path).lines[-1]
    assert Labeler(frame[:-1], project=path).progress.max_answers == 1020

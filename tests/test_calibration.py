"""A quick form of the calibration study, and proof that it can fail."""

from dataclasses import replace

import numpy as np
import pytest

from askless.audit import draws, ledger
from benchmarks import calibration_jobs
from benchmarks.calibration import CLAIMS, failures, run, too_many
from benchmarks.calibration_main import CASES, N_ROWS


def fails(name, confidence, n_runs, run=run):
    """Return the study's verdict on so many runs, as soon as those to come cannot change it."""
    best, worst = np.zeros((n_runs, len(CLAIMS))), np.ones((n_runs, len(CLAIMS)))
    for seed in range(n_runs):
        best[seed] = worst[seed] = run(name, confidence, seed)[: len(CLAIMS)]
        if failures(best, confidence) or not failures(worst, confidence):
            break
    return failures(best, confidence)


@pytest.mark.parametrize("confidence", [0.8, 0.95])
@pytest.mark.parametrize("name", CASES)
def test_misses_stay_within_the_stated_level(name, confidence):
    assert not fails(name, confidence, 30)


@pytest.mark.parametrize("name", calibration_jobs.CASES)
def test_the_other_jobs_seldom_miss(name):
    assert not fails(name, 0.99, 3)


def test_the_study_catches_an_audit_that_counts_open_questions_as_found(monkeypatch):
    gather = ledger.gather

    def broken(log, *first):
        evidence = gather(log, *first)
        return replace(evidence, n_found=evidence.n_found + len(log.open))

    monkeypatch.setattr(ledger, "gather", broken)
    assert fails("out of order, hard rows put off", 0.95, 30)


def test_the_study_catches_an_audit_that_never_draws_the_surest_rows(monkeypatch):
    draw = draws.draw

    def broken(plan, is_asked, rng):
        picks = list(draw(plan, is_asked, rng))
        rows = sorted((row for row, _, _ in picks), key=lambda row: -(row % (N_ROWS // 2)))
        return ((row, *odds) for row, (_, *odds) in zip(rows, picks, strict=True))

    monkeypatch.setattr(draws, "draw", broken)
    assert fails("errors hidden among the surest rows", 0.95, 30)


def test_the_verdict_is_a_one_sided_binomial_test():
    verdicts = [too_many(n_misses, 1000, 0.05) for n_misses in (0, 50, 73, 74)]
    assert np.array_equal(verdicts, [False, False, False, True])


@pytest.mark.parametrize("chance", [0.1, 0.2, 0.3])
def test_stopping_early_never_changes_the_verdict(chance, rng):
    for runs in rng.random((3, 30, len(CLAIMS))) < chance:
        early = fails("", 0.8, 30, run=lambda name, level, seed, runs=runs: runs[seed])

        assert bool(early) == bool(failures(runs, 0.8))

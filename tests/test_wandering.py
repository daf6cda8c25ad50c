"""Whatever a user does, in any order, the log keeps the rules and the result agrees with it."""

import json
from contextlib import suppress

import numpy as np
import pytest

from askless import TIE, UNSURE, Certificate, InputError, Labeler
from askless.project.verify import verify

N_ROWS = 120
TARGETS = [
    {"min_recall": {1: 0.7}, "abstain": False},
    {"min_recall": {1: 0.7, 0: 0.6}, "abstain": False},
    {"min_recall": {}, "abstain": True},
    {"min_recall": {}, "abstain": False},
    {"max_error": 0.1},
    {"max_error": 0.3},
]


def check(result):
    has_label = result.source != "unsure"
    assert result.evidence.n_labelled == has_label.sum()
    assert result.evidence.n_unanswered == np.sum(result.source == "model") or not has_label.any()
    for interval in (result.error_interval, *result.shares.values()):
        assert 0 <= interval.low <= interval.estimate <= interval.high <= 1
    if result.certificate is not None:
        stored = json.loads(json.dumps(result.certificate.to_dict()))
        assert Certificate.from_dict(stored).verify()
        assert all(result.recall[x] >= y for x, y in result.certificate.min_recall.items())


def wander(seed, project):
    rng = np.random.default_rng(seed)
    truth = rng.choice(2 + seed % 2, N_ROWS)
    points = rng.normal(size=(N_ROWS, 2)) + 2 * truth[:, None] if seed % 3 else None

    def pick(options):
        return options[rng.integers(len(options))]

    def start(**options):
        return Labeler(points, project=project, random_state=seed, **options)

    def predictions():
        return np.where(rng.random(N_ROWS) < 0.1, pick([None, 0]), truth)

    given = predictions() if seed % 3 < 2 else None
    labeler = start(predictions=given, compare=seed % 6 == 2, **pick(TARGETS))
    for _ in range(10):
        with labeler.together():
            for question in labeler.ask(10):
                if (luck := rng.random()) < 0.05:
                    labeler.put_off(question)
                elif question.other is not None:
                    labeler.tell(question, pick([True, False, TIE]))
                else:
                    labeler.tell(question, UNSURE if luck < 0.08 else truth[question.row])
        edits, classes = labeler.catalogue, labeler.classes
        for move in rng.integers(14, size=2):
            with suppress(InputError):
                if move == 0:
                    labeler.retarget(**pick(TARGETS))
                elif move == 1 and classes:
                    edits.rename(pick(classes), pick([*classes, "new"]))
                elif move == 2 and classes:
                    edits.remove(pick(classes))
                elif move in (3, 4):
                    edits.undo()
                elif move == 5:
                    labeler.undo(pick(labeler.history()).question)
                elif move == 6:
                    labeler.volunteer(int(rng.integers(N_ROWS)), pick([0, 1, "odd"]))
                elif move == 7:
                    labeler = start(predictions=pick([given, predictions()]))
        assert labeler.progress.n_rows == N_ROWS
        check(result := labeler.result())
    verdict = verify(project)
    assert "keeps every rule" in verdict.lines[0]
    assert verdict.ok == (result.certificate is not None)


@pytest.mark.parametrize("seed", range(6))
def test_any_series_of_answers_edits_targets_and_restarts_keeps_the_rules(seed, tmp_path):
    wander(seed, tmp_path / "job.askless")

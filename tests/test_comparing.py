"""Comparisons in the main job. They may help, and whatever they say the promise rests on labels."""

from unittest.mock import Mock

import numpy as np
import pytest

import askless
from askless import TIE, UNSURE, InputError, Labeler
from askless.audit import ledger
from askless.log import Log
from askless.log.events import Kind
from askless.project.verify import verify

N_ROWS = 250
SCORE, _NOISE, _OTHER = np.random.default_rng(0).normal(size=(3, N_ROWS))
POINTS, TRUTH = np.c_[SCORE + 1.5 * _NOISE, _OTHER], 1 * (SCORE > 0)
TERMS = {"max_error": 0.1, "random_state": 0}


def exact(i, j):
    return SCORE[i] >= SCORE[j]


def drive(labeler, compare, until=lambda: False):
    while not until() and (questions := labeler.ask(20)):
        with labeler.together():
            for each in questions:
                is_label = each.other is None
                labeler.tell(each, TRUTH[each.row] if is_label else compare(each.row, each.other))
    return labeler.result()


def comparing(data=POINTS, **options):
    return Labeler(data, classes=[0, 1], positive=1, compare_cost=0.1, **TERMS, **options)


@pytest.fixture(scope="module")
def labels_alone():
    return drive(Labeler(POINTS, **TERMS), None).cost


@pytest.fixture(scope="module")
def helped():
    asked = []

    def expert(row):
        asked.append(row)
        return TRUTH[row]

    return askless.label(POINTS, expert, compare=exact, compare_cost=0.1, **TERMS), asked


def test_exact_comparisons_save_cost_and_are_never_delivered_as_answers(helped, labels_alone):
    result, asked = helped

    assert result.cost == pytest.approx(len(asked) + 0.1 * result.n_comparisons)
    assert result.cost < 0.9 * labels_alone
    assert sorted(asked) == np.flatnonzero(result.source == "expert").tolist()
    assert np.mean(result.labels != TRUTH) <= 0.1


@pytest.mark.parametrize(
    "compare",
    [
        lambda i, j: SCORE[i] + np.sin(i * j) >= SCORE[j],
        lambda i, j: TIE if round(SCORE[i]) == round(SCORE[j]) else exact(i, j),
        lambda i, j: (i - j) % 3 == 1,
        lambda i, j: exact(j, i),
        lambda i, j: UNSURE,
    ],
    ids=["noisy", "tied", "circular", "reversed", "cannot tell"],
)
def test_poor_comparisons_cost_little_and_break_nothing(compare, labels_alone):
    result = drive(comparing(), compare)

    assert result.certificate.verify()
    assert result.n_comparisons > 0
    assert result.cost < 1.5 * labels_alone


def test_the_evidence_is_the_same_with_every_comparison_struck_out(helped):
    log = helped[0].job.log
    kept = [
        event
        for event in log.events
        if not hasattr(event, "toward") and getattr(event, "question", 0) not in log.compared
    ]

    assert len(kept) < len(log.events)
    assert Kind.DRAW in log.questions["kind"]
    assert ledger.certificate(Log(N_ROWS, 0, kept)).to_dict() == ledger.certificate(log).to_dict()


def test_comparisons_count_toward_a_budget():
    result = drive(comparing(max_answers=100), exact)

    assert result.n_answers + result.n_comparisons <= 100


def test_a_project_keeps_its_comparisons_through_a_restart_and_an_edit(tmp_path):
    labeler = comparing(project=(path := tmp_path / "job.askless"))
    n_compared = drive(labeler, exact, lambda: labeler.progress.n_comparisons).n_comparisons

    assert n_compared > 0
    assert "keeps every rule" in verify(path).lines[0]
    for data in (POINTS[::-1], np.r_[POINTS, [[9, 9]]]):
        log = Labeler(data, project=path).job().log
        assert (log.n_comparisons, log.compare_cost, log.positive) == (n_compared, 0.1, 1)


@pytest.mark.parametrize("how", ["a third class", "switched off"])
def test_open_comparisons_are_dropped_when_they_can_no_longer_help(how, tmp_path):
    labeler = comparing(project=(path := tmp_path / "job.askless"))
    drive(labeler, exact, lambda: labeler.ask()[0].other is not None)
    if how == "a third class":
        labeler.volunteer(0, 2)
    resumed = Labeler(POINTS, project=path, compare=how == "a third class")

    assert {question.other for question in resumed.ask(10)} == {None}


def test_comparing_in_the_background_ends_with_a_certificate():
    labeler = comparing(background=True)

    assert drive(labeler, exact, labeler.wait).certificate.verify()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"classes": ["a", "b", "c"]}, "two classes, and 3"),
        ({"predictions": np.arange(N_ROWS) % 3}, "two classes, and 3"),
        ({"classes": ["yes", "no"], "positive": "yse"}, "Did you mean 'yes'"),
        ({"predictions": TRUTH, "positive": 2}, "not one of the two"),
        ({"classes": ["yes", "no"]}, "positive="),
        ({"compare_cost": 0}, "above 0"),
        ({"compare_cost": float("nan")}, "above 0"),
        ({"compare": True}, "a function"),
        ({"compare": None, "compare_cost": 0.5}, "a function"),
    ],
)
def test_bad_input_is_explained_before_any_answer(options, complaint):
    with pytest.raises(InputError, match=complaint):
        askless.label(POINTS, pytest.fail, **{"compare": exact} | options)


def test_a_comparison_shows_both_rows_and_is_never_handed_back_as_a_label(monkeypatch):
    labeler = comparing()
    drive(labeler, exact, until=lambda: labeler.progress.n_comparisons)
    asked = next(past.question for past in labeler.history() if past.question.other is not None)
    monkeypatch.setattr(labeler, "ask", Mock(side_effect=askless.EstimatorError("It failed.")))

    with pytest.raises(askless.EstimatorError) as raised:
        askless.finish(labeler, TRUTH.item, compare=exact)

    assert list(asked.other_values.values()) == POINTS[asked.other].tolist()
    assert raised.value.answers == labeler.result().answers
    assert not any(isinstance(label, bool) for label in raised.value.answers.values())

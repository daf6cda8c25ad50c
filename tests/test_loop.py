"""Asking and telling."""

import numpy as np
import pandas as pd
import pytest

import askless
from askless import UNSURE, InputError, Labeler
from askless.log import Log
from askless.models.learner import Learner
from askless.steering import deciding as steering
from tests.pools import answer, blobs, teach_until_frozen, tickets


def test_the_whole_job_needs_few_answers_and_keeps_its_promise():
    points, truth = blobs(3000)
    asked = []

    result = askless.label(points, lambda row: asked.append(row) or truth[row], random_state=0)

    assert result.n_answers == len(asked) == len(set(asked)) < 150
    assert np.flatnonzero(result.source == "expert").tolist() == sorted(asked)
    assert np.mean(result.labels != truth) <= result.bound <= result.certificate.max_error == 0.05
    assert result.stopped == "certified"
    assert str(result).startswith("With 95% confidence, at most 5% of these 3,000 labels differ")


def test_with_one_class_seen_the_search_goes_on_and_says_why(rng, caplog):
    points = rng.normal(size=(500, 2))
    labeler = Labeler(points, random_state=0)

    rows = answer(labeler, ["a"] * 500, 120)

    assert not labeler.done
    assert labeler.ask()[0].row not in rows
    assert caplog.text.count("searching for another") == 1


def test_a_stated_target_is_taken_as_stated_even_with_one_class(rng):
    result = askless.label(
        rng.normal(size=(2000, 2)), lambda _: "a", max_error=0.05, random_state=0
    )

    assert result.certificate.max_error == 0.05
    assert result.n_answers < 300


def test_the_default_target_does_not_let_a_rare_class_be_ignored(rng):
    truth = np.arange(3000) < 60
    points = rng.normal(size=(3000, 2)) + 8 * truth[:, None]

    result = askless.label(points, truth.__getitem__, random_state=0)

    assert result.certificate.max_error == pytest.approx(0.005, rel=0.1)
    assert result.labels[truth].mean() > 0.75


def test_a_class_that_appears_late_fits_in_at_once():
    points, truth = blobs(400, n_classes=2, apart=1)
    labeler = Labeler(points, max_error=0.01, random_state=0)
    for n in range(1, 86):
        (question,) = labeler.ask()
        labeler.tell(question, "b" if n == 80 else "ac"[truth[question.row]])

        model = labeler.result().model
        proba = model.predict_proba(points)
        assert model.classes_.tolist() == labeler.classes
        assert ("b" in labeler.classes) == (n >= 80)
        assert proba.shape == (400, len(labeler.classes))
        assert (model.classes_[proba.argmax(axis=1)] == model.predict(points)).all()


def test_three_rows():
    labeler = Labeler(["red apple", "green pear", "blue plum"])
    questions = labeler.ask(10)
    assert sorted(question.row for question in questions) == [0, 1, 2]

    for question in questions:
        labeler.tell(question, question.values["text"][0])

    assert labeler.done
    assert labeler.ask() == []
    assert labeler.result().labels.tolist() == ["r", "g", "b"]
    assert labeler.result().certificate.bound == 0


def test_part_of_a_batch_out_of_order_and_twice():
    points, truth = blobs()
    labeler = Labeler(points, random_state=0)
    batch = labeler.ask(10)

    for i in (7, 2, 9, 4, 2):
        labeler.tell(batch[i].id, truth[batch[i].row])

    assert labeler.n_answers == 4
    assert labeler.ask(8)[:6] == [batch[i] for i in (0, 1, 3, 5, 6, 8)]


@pytest.mark.parametrize("index", [np.arange(600)[::-1], np.arange(600) % 7])
def test_rows_go_by_position_whatever_the_index(index):
    points, truth = blobs()
    frame = pd.DataFrame(points, index=index, columns=list("wxyz"))
    labeler = Labeler(frame, answers=pd.Series([truth[0]] + [None] * 599, index), random_state=0)

    assert all(q.values["w"] == points[q.row, 0] for q in labeler.ask(5))
    result = askless.finish(labeler, truth.__getitem__)
    assert result.source[0] == "expert"
    assert np.mean(result.labels != truth) <= 0.05


def test_a_batch_from_two_distinct_values_has_distinct_rows_and_both_values():
    rows = [q.row for q in Labeler(["yes please"] * 10 + ["no thanks"] * 2).ask(5)]

    assert len(set(rows)) == 5
    assert {row < 10 for row in rows[:2]} == {True, False}


def test_near_copies_on_the_boundary_do_not_fill_a_batch(rng):
    points = np.r_[rng.normal(scale=1e-3, size=(50, 2)), rng.normal(size=(600, 2))]
    known = {row: points[row, 0] > 0 for row in range(50, 650) if abs(points[row, 0]) > 1.5}

    labeler = Labeler(points, answers=known, max_error=0.01, random_state=0)
    answer(labeler, points[:, 0] > 0, 5)

    rows = [question.row for question in labeler.ask(10)]

    assert sum(row < 50 for row in rows) <= 2


def test_one_text_in_five_spellings_is_asked_once_while_teaching():
    texts, truth = tickets(40)
    texts += ["Odd one out", "odd one out", "ODD  ONE OUT", " odd one out ", "odd\tone out"]
    truth += ["other"] * 5
    labeler = Labeler(texts, max_error=0.01, random_state=0)

    rows = answer(labeler, truth, 41, batch=4)

    assert sum(row >= 40 for row in rows) == 1
    assert labeler.result().labels[40:].tolist() == ["other"] * 5


def test_the_second_group_of_a_class_is_found(rng):
    group = np.arange(900) // 300
    points = rng.normal(size=(900, 2)) + np.c_[10 * group, np.zeros(900)]
    truth = group % 2
    known = {row: truth[row] for row in [*range(8), *range(300, 308)]}
    labeler = Labeler(points, answers=known, random_state=0)

    answer(labeler, truth, 10)

    assert (labeler.result().labels[600:] == 0).mean() > 0.95


def test_the_same_seed_gives_the_same_questions_even_if_someone_looks():
    points, truth = blobs(apart=4)
    plain, watched = Labeler(points, random_state=3), Labeler(points, random_state=3)
    rows = []
    while not watched.done:
        rows += answer(watched, truth, 7)
        watched.result().model.predict(points[:2])

    assert rows == answer(plain, truth, 600)
    assert rows != answer(Labeler(points, random_state=4), truth, 600)


def test_many_answers_cause_one_refit(monkeypatch):
    points, truth = blobs(2000, apart=2)
    fits, fit = [], Learner.fit
    monkeypatch.setattr(Learner, "fit", lambda *args: fits.append(1) or fit(*args))
    labeler = Labeler(points, random_state=0)

    answer(labeler, truth, 300, batch=300)
    labeler.ask(2)  # The last lesson may have had a question to spare.

    assert len(fits) == 1


def test_a_budget_is_met_exactly_and_gives_a_bound_but_no_certificate():
    points, truth = blobs()
    labeler = Labeler(points, max_answers=25, answers={0: truth[0]}, random_state=0)

    assert len(answer(labeler, truth, 600, batch=10)) == 25
    result = labeler.result()
    assert (result.n_answers, result.stopped, result.certificate) == (25, "budget", None)
    assert np.mean(result.labels != truth) <= result.bound < 0.7
    assert "has not been met" in str(result)


@pytest.mark.parametrize("n_taught", [20, 170])
def test_a_budget_is_split_better_than_by_teaching_little_or_much(n_taught, monkeypatch):
    points, truth = blobs(5000, n_classes=6, apart=5)

    def mean_bound():
        options = {"max_error": 0.01, "max_answers": 200}
        runs = (askless.label(points, truth.item, random_state=s, **options) for s in range(4))
        return np.mean([result.bound for result in runs])

    chosen = mean_bound()
    monkeypatch.setattr(steering, "_should_teach", lambda log, *_: log.n_answered < n_taught)

    assert chosen < 0.9 * mean_bound()


def test_after_the_freeze_an_answer_changes_only_its_own_row():
    points, truth = blobs()
    labeler = Labeler(points, random_state=0)
    teach_until_frozen(labeler, truth)
    before = labeler.result().labels

    rows = answer(labeler, ["new"] * 600, 5, batch=5)

    assert np.flatnonzero(labeler.result().labels != before).tolist() == sorted(rows)


def test_a_hopeless_audit_gives_way_to_a_new_one_with_less_of_delta():
    points, truth = blobs(3000)
    labeler = Labeler(points, max_error=0.05, random_state=0)
    teach_until_frozen(labeler, truth)
    for question, row in enumerate(labeler.job().log.questions["row"]):
        labeler.tell(question, (truth[row] + 1) % 3)

    result = askless.finish(labeler, lambda row: (truth[row] + 1) % 3)

    assert float(result.evidence.share_of_delta) == 0.09
    assert result.n_answers < 400
    assert np.mean(result.labels != (truth + 1) % 3) <= 0.05


def test_undo_brings_back_the_same_draw():
    points, truth = blobs()
    labeler = Labeler(points, random_state=0)
    teach_until_frozen(labeler, truth)
    (question,) = labeler.ask()
    draws = labeler.result().evidence.draws

    labeler.tell(question, 0)
    labeler.undo(question)

    assert labeler.ask() == [question]
    assert (labeler.result().evidence.draws == draws).all()


def test_a_correction_after_done_withdraws_the_certificate_and_taking_it_back_is_counted():
    points, truth = blobs(2000, apart=10)
    labeler = Labeler(points, random_state=0)
    rows = answer(labeler, truth, 2000)
    question, row = len(rows) - 20, rows[-20]

    labeler.tell(question, "something else")
    assert not labeler.done
    assert labeler.result().certificate is None
    assert labeler.result().labels[row] == "something else"

    labeler.tell(question, truth[row])
    assert labeler.result().certificate.n_retracted == 1


def test_the_target_may_change_but_confidence_may_only_rise_once_drawing():
    points, truth = blobs(2000)
    labeler = Labeler(points, random_state=0)
    labeler.retarget(confidence=0.9)
    answer(labeler, truth, 2000)

    labeler.retarget(max_error="2%", confidence="99%")
    assert not labeler.done
    with pytest.raises(InputError, match="cannot fall below 99%"):
        labeler.retarget(confidence=0.95)
    certificate = askless.finish(labeler, truth.__getitem__).certificate
    assert (certificate.max_error, certificate.confidence) == (0.02, 0.99)


def test_rows_that_the_expert_cannot_tell_are_learned_and_left_without_a_label():
    points, truth = blobs(900)
    labels = np.array(["a", "b", UNSURE])[truth]

    result = askless.label(points, labels.__getitem__, max_error=0.05, random_state=0)

    delivered = result.source != "unsure"
    assert set(result.labels[~delivered]) == {None}
    assert np.mean(result.labels[delivered] != labels[delivered]) <= 0.05
    assert result.evidence.n_labelled == delivered.sum()


def test_an_expert_who_can_tell_nothing():
    result = askless.label(blobs(30)[0], lambda _: UNSURE)

    assert (result.stopped, result.certificate, set(result.source)) == (
        "exhausted",
        None,
        {"unsure"},
    )


@pytest.mark.parametrize("n_answers", [0, 5, 60])
def test_ctrl_c_returns_the_labels_so_far_and_no_certificate(n_answers):
    points, truth = blobs(2000)
    given = {}

    def expert(row):
        if len(given) == n_answers:
            raise KeyboardInterrupt
        return given.setdefault(row, truth[row])

    result = askless.label(points, expert, random_state=0)

    assert (result.stopped, result.certificate, result.answers) == ("interrupted", None, given)
    assert len(result.labels) == 2000
    assert result.bound > 0.05


def test_ctrl_c_in_the_middle_of_logging_leaves_the_log_whole(monkeypatch):
    points, truth = blobs()
    labeler = Labeler(points, random_state=0)
    (question,) = labeler.ask()
    record = Log._answer

    def interrupted(log, *event):
        monkeypatch.setattr(Log, "_answer", record)
        log.n_unsure += 7
        raise KeyboardInterrupt

    monkeypatch.setattr(Log, "_answer", interrupted)
    result = askless.finish(labeler, truth.__getitem__)

    assert (result.stopped, result.answers) == ("interrupted", {})
    assert labeler.ask() == [question]
    assert askless.finish(labeler, truth.__getitem__).evidence.n_labelled == 600


@pytest.mark.parametrize("failure", [lambda: 1 / 0, lambda: None, lambda: ["a", "b"]])
def test_when_the_expert_fails_the_answers_are_kept_and_the_job_can_go_on(failure):
    points, truth = blobs()
    calls = iter(range(600))

    with pytest.raises(askless.ExpertError, match="The 20 answers so far are kept") as caught:
        askless.label(points, lambda row: truth[row] if next(calls) < 20 else failure())

    assert len(caught.value.result.answers) == 20
    assert askless.finish(caught.value.labeler, truth.__getitem__).certificate


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_error": 5}, "could mean 5% or 500%"),
        ({"max_error": 0}, "above 0% and below 100%"),
        ({"max_error": float("nan")}, "not a share"),
        ({"confidence": 95}, "Write 95% or 0.95"),
        ({"max_answers": 0}, "1 or more"),
        ({"answers": ["a"]}, "1 entries for 30 rows"),
        ({"answers": {-1: "a"}}, "positions from 0 to 29"),
        ({"classes": "ham,spam"}, "Pass a list"),
        ({"random_state": -1}, "0 or more"),
    ],
)
def test_bad_options_name_their_cure(options, message):
    with pytest.raises(InputError, match=message):
        Labeler(blobs(30)[0], **options)


def test_a_question_from_another_labeler_is_refused():
    ours, theirs = Labeler(blobs(seed=0)[0]), Labeler(blobs(seed=1)[0], answers={0: "a"})
    ours.ask()

    with pytest.raises(InputError, match="never asked"):
        ours.tell(theirs.ask()[0], "a")

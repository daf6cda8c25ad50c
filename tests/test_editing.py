"""Correcting answers, editing classes, and sharing a labeler between people."""

import threading

import numpy as np
import pytest

import askless
from askless import InputError, Labeler
from askless.job import questions
from askless.job.advice import advice, standing
from askless.steering.deciding import Steering
from tests.pools import answer, blobs, teach_until_frozen


@pytest.fixture
def job(tmp_path):
    """A labeler in a project, the truth, and a way to open the project again."""
    points, truth = blobs(1500)

    def reopen():
        return Labeler(points, project=tmp_path / "job.askless", random_state=0)

    return reopen(), np.array(["bill", "post", "login"], object)[truth], reopen


def labels_by_id(labeler):
    return {record.question.id: record.label for record in labeler.history()}


def test_undo_one_answer_and_correct_another(job):
    labeler, truth, reopen = job
    answer(labeler, truth, 8)
    before = labels_by_id(labeler)

    labeler.undo(3)
    labeler.tell(5, "other")

    assert labels_by_id(reopen()) == {**before, 3: None, 5: "other"}


def test_a_note_changes_nothing_else(job):
    labeler, truth, reopen = job
    answer(labeler, truth, 3)
    before = labeler.history()

    labeler.note(1, "check this")

    assert [r.note for r in reopen().history()] == ["", "check this", ""]
    assert [(r.label, r.at) for r in reopen().history()] == [(r.label, r.at) for r in before]


def test_a_rename_is_one_step_that_keeps_the_certificate_and_can_be_undone(job):
    labeler, truth, reopen = job
    before = askless.finish(labeler, truth.__getitem__)
    labeler.catalogue.define("bill", "About money")

    labeler.catalogue.rename("bill", "billing")

    after = reopen().result()
    assert ((after.labels == "billing") == (before.labels == "bill")).all()
    assert after.certificate.to_dict() == before.certificate.to_dict()
    assert ("billing", "About money") in [
        (e.value, e.definition) for e in reopen().catalogue.entries()
    ]
    assert labeler.catalogue.spelled("bill") == labeler.catalogue.spelled(" BILLING") == "billing"
    labeler.catalogue.undo()
    assert (reopen().result().labels == before.labels).all()


def test_renaming_onto_another_class_merges_them_until_undone(job):
    labeler, truth, reopen = job
    answer(labeler, truth, 12)
    before = labels_by_id(labeler)
    counts = {entry.value: entry.n_answers for entry in labeler.catalogue.entries()}

    labeler.catalogue.rename("bill", "post")

    merged = {entry.value: entry.n_answers for entry in reopen().catalogue.entries()}
    assert merged == {"post": counts["post"] + counts["bill"], "login": counts["login"]}
    assert set(labeler.result().model.classes_) == set(labeler.result().labels) == set(merged)
    labeler.catalogue.undo()
    assert labels_by_id(reopen()) == before


def test_a_merge_cannot_be_undone_once_an_answer_rests_on_it(job):
    labeler, truth, _ = job
    answer(labeler, truth, 12)
    labeler.catalogue.rename("bill", "post")
    answer(labeler, truth, 1)

    with pytest.raises(InputError, match="since the last answer"):
        labeler.catalogue.undo()


def test_a_batch_drawn_after_a_merge_is_good_evidence(job):
    labeler, truth, _ = job
    teach_until_frozen(labeler, truth)
    answer(labeler, truth, 1)
    labeler.catalogue.rename("bill", "post")

    batch = labeler.ask(30)
    assert not labeler.catalogue.can_undo
    for question in batch:
        labeler.tell(question, truth[question.row])

    assert labeler.result().evidence.draws["wrong"].sum() <= 1


def test_a_merge_that_leaves_a_rare_class_lowers_the_default_target():
    points, truth = blobs(1500, apart=10)
    keep = (truth < 2) | (np.arange(1500) < 120)
    labeler = Labeler(points[keep], random_state=0)
    assert askless.finish(labeler, truth[keep].__getitem__).max_error == 0.05

    labeler.catalogue.rename(1, 0)

    assert labeler.result().max_error == pytest.approx(np.mean(truth[keep] == 2) / 4, rel=0.1)
    assert not labeler.done


def test_removing_a_class_reopens_its_answers_and_ends_the_audit_until_undone(job):
    labeler, truth, reopen = job
    before = askless.finish(labeler, truth.__getitem__)
    rows = {row for row, label in before.answers.items() if label == "bill"}

    labeler.catalogue.remove("bill")
    assert {question.row for question in reopen().ask(len(rows))} == rows
    assert "bill" not in labeler.result().labels
    labeler.catalogue.undo()
    assert reopen().result().certificate.bound == before.certificate.bound

    labeler.catalogue.remove("bill")
    split = askless.finish(labeler, np.where(truth == "bill", "refund", truth).__getitem__)
    assert float(split.evidence.share_of_delta) == 0.09


def test_a_row_that_is_put_off_teaches_nothing_rests_and_comes_back(job):
    labeler, truth, reopen = job
    (question,) = labeler.ask()

    labeler.put_off(question)

    assert (reopen().history()[0].is_put_off, labeler.n_answers) == (True, 0)
    assert question.row in answer(labeler, truth, 12)[8:]


def test_holders_get_different_rows_and_a_hold_lapses(monkeypatch):
    labeler = Labeler(["red apple", "green pear", "blue plum"])
    mine, yours = labeler.ask(2, holder="me"), labeler.ask(2, holder="you")

    assert sorted(question.row for question in mine + yours) == [0, 1, 2]
    assert (labeler.ask(holder="late"), labeler.done) == ([], False)
    monkeypatch.setattr(questions, "HOLD_SECONDS", 0)
    assert labeler.ask(holder="you") == yours
    assert labeler.ask(holder="late") == yours


def test_a_blind_repeat_measures_consistency_and_changes_no_answer(job):
    labeler, truth, reopen = job
    rows = answer(labeler, truth, 2)

    labeler.repeat(0, truth[rows[0]])
    labeler.repeat(1, askless.UNSURE)

    assert reopen().consistency == {0: True, 1: False}
    assert labels_by_id(labeler)[1] == truth[rows[1]]


def test_finishing_in_so_many_answers_is_remembered_and_can_be_lifted(job):
    labeler, truth, reopen = job
    answer(labeler, truth, 15)

    labeler.finish_in(20)

    assert len(answer(reopen(), truth, 99)) == 20
    assert labeler.result().stopped == "budget"
    labeler.finish_in(None)
    assert not labeler.done


def test_in_the_background_questions_come_while_the_model_is_stuck(monkeypatch):
    points, truth = blobs(3000)
    go, next_course = threading.Event(), Steering.next_course
    monkeypatch.setattr(Steering, "next_course", lambda *args: go.wait() and next_course(*args))
    labeler = Labeler(points, background=True, random_state=0)

    assert len(set(answer(labeler, truth, 25))) == 25
    go.set()
    while questions := labeler.ask():
        labeler.prepare()
        labeler.tell(questions[0], truth[questions[0].row])

    assert labeler.n_answers < 200
    assert labeler.result().certificate.verify()


def test_progress_is_an_estimate_then_a_bound_that_never_shows_one_answer():
    points, truth = blobs(1500)
    agreeing, other = Labeler(points, random_state=0), Labeler(points, random_state=0)
    for labeler in (agreeing, other):
        answer(labeler, truth, 12)
        assert "uncertified" in standing(labeler.progress)
        teach_until_frozen(labeler, truth)
        answer(labeler, truth, 23)
        labeler.progress  # noqa: B018

    answer(agreeing, truth, 1)
    answer(other, (truth + 1) % 3, 1)

    assert agreeing.progress == other.progress
    assert standing(other.progress).startswith("With 95% confidence")
    targets, costs = zip(*other.progress.forecasts, strict=True)
    assert targets == (0.1, 0.05, 0.02, 0.01)
    assert list(costs) == sorted(set(costs))


def test_a_dear_target_is_called_early_with_the_classes_worth_merging(rng):
    points, truth = blobs(3000, apart=9)
    truth = np.where((truth == 2) & (rng.random(3000) < 0.5), 3, truth)
    labeler = Labeler(points, random_state=0)

    answer(labeler, truth, 150)

    assert set(labeler.progress.confused) == {2, 3}
    assert "A target of 5% may take" in advice(labeler.progress)[0]

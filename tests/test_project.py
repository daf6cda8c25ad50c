"""The project file: resuming, edited data, and what goes wrong with files."""

import json
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import askless
from askless import InputError, Labeler, ProjectError
from askless.audit import ledger
from askless.data.featurizer import Featurizer
from askless.data.hashes import match
from askless.data.pool import load, spread
from askless.log import Log
from askless.project.store import FORMAT_VERSION
from askless.project.verify import verify
from askless.searching import Search
from tests.pools import answer, blobs, teach_until_frozen, tickets

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def project(tmp_path):
    return tmp_path / "job.askless"


@pytest.fixture
def frame():
    texts, truth = tickets(330)
    return pd.DataFrame({"ref": [f"T-{i}" for i in range(330)], "text": texts, "topic": truth})


def open_on(frame, project, **options):
    return Labeler(frame, project=project, ignore="topic", random_state=0, **options)


def answered(labeler, frame):
    """Return the expert's labels by each row's `ref`."""
    return {frame.ref.iloc[r.question.row]: r.label for r in labeler.history() if r.label}


def begin(frame, project, n=20, **options):
    labeler = open_on(frame, project, **options)
    answer(labeler, frame.topic.tolist(), n)
    return answered(labeler, frame)


def test_a_job_resumes_with_its_answers_open_questions_target_and_choices(frame, project):
    labeler = open_on(frame, project, max_error="4%", confidence=0.9)
    teach_until_frozen(labeler, frame.topic)
    batch = labeler.ask(3)
    labeler.tell(batch[1], "billing", who="night shift")
    labeler.note(batch[1], "sure")

    again = Labeler(frame, project=project)

    assert again.ask(2) == [batch[0], batch[2]]
    assert again.history() == labeler.history()
    assert (again.history()[2].who, again.history()[2].note) == ("night shift", "sure")
    assert (again.progress.max_error, again.progress.confidence) == (0.04, 0.9)
    assert (again.columns, again.notices) == (labeler.columns, [])


def test_label_carries_on_from_a_project(project):
    points, truth = blobs()
    first = askless.label(points, truth.__getitem__, project=project, max_answers=30)
    asked = []

    last = askless.label(points, lambda row: asked.append(row) or truth[row], project=project)

    assert last.n_answers == 30 + len(asked)
    assert not set(asked) & set(first.answers)
    assert last.certificate.verify()


def test_reopening_makes_no_features_and_the_cache_may_be_lost(frame, project, monkeypatch):
    begin(frame, project)
    labels, cache = open_on(frame, project).result().labels, Path(f"{project}-cache")
    with monkeypatch.context() as patch:
        patch.setattr(Featurizer, "__init__", None)
        assert open_on(frame[::-1], project).is_prepared
        assert (open_on(frame[::-1], project).result().labels[::-1] == labels).all()

    (cache / "features.npz").write_bytes(b"PK broken")
    assert not open_on(frame, project).is_prepared
    assert (open_on(frame, project).result().labels == labels).all()
    shutil.rmtree(cache)
    assert (open_on(frame, project).result().labels == labels).all()


def test_a_certified_job_is_delivered_from_the_log_alone(frame, project, monkeypatch):
    result = askless.finish(open_on(frame, project), frame.topic.__getitem__)
    shutil.rmtree(f"{project}-cache")
    monkeypatch.setattr(Featurizer, "__init__", None)

    again = open_on(frame, project).result()

    assert again.certificate.to_dict() == result.certificate.to_dict()
    assert (again.labels == result.labels).all()


def test_a_re_sorted_and_re_saved_file_keeps_its_certificate(frame, project, tmp_path):
    frame = frame.assign(price=np.arange(330) % 7 / 2)
    result = askless.finish(open_on(frame, project), frame.topic.__getitem__)
    shuffled = frame.sample(frac=1, random_state=0)
    saved = shuffled[["price", "topic", "text", "ref"]].rename(columns=str.title).assign(remark="x")
    saved.to_csv(tmp_path / "saved.csv", index=False, sep=";", float_format="%.2f")

    labeler = Labeler(tmp_path / "saved.csv", project=project)

    assert "another order" in labeler.notices[0]
    assert "remark" in labeler.notices[1]
    assert labeler.result().certificate.bound == result.certificate.bound
    assert (labeler.result().labels == result.labels[shuffled.index]).all()


def test_new_rows_keep_the_answers_but_need_a_certificate_of_their_own(frame, project):
    before = begin(frame[:300], project, n=300)

    labeler = open_on(frame, project)

    assert "rows new or edited: 30)" in labeler.notices[0]
    assert answered(labeler, frame) == before
    assert labeler.n_answers == len(before)
    assert (len(labeler.result().labels), labeler.result().certificate) == (330, None)
    assert askless.finish(labeler, frame.topic.__getitem__).evidence.n_labelled == 330


@pytest.mark.parametrize("id_column", [None, "ref"])
def test_an_edited_row_keeps_its_answer_only_by_id(id_column, frame, project):
    before = begin(frame, project)
    ref = next(iter(before))
    edited = frame.assign(text=frame.text.mask(frame.ref == ref, "quite another text"))[::-1]

    labeler = open_on(edited, project, id_column=id_column)

    assert "rows new or edited: 1;" in labeler.notices[0]
    assert answered(labeler, edited) == {r: x for r, x in before.items() if id_column or r != ref}


def test_a_question_id_from_before_an_edit_is_refused(frame, project):
    begin(frame, project)

    with pytest.raises(InputError, match="data has changed"):
        open_on(frame[100:], project).tell(0, "billing")


def test_a_typed_column_of_labels_forgives_letter_case(frame):
    typed = frame[:4].assign(known=["Login", "login ", "", "LOGIN"])

    assert Labeler(typed, answers="known", classes=["login"]).classes == ["login"]


def test_answers_come_back_with_their_rows(frame, project):
    before = begin(frame, project)
    without = frame[~frame.ref.isin(list(before)[:5])]
    more = begin(without, project, n=3)

    assert answered(open_on(frame, project), frame) == before | more


def test_undoing_an_edit_of_the_file_restores_the_certificate(frame, project):
    begin(frame, project, n=330)
    assert not open_on(frame[1:], project).done
    assert verify(project).ok
    assert "earlier version" in verify(project).lines[-1]

    assert open_on(frame, project).done
    assert verify(project).ok


def test_without_a_column_rows_that_look_alike_get_no_answer(project):
    frame = pd.DataFrame({"text": tickets(40)[0], "via": ["web", "phone"] * 20})
    Labeler(frame, project=project, answers={7: "a"})

    labeler = Labeler(frame[["via"]], project=project)

    assert "columns gone: text" in labeler.notices[0]
    assert labeler.history() == []


@pytest.mark.parametrize("other_project", [False, True])
def test_equal_ids_alone_attach_no_answer_unless_the_user_says_so(other_project, frame, project):
    begin(frame, project)
    following = frame.drop(columns="text").assign(body=tickets(330, seed=1)[0])
    path = project.with_name("next.askless") if other_project else project

    assert open_on(following, path, taught_by=project).history() == []


def test_rows_that_differ_only_in_how_a_number_is_spelled_stay_apart(project):
    frame = pd.DataFrame({"version": ["1.1", "1.10", "007", "7"], "text": ["a b c d"] * 4})
    Labeler(frame, project=project, answers={1: "new", 2: "code"})

    assert Labeler(frame[::-1], project=project).result().answers == {2: "new", 1: "code"}
    assert Labeler(frame[:2][::-1], project=project).result().answers.get(1) is None


def test_class_edits_carry_over_to_an_edited_file_and_cannot_be_undone_there(frame, project):
    begin(frame, project)
    open_on(frame, project).catalogue.rename("login", "billing")

    labeler = open_on(frame[1:], project, classes=["login", "billing", "delivery"])

    assert sorted(labeler.classes) == ["billing", "delivery"]
    assert not labeler.catalogue.can_undo


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, lambda counts: counts > 0])
def test_answers_follow_the_rows_of_a_matrix(form, project, rng):
    points = rng.poisson(0.1, (60, 300))
    Labeler(form(points), project=project, answers={3: "a", 9: "b", 59: "b"})

    result = Labeler(form(points[58::-1]), project=project).result()

    assert result.answers == {55: "a", 49: "b"}


def test_next_weeks_file_is_taught_by_this_weeks_answers(frame, project, tmp_path):
    begin(frame, project, n=60, id_column="ref")
    texts, truth = tickets(330, seed=1)
    following = frame.assign(text=texts, topic=truth)

    labeler = open_on(following, tmp_path / "next.askless", taught_by=project, id_column="ref")
    answer(labeler, truth, 1)

    assert "still teach: 60" in labeler.notices[0]
    assert len(labeler.result().answers) == 1
    assert np.mean(labeler.result().labels == truth) > 0.9
    assert len(open_on(following[1:], tmp_path / "next.askless").history()) <= 1


def test_a_column_of_known_labels_may_be_filled_in_further(frame, project):
    def with_labels(n):
        return frame.assign(known=frame.topic.where(frame.index < n))

    open_on(with_labels(5), project, answers="known").volunteer(0, "corrected")
    labeler = open_on(with_labels(8), project, answers="known")

    assert labeler.notices == []
    assert labeler.result().answers == {**frame.topic[:8].to_dict(), 0: "corrected"}
    assert "ignored: topic, known" in str(Labeler(with_labels(8), project=project).columns)


def test_from_an_export_only_the_experts_labels_are_answers(frame):
    export = frame[:20].assign(askless_label="a", askless_source=["expert"] * 5 + ["model"] * 15)

    labeler = Labeler(export, answers="askless_label")

    assert list(labeler.result().answers) == [0, 1, 2, 3, 4]
    assert str(labeler.columns).endswith("ignored: askless_label, askless_source")


def test_two_labelers_on_one_project_see_each_others_work(project):
    points, truth = blobs()
    one, other = (Labeler(points, project=project, random_state=0) for _ in range(2))
    rows = []
    while not one.done:
        rows += answer(one, truth, 3) + answer(other, truth, 2)

    assert len(set(rows)) == len(rows) == other.n_answers
    assert other.result().certificate.verify()


def test_a_window_left_open_on_the_old_file_is_told_so(frame, project):
    old = open_on(frame[:300], project)
    (question,) = old.ask()
    begin(frame, project, n=1)
    open_on(frame[:320], project)

    with pytest.raises(ProjectError, match="data file has changed"):
        old.tell(question, "billing")


def test_answers_told_together_are_saved_all_or_not_at_all(frame, project):
    labeler = open_on(frame, project)

    def tell_all(labels):
        with labeler.together():
            for question, label in zip(labeler.ask(2), labels, strict=True):
                labeler.tell(question, label)

    with pytest.raises(InputError, match="cannot store the class"):
        tell_all(["a", (1, 2)])
    assert (labeler.n_answers, labeler.classes) == (0, [])
    tell_all(["a", "b"])
    assert open_on(frame, project).n_answers == 2


def test_an_error_caught_among_answers_told_together_leaves_no_trace(frame, project, monkeypatch):
    monkeypatch.setattr("askless.log.classes.MAX_CLASSES", 1)
    labeler = open_on(frame, project)

    with labeler.together():
        labeler.volunteer(0, "a")
        with pytest.raises(InputError, match="limit"):
            labeler.volunteer(1, "b")

    assert [record.label for record in open_on(frame, project).history()] == ["a"]


def test_a_kill_in_the_middle_of_a_save_loses_no_acknowledged_answer(project):
    script = f"""
import os, askless
from askless.project.store import Store
from askless.project.verify import verify
from askless.searching import Search
from tests.pools import answer, blobs
labeler = askless.Labeler(blobs()[0], project={str(project)!r})
answer(labeler, blobs()[1], 7)
Store.mark_answered = lambda *_: os.kill(os.getpid(), 9)
answer(labeler, blobs()[1], 1)
"""
    ended = subprocess.run([sys.executable, "-c", script], cwd=FIXTURES.parent.parent)

    assert ended.returncode == -signal.SIGKILL
    assert Labeler(blobs()[0], project=project).n_answers == 7


def test_on_a_full_disk_the_answer_is_refused_and_can_be_given_again(frame, project):
    labeler = open_on(frame, project)
    (question,) = labeler.ask()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(ProjectError, match="disk is full"):
            labeler.tell(question, "billing")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert (labeler.n_answers, labeler.ask()) == (0, [question])
    labeler.tell(question, "billing")
    assert open_on(frame, project).n_answers == 1


def test_a_read_only_project_can_be_read_and_says_why_it_cannot_be_written(
    frame, project, monkeypatch
):
    before, connect = begin(frame, project), sqlite3.connect
    # Permissions do not bind root, so SQLite is told instead.
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, *a, **k: connect(f"file:{path}?mode=ro", *a, uri=True, **k)
    )
    labeler = Labeler(frame, project=project)

    assert answered(labeler, frame) == before
    with pytest.raises(ProjectError, match=r"cannot be written.*--project"):
        labeler.ask()
    with pytest.raises(ProjectError, match=r"cannot be written.*--project"):
        Labeler(frame, project=project.with_name("new.askless"))


def execute(statement):
    def change(path):
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute(statement)

    return change


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
        (lambda path: path.write_text("text,label\n" * 100), "not an askless project"),
        (execute("DELETE FROM events WHERE place = 3"), "damaged"),
        (execute("UPDATE events SET fields = '{' WHERE place = 3"), "damaged"),
        (execute("PRAGMA user_version = 99"), "newer askless"),
        (execute("UPDATE pools SET evidence_rule = 99"), "newer askless"),
    ],
)
def test_a_damaged_or_too_new_project_is_named_and_left_alone(harm, message, frame, project):
    begin(frame, project, n=5)
    harm(project)
    content = project.read_bytes()

    with pytest.raises(ProjectError, match=rf"job\.askless.*{message}"):
        open_on(frame, project)
    assert project.read_bytes() == content


def test_mistakes_leave_no_project_behind_and_another_files_project_is_refused(frame, project):
    with pytest.raises(InputError, match="appears more than once"):
        open_on(frame, project, id_column="topic")
    with pytest.raises(ProjectError, match="There is no project"):
        open_on(frame, project, taught_by=project.with_name("missing.askless"))
    assert not project.exists()

    begin(frame, project, n=1)
    with pytest.raises(InputError, match="none of the columns"):
        Labeler(blobs()[0], project=project)


@settings(derandomize=True)
@given(st.lists(st.integers(0, 4)), st.lists(st.integers(0, 4)))
def test_matching_pairs_equal_hashes_off_in_order(wanted, among):
    left, slow = list(among), []
    for value in wanted:
        slow.append(left.index(value) if value in left else -1)
        if value in left:
            left[slow[-1]] = None

    assert match(np.array(wanted, "u8"), np.array(among, "u8")).tolist() == slow


@pytest.mark.parametrize("id_column", [None, "ref"])
@pytest.mark.parametrize(
    ("refs", "row"),
    [
        (["1.1", "1.10", "2", "3"], 1),
        (["1.10", "2"], 0),
        (["1.1", "2"], None),  # Its twin is another row.
        (["2", "1.1", "1.100"], None),
    ],
)
def test_an_answer_never_moves_to_a_row_whose_number_is_spelled_otherwise(
    refs, row, id_column, project
):
    def open_with(refs):
        rows = pd.DataFrame({"ref": refs, "kind": "part"})
        return Labeler(rows, project=project, id_column=id_column)

    open_with(["1.1", "1.10", "2"]).volunteer(1, "new")

    assert open_with(refs).result().answers == ({} if row is None else {row: "new"})


def test_an_answer_follows_a_number_that_was_respelled(project):
    Labeler(pd.DataFrame({"x": ["1.10", "2.0"]}), project=project).volunteer(0, "a")

    labeler = Labeler(pd.DataFrame({"x": ["2", "3", "1.1"]}), project=project)

    assert labeler.result().answers == {2: "a"}


def test_a_note_on_an_unanswered_row_outlives_an_edit(frame, project):
    labeler = open_on(frame, project)
    kept, gone = labeler.ask(2)
    labeler.note(kept, "ask Ann")
    labeler.note(gone, "ask Bo")

    edited = frame.drop(index=gone.row)
    assert "Notes on unanswered rows that are not here: 1." in open_on(edited, project).notices[0]
    edited = edited.drop(index=min({0, 1, 2} - {kept.row, gone.row}))
    (record,) = open_on(edited, project).history()

    assert (edited.index[record.question.row], record.note) == (kept.row, "ask Ann")


def test_a_project_keeps_its_hash_rule_when_its_data_changes(tmp_path):
    project = shutil.copy(FIXTURES / "v1.askless", tmp_path)
    rows = pd.read_csv(FIXTURES / "tickets.csv", dtype=str)
    before = Labeler(rows, project=project).job().opened.hashes

    after = Labeler(rows[1:], project=project).job().opened.hashes

    assert np.array_equal(after, before[1:])  # So the sheets that are out still find their rows.


def test_partitions_open_carry_and_search_as_a_table_does(frame, project):
    open_on(frame, project, id_column="ref").volunteer(7, "billing")
    table = load(frame[::-1][3:])

    labeler = open_on(spread(table), project)

    assert [labeler.pool.values(r.question.row)["ref"] for r in labeler.history()] == ["T-7"]
    assert Search(labeler).rows("t-32").tolist() == [0, 1, 2, 3, 4, 5, 6, 294]
    assert open_on(table, project).notices == []


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_project_of_every_format_version_opens_whole(version, tmp_path):
    shutil.copy(FIXTURES / f"v{version}.askless", tmp_path)
    expected = json.loads((FIXTURES / f"v{version}.json").read_text())

    data = FIXTURES / expected.get("data", "tickets.csv")
    labeler = Labeler(data, project=tmp_path / f"v{version}.askless")

    assert labeler.notices == []
    assert labeler.result().labels.tolist() == expected["labels"]
    assert labeler.result().certificate.bound == expected["bound"]
    history = [[r.question.row, str(r.label), r.who, r.at, r.note] for r in labeler.history()]
    assert history == expected["history"]
    assert [[e.value, e.definition] for e in labeler.catalogue.entries()] == expected["classes"]
    if version > 1:
        assert labeler.result().source.tolist() == expected["source"]
        assert [r.question.other for r in labeler.history()] == expected["others"]
        assert verify(tmp_path / f"v{version}.askless").ok
    if version == 3:  # It was certified for recall, and then made to abstain.
        result = labeler.result()
        assert [*result.error_interval, *result.shares["yes"]] == expected["intervals"]
        assert (labeler.hidden & {"said", "score"}, labeler.positive) == ({"said", "score"}, "yes")
        earlier = Log(len(result.labels), 0, result.job.log.events[: expected["first_audit_ends"]])
        (recall,) = ledger.certificate(earlier).recall
        assert str(recall.bound(earlier.target.confidence)) == expected["first_recall"]

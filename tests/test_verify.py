"""Checking a project file and an export, each as saved and after tampering."""

import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from askless import UNSURE, Labeler, ProjectError, finish
from askless.audit import ledger
from askless.data import export
from askless.data.sheet import Sheet
from askless.project import codec
from askless.project.verify import verify
from tests.pools import answer, blobs, teach_until_frozen

N_ROWS = 900
CLASSES = np.array(["=sum", "007", "café"], object)
DRAWS = "type = 'Asked' AND fields ->> 'kind' = 2"


def save(path, result, table):
    export.write(path, Sheet(table), result.labels, result.source, result.confidence)
    return path


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """A certified project, with text that looks like formulas and one "cannot tell"."""
    points, truth = blobs(N_ROWS)
    frame = pd.DataFrame(points.round(3), columns=["a", "b", "c", "=d"])
    frame["remark"] = np.resize(["=1+1", "@home", "plain", "-3", "'quoted"], N_ROWS)
    path = tmp_path_factory.mktemp("job") / "job.askless"
    labeler = Labeler(frame, max_error=0.05, ignore="remark", project=path, random_state=0)
    labeler.volunteer(0, UNSURE)
    with labeler.together():  # One write to disk, not one an answer.
        result = finish(labeler, lambda row: CLASSES[truth[row]])
    shutil.rmtree(path.with_name("job.askless-cache"))
    return path, result, pa.Table.from_pandas(frame)


@pytest.fixture
def project(job, tmp_path):
    return shutil.copy(job[0], tmp_path / "copy.askless")


@pytest.fixture
def exported(job, tmp_path):
    path = save(tmp_path / "labels.csv", *job[1:])
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def run(project, statement, *values):
    with closing(sqlite3.connect(project)) as db, db:
        return db.execute(statement, values).fetchall()


def change(project, where, **changes):
    """Change fields of the last event that meets a condition."""
    query = f"SELECT place, type, fields, arrays FROM events WHERE {where} ORDER BY place"
    place, *stored = run(project, query)[-1]
    event = codec.decode(*stored)
    for name, value in changes.items():
        object.__setattr__(event, name, value(getattr(event, name)) if callable(value) else value)
    _, fields, arrays = codec.encode(event)
    run(project, "UPDATE events SET fields = ?, arrays = ? WHERE place = ?", fields, arrays, place)


def append(project, kind, **fields):
    statement = "INSERT INTO events SELECT pool, max(place) + 1, ?, ?, NULL FROM events"
    run(project, statement, kind, json.dumps(fields))


def against(project, frame):
    frame.to_csv(path := project.with_name("edited.csv"), index=False)
    return verify(project, path)


def test_a_certified_project_passes_with_its_own_bound_and_is_left_as_it_was(job, project):
    before = project.read_bytes()

    verdict = verify(project)

    assert verdict.ok
    assert verdict.bound == job[1].bound
    assert f"Certified. {job[1]}" in verdict.lines
    assert json.loads(json.dumps(verdict.to_dict()))["export_matches"] is None
    assert project.read_bytes() == before


@pytest.mark.parametrize(
    ("where", "changes", "complaint"),
    [
        (DRAWS, {"chance": lambda q: q * 1.01}, "a draw with the chance"),
        (DRAWS, {"bet": lambda bet: bet * 1.01}, "a draw with the bet"),
        (DRAWS, {"row": 0}, "already asked"),
        (DRAWS, {"row": -1}, "not in the pool"),
        (DRAWS, {"row": "seven"}, "does not fit"),
        (DRAWS, {"kind": 3}, "does not count as one"),
        ("type = 'Planned'", {"stake": lambda stake: stake * 2}, "not below the chance"),
        ("type = 'Planned'", {"weights": lambda w: w[::-1]}, "a draw with the chance"),
        ("type = 'Frozen'", {"share_of_delta": 1}, "its share is 9/10"),
        ("type = 'Frozen'", {"default_max_error": "1/2"}, "default target"),
        ("type = 'Frozen'", {"labels": lambda x: (x + 1) % 3}, "another label than the frozen"),
        ("type = 'Frozen'", {"labels": lambda x: x + 1}, "without a class for every row"),
        ("type = 'Answered'", {"label": 9}, "class that does not exist"),
        ("type = 'Answered'", {"question": -1}, "never asked"),
        ("type = 'Targeted'", {"max_error": 2}, "not between"),
    ],
)
def test_an_altered_event_is_named(project, where, changes, complaint):
    change(project, where, **changes)

    verdict = verify(project)

    assert (verdict.ok, verdict.certified, verdict.bound) == (False, False, None)
    assert complaint in verdict.lines[0]


@pytest.mark.parametrize(
    ("kind", "fields", "complaint"),
    [
        ("Targeted", {"max_error": "1/20", "confidence": "4/5"}, "lowers the confidence"),
        ("Revoked", {"event": 1}, "takes back something other"),
        ("Targeted", {"min_recall": {0: "1/10"}}, "not from 50%"),
        ("Targeted", {"min_recall": {9: "9/10"}}, "class that does not exist"),
        ("Targeted", {"min_recall": {0: "9/10"}, "abstain": True}, "while abstaining"),
    ],
)
def test_an_event_against_the_rules_is_named(project, kind, fields, complaint):
    append(project, kind, **fields)

    assert complaint in verify(project).lines[0]


@pytest.mark.parametrize("target", [{"min_recall": {0: "1/2"}}, {"abstain": True}])
def test_a_target_chosen_after_the_draws_is_not_certified_by_them(job, project, target):
    append(project, "Targeted", max_error="1/20", **target)

    verdict = verify(project)

    assert "keeps every rule" in verdict.lines[0]
    assert len(ledger.gather(verdict.log).draws) == 0
    assert f"Certified. {job[1]}" not in verdict.lines


def test_a_sought_class_cannot_be_removed(project):
    append(project, "Targeted", min_recall={0: "9/10"})
    append(project, "Removed", label=0)

    assert "removes a class that is sought" in verify(project).lines[0]


def test_an_abstaining_export_may_label_no_withheld_row_and_its_subsets_must_be_even(tmp_path):
    frame, project = pd.DataFrame({"p": np.arange(400), "said": 0}), tmp_path / "job.askless"
    options = {"max_error": 0.2, "abstain": True, "max_answers": 60, "random_state": 0}
    labeler = Labeler(frame, predictions="said", scores="p", project=project, **options)
    with labeler.together():
        result = finish(labeler, lambda row: int(row < 150))
    saved = save(tmp_path / "labels.csv", result, pa.table(frame))
    exported = pd.read_csv(saved, dtype=str, keep_default_na=False)

    assert set(result.source) == {"expert", "model", "unsure"}
    assert against(project, exported).ok
    exported.loc[np.argmax(result.source == "unsure"), ["askless_label", "askless_source"]] = (
        "0",
        "model",
    )
    assert "the log has no label" in against(project, exported).lines[-1]
    change(project, "type = 'Frozen'", tiers=lambda tiers: tiers // 2)
    assert "subsets that abstaining needs" in verify(project).lines[0]


def test_a_draw_needs_a_plan(project):
    statement = "UPDATE events SET type = 'PutOff', fields = ?, arrays = NULL WHERE type = ?"
    run(project, statement, '{"question": 0}', "Planned")

    assert "no frozen labels or no plan" in verify(project).lines[0]


def test_the_stopping_rule_fails_one_answer_short_and_the_bound_is_said(project):
    run(project, "DELETE FROM events WHERE place = (SELECT max(place) FROM events)")

    verdict = verify(project)

    assert not verdict.ok
    assert 0.05 < verdict.bound < 0.06
    assert verdict.lines[1].startswith("Not certified")
    assert verdict.lines[2].startswith("With 95% confidence, at most 5.")


def test_a_missing_event_or_project_is_an_error(project):
    run(project, "DELETE FROM events WHERE place = 20")

    with pytest.raises(ProjectError, match="damaged"):
        verify(project)
    with pytest.raises(ProjectError, match="no project"):
        verify(project.with_name("other.askless"))


@pytest.mark.parametrize("background", [False, True])
def test_edits_restarts_and_a_second_audit_break_no_rule(tmp_path, background):
    points, truth = blobs(700, n_classes=4)
    path = tmp_path / "job.askless"
    labeler = Labeler(points, max_error=0.1, project=path, random_state=0)
    with labeler.together():
        teach_until_frozen(labeler, truth)
    answer(labeler, truth, 6, batch=3)
    labeler.catalogue.remove(0)
    labeler.ask(2)
    labeler.catalogue.undo()
    labeler.catalogue.rename(3, 2)
    truth = np.minimum(truth, 2)
    answer(labeler, truth, 3)
    labeler.catalogue.remove(1)
    with labeler.together():
        teach_until_frozen(labeler, truth)
    labeler = Labeler(points, confidence=0.96, project=path, background=background)
    answer(labeler, truth, 5)
    with labeler.together():
        finish(labeler, truth.__getitem__)
    labeler.prepare()

    verdict = verify(path)

    assert verdict.ok
    assert "Audits: 1." not in verdict.lines[0]


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "jsonl", "parquet", "xlsx"])
def test_an_export_matches_in_every_format(job, project, suffix):
    verdict = verify(project, save(project.with_name(f"labels.{suffix}"), *job[1:]))

    assert (verdict.ok, verdict.export_matches) == (True, True)


def test_an_export_may_be_sorted_and_gain_columns(project, exported):
    shuffled = exported.sample(frac=1, random_state=0).iloc[:, ::-1].assign(extra="x")

    assert against(project, shuffled).ok


@pytest.mark.parametrize(
    ("source", "column", "value", "complaint"),
    [
        ("model", "askless_label", "7", "has '7' from the source 'model', but the log has"),
        ("expert", "askless_label", "", "has no label from the source 'expert'"),
        ("model", "askless_source", "expert", "from the source 'expert', but"),
        ("unsure", "askless_label", "007", "the log has no label"),
    ],
)
def test_a_changed_label_or_source_is_named(project, exported, source, column, value, complaint):
    row = exported.index[exported["askless_source"] == source][-1]
    exported.loc[row, column] = value

    verdict = against(project, exported)

    assert (verdict.ok, verdict.certified, verdict.export_matches) == (False, True, False)
    assert verdict.lines[-1].startswith(f"Row {row + 1} has")
    assert complaint in verdict.lines[-1]


def test_labels_that_slipped_down_a_row_are_caught(project, exported):
    for column in ("askless_label", "askless_source"):
        exported[column] = np.roll(exported[column], 1)

    verdict = against(project, exported)

    assert not verdict.ok
    assert len(verdict.lines) < 20


def test_edited_missing_and_repeated_rows_and_missing_columns_are_named(project, exported):
    edited = exported.copy()
    edited.loc[4, "remark"] = "changed"

    assert "added or edited: 1 (row 5)" in against(project, edited).lines[-2]
    assert "missing or edited: 2." in against(project, exported[2:]).lines[-1]
    assert "(row 901)" in against(project, pd.concat([exported, exported[:1]])).lines[-1]
    assert "columns: 'b'" in against(project, exported.drop(columns="b")).lines[-1]
    assert not against(project, exported[:0]).ok


def test_without_a_freeze_equal_rows_pair_off_and_the_model_may_say_any_class(tmp_path):
    frame = pd.DataFrame({"x": [1, 1, 1, 2, 3, 4, 5, 6, 7, 8], "y": range(10)}).replace({"y": 1}, 0)
    project, answers = tmp_path / "job.askless", [1, 2.5, 1, 1, 1, 2.5, 2.5, 2.5, 2.5, None]
    result = Labeler(frame, max_error=0.1, answers=answers, project=project).result()
    exported = pd.read_csv(save(tmp_path / "labels.csv", result, pa.table(frame)), dtype=str)[::-1]

    for label, is_ok in [("1.0", True), ("2.5", True), ("3", False)]:
        exported.loc[9, "askless_label"] = label
        verdict = against(project, exported)
        assert verdict.ok == is_ok
    assert "needs no luck" in verdict.lines[2]


def test_a_project_without_answers_has_no_bound(tmp_path):
    Labeler(blobs(50)[0], project=tmp_path / "job.askless")

    verdict = verify(tmp_path / "job.askless")

    assert (verdict.ok, verdict.bound) == (False, None)
    assert "no row has a label" in verdict.lines[-1]

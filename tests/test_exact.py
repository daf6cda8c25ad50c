"""Exact mode from Python: proofs, the spot check, giving way, and the project file."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.optimize import linprog

import askless
from askless import TIE, UNSURE, ExpertError, InputError, Labeler, exact, finish
from askless.data.pool import Pool
from askless.exact import Exact
from askless.log import events as ev
from askless.project import codec
from askless.project.store import FORMAT_VERSION
from askless.project.verify import verify
from askless.simulation import Scores
from askless.steering.workshop import Workshop
from tests.pools import Rule

CHEAP = Exact(compare_cost=0.2, positive=1)


@pytest.fixture
def rule():
    return Rule()


@pytest.fixture
def project(tmp_path):
    return tmp_path / "job.askless"


def prove(rule, **options):
    options = {"compare": rule.compare, "compare_cost": 0.2, "random_state": 0} | options
    return exact.label(options.pop("data", rule.X), options.pop("expert", rule.label), **options)


def start(rule, settings=CHEAP, **options):
    return Labeler(rule.X, exact=settings, random_state=0, **options)


def carry_on(labeler, rule):
    return finish(labeler, rule.label, compare=rule.compare)


def is_pair(question):
    return question.other is not None


def rules_exist(X, records):
    """Tell whether some linear rule fits these answers, by a linear program."""
    Z, normals, margins = np.c_[X, np.ones(len(X))], [], []
    for question, answer in records:
        if question.other is None:
            normals.append(Z[question.row] * (1 if answer else -1))
        else:
            sign = 1 if answer == (question.toward == 1) else -1
            normals.append(sign * (Z[question.row] - Z[question.other]))
        margins.append(0 if is_pair(question) and answer else 1)
    found = linprog(np.zeros(3), -np.array(normals), -np.array(margins), bounds=(None, None))
    return found.status == 0


def told(records):
    return [(record.question, record.label) for record in records]


def version(project):
    with closing(sqlite3.connect(project)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def test_it_loads_on_first_use():
    code = (
        "import sys, askless; askless.exact; assert 'numpy' not in sys.modules; "
        "assert all(callable(getattr(askless.exact, name)) for name in askless.exact.__all__)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("method", ["greedy", "rounds"])
def test_labels_are_proved_and_spot_checked_with_no_model(method, rule, monkeypatch):
    monkeypatch.delattr(Workshop, "tools")

    result = prove(rule, method=method)

    assert np.array_equal(result.labels, rule.truth)
    assert set(result.source) == {"expert", "proved"}
    assert sorted(result.answers) == sorted(rule.rows)
    assert (result.n_answers, result.n_comparisons) == (len(rule.rows), len(rule.pairs))
    assert result.cost == pytest.approx(len(rule.rows) + 0.2 * len(rule.pairs))
    assert rule.pairs
    assert result.certificate.verify()
    assert result.certificate.evidence.draws["row"].tolist() == rule.rows[-result.n_spot_checks :]
    assert "every label is proved. With 95% confidence, at most 5%" in str(result)
    assert "Proved" in result._repr_html_()


def test_without_the_spot_check_there_is_no_certificate(rule):
    checked, result = prove(Rule()), prove(rule, spot_check=False)

    assert np.array_equal(result.labels, rule.truth)
    assert (result.stopped, result.certificate, result.n_spot_checks) == ("unchecked", None, 0)
    assert result.n_answers == checked.n_answers - checked.n_spot_checks
    assert "No spot check" in str(result)


def test_the_reasons_for_a_row_force_its_label(rule):
    result = prove(rule, spot_check=False)

    for row in np.flatnonzero(result.source == "proved")[:20].tolist():
        reasons = told(result.reasons(row))
        denial = replace(reasons[0][0], row=row, other=None), not rule.truth[row]
        assert len(reasons) <= 4
        assert rules_exist(rule.X, reasons)
        assert not rules_exist(rule.X, [*reasons, denial])
    with pytest.raises(InputError, match=r"not proved.*expert"):
        result.reasons(rule.rows[0])


@pytest.mark.parametrize(
    ("names", "positive"), [([False, True], None), ([-1, 1], None), (["no", "yes"], "yes")]
)
@pytest.mark.parametrize("first", [0, 1])
def test_compare_leans_toward_the_positive_class_whichever_is_seen_first(
    names, positive, first, rule
):
    known = {int(np.argmax(rule.truth == first)): names[first]}

    result = prove(
        rule,
        expert=lambda row: names[rule.truth[row]],
        positive=positive,
        answers=known,
        spot_check=False,
    )

    assert result.n_comparisons
    assert result.labels.tolist() == [names[i] for i in rule.truth]


def test_a_failed_spot_check_hands_over_to_the_main_job(rule, caplog):
    unasked = np.flatnonzero(prove(Rule(), spot_check=False).source == "proved")
    rule.truth[unasked[np.argsort((rule.X[unasked] ** 2).sum(axis=1))[-60:]]] ^= 1

    result = prove(rule, max_error=0.1)

    assert "proved" not in result.source
    assert sorted(result.answers) == sorted(rule.rows)
    assert np.mean(result.labels != rule.truth) <= result.certificate.bound
    assert 0 < result.n_spot_checks < result.n_answers
    assert result.finding.startswith("The spot check failed")
    assert caplog.messages == [result.finding]
    assert not rules_exist(rule.X, told(result.contradiction))


def test_the_main_job_teaches_rather_than_audit_labels_that_are_far_off():
    X = Rule(1500).X
    is_near = (X**2).sum(axis=1) < 1.4

    alone, after = (
        job(X, is_near.__getitem__, max_error=0.05, random_state=0).n_answers
        for job in (askless.label, exact.label)
    )

    assert after < 2 * alone


def test_a_compare_that_answers_at_random_proves_nothing(rule, rng):
    result = prove(rule, compare=lambda i, j: rng.random() < 0.5, max_error=0.1)

    assert "comparison" in result.finding
    assert "proved" not in result.source
    assert result.certificate.verify()


@pytest.mark.parametrize("fault", ["always true", "always false", "reversed"])
def test_a_faulty_compare_is_caught_even_without_a_spot_check(fault, rule):
    def compare(i, j):
        return rule.compare(j, i) if fault == "reversed" else fault == "always true"

    known = {int(np.argmax(rule.truth == label)): label for label in (0, 1)}
    result = prove(rule, compare=compare, answers=known, spot_check=False, max_error=0.2)

    assert result.finding.startswith("The comparisons contradict themselves or the labels")
    assert "proved" not in result.source
    assert sorted(result.answers) == sorted([*known, *rule.rows])


@pytest.mark.parametrize("seen", [0, 1])
def test_a_reversed_compare_does_not_prove_the_other_class_empty(seen, rule):
    labeler = start(rule, replace(CHEAP, spot_check=False))
    for row in np.argsort(rule.score if seen else -rule.score)[-3:].tolist():
        labeler.volunteer(row, seen)

    while labeler.progress.is_exact and not labeler.done:
        (question,) = labeler.ask()
        labeler.tell(question, rule.reply(question) ^ is_pair(question))

    assert "lean toward the positive class" in labeler.progress.finding


def test_circular_comparisons_are_named(rule, project):
    labeler = start(rule, project=project)
    with labeler._journal.writing() as log:
        for row, other in [(0, 1), (1, 2), (2, 0)]:
            log.append(ev.Compared(row, other, 0, 1.0))
    for record in labeler.history():
        labeler.tell(record.question, False)

    result = labeler.result()

    assert result.finding.startswith("3 of the comparisons contradict each other")
    assert len(result.contradiction) == result.n_comparisons == 3
    assert not is_pair(labeler.ask()[0])


def test_a_third_class_ends_exact_mode_until_it_is_merged_away(rule):
    labeler = start(rule, answers={int(rule.score.argmin()): 0})
    labeler.volunteer(int(rule.score.argmax()), "one")

    assert "takes two classes, and there are more: 1, 0, 'one'" in labeler.result().finding
    labeler.catalogue.rename("one", 1)
    assert set(carry_on(labeler, rule).source) == {"expert", "proved"}


@pytest.mark.parametrize("kind", ["label", "comparison"])
def test_a_slip_fails_the_spot_check_and_correcting_it_restores_the_proof(kind, rule):
    labeler = start(rule)
    if kind == "label":
        slip = labeler.volunteer(int(rule.score.argmax()), 1)
    else:  # Only a gross slip is sure to be found.
        slip = rule.answer_until(labeler, is_pair)
    right = rule.reply(slip)
    labeler.tell(slip, not right if is_pair(slip) else 1 - right)
    rule.answer_until(labeler, lambda _: not labeler.progress.is_exact)
    n_audits = labeler.job().log.n_audits

    labeler.tell(slip, right)
    result = carry_on(labeler, rule)

    assert np.array_equal(result.labels, rule.truth)
    assert set(result.source) == {"expert", "proved"}
    assert result.certificate.evidence.share_of_delta == Fraction(9, 10 ** (n_audits + 1))


def test_undo_voids_the_proof_and_the_same_answer_costs_nothing_more(rule):
    labeler = start(rule)
    before = carry_on(labeler, rule)
    question = next(r.question for r in labeler.history() if is_pair(r.question))

    labeler.undo(question)
    assert not labeler.done
    assert "proved" not in labeler.result().source
    assert labeler.ask(5) == [question]

    after = carry_on(labeler, rule)
    assert (after.cost, after.bound) == (before.cost, before.bound)
    assert np.array_equal(after.source, before.source)


def test_an_answer_against_a_proved_label_withdraws_every_proof(rule):
    labeler = start(rule, replace(CHEAP, spot_check=False))
    row = int(np.argmax(carry_on(labeler, rule).source == "proved"))

    labeler.volunteer(row, 1 - rule.truth[row])

    assert not labeler.done
    assert "proved" not in labeler.result().source


def test_an_expert_who_cannot_always_tell_still_gets_proofs(rule):
    result = prove(
        rule,
        expert=lambda row: UNSURE if row % 5 == 0 else rule.truth[row],
        compare=lambda i, j: UNSURE if (i + j) % 3 == 0 else rule.compare(i, j),
        spot_check=False,
    )

    is_labelled = result.source != "unsure"
    assert result.labels[is_labelled].tolist() == rule.truth[is_labelled].tolist()
    assert "model" not in result.source


def test_two_people_get_different_questions_and_one_may_be_put_off(rule):
    labeler = start(rule)
    (mine,), (yours,) = labeler.ask(9, holder="me"), labeler.ask(9, holder="you")
    labeler.put_off(mine)
    (third,) = labeler.ask(holder="me")
    assert len({(q.row, q.other) for q in (mine, yours, third)}) == 3

    labeler.release("me")
    labeler.release("you")
    result = carry_on(labeler, rule)
    assert np.array_equal(result.labels, rule.truth)
    assert set(result.source) == {"expert", "proved"}


@pytest.mark.parametrize("budget", [1, 10])
def test_a_budget_counts_comparisons_and_returns_what_is_proved_so_far(budget, rule):
    result = prove(rule, positive=1, max_answers=budget)

    is_proved = result.source == "proved"
    assert result.n_answers + result.n_comparisons == budget
    assert (result.stopped, result.certificate) == ("budget", None)
    assert result.labels[is_proved].tolist() == rule.truth[is_proved].tolist()
    assert is_proved.any() == (budget > 1)


def test_with_noise_nothing_is_proved_and_the_target_allows_for_it(rng):
    rule = Rule(1500)
    clean = rule.truth.copy()
    rule.truth ^= rng.random(1500) < 0.1

    result = prove(rule, compare=None, noise=0.1)

    assert set(result.source) == {"expert", "model"}
    assert result.finding.startswith("The labels follow the linear rule")
    assert result.certificate.max_error == 0.2
    assert np.mean((result.labels != clean)[result.source == "model"]) < 0.05


def test_a_spot_check_that_noise_cannot_explain_fails(rule, rng):
    labeler = start(rule, Exact(compare_cost=None, noise=0.02))
    question = rule.answer_until(labeler, lambda _: labeler.progress.phase == "auditing")

    for _ in range(3):
        assert labeler.progress.is_exact
        labeler.tell(question, 1 - rule.truth[question.row])
        (question,) = labeler.ask()
        if not labeler.progress.is_exact:
            break
    assert "too many for noise of 2%" in labeler.progress.finding


def test_a_dear_spot_check_is_announced(caplog):
    rule = Rule(2000)
    rule.score -= np.sort(rule.score)[-6] + 1e-6
    rule.truth = (rule.score > 0).astype(int)
    labeler = start(rule)

    rule.answer_until(labeler, lambda _: labeler.progress.phase == "auditing")

    assert labeler.progress.is_dear
    assert "A looser target" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: {"data": pd.DataFrame({"a": X[:, 0], "town": ["Ayr", "Rye"] * 200})}, "'town'"),
        (lambda X: {"data": np.where(X[7, 1] == X, np.nan, X)}, "column '1' has none in row 8"),
        (lambda X: {"data": np.tile(X, 200)}, r"from 1 to \d+ columns, and this data has 400"),
        (lambda X: {"data": pd.DataFrame({"t": X[:, 0].argsort() + 2**60})}, "'t'.*offset"),
        (lambda X: {"classes": [0, 1, 2]}, "takes two classes"),
        (lambda X: {"classes": ["no", "yes"], "positive": "Yes"}, "Did you mean 'yes'"),
        (lambda X: {"expert": lambda row: "spam"}, "positive="),
        (lambda X: {"method": "gredy"}, "Did you mean 'greedy'"),
        (lambda X: {"compare_cost": 0}, "above 0"),
        (lambda X: {"noise": 0.5}, "below 0.5"),
        (lambda X: {"noise": 0.1, "max_error": 0.05}, "Raise max_error"),
        (lambda X: {"compare": X}, "must be a function"),
    ],
)
def test_what_exact_mode_cannot_take_is_explained(change, message, rule):
    with pytest.raises(InputError, match=message):
        prove(rule, **change(rule.X))


def test_a_compare_may_answer_0_or_1(rule):
    result = prove(rule, compare=lambda i, j: np.int64(rule.compare(i, j)), spot_check=False)

    assert result.n_comparisons
    assert np.array_equal(result.labels, rule.truth)


def test_counters_and_truths_count_as_numbers_and_a_column_left_out_is_named(rule, caplog):
    day, flag = np.arange(400), rule.X[:, 1] > 0
    data = pd.DataFrame({"day": day, "flag": flag.astype(str), "x": rule.X[:, 0]})
    truth = day / 100 + flag + rule.X[:, 0] > 2.5

    result = exact.label(
        data.assign(code=[f"L-{i}" for i in day]), truth.item, spot_check=False, random_state=0
    )

    assert np.array_equal(result.labels, truth)
    assert set(result.source) == {"expert", "proved"}
    assert "leave out column 'code'" in caplog.text


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame])
def test_singles_that_are_too_coarse_for_proofs_go_to_the_main_job(kind, rule):
    data = kind((rule.X * 10 + 1e6).round().astype(np.float32))

    result = Labeler(data, exact=CHEAP, answers={0: 0, 1: 1}).result()

    assert result.finding.startswith("These numbers are too coarse")
    assert ("proved" in result.source, result.contradiction) == (False, [])


def test_a_misspelt_positive_class_is_named(rule):
    labeler = start(rule, Exact(positive="Yes"), answers={0: "yes", 1: "no"})

    assert "No answer is 'Yes'" in labeler.progress.finding


def test_equal_scores_in_a_file_decide_nothing_since_they_may_be_rounded():
    scores = Scores(Pool(pa.table({"points": [3, 3, 4]})), "points")

    assert [scores(0, 1), scores(0, 2), scores(2, 0)] == [UNSURE, False, True]


def test_a_compare_that_returns_a_number_loses_nothing(rule):
    with pytest.raises(ExpertError, match=r"comparing rows.*no answer to a comparison") as caught:
        prove(rule, compare=lambda i, j: rule.score[i] - rule.score[j])

    result = carry_on(caught.value.labeler, rule)
    assert np.array_equal(result.labels, rule.truth)
    assert len(set(rule.rows)) == len(rule.rows)


def test_a_comparison_is_on_disk_before_it_is_shown_and_the_project_resumes(rule, project):
    question = rule.answer_until(start(rule, project=project), is_pair)
    assert Labeler(rule.X, project=project).ask() == [question]

    Labeler(rule.X, project=project).tell(question, TIE)
    assert Labeler(rule.X, project=project).record(question).label is TIE
    Labeler(rule.X, project=project).tell(question, rule.reply(question))
    with pytest.raises(InputError, match=r"askless\.exact\.label"):
        askless.label(rule.X, rule.label, project=project)

    result = prove(rule, project=project, max_error=0.5)
    assert np.array_equal(result.labels, rule.truth)
    assert (result.n_answers, result.n_comparisons) == (len(rule.rows), len(rule.pairs))
    assert verify(project).ok


def test_comparisons_follow_their_rows_through_edits(rule, project):
    first = prove(rule, project=project, spot_check=False)

    for data, truth in [(rule.X[::-1], rule.truth[::-1]), (rule.X[::-1][:-1], rule.truth[:0:-1])]:
        result = Labeler(data, project=project).result()
        assert result.n_comparisons == first.n_comparisons
        assert np.array_equal(result.labels, truth)
        assert set(result.source) == {"expert", "proved"}
        assert result.reasons(int(np.argmax(result.source == "proved")))


def test_a_gap_in_edited_data_keeps_the_answers_for_the_main_job(rule, project):
    first = prove(rule, project=project, spot_check=False)
    edited = np.vstack([rule.X, [np.nan, 0]])

    with pytest.raises(InputError, match="row 401"):
        prove(rule, data=edited, project=project)
    result = Labeler(edited, project=project).result()

    assert result.answers == first.answers
    assert "row 401" in result.finding
    assert ("proved" in result.source, result.contradiction) == (False, [])


def test_a_proof_does_not_outlive_a_change_of_columns(rule, project):
    prove(rule, project=project, spot_check=False)

    assert "proved" not in Labeler(rule.X, project=project, ignore="1").result().source


def test_verify_refuses_a_conclusion_that_an_answer_contradicts(rule, project):
    labels = prove(rule, project=project, positive=1, spot_check=False).job.log.concluded.labels
    _, _, arrays = codec.encode(ev.Concluded(1 - labels))
    with closing(sqlite3.connect(project)) as db, db:
        db.execute("UPDATE events SET arrays = ? WHERE type = 'Concluded'", [arrays])

    verdict = verify(project)

    assert not verdict.ok
    assert "an answer contradicts" in verdict.lines[0]


def test_an_older_project_takes_the_latest_version_only_when_it_is_written(rule, project):
    Labeler(rule.X, project=project).volunteer(0, rule.truth[0])
    with closing(sqlite3.connect(project)) as db:
        db.execute("PRAGMA user_version = 1")  # The tables are the same.
    assert Labeler(rule.X, project=project).result().n_answers == 1
    assert version(project) == 1

    result = prove(rule, project=project, max_answers=2)

    assert version(project) == FORMAT_VERSION
    assert result.source[0] == "expert"

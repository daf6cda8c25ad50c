"""Certifying labels made elsewhere: what is taken in, and what a project does when they change."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import askless
from askless import AsklessError, InputError, Labeler
from askless.models.vetting import levels
from askless.project.verify import verify
from tests.pools import answer, blobs

PETS = ["cat", "dog", None, "cat"]


def vendor(n_rows=300):
    """A vendor's labels. Those with the lowest sixth of the scores are wrong half the time."""
    rng = np.random.default_rng(0)
    truth, scores = rng.choice(["cat", "dog"], n_rows), rng.random(n_rows).round(4)
    is_wrong = (scores < 1 / 6) & (rng.random(n_rows) < 0.5)
    said = np.where(is_wrong != (truth == "cat"), "cat", "dog")
    return pd.DataFrame({"ref": [f"R{i}" for i in range(n_rows)], "said": said, "p": scores}), truth


def taken(predictions, data=None, **options):
    """Return the predictions as the log has them, with None where there is none."""
    log = Labeler(data, predictions=predictions, **options).job().log
    return log.classes.decode(log.predicted.labels).tolist()


def finish(labeler, truth):
    with labeler.together():
        answer(labeler, truth, len(truth), batch=10)
    return labeler.result()


@pytest.fixture
def project(tmp_path):
    return tmp_path / "job.askless"


@pytest.fixture
def certified(project):
    frame, truth = vendor()
    options = {"predictions": "said", "scores": "p", "id_column": "ref", "max_error": 0.15}
    return frame, truth, finish(Labeler(frame, project=project, random_state=0, **options), truth)


def test_predictions_stand_except_where_answered_and_good_scores_save_answers():
    frame, truth = vendor(1000)
    scored, blind = (
        finish(Labeler(None, predictions=frame.said, scores=scores, random_state=0), truth)
        for scores in (frame.p, None)
    )

    assert (scored.labels == np.where(scored.source == "expert", truth, frame.said)).all()
    assert np.mean(scored.labels != truth) <= 0.05
    assert scored.certificate.verify()
    assert scored.n_answers < blind.n_answers
    with pytest.raises(AsklessError, match="no model"):
        scored.model.predict(frame)


def test_features_overrule_predictions_that_are_always_wrong_about_one_class():
    points, truth = blobs(900)
    result = finish(Labeler(points, predictions=np.minimum(truth, 1), random_state=0), truth)

    assert np.mean(result.labels != truth) <= 0.05
    assert result.n_answers < np.sum(truth == 2) * 0.75


@pytest.mark.parametrize(
    "column",
    [
        PETS,
        tuple(PETS),
        ["cat", " dog", "  ", "cat "],
        ["cat", "dog", float("nan"), "cat"],
        np.array(PETS, object),
        pd.Series(PETS, index=[9, 3, 5, 0]),
        pd.Series(PETS, dtype="string"),
        pd.Categorical(PETS, ["unused", "dog", "cat"]),
        pl.Series(PETS),
        pl.Series(PETS, dtype=pl.Categorical),
    ],
    ids=lambda column: type(column).__name__,
)
def test_any_kind_of_column_is_taken_in_order(column):
    assert taken(column) == PETS
    if not isinstance(column, list | tuple | np.ndarray):
        make = pl.DataFrame if isinstance(column, pl.Series) else pd.DataFrame
        assert taken("said", make({"said": column})) == PETS


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (np.array([True, False]), [True, False]),
        (pd.Series([True, None], dtype="boolean"), [True, None]),
        (np.array([1.0, np.nan, 0.0]), [1, None, 0]),
        (pd.Series([3, None], dtype="Int64"), [3, None]),
        (pl.Series([True, None, False]), [True, None, False]),
    ],
)
def test_numbers_and_booleans_keep_their_types(column, expected):
    assert repr(taken(column)) == repr(expected)


def test_spellings_in_a_file_are_one_class_and_strays_count_as_missing(caplog):
    frame = pd.DataFrame({"said": ["Cat", "cat", "cat", "DOG", "I cannot say"]})

    assert taken("said", frame, classes=["cat", "dog"]) == ["cat", "cat", "cat", "dog", None]
    assert caplog.text.count("'I cannot say'") == 1
    assert taken("said", frame)[:3] == ["cat"] * 3


def test_a_matrix_of_probabilities_gives_predictions_and_margins():
    proba = np.array([[0.9, 0.1], [0.4, 0.6], [np.nan, 0.5], [0.2, 0.8]])
    expected = ["a", "b", None, "b"]

    assert taken(None, scores=proba, classes=["a", "b"]) == expected
    assert taken(None, scores=pd.DataFrame(proba, columns=["a", "b"])) == expected
    assert taken(None, scores=pl.DataFrame(proba, schema=["a", "b"])) == expected
    level = Labeler(None, predictions=expected, scores=proba).job().log.predicted.levels
    assert level[0] > level[3] > level[1] > level[2] == 0


def test_only_the_order_of_scores_counts(rng):
    scores = rng.integers(40, size=500)
    level = levels(scores.astype(float))

    assert (level == levels(np.exp(scores / 3) - 1e6 * (scores == 0))).all()
    assert (np.diff(level[np.argsort(scores)].astype(int)) >= 0).all()
    assert len(set(zip(scores, level, strict=True))) == 40


@pytest.mark.parametrize(
    "scores",
    [
        [np.nan] * 40,
        [7] * 40,
        [np.inf, -np.inf, None, 0.5] * 10,
        [True, False] * 20,
        pd.Series([1, None] * 20, dtype="Int64"),
        pl.Series([0.5, None] * 20),
        np.full((40, 2), -np.inf),
        np.ones((40, 1)),
    ],
    ids=range(8),
)
def test_odd_scores_only_cost_answers(scores):
    truth = np.arange(40) % 2
    labeler = Labeler(None, predictions=truth, scores=scores, max_error=0.3, random_state=0)

    assert (finish(labeler, truth).labels == truth).all()


@pytest.mark.parametrize("job", [{}, {"abstain": True}, {"min_recall": {"b": 0.9}}], ids=str)
@pytest.mark.parametrize("said", ["aa", "ba", "aaaaaaa", "bbbbbbb", "a b a  "])
def test_tiny_pools_and_a_single_predicted_class_end_with_true_labels(said, job):
    truth = list("abababa")[: len(said)]
    result = finish(Labeler(None, predictions=list(said), random_state=0, **job), truth)

    assert result.certificate.verify()
    assert result.labels.tolist() == truth


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"predictions": ["a"] * 3}, "predictions has 3 entries for 4 rows"),
        ({"predictions": PETS, "scores": [1] * 5}, "scores has 5 entries for 4 rows"),
        ({"predictions": [None] * 4}, "hold 0 different labels"),
        ({"predictions": "sad"}, "said"),
        ({"predictions": {0: "a"}}, "one label a row"),
        ({"predictions": np.ones((4, 2))}, "Pass probabilities as scores"),
        ({"predictions": PETS, "classes": ["x", "y"]}, "name none of the classes"),
        ({"predictions": PETS, "scores": list("abcd")}, "must be a number"),
        ({"predictions": PETS, "scores": "said"}, "holds no scores"),
        ({"scores": [1, 2, 3, 4]}, "Give the predictions"),
        ({"scores": np.ones((4, 3)), "classes": ["x", "y"]}, "3 columns, and 2 classes"),
        ({"data": None}, "data is None"),
        ({"data": None, "predictions": "said"}, "data is None"),
        ({"data": None, "predictions": []}, "rows"),
    ],
)
def test_bad_input_is_explained_and_leaves_no_project(options, complaint, project):
    frame = pd.DataFrame({"x": [1.5, 2, 3, 4], "said": PETS})
    with pytest.raises(InputError, match=complaint):
        Labeler(**{"data": frame, "project": project} | options)

    assert not project.exists()


def test_the_expert_never_sees_predictions_or_scores():
    (question,) = Labeler(vendor()[0], predictions="said", scores="p", ignore="ref").ask()

    assert list(question.values) == ["ref"]


def test_a_resorted_file_keeps_its_certificate_with_nothing_said_again(certified, project):
    frame, _, result = certified
    resumed = Labeler(frame[::-1], project=project)

    assert resumed.done
    assert (resumed.result().labels == result.labels[::-1]).all()
    assert {"said", "p"} <= resumed.hidden


@pytest.mark.parametrize("is_column", [True, False])
def test_patched_predictions_keep_the_answers_and_need_a_new_audit(certified, project, is_column):
    frame, truth, result = certified
    if is_column:
        resumed = Labeler(frame.assign(said=truth), project=project)
    else:
        resumed = Labeler(frame, predictions=truth, ignore=["said", "p"], project=project)

    assert resumed.result().answers == result.answers
    assert resumed.result().certificate is None
    assert (finish(resumed, truth).labels == truth).all()
    assert verify(project).ok


def test_new_scores_alone_leave_the_audit_standing(certified, project):
    frame, _, _ = certified

    assert Labeler(frame, predictions="said", scores=-frame.p, project=project).done


def test_merged_classes_stay_merged_when_the_same_predictions_come_again(project):
    Labeler(None, predictions=list("abc"), project=project).catalogue.rename("c", "b")

    assert taken(list("abc"), project=project) == list("abb")


def test_a_predicted_class_cannot_be_undone_and_the_last_one_cannot_be_removed():
    labeler = Labeler(None, predictions=PETS)
    assert not labeler.catalogue.can_undo

    labeler.catalogue.remove("dog")
    with pytest.raises(InputError, match="only class"):
        labeler.catalogue.remove("cat")
    assert set(labeler.result().labels) == {"cat"}


@pytest.mark.parametrize("change", [lambda said: said[::-1], lambda said: said[1:]])
def test_with_no_data_answers_never_follow_positions_that_have_moved(project, change):
    frame, truth = vendor()
    answer(Labeler(None, predictions=frame.said, project=project), truth, 3)

    with pytest.raises(InputError, match="only by position"):
        Labeler(None, predictions=change(frame.said), project=project)
    assert Labeler(None, predictions=frame.said, project=project).n_answers == 3


@pytest.mark.parametrize(
    "job", [{}, {"abstain": True, "max_answers": 60}, {"min_recall": {"cat": 0.8}}], ids=str
)
def test_learning_in_the_background_keeps_every_rule(job, project):
    frame, truth = vendor(200)
    given = {"predictions": frame.said, "scores": frame.p, "max_error": 0.15}
    labeler = Labeler(None, project=project, background=True, random_state=0, **given, **job)
    while answer(labeler, truth, 15, batch=15):
        labeler.wait()

    assert labeler.result().certificate.verify()
    assert verify(project).ok


def test_a_row_without_a_prediction_is_asked_or_counted():
    truth = np.arange(200) % 2
    predictions = np.where(np.arange(200) < 60, None, truth)
    result = askless.label(None, truth.__getitem__, predictions=predictions, random_state=0)

    assert np.mean(result.labels != truth) <= 0.05
    assert "unsure" not in result.source


def test_answers_do_not_move_among_rows_that_only_tied_predictions_tell_apart(project):
    frame, truth = vendor()
    frame = frame[["said"]].assign(p=frame.p.round(1))
    answer(Labeler(frame, predictions="said", scores="p", project=project), truth, 20, batch=20)

    with pytest.raises(InputError, match="only by position"):
        Labeler(frame[::-1], project=project)
    patched = Labeler(frame.assign(said=truth), project=project)
    assert patched.n_answers == 0
    assert np.mean(finish(patched, truth).labels != truth) == 0

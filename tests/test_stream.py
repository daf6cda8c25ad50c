"""Streams, as a library."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier

import askless
from askless import EstimatorError, InputError, ProjectError
from askless.stream import IWAL, Bootstrap, LossWeighting, Online

RULES = {
    "online": "online",
    "loss-weighting": "loss-weighting",
    "bootstrap": Bootstrap(n_members=3, n_initial=30),
}
KINDS = ["dense", "sparse", "text", "table"]


def points(n_rows, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n_rows)
    return rng.normal(size=(n_rows, 6)) + 3 * np.eye(6)[y], y


def rows_of(kind, n_rows, n_classes=2):
    """Return a block, its rows one by one, and their labels."""
    (X, y), rng = points(n_rows, n_classes), np.random.default_rng(1)
    words = np.where(
        rng.random((n_rows, 8)) < 0.5,
        10 * y[:, None] + rng.integers(10, size=(n_rows, 8)),
        rng.integers(60, 300, (n_rows, 8)),
    )
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    if kind == "sparse":
        matrix = sparse.csr_array(
            (np.ones(words.size), 7 * words.ravel(), 8 * np.arange(n_rows + 1)), (n_rows, 5000)
        )
        return matrix, [matrix[[i]] for i in range(n_rows)], y
    if kind == "table":
        frame = pd.DataFrame({"a": X[:, 0], "note": texts, "b": X[:, 1]}, rng.permutation(n_rows))
        return frame, frame.to_dict("records"), y
    return (X, list(X), y) if kind == "dense" else (texts, texts, y)


def started(n_rows=300, **options):
    X, y = points(n_rows)
    return IWAL(**options, random_state=0).run(X, y.__getitem__)


def listed(decisions):
    parts = decisions.ids, decisions.predictions, decisions.ask, decisions.probabilities
    return list(zip(*(part.tolist() for part in parts), strict=True))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rule", RULES)
def test_every_rule_learns_every_kind_of_row_in_the_same_way_however_it_is_driven(
    rule, kind, tmp_path
):
    n_rows = 130 if rule == "loss-weighting" else 200
    X, rows, y = rows_of(kind, n_rows, n_classes=3 if kind == "dense" else 2)
    whole, single = (IWAL(RULES[rule], random_state=3) for _ in range(2))

    expected, found = listed(whole.decide_many(X, y.__getitem__)), []
    for i, x in enumerate(rows):
        found.append(single.decide_one(x))
        if i == 70 or found[-1].id == 0:  # With and without an open question, perhaps.
            single.save(tmp_path / "state")
            single = IWAL.load(tmp_path / "state")
        if found[-1].ask:
            single.tell(i, y[i])
        if i == 90:
            single.predict_one(x)

    assert found == expected
    assert single.error() == whole.error()
    assert whole.n_asked < n_rows
    assert np.mean(whole.predict(X) == y) > 0.75
    assert whole.predict_proba(X).sum(axis=1) == pytest.approx(1)


def test_late_answers_give_the_same_decisions_row_by_row_and_in_blocks(rng):
    X, y = points(3000, 4)
    blocks, single, late = IWAL(budget=0.2, random_state=1), IWAL(budget=0.2, random_state=1), []

    for block in np.split(X, 30):
        decisions = blocks.decide_many(block)
        assert listed(decisions) == [single.decide_one(x) for x in block]
        late = rng.permutation([*late, *decisions.ids[decisions.ask]]).astype(int).tolist()
        told, late = late[::2], late[1::2]
        assert blocks.tell_many(told, y[told]) == sum(single.tell(i, y[i]) for i in told)

    assert blocks.waiting == sorted(late)
    assert np.mean(blocks.predict(X) == y) > 0.92


def test_five_classes_get_at_most_one_question_a_row_and_deciding_never_sees_the_label():
    (X, y), asked = points(1000, 5), []

    def expert(row):
        asked.append(row)
        return y[row]

    stream = IWAL(random_state=0).run(iter(X), expert)
    others_spoilt = np.where(np.isin(np.arange(1000), asked), y, 9)
    again = IWAL(random_state=0).decide_many(X, others_spoilt.__getitem__)

    assert asked == sorted(set(asked)) == again.ids[again.ask].tolist()
    assert len(asked) == stream.n_asked < 500
    assert np.mean(stream.predict(X) == y) > 0.9


def test_sparse_rows_and_a_very_low_query_rate_degrade_gently():
    X, _, y = rows_of("text", 8000)
    streams = [IWAL(budget=x, random_state=0).run(X, y.__getitem__) for x in (None, "1%", "0.3%")]

    free, low, lowest = (np.mean(stream.predict(X) == y) for stream in streams)

    assert streams[-1].n_asked <= 26
    assert free > 0.98
    assert low > 0.93
    assert lowest > 0.8


@pytest.mark.parametrize("budget", [0.01, 0.05])
def test_a_budget_is_met_at_every_moment_and_no_probability_is_zero(budget, rng):
    X, y = rng.normal(size=(20_000, 3)), rng.integers(2, size=20_000)

    decisions = IWAL(Online(eagerness=3), budget=budget, random_state=0).decide_many(
        X, y.__getitem__
    )

    assert (np.cumsum(decisions.ask) <= budget * np.arange(1, 20_001) + 3).all()
    assert decisions.ask.mean() > 0.9 * budget
    assert decisions.probabilities.min() >= min(budget / 4, 0.01)


def test_drift_shows_in_the_error_and_the_model_follows():
    X, y = points(26_000)
    stream = IWAL(floor="5%", random_state=0).run(X[:20_000], y.__getitem__)
    before = stream.error()

    stream.restart_error()
    decisions = stream.decide_many(X[20_000:20_300])
    stream.tell_many(asked := decisions.ids[decisions.ask], 1 - y[asked])
    after = stream.error()
    stream.run(X[20_300:], (1 - y[20_300:]).__getitem__)

    assert (after.n_rows, after.low > before.high) == (300, True)
    assert np.mean(stream.predict(X) == 1 - y) > 0.95


def test_the_weights_undo_the_choice_of_rows():
    X, y = points(30_000)
    sample = IWAL(floor="5%", random_state=0).run(X, y.__getitem__).sample()
    is_wrong = (sample.X[:, 1] > sample.X[:, 0]) != sample.y

    assert (X[sample.ids] == sample.X).all()
    assert sample.weights @ is_wrong / sample.n_rows == pytest.approx(0.017, abs=0.005)
    assert is_wrong.mean() > 0.05
    assert LogisticRegression().fit(sample.X, sample.y, sample.weights).score(X, y) > 0.975


@pytest.mark.parametrize("kind", KINDS[1:])
def test_the_sample_holds_the_rows_as_they_were_given(kind):
    X, rows, y = rows_of(kind, 100)

    sample = IWAL(random_state=0).run(X, y.__getitem__).sample()

    if kind == "sparse":
        assert (X[sample.ids].toarray() == sample.X.toarray()).all()
    else:
        assert [rows[i] for i in sample.ids] == sample.X


def test_unanswered_questions_widen_the_interval_until_their_answers_come():
    stream, (X, y) = started(3000), points(3000, seed=1)
    decisions = stream.decide_many(X)
    first, *others = decisions.ids[decisions.ask]
    waiting = stream.error()

    stream.tell(first, askless.UNSURE)
    assert stream.error() == waiting
    stream.tell_many(others, y[np.array(others) - 3000])

    assert (waiting.n_unanswered, stream.error().n_unanswered) == (1 + len(others), 1)
    assert waiting.low <= stream.error().low < stream.error().high < waiting.high / 2


def test_rows_that_had_no_prediction_are_no_part_of_the_error():
    stream, (X, y) = IWAL(random_state=0), points(60)
    stream.decide_many(X[:40])
    assert str(stream.error()).startswith("unknown")

    stream.tell_many(range(40), y[:40])
    decisions = stream.decide_many(X[40:], y[40:].__getitem__)

    error = stream.error()
    assert error.n_rows == 20
    assert error.low <= np.mean(decisions.predictions != y[40:]) <= error.high


def test_the_scale_of_columns_constant_ones_and_a_wild_value_hardly_matter():
    X, y = points(3000)
    plain = IWAL(random_state=0).decide_many(X, y.__getitem__)
    scaled = IWAL(random_state=0).decide_many(X * [1e3, 1e-3, 1, 1, 7, 1] + 50, y.__getitem__)
    X[200, :2], X[:, 5] = 1e90, 4

    assert (plain.ask == scaled.ask).all()
    assert np.mean(IWAL(random_state=0).run(X, y.__getitem__).predict(X) == y) > 0.97


@pytest.mark.parametrize("classes", [[9, -1, 4], [True, False], ["NA", "None", "01", "1"]])
def test_classes_come_back_as_they_went_in_and_columns_are_sorted(classes, tmp_path):
    X, y = points(400, len(classes))
    IWAL(random_state=0).run(X, lambda row: classes[y[row]]).save(tmp_path / "s")
    stream = IWAL.load(tmp_path / "s")

    assert repr(stream.classes_.tolist()) == repr(sorted(classes))
    assert (stream.classes_[stream.predict_proba(X).argmax(axis=1)] == stream.predict(X)).all()
    assert repr(stream.predict_one(5 * np.eye(6)[0])) == repr(classes[0])


@pytest.mark.parametrize("rule", RULES)
def test_a_long_run_of_one_class_is_not_all_asked_about_and_the_second_is_found(rule):
    X, y = points(3000)
    order = np.argsort(y, kind="stable")[: np.sum(y == 0) + 300]
    stream = IWAL(RULES[rule], random_state=0)
    assert (stream.predict_one(X[0]), stream.predict_proba_one(X[0])) == (None, {})

    decisions = stream.decide_many(X[order], y[order].__getitem__)

    assert decisions.ask[:1400].mean() < 0.4
    assert np.mean(stream.predict(X) == y) > 0.85


def test_frames_dicts_and_empty_cells_agree():
    frame, rows, y = rows_of("table", 200)
    rows = [
        {"b": None if i % 7 == 3 else x["b"], "a": x["a"], "note": x["note"]}
        for i, x in enumerate(rows)
    ]

    frame.iloc[0, 1] = rows[0]["note"] = None

    from_dicts = IWAL(random_state=0).run(rows, y.__getitem__)
    from_polars = IWAL(random_state=0).run(pl.DataFrame(rows), y.__getitem__)

    assert IWAL().run(frame, y.__getitem__).layout.texts == ["note"]
    assert (from_dicts.predict_proba(frame) == from_polars.predict_proba(frame)).all()


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda s: s.decide_one(np.array([1, 2, np.nan, 4, 5, 6])), "has nan in column 2"),
        (lambda s: s.decide_many([[0] * 6, [0, np.inf, 0, 0, 0, 0]]), "Row 1 of these has inf"),
        (lambda s: s.decide_one([1e200] * 6), "no larger than"),
        (lambda s: s.decide_one(np.zeros(5)), "has 5 columns, but this stream's rows have 6"),
        (lambda s: s.decide_many([[0] * 6, [0] * 7]), "has 7 columns"),
        (lambda s: s.decide_many(sparse.csr_array((2, 9))), "has 9 columns"),
        (lambda s: s.decide_many(np.zeros(6)), "ends in _one"),
        (lambda s: s.decide_many("rows.csv"), "not a block of rows"),
        (lambda s: s.decide_one("hello"), "rows are numbers"),
        (lambda s: s.decide_one(list("abcdef")), "not all numbers"),
        (lambda s: s.run(np.zeros((3, 6)), [0, 1, 0]), "must be a function"),
        (lambda s: s.decide_many(np.zeros((3, 6)), [0, 1, 0]), "must be a function"),
        (lambda s: s.tell(10**6, 1), "never asked about"),
        (lambda s: s.tell(min({*range(300)} - {*s.sample().ids}), 1), "never asked about"),
        (lambda s: s.tell(0, "other"), "was answered 1"),
        (lambda s: s.tell(1.5, 1), "not a row's id"),
        (lambda s: s.tell(s.waiting[0], None), "not a class"),
        (lambda s: s.tell_many([s.waiting[0], -1], ["new", 0]), "never asked about"),
        (lambda s: s.tell_many(s.waiting[:1] * 2, ["new", 0]), "two different answers"),
        (lambda s: s.tell_many(s.waiting[:2], [0]), "2 ids and 1 labels"),
    ],
)
def test_a_fault_is_named_and_leaves_the_stream_as_it_was(act, message):
    stream, twin, (X, y) = started(), started(), points(300, seed=5)
    for each in (stream, twin):
        each.decide_many(X)

    with pytest.raises(InputError, match=message):
        act(stream)

    assert listed(stream.decide_many(X, y.__getitem__)) == listed(
        twin.decide_many(X, y.__getitem__)
    )
    assert (stream.error(), stream.waiting) == (twin.error(), twin.waiting)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"a": 1.0}, "differ from the first row's in 'b'"),
        ({"a": 1, "c": 2}, "'b', 'c'"),
        ({"a": 1, "b": "much"}, "Column 'b' holds numbers"),
        ({"a": 1, "b": float("nan")}, "has nan in column 'b'"),
    ],
)
def test_a_fault_in_a_dict_is_named(row, message):
    (stream := IWAL()).decide_one({"a": 1, "b": 2.5})

    with pytest.raises(InputError, match=message):
        stream.decide_one(row)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: IWAL("boostrap"), "Did you mean 'bootstrap'"),
        (lambda: IWAL(budget=5), "5% or 0.05"),
        (lambda: IWAL(floor=0), "above 0%"),
        (lambda: IWAL(floor="5%", budget="2%"), "The floor is 5%"),
        (lambda: IWAL(random_state=-1), "seed"),
        (lambda: IWAL().predict([[1]]), "no answers yet"),
        (lambda: IWAL().decide_one([]), "no columns"),
        (lambda: IWAL().decide_one({"a": None}), "could be numbers or text"),
        (lambda: Online(eagerness=0), "above 0"),
        (lambda: LossWeighting("hinge"), "no loss 'hinge'"),
        (lambda: Bootstrap(KNeighborsClassifier()), "does not take weights"),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_a_failing_expert_or_estimator_loses_nothing(tmp_path):
    X, y = points(200)
    stream = IWAL(Bootstrap(MultinomialNB()), random_state=0)

    with pytest.raises(IndexError, match="position 0"):
        stream.run(X, [].__getitem__)
    assert stream.tell(0, y[0])
    assert not stream.tell(0, y[0])
    with pytest.raises(EstimatorError, match="Negative values"):
        stream.run(X, y.__getitem__)
    stream.save(tmp_path / "s")
    with pytest.raises(ProjectError, match="saved with MultinomialNB"):
        IWAL.load(tmp_path / "s")
    mended = IWAL.load(tmp_path / "s", estimator=LogisticRegression())

    assert mended.n_answers == stream.n_asked > 1
    assert np.mean(mended.run(X, y.__getitem__).predict(X) == y) > 0.9


def test_memory_is_bounded_and_what_is_forgotten_still_counts():
    X, y = points(20_000)
    stream = IWAL(floor="20%", max_kept=500, random_state=0)

    stream.run(X, lambda row: y[row] if row % 2 else None)

    sample, error = stream.sample(), stream.error()
    assert max(len(stream.waiting), len(sample), len(stream._ledger.closed)) <= 501
    assert sample.weights.sum() == pytest.approx(10_000, rel=0.2)
    assert error.n_unanswered == stream.n_asked - stream.n_answers - 1 > 1500  # Not row 0.
    assert not stream.tell(0, y[0])


@pytest.mark.parametrize(
    "damage", [lambda x: b"", lambda x: x[: len(x) // 2], lambda x: b"\x80\x04K\x01."]
)
def test_a_damaged_state_is_named(damage, tmp_path):
    started().save(path := tmp_path / "s")
    path.write_bytes(damage(path.read_bytes()))

    with pytest.raises(ProjectError, match="s is damaged"):
        IWAL.load(path)

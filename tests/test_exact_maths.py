import itertools
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linprog

from askless.errors import InputError
from askless.exact.cone import Cone
from askless.exact.finite import GreedySplitter
from askless.exact.frame import MAX_COLUMNS, first_copies, precision_of, whiten
from askless.exact.inquiry import Inquiry, Query
from askless.exact.rational import combine
from askless.exact.sampling import VersionSpace
from benchmarks import exact, soundness
from benchmarks.exact import answer, gaussian_pool, pool_rng


def finish(inquiry, scores, most=1000):
    for _ in range(most):
        if (query := inquiry.next()) is None:
            break
        assert query not in inquiry.answers
        inquiry.tell(query, answer(scores, query))
    return inquiry


def told(X, answers, **options):
    inquiry = Inquiry(X, **{"compare_cost": 1, "seed": 0} | options)
    for query, yes in answers.items():
        inquiry.tell(query, yes)
    return inquiry


def some_rule_fits(X, answers):
    """The slow and obvious way. Any margin can be scaled up to 1."""
    Z = np.column_stack([X, np.ones(len(X))])
    normals = [
        (1 if yes else -1) * (Z[q.row] - (0 if q.other is None else Z[q.other]))
        for q, yes in answers.items()
    ]
    margins = [0 if yes else -1 for yes in answers.values()]
    return linprog(np.zeros(Z.shape[1]), -np.array(normals), margins, bounds=(None, None)).success


@pytest.mark.parametrize(
    "kind", range(len(soundness.KINDS)), ids=lambda k: soundness.KINDS[k].__name__
)
def test_no_proved_label_is_wrong_in_exact_arithmetic(kind):
    for seed in range(kind, 150, len(soundness.KINDS)):
        _, counts = soundness.exact_trial(seed)

        assert counts["wrong"] == counts["unsettled"] == counts["contradictions"] == 0, seed


def test_the_rows_proved_midway_are_those_that_a_linear_program_proves():
    X, scores = gaussian_pool(120, 3, pool_rng(1))
    answers = finish(Inquiry(X, compare_cost=1, seed=0), scores, most=14).answers

    signs = told(X, answers).signs()

    for row in set(range(len(X))) - {query.row for query in answers if query.other is None}:
        is_forced = not some_rule_fits(X, answers | {Query(row): scores[row] < 0})
        assert signs[row] == is_forced * np.sign(scores[row])
    assert 30 < np.count_nonzero(signs) < 120


def test_the_box_proves_most_rows_and_only_those_that_are_forced():
    X, scores = gaussian_pool(3000, 3, pool_rng(2))
    Z = np.column_stack([np.ones(len(X)), X])
    cone = Cone(Z[:150] * np.sign(scores[:150, None]), slack=1e-10, radius=10)

    swept, (signs, is_proved) = cone.sweep(Z), cone.examine(Z)

    assert np.mean(swept != 0) > 0.7
    assert (swept == signs * is_proved)[swept != 0].all()


@pytest.mark.parametrize(("gap", "is_provable"), [(1e-3, True), (5e-7, False)])
def test_a_proof_needs_more_margin_than_the_scores_may_be_off(gap, is_provable):
    cone = Cone(np.array([[1.0, 0], [0, 1]]), slack=1e-6, radius=2)
    point = np.array([[1, gap]])

    assert cone.examine(point)[1][0] == is_provable
    assert is_provable or not cone.sweep(point)[0]


@pytest.mark.parametrize("method", ["greedy", "rounds"])
def test_a_few_reasons_force_each_label_by_themselves(method):
    X, scores = gaussian_pool(500, 3, pool_rng(3))
    inquiry = finish(Inquiry(X, method=method, compare_cost=1, seed=0), scores)

    for row in np.argsort(np.abs(scores))[:25].tolist():
        reasons = {query: inquiry.answers[query] for query in inquiry.reasons(row)}

        assert 1 <= len(reasons) <= 4
        assert Query(row) in reasons or not some_rule_fits(
            X, reasons | {Query(row): scores[row] < 0}
        )
    assert told(X, {Query(0): True}).reasons(1) == []


def test_greedy_asks_about_as_many_questions_as_there_are_bits_and_rounds_far_more():
    X, scores = gaussian_pool(3000, 4, pool_rng(0))

    greedy, rounds = (exact.solve(X, scores, seed=0, method=m) for m in ("greedy", "rounds"))

    assert len(greedy.answers) < 1.25 * exact.bits(3000, 4)
    assert 2 * len(greedy.answers) < len(rounds.answers) < 300


@pytest.mark.parametrize("sign", [1, -1])
def test_comparisons_find_a_small_cap_of_either_class(sign):
    X, scores = exact.cap_pool(3000, 3, pool_rng(0))

    assert len(exact.solve(X, sign * scores, seed=0).answers) < 50


def test_dearer_comparisons_are_asked_less():
    X, scores = gaussian_pool(1000, 4, pool_rng(0))

    runs = [exact.solve(X, scores, seed=0, compare_cost=cost) for cost in (0.2, 1, 10, None)]

    cheap, even, dear, never = (sum(q.other is not None for q in run.answers) for run in runs)
    assert cheap > even > dear == never == 0


def test_a_long_knife_edge_is_proved_after_its_probes_and_unproved_if_the_expert_rounds():
    X = np.column_stack([np.arange(800) % 2, np.arange(800) // 2])
    inquiry = finish(Inquiry(X, compare_cost=None, seed=0, n_probes=10), X[:, 0] - 1)
    assert 10 < len(inquiry.answers) < 40
    assert (inquiry.signs() == 2 * X[:, 0] - 1).all()

    inquiry.tell(
        next(Query(i) for i in range(401, 800, 2) if Query(i) not in inquiry.answers), False
    )

    assert inquiry.contradiction is None
    assert np.count_nonzero(inquiry.signs()[1::2]) < 40


def test_an_expert_who_rounds_on_the_plane_is_asked_there():
    X = np.array([*itertools.product(range(25), repeat=2)])
    scores = 0.1 * X[:, 0] + 0.1 * X[:, 1] - 2.4000000000000004
    assert len(set(scores[X.sum(axis=1) == 24] >= 0)) == 2

    inquiry = finish(Inquiry(X, compare_cost=1, seed=0), scores)

    assert (inquiry.signs() == np.where(scores >= 0, 1, -1)).all()
    assert len(inquiry.answers) < 80


@pytest.mark.parametrize(
    ("dtype", "offset", "sign"), [("f4", 0, -1), ("f4", 50, 1), ("f8", 1.7e9, 1)]
)
def test_the_tolerance_follows_the_precision_and_the_size_of_the_cells(dtype, offset, sign):
    tenths = np.random.default_rng(3).integers(0, 12, (600, 3))
    X = tenths.astype(dtype) * 0.1 + np.array([offset, 0, 0], dtype)
    scores = sign * (X[:, 0] + 2 * X[:, 1] - X[:, 2] - X.dtype.type(offset + 0.9))
    assert len(set(scores[tenths @ [1, 2, -1] == 9] >= 0)) == 2

    inquiry = finish(Inquiry(X, compare_cost=None, seed=0), scores)

    assert (inquiry.signs() == np.where(scores >= 0, 1, -1)).all()
    assert len(inquiry.answers) < 70


def test_the_size_bounds_the_terms_of_any_score(rng):
    X = rng.standard_normal((200, 3)) @ [[1, 5, 0], [0, 1, 0], [0, 0, 1e6]] + [40, -7, 0]
    Z = np.column_stack([X, np.ones(len(X))])
    points, _, size = whiten(X)
    rules = rng.standard_normal((4, 500))

    weights = np.linalg.lstsq(Z, points @ (rules / np.linalg.norm(rules, axis=0)))[0]

    assert size / 3 < (np.abs(Z) @ np.abs(weights)).max() <= size


def test_singles_are_recognised_after_a_copy_or_a_trip_through_text(rng):
    X = rng.standard_normal((50, 2))
    singles = X.astype(np.float32)

    for each in (singles, singles.round(), singles.tolist(), singles.astype(str).astype(float)):
        assert precision_of(each) == 2.0**-23
    for each in (X, X.round(2), X.round(9), (X * 1e7).round(), (X * 64).round() / 64, X * 1e300):
        assert precision_of(each) == 2.0**-52


@pytest.mark.parametrize(
    "clash",
    [
        {Query(0, 1): False, Query(1, 0): False},
        {Query(0, 1): True, Query(1, 2): True, Query(0, 2): False},
        {Query(0): False, Query(1): True, Query(0, 1): True},
        {Query(0): True, Query(4): False},
        {Query(0): True, Query(1): False, Query(2): False, Query(3): True},
    ],
    ids=["both lower", "a cycle", "against the labels", "copies", "exclusive or"],
)
def test_a_contradiction_names_the_answers_at_fault_and_voids_every_proof(clash):
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [0, 0], [5, 7], [9, 2]])

    inquiry = told(X, clash)

    assert set(inquiry.contradiction) == set(clash)
    assert inquiry.next() is None
    assert np.count_nonzero(inquiry.signs()) == sum(query.other is None for query in clash)
    assert len(inquiry.vote()) == len(X)


def test_a_contradiction_is_declared_when_a_linear_program_finds_one():
    rng, n_found = np.random.default_rng(0), 0
    for _ in range(40):
        X = rng.standard_normal((8, 2))
        answers = {Query(i, rng.choice([None, 7])): bool(rng.integers(2)) for i in range(6)}

        clash = told(X, answers).contradiction

        assert (clash is None) == some_rule_fits(X, answers)
        assert clash is None or not some_rule_fits(X, {query: answers[query] for query in clash})
        n_found += clash is not None
    assert 5 < n_found < 35


@pytest.mark.parametrize("method", ["greedy", "rounds"])
def test_a_corrected_answer_takes_its_proofs_with_it(method):
    X, scores = gaussian_pool(300, 2, pool_rng(0))
    inquiry = finish(Inquiry(X, method=method, compare_cost=1, seed=0), -scores)

    for query in inquiry.answers:
        inquiry.tell(query, answer(scores, query))

    assert (finish(inquiry, scores).signs() == np.sign(scores)).all()


@pytest.mark.parametrize("method", ["greedy", "rounds"])
def test_a_reopened_inquiry_goes_on_where_it_was(method):
    X, scores = gaussian_pool(500, 3, pool_rng(0))
    inquiry = finish(Inquiry(X, method=method, compare_cost=1, seed=0), scores, most=17)

    reopened = told(X, inquiry.answers, method=method)

    assert reopened.next() == inquiry.next() == inquiry.next()
    assert told(X, finish(inquiry, scores).answers).next() is None


@pytest.mark.parametrize("method", ["greedy", "rounds"])
def test_skipped_questions_are_not_asked_again_and_only_skipped_rows_stay_open(method):
    X, scores = gaussian_pool(100, 2, pool_rng(0))
    X, scores = np.tile(X, (2, 1)), np.tile(scores, 2)
    inquiry, skipped = Inquiry(X, method=method, compare_cost=0.5, seed=0), set()

    while query := inquiry.next():
        assert query not in skipped
        if query.other is not None or abs(scores[query.row]) < 0.1:
            inquiry.skip(query)
            skipped.add(query)
        else:
            inquiry.tell(query, answer(scores, query))

    unsettled = np.flatnonzero(inquiry.signs() == 0).tolist()
    assert unsettled
    assert {Query(row) for row in unsettled} <= skipped


def test_with_noise_the_vote_is_nearly_right_and_nothing_is_proved():
    X, scores = gaussian_pool(2000, 3, rng := pool_rng(0))
    inquiry = Inquiry(X, compare_cost=1, noise=0.1, seed=0)

    while query := inquiry.next():
        inquiry.tell(query, answer(scores, query) != (rng.random() < 0.1))

    assert any(yes != answer(scores, query) for query, yes in inquiry.answers.items())
    assert len(inquiry.answers) < 200
    assert np.count_nonzero(inquiry.signs()) == sum(q.other is None for q in inquiry.answers)
    for each in (inquiry, told(X, inquiry.answers, noise=0.1)):
        assert np.mean(each.vote() != (scores >= 0)) < 0.01


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([["a"]], {}, "needs numbers"),
        ([[1, 2], [3, np.nan]], {}, "column '1' has none in row 2, counting from 1"),
        ([[np.inf]], {}, "a finite number"),
        ([1, 2], {}, "shape"),
        ([[2**53 + 1]], {}, "offset"),
        (np.eye(MAX_COLUMNS + 1), {}, f"from 1 to {MAX_COLUMNS} columns"),
        ([[1]], {"method": "round"}, "Did you mean 'rounds'"),
        ([[1]], {"compare_cost": 0}, "above 0"),
        ([[1]], {"noise": 0.5}, "below 0.5"),
        ([[1]], {"noise": 0.1, "method": "rounds"}, "greedy"),
    ],
)
def test_what_cannot_be_used_is_refused(X, options, message):
    with pytest.raises(InputError, match=message):
        told(X, {}, **options)


@pytest.mark.parametrize("scale", [5e-324, 1e-300, 1e307])
def test_numbers_at_the_ends_of_the_range_are_ordinary_input(scale):
    steps = np.arange(-9, 10)

    assert len(exact.solve(steps[:, None] * scale, steps - 3, seed=0).answers) < 10


def test_only_columns_that_are_exactly_collinear_are_dropped():
    a, b = np.random.default_rng(0).integers(1, 99, (2, 50)).astype(float)

    assert whiten(np.column_stack([a, b, 3 * a - b + 1, 0 * a]))[0].shape == (50, 3)
    points, error, _ = whiten(np.column_stack([a, b, a / 10 + b]))
    assert points.T @ points / 50 == pytest.approx(np.eye(4), abs=1e-9)
    assert error < 1e-12


def test_copies_are_found_whatever_the_sign_of_zero():
    X = np.array([[0.0, 1], [1, 0], [-0.0, 1], [1, 0], [1, 5e-324]])

    assert first_copies(X).tolist() == [0, 1, 0, 1, 4]


def test_whole_number_combinations_agree_with_a_linear_program():
    rng = np.random.default_rng(0)
    for _ in range(60):
        generators, targets = rng.integers(-2, 3, (2, 5, 3))
        fits = [linprog(np.zeros(5), A_eq=generators.T, b_eq=each).success for each in targets]

        found = combine(generators.astype(object), targets[0].astype(object))

        assert (found is not None) == fits[0]
        if found:
            weights = found.weights * Fraction(1, found.scale)
            assert (weights @ generators[found.used] == targets[0]).all()
            assert (found.reaches(targets.astype(object)) <= fits).all()


def test_hit_and_run_is_uniform_even_in_a_thin_wedge():
    angle = 1e-5
    normals = np.array([[0, 1], [np.sin(angle), -np.cos(angle)]])

    rules = VersionSpace(normals, 1e-12).draw(10_000, np.random.default_rng(0))[::10]

    # Correct code would fail this for about one seed in 10,000.
    assert stats.kstest(np.arctan2(rules[:, 1], rules[:, 0]) / angle, "uniform").pvalue > 1e-4


def test_the_splitter_finds_each_hypothesis_in_its_stated_depth():
    rng = np.random.default_rng(0)
    hypotheses = np.unique(rng.random((30, 9)) < 0.3, axis=0)
    prior = rng.dirichlet(np.ones(len(hypotheses)))

    for truth, depth in enumerate(GreedySplitter(hypotheses, prior).depths()):
        splitter, n_asked = GreedySplitter(hypotheses, prior), 0
        while (question := splitter.next()) is not None:
            splitter.tell(question, hypotheses[truth, question])
            n_asked += 1

        assert (splitter.survivors.tolist(), n_asked) == ([truth], depth)


def test_the_splitter_follows_the_prior_and_refuses_an_impossible_answer():
    splitter = GreedySplitter(np.eye(4), prior=[1, 2, 8, 4])
    assert splitter.depths().tolist() == [3, 3, 1, 2]
    splitter.tell(2, True)

    with pytest.raises(InputError, match="No hypothesis"):
        splitter.tell(3, True)
    assert splitter.survivors.tolist() == [2]

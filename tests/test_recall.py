"""The promise of recall: its test against exact versions, and the job that reaches it."""

import json
from fractions import Fraction

import numpy as np
import pytest

import askless
from askless import Certificate, InputError, Labeler
from askless.audit import ledger
from askless.audit.evidence import LOSS, log_wealth
from askless.audit.recall import RecallEvidence
from askless.log.classes import CANNOT_TELL
from askless.log.events import Answered, Asked, Kind, Merged
from askless.project.verify import verify
from tests.audits import SHARE, audit, delivered, draw, every_audit, exact_rules_out
from tests.pools import answer, teach_until_frozen

HALF, RHO = Fraction(1, 2), Fraction(3, 5)  # So a false member counts as 2/3 of a miss.


def recall(labels, truth, label=1):
    is_member = np.asarray(truth) == label
    n_found, n_members = int(np.sum(labels[is_member] == label)), int(is_member.sum())
    return Fraction(n_found, n_members) if n_members else 1


def tiny(seed):
    rng = np.random.default_rng(seed)
    labels, truth = rng.choice([0, 0, 1], 6), rng.choice([0, 1, 1, CANNOT_TELL], 6)
    weights = rng.integers(2, 5, 6)
    log = audit(labels, weights, 0.99 * weights.min(), min_recall={1: RHO}, confidence=HALF)
    return log, labels, truth


def rare(n_rows=400, n_members=30):
    rng = np.random.default_rng(0)
    truth = np.where(rng.permutation(n_rows) < n_members, "include", "exclude")
    return rng.normal(size=(n_rows, 3)) + 3.0 * (truth == "include")[:, None], truth


def screening(**options):
    """A job on predictions alone, which is quick. They miss three members."""
    truth = np.repeat(["a", "b", "rest", "other"], [40, 40, 100, 20])
    predictions = np.where(np.arange(200) < 3, "rest", truth)
    options = {"min_recall": {"a": 0.8}, "random_state": 0} | options
    return Labeler(None, predictions=predictions, **options), truth


@pytest.mark.parametrize("seed", range(4))
def test_the_wealth_has_mean_one_at_the_true_loss(seed):
    log, labels, truth = tiny(seed)
    total = np.sum((truth == 1) & (labels != 1)) + 2 / 3 * np.sum((truth != 1) & (labels == 1))

    mean = sum(
        chance * np.exp(log_wealth(ledger.gather_recall(then)[0].draws, total)[-1])
        for then, chance in every_audit(log, truth, 3)
    )

    assert mean == pytest.approx(1)


@pytest.mark.parametrize("leaves_open", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_over_every_order_of_draws_a_false_recall_is_rare_enough(seed, leaves_open):
    log, labels, truth = tiny(seed)
    left_open = np.flatnonzero((labels == 1) != (truth == 1)) if leaves_open else ()

    chance_of_a_miss = sum(
        chance
        for then, chance in every_audit(log, truth, 3, left_open)
        if ledger.gather_recall(then)[0].bound(HALF) > recall(delivered(then), truth)
    )

    assert chance_of_a_miss <= SHARE / 2


@pytest.mark.parametrize("seed", range(12))
def test_the_verdict_matches_a_search_of_every_number_of_misses_and_false_members(seed):
    rng = np.random.default_rng(seed)
    labels = 1 * (rng.random(30) < 0.3 * (seed % 3 > 0))
    truth = np.where(rng.random(30) < 0.25, 1 - labels, labels)
    log = audit(labels, rng.integers(2, 5, 30), 1.8, min_recall={1: RHO})
    rows, kappa = rng.permutation(30)[:22].tolist(), Fraction(2, 3)

    for row in rows:
        draw(log, [row], truth)
        asked, given = log.questions["row"], delivered(log)
        losses = [kappa * int(1 - truth[i]) if labels[i] else int(truth[i]) for i in asked]
        steps = list(zip(log.questions["chance"], log.questions["bet"], losses, strict=True))
        n_in, n_out = (int(np.sum(labels[~log.is_asked] == label)) for label in (1, 0))
        too_low = [
            n_missed + kappa * n_false
            for n_missed in range(n_out + 1)
            for n_false in range(n_in + 1)
            if given.sum() - n_false < RHO * (int(given.sum()) - n_false + n_missed)
        ]
        is_shown = not too_low or exact_rules_out(steps, sum(losses) + min(too_low), 20 / SHARE)
        (evidence,) = ledger.gather_recall(log)

        # Some multiples of the step are no sum of misses and false members, which costs a little.
        if ledger.is_certified(log) or not n_in:
            assert ledger.is_certified(log) == is_shown
        assert (evidence.bound(Fraction(19, 20)) >= RHO) == ledger.is_certified(log)


@pytest.mark.parametrize(("n_confirmed", "n_unconfirmed"), [(0, 0), (5, 0), (0, 4), (6, 3)])
@pytest.mark.parametrize("n_others", [0, 2, 20])
def test_with_no_draws_the_bound_is_the_worst_case(n_confirmed, n_unconfirmed, n_others):
    counts = {"n_confirmed": n_confirmed, "n_unconfirmed": n_unconfirmed, "n_others": n_others}
    evidence = RecallEvidence(
        label=1, min_recall=RHO, found=0, share_of_delta=SHARE, draws=np.empty(0, LOSS), **counts
    )
    worst = Fraction(n_confirmed, n_confirmed + n_others) if n_others else 1

    assert evidence.bound(HALF) <= worst
    assert evidence.bound(HALF) == worst or n_unconfirmed


def test_open_questions_count_for_their_worst_and_are_never_found():
    before = [Asked(0, Kind.TEACH), Asked(1, Kind.TEACH), Answered(1, 1)]
    log = audit([0, 1, 1, 0, 1, 0, 0], [1] * 7, 0.5, before=before, min_recall={1: RHO})
    draw(log, [2, 3, 4, 5], {4: CANNOT_TELL, 5: 1}, left_open=[2, 3])
    (evidence,) = ledger.gather_recall(log)

    assert evidence.draws["wrong"] == pytest.approx([2 / 3, 1, 2 / 3, 1])
    assert evidence.draws["wrong_before"] == pytest.approx([1, 5 / 3, 8 / 3, 10 / 3])
    assert evidence.found == pytest.approx(5 / 3)
    assert (evidence.n_confirmed, evidence.n_unconfirmed, evidence.n_others) == (2, 1, 3)


def test_targets_split_delta_evenly():
    log = audit([0] * 5, [1] * 5, 0.5, min_recall={1: RHO, 2: RHO}, max_error=HALF)
    parts = [ledger.gather(log), *ledger.gather_recall(log)]

    assert [part.share_of_delta for part in parts] == [SHARE / 3] * 3


@pytest.mark.parametrize(("merge", "ends"), [((1, 0), True), ((0, 1), True), ((2, 0), False)])
def test_only_a_merge_of_the_sought_class_ends_the_audit(merge, ends):
    log = audit([0] * 5, [1] * 5, 0.5, min_recall={1: RHO})
    log.append(Merged(*merge))

    assert (log.frozen is None) == ends
    assert list(log.target.min_recall) == [merge[1] if merge[0] == 1 else 1]


def test_a_figure_shown_in_an_audit_does_not_tell_whether_one_answer_agreed():
    shown = set()
    for row in (0, 1):  # The expert says "member" of both. Only the second was labelled so.
        log = audit([0, 1] * 10, [1] * 20, 0.5, min_recall={1: RHO}, max_error=HALF)
        draw(log, [row], [1, 1])
        (evidence,) = ledger.gather_recall(log, ledger.n_shown(log))
        shown.add((evidence.n_confirmed, evidence.n_unconfirmed, evidence.bound(HALF)))

    assert len(shown) == 1


def test_recall_alone_delivers_only_confirmed_members_and_spares_most_rows():
    points, truth = rare()
    result = askless.label(points, truth.__getitem__, min_recall={"include": "80%"}, random_state=0)

    assert recall(result.labels, truth, "include") >= result.recall["include"] >= 0.8
    assert set(result.source[result.labels == "include"]) == {"expert"}
    assert (result.max_error, result.certificate.min_recall) == (None, {"include": 0.8})
    assert result.n_answers < 300
    assert "at least 80%" in str(result)
    assert "at most" not in str(result)


def test_a_pool_with_no_member_is_certified_only_once_nearly_all_is_read():
    points, _ = rare(80)
    result = askless.label(points, lambda row: "no", min_recall={"yes": 0.95}, random_state=0)

    assert result.certificate.verify()
    assert (set(result.labels), result.recall) == ({"no"}, {"yes": 1})
    assert result.n_answers >= 0.9 * 80


def test_a_budget_gives_the_recall_that_holds_and_no_certificate():
    labeler, truth = screening(max_answers=25)
    result = askless.finish(labeler, truth.__getitem__)

    assert (result.stopped, result.certificate) == ("budget", None)
    assert result.recall["a"] <= recall(result.labels, truth, "a")


def test_several_targets_check_out_from_json_alone_and_not_once_altered():
    labeler, truth = screening(min_recall={"a": 0.7, "b": 0.7}, max_error=0.2)
    stored = json.dumps(askless.finish(labeler, truth.__getitem__).certificate.to_dict())

    def verifies(**changes):
        altered = json.loads(stored)
        altered["recall"][0] |= changes
        return Certificate.from_dict(altered).verify()

    assert verifies()
    assert Certificate.from_dict(json.loads(stored)).min_recall == {"a": 0.7, "b": 0.7}
    assert not verifies(min_recall="99/100")
    assert not verifies(min_recall="1/10")
    assert not verifies(share_of_delta="9/10")
    assert not verifies(n_confirmed=0, n_unconfirmed=0)


@pytest.mark.parametrize(
    ("change", "ends"),
    [
        ({"min_recall": {"a": 0.7}}, True),
        ({"min_recall": {"a": 0.8, "b": 0.8}}, True),
        ({"min_recall": {}}, True),
        ({"max_error": 0.3}, True),
        ({"min_recall": {"a": "80%"}, "confidence": 0.99}, False),
    ],
)
def test_a_change_of_targets_needs_a_new_audit(change, ends):
    labeler, truth = screening()
    teach_until_frozen(labeler, truth)
    labeler.retarget(**change)

    assert (labeler.job().log.frozen is None) == ends


def test_a_project_remembers_the_target_and_verify_promises_nothing_else(tmp_path):
    labeler, truth = screening(project=tmp_path / "job.askless")
    with labeler.together():
        answer(labeler, truth, 20, batch=10)
    labeler, _ = screening(project=tmp_path / "job.askless", min_recall=None)
    unfinished = verify(tmp_path / "job.askless")
    with labeler.together():
        result = askless.finish(labeler, truth.__getitem__)
    verdict = verify(tmp_path / "job.askless")

    assert (unfinished.ok, verdict.ok, result.certificate.min_recall) == (False, True, {"a": 0.8})
    assert "at most" not in " ".join(unfinished.lines + verdict.lines)


def test_the_sought_class_can_be_renamed_but_neither_removed_nor_undone():
    labeler = Labeler(rare(50)[0], min_recall={"include": 0.9})
    with pytest.raises(InputError, match="No class has been edited"):
        labeler.catalogue.undo()
    with pytest.raises(InputError, match="class to find"):
        labeler.catalogue.remove("include")
    labeler.catalogue.rename("include", "keep")

    assert list(labeler.result().recall) == ["keep"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"min_recall": {"reset": 0.9}}, "no class 'reset'. Did you mean 'rest'"),
        ({"min_recall": {"c": 0.9}, "classes": ["a", "b"]}, "no class 'c'"),
        ({"min_recall": {askless.UNSURE: 0.9}}, "no class"),
        ({"min_recall": 0.9}, "must name the class"),
        ({"min_recall": {"a": 0.05}}, "50% or more"),
        ({"min_recall": {"a": "100%"}}, "below 100%"),
        ({"abstain": True}, "Choose one"),
        ({"exact": askless.exact.Exact()}, "Exact mode"),
    ],
)
def test_a_bad_target_is_explained_and_leaves_no_project(options, complaint, tmp_path):
    with pytest.raises(InputError, match=complaint):
        screening(project=tmp_path / "job.askless", **options)

    assert not (tmp_path / "job.askless").exists()


def test_a_misspelt_class_is_refused_later_too_but_letter_case_is_forgiven():
    labeler, _ = screening()
    with pytest.raises(InputError, match="no class"):
        labeler.retarget(min_recall={"aa": 0.9})
    labeler.retarget(min_recall={"B": 0.9})

    assert list(labeler.result().recall) == ["b"]

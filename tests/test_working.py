"""Large pools, shrunk: here a pool is large from 1,500 rows on, and sampled at 1,200."""

import subprocess
import sys
import threading

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import askless
import askless.report
from askless import Labeler
from askless.audit import draws
from askless.audit.plan import Outlook, Standing
from askless.audit.risk import Calibration
from askless.data.columns import assign_pool_roles
from askless.data.featurizer import Featurizer
from askless.data.pool import Pool
from askless.log import Log
from askless.log.events import Asked, Kind, Planned
from askless.models import learner
from askless.models.belief import Learned, Shortlisted, free_classes, shortlist
from askless.models.members import Roster
from askless.models.placing import Placer
from askless.project.verify import verify
from askless.steering import working
from askless.steering.working import WorkingSet
from askless.steering.workshop import Workshop

N = 12_000


@pytest.fixture(autouse=True)
def _shrunk(monkeypatch):
    for name, size in {"LARGE": 1_500, "SIZE": 1_200}.items():
        monkeypatch.setattr(working, name, size)


@pytest.fixture
def scans(monkeypatch):
    """One entry for each time that the model goes through the whole pool."""
    made, scan = [], Workshop.scan
    monkeypatch.setattr(Workshop, "scan", lambda *args: made.append(1) or scan(*args))
    return made


def blobs(n=N, apart=4.0):
    """Sorted by class, as a sample from the top of a file would not forgive."""
    rng = np.random.default_rng(0)
    truth = np.sort(rng.integers(3, size=n))
    return rng.normal(size=(n, 5)) + apart * np.eye(3, 5)[truth], truth


def answer(labeler, truth, n):
    for _ in range(n):
        for question in labeler.ask():
            labeler.tell(question, truth[question.row])


def test_teaching_reads_only_a_sample_and_the_audit_draws_from_every_row(scans, monkeypatch):
    points, truth = blobs()
    sizes, fit = [], Featurizer.__init__
    monkeypatch.setattr(
        Featurizer, "__init__", lambda f, x, *a: sizes.append(len(x)) or fit(f, x, *a)
    )
    labeler = Labeler(points, random_state=0)
    while labeler.progress.phase == "teaching":
        assert not scans
        answer(labeler, truth, 1)

    result = askless.finish(labeler, truth.__getitem__)

    log = result.job.log
    drawn = log.questions["row"][log.questions["kind"] == Kind.DRAW]
    assert max(sizes) < N / 4
    assert np.isin(drawn, result.job.workshop.working_set(log).sample).mean() < 0.5
    assert result.certificate.verify()
    assert result.certificate.evidence.n_labelled == N
    assert np.mean(result.labels != truth) < 0.05
    assert result.n_answers < 200
    assert "<svg" in askless.report.render(result, "blobs")


def test_a_class_that_no_sampled_row_has_still_counts_against_the_promise():
    points, truth = blobs()
    outside = np.setdiff1d(np.arange(N), WorkingSet(N, 0, working.SIZE).sample)
    hidden = outside[::5]
    points[hidden, 4], truth[hidden] = 6, 3

    result = askless.label(points, truth.__getitem__, max_error=0.05, random_state=0)

    assert len(hidden) > 0.1 * N
    assert np.mean(result.labels != truth) <= 0.05
    assert result.n_answers < 0.1 * N


def test_a_pool_that_is_hard_to_learn_is_asked_beyond_its_sample(monkeypatch):
    monkeypatch.setattr(working, "SIZE", 500)
    points, truth = blobs(2_000, apart=2.0)

    result = askless.label(points, truth.__getitem__, max_error=0.05, random_state=0)

    assert np.mean(result.labels != truth) <= 0.05
    assert 300 < result.n_answers < 900


def test_copies_outside_the_sample_take_their_answered_rows_label():
    rng = np.random.default_rng(0)
    kinds, class_of = rng.integers(12, size=N), rng.integers(2, size=12)
    points = rng.normal(size=(12, 3))[kinds]

    result = askless.label(points, class_of[kinds].__getitem__, max_error=0.05, random_state=0)

    assert (result.labels == class_of[kinds]).all()


def test_a_project_resumes_on_sorted_data_without_going_through_the_pool_again(tmp_path, scans):
    points, truth = blobs()
    frame, project = pd.DataFrame(points).add_prefix("x"), tmp_path / "p.askless"
    labeler = Labeler(frame, project=project, answers={7: 0, N - 1: 2}, random_state=0)
    while labeler.progress.phase == "teaching":
        answer(labeler, truth, 1)
    n_scans = len(scans)

    again = Labeler(frame[::-1], project=project)
    answer(again, truth[::-1], 3)
    assert len(scans) == n_scans
    result = askless.finish(again, truth[::-1].__getitem__)

    assert np.mean(result.labels != truth[::-1]) < 0.05
    assert verify(project).ok


def test_labels_before_a_freeze_follow_sorted_rows_and_examples_teach(tmp_path):
    points, truth = blobs()
    frame = pd.DataFrame(points).add_prefix("x")
    teacher = Labeler(frame[::20], project=tmp_path / "a.askless", random_state=0)
    answer(teacher, truth[::20], 14)
    frame, truth = frame.drop(frame.index[::20]), np.delete(truth, np.s_[::20])
    Labeler(frame, project=tmp_path / "b.askless", taught_by=tmp_path / "a.askless")

    result = Labeler(frame[::-1], project=tmp_path / "b.askless").result()

    assert np.mean(result.labels != truth[::-1]) < 0.05
    assert np.mean(result.model.predict(frame) != truth) < 0.05


@pytest.mark.parametrize("job", [{"abstain": True, "max_answers": 400}, {"max_answers": 40}])
def test_a_budget_is_kept_on_a_sample(job):
    points, truth = blobs(apart=2.5)

    result = askless.label(points, truth.__getitem__, max_error=0.05, random_state=0, **job)

    given = result.source != "unsure"
    assert result.n_answers == job["max_answers"]
    assert given.mean() > 0.3
    assert np.mean(result.labels[given] != truth[given]) <= result.bound < 0.5


@pytest.mark.parametrize("hold", [lambda frame: frame, lambda frame: dd.from_pandas(frame, 2)])
def test_a_rare_class_is_sought_among_all_rows(hold):
    points, _ = blobs(3_000)
    truth = np.arange(3_000) % 25 == 0
    points[truth, 4] += 7

    result = askless.label(
        hold(pd.DataFrame(points).add_prefix("x")),
        truth.__getitem__,
        min_recall={True: 0.8},
        random_state=0,
    )

    assert result.labels[truth].mean() >= 0.8
    assert result.n_answers < 1_000


def texts(n=2_000):
    truth = np.arange(n) % 2
    return [f"{('refund please', 'cannot log in')[y]} item {i}" for i, y in enumerate(truth)], truth


def test_the_first_questions_about_much_text_need_no_features(monkeypatch):
    monkeypatch.setattr(Workshop, "tools", None)

    questions = Labeler(texts()[0], random_state=0).ask(25)

    assert len({question.row for question in questions}) == 25


def test_in_the_background_questions_stop_rather_than_be_wasted(monkeypatch):
    begun, go_on, fit = threading.Event(), threading.Event(), Featurizer.__init__

    def slowly(*arguments):
        begun.set()
        go_on.wait(60)
        fit(*arguments)

    monkeypatch.setattr(Featurizer, "__init__", slowly)
    points, truth = blobs()
    labeler = Labeler(points, background=True, random_state=0)
    answer(labeler, truth, 1)
    begun.wait(60)
    for _ in range(40):
        for question in labeler.ask(holder="tab"):
            labeler.tell(question, truth[question.row])
    held_up_at, hold_up = labeler.n_answers, labeler.hold_up
    without_holder = labeler.ask()
    go_on.set()
    labeler.wait()
    result = askless.finish(labeler, truth.__getitem__)
    labeler.wait()

    assert (held_up_at, hold_up[0]) == (20, "Studying the rows")
    assert len(without_holder) == 1
    assert result.certificate.verify()


@settings(max_examples=20, deadline=None, derandomize=True)
@given(seed=st.integers(0, 99), n_asked=st.integers(0, 80))
def test_a_working_set_only_gains_and_holds_every_row_asked(seed, n_asked):
    log = Log(N, seed)
    first = WorkingSet.of(log, is_slow=True, may_be_whole=False)
    for row in (asked := np.random.default_rng(seed).choice(N, n_asked, replace=False)):
        log.append(Asked(int(row), Kind.TEACH))

    later = WorkingSet.of(log, is_slow=True, may_be_whole=False)
    narrowed = later.narrow(log)

    assert set(first.rows) | set(asked) <= set(later.rows)
    assert later.rows[narrowed.questions["row"]].tolist() == asked.tolist()
    assert set(later.rows[narrowed.is_asked]) == set(asked)
    assert later.carried(first.rows, first, missing=-1).tolist() == [
        row if row in first.rows else -1 for row in later.rows
    ]


def test_the_outlook_of_a_sample_is_that_of_the_pool_that_it_stands_for(rng):
    risk, standing = rng.beta(0.2, 4, 300), Standing(900, 3.0)

    sampled, whole = Outlook(risk, standing, 30_000), Outlook(np.repeat(risk, 100), standing)

    for allowed in (300, 900, 3_000):
        assert sampled.plan(allowed).cost == pytest.approx(whole.plan(allowed).cost)


def test_risks_from_the_table_are_close_to_those_worked_out(rng):
    doubt = np.append(rng.beta(0.1, 1, 60_000), [0, 1])
    calibration = Calibration(doubt[:300], rng.random(300) < 0.2, np.ones(300))

    slow = np.concatenate([calibration.risk(part) for part in np.array_split(doubt, 3)])

    assert calibration.risk(doubt) == pytest.approx(slow, rel=0.01)


def test_draws_come_in_the_order_of_a_full_sort(rng):
    plan, is_asked = Planned(rng.integers(2, 255, 5_000), 1.0), rng.random(5_000) < 0.1

    drawn = [row for row, _, _ in draws.draw(plan, is_asked, np.random.default_rng(1))]

    rows = np.flatnonzero(~is_asked)
    clocks = np.random.default_rng(1).exponential(size=len(rows)) / plan.weights[rows]
    assert drawn == rows[np.argsort(clocks)].tolist()


@pytest.mark.parametrize("reserved", [(), (4,)])
def test_a_shortlist_says_what_the_whole_table_of_chances_does(reserved, rng):
    classes, rows = np.array([-2, 0, 1, 4]), np.arange(4)
    proba = rng.dirichlet(np.ones(4), 200).T.astype(np.float32)
    whole = Learned(classes, proba, rows, classes, np.arange(200), 200, reserved)

    listed = Shortlisted(
        *shortlist(classes, proba, free_classes(classes, reserved), [4]), rows, classes
    )

    assert (listed.labels == whole.labels).all()
    assert listed.doubt == pytest.approx(whole.doubt)
    assert listed.chance_of(4) == pytest.approx(whole.chance_of(4))


@pytest.mark.parametrize("n_points", [40, 3_000])
def test_new_points_are_placed_as_by_a_full_search(n_points, rng):
    points, smooth, new = (rng.normal(size=(n, 5)).astype("f") for n in (n_points, n_points, 300))

    place = Placer(points, smooth, rng)
    placed = place(new)

    nearest = np.argsort(np.square(new[:, None] - points).sum(axis=2))[:, :4]
    assert np.isclose(placed, smooth[nearest].mean(axis=1), atol=1e-5).all(axis=1).mean() > 0.9
    assert place(points) == pytest.approx(smooth, abs=1e-5)


def test_a_forecast_never_waits_for_every_row_to_be_labelled(tmp_path, scans):
    points, truth = blobs()
    labeler = Labeler(points, project=tmp_path / "p.askless", random_state=0)
    forecasts = []
    while labeler.progress.phase == "teaching":
        for question in labeler.ask(5):
            labeler.tell(question, truth[question.row])
        n_scans, again = len(scans), Labeler(points, project=tmp_path / "p.askless")
        again.prepare()
        forecasts.append(again.progress.n_left)
        assert len(scans) == n_scans

    assert all(forecasts)


def test_a_rough_fit_scores_the_doubtful_rows_as_a_thorough_one_does(monkeypatch):
    monkeypatch.setattr(learner, "_MANY", 100)
    monkeypatch.setattr(learner, "_FOCUS", 1_000)
    points, truth = blobs(3_000, apart=3)
    pool = Pool(points)
    model = learner.Learner(Roster(Featurizer(pool, assign_pool_roles(pool, {}, ())).features, 0))
    rows = np.random.default_rng(0).permutation(3_000)[:60]
    earlier = model.fit(rows[:45], truth[rows[:45]])

    rough, thorough = model.fit(rows, truth[rows], earlier), model.fit(rows, truth[rows])
    corrected = model.fit(rows, np.roll(truth[rows], 1), earlier)

    order = np.argsort(earlier.proba.max(axis=0))
    first, fresh, old = (blend.parts[0][1].on_pool for blend in (rough, thorough, earlier))
    assert first[:, order[:990]] == pytest.approx(fresh[:, order[:990]], abs=1e-4)
    assert (first[:, order[1_010:]] == old[:, order[1_010:]]).all()
    assert [blend.thorough.shape[1] for blend in (rough, thorough, corrected)] == [45, 60, 60]


def test_work_ends_with_python_only_if_it_is_in_the_background():
    script = """if True:
        import threading
        from askless import threads

        def late():
            threading.main_thread().join()
            print(list(threads.side_by_side(abs, [-1, -2, -3, -4])))

        threads.in_background(late)
        threading.Thread(target=late).start()
    """

    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert (done.stdout, done.stderr) == ("[1, 2, 3, 4]\n", "")


def test_examples_alone_give_a_forecast(tmp_path):
    points, truth = blobs()
    frame = pd.DataFrame(points).add_prefix("x")
    teacher = Labeler(frame[::20] + 0.01, project=tmp_path / "a.askless", random_state=0)
    answer(teacher, truth[::20], 14)
    labeler = Labeler(frame, project=tmp_path / "b.askless", taught_by=tmp_path / "a.askless")

    labeler.prepare()

    assert labeler.progress.n_left


def test_a_text_column_may_be_blank_throughout_the_sample():
    points, truth = blobs()
    frame = pd.DataFrame(points).add_prefix("x").assign(note="")
    outside = np.setdiff1d(np.arange(N), WorkingSet(N, 0, working.SIZE).sample)[:5]
    frame.loc[outside, "note"] = [f"a long note about thing number {i}" for i in range(5)]

    result = askless.label(frame, truth.item, use={"note": "text"}, encoder="none", random_state=0)

    assert np.mean(result.labels != truth) < 0.05


@pytest.mark.parametrize("n_left", [8, 30])
def test_known_labels_may_use_up_the_sample(n_left, monkeypatch):
    monkeypatch.setattr(working, "LARGE", 200)
    monkeypatch.setattr(working, "SIZE", 100)
    points, truth = blobs(500)
    known = dict(enumerate(truth[:-n_left].tolist()))

    result = askless.label(points, truth.item, answers=known, max_error=0.002, random_state=0)

    assert result.certificate.verify()

"""The calibration study's pools and experts for the main job."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

import askless
from askless.steering import working

N_ROWS = 400
MAX_ERROR = 0.1
ALLOWED = int(N_ROWS * MAX_ERROR)

Pool = tuple[np.ndarray, np.ndarray]
Outcome = tuple[askless.Result, np.ndarray]  # With the truth.
Start = Callable[..., askless.Labeler]
Driver = Callable[[Start, np.ndarray, np.random.Generator], askless.Result]


def two_groups(rng: np.random.Generator) -> Pool:
    """Two far-apart groups, sorted by class and, within each, from the surest row outward."""
    truth = np.arange(N_ROWS) * 2 // N_ROWS
    offsets = np.sort(np.abs(rng.normal(size=(2, N_ROWS // 2))), axis=1).ravel()
    angles = rng.uniform(0, 2 * np.pi, N_ROWS)
    points = offsets[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    return points + 12 * truth[:, None], truth


def hidden_errors(rng: np.random.Generator) -> Pool:
    """Just over the allowed errors, once those that get asked are gone, among the surest rows."""
    points, truth = two_groups(rng)
    surest = np.flatnonzero(np.arange(N_ROWS) % (N_ROWS // 2) < N_ROWS // 4)
    odd = rng.choice(surest, ALLOWED + rng.integers(4, 16), replace=False)
    truth[odd] = 1 - truth[odd]
    return points, truth


def unseen_class(rng: np.random.Generator) -> Pool:
    """A third class made of copies of row 0. Its label is given, so teaching never asks them."""
    points, truth = two_groups(rng)
    odd = 1 + rng.choice(N_ROWS - 1, ALLOWED + rng.integers(1, 6), replace=False)
    points[odd], truth[odd] = points[0], 2
    return points, truth


def random_labels(rng: np.random.Generator) -> Pool:
    return rng.normal(size=(N_ROWS, 2)), (rng.random(N_ROWS) < rng.choice([0.13, 0.5])).astype(int)


def equal_rows(rng: np.random.Generator) -> Pool:
    """Eight distinct rows, each with copies that the expert labels differently."""
    kind = rng.integers(8, size=N_ROWS)
    truth = kind % 2
    truth[rng.choice(N_ROWS, ALLOWED + rng.integers(4, 16), replace=False)] ^= 1
    return rng.normal(size=(8, 2))[kind], truth


def sorted_by_class(rng: np.random.Generator) -> Pool:
    """Overlapping classes, about as hard as the target allows, in class order."""
    truth = np.arange(N_ROWS) * 2 // N_ROWS
    return rng.normal(size=(N_ROWS, 2)) + np.c_[1.9 * truth, 0 * truth], truth


def almost_linear(rng: np.random.Generator) -> Pool:
    """A linear rule with just over the allowed exceptions, far from where exact mode asks."""
    points = rng.normal(size=(N_ROWS, 2))
    score = points @ rng.normal(size=2)
    truth = (score > 0).astype(int)
    far = np.argsort(-np.abs(score))[: N_ROWS // 2]
    truth[rng.choice(far, ALLOWED + rng.integers(1, 6), replace=False)] ^= 1
    return points, truth


def in_order(start: Start, truth: np.ndarray, rng: np.random.Generator) -> askless.Result:
    return askless.finish(start(), truth.__getitem__)


def exactly(start: Start, truth: np.ndarray, rng: np.random.Generator) -> askless.Result:
    return askless.finish(start(exact=askless.exact.Exact(compare_cost=None)), truth.__getitem__)


def hard_rows_put_off(start: Start, truth: np.ndarray, rng: np.random.Generator) -> askless.Result:
    """Answer batches in any order, and rows that go against their group only as a last resort."""
    is_hard = truth != np.arange(N_ROWS) * 2 // N_ROWS
    labeler, put_off = start(), 0
    while questions := labeler.ask(put_off + 15):
        easy = [question for question in questions if not is_hard[question.row]]
        put_off = len(questions) - len(easy)
        for i in rng.permutation(len(easy or questions)):
            question = (easy or questions)[i]
            labeler.tell(question, truth[question.row])
    return labeler.result()


def fickle(start: Start, truth: np.ndarray, rng: np.random.Generator) -> askless.Result:
    """Slip and correct, undo, and move the target to wherever the bound happens to stand."""
    labeler = start()
    while questions := labeler.ask(12):
        for question in questions:
            if rng.random() < 0.1:
                labeler.tell(question, rng.integers(2))
            labeler.tell(question, truth[question.row])
            if rng.random() < 0.1:
                labeler.undo(question)
        if labeler.progress.phase == "auditing" and 0 < (bound := labeler.result().bound) < 0.13:
            labeler.retarget(max_error=bound)
    return labeler.result()


def in_sittings(start: Start, truth: np.ndarray, rng: np.random.Generator) -> askless.Result:
    """Restart and undo. Split one class in two, and merge them once the audit trips on that."""
    answers = np.where((truth == 0) & (rng.random(N_ROWS) < 0.1), 2, truth)
    with tempfile.TemporaryDirectory() as folder:
        resume = partial(start, project=Path(folder) / "job.askless", classes=[0, 1])
        labeler = resume()
        while questions := labeler.ask(12):
            if rng.random() < 0.2:
                labeler = resume()
            with labeler.together():
                for question in questions[: rng.integers(6, 13)]:
                    labeler.tell(question, answers[question.row])
                    if rng.random() < 0.05:
                        labeler.undo(question)
            tripped = 2 in answers[[question.row for question in questions]]
            if tripped and 2 in labeler.classes and labeler.progress.phase != "teaching":
                labeler.catalogue.rename(2, 0)
                answers = truth
        truth[:] = answers  # If they were never merged, the two classes stand.
        return resume().result()


@dataclass(frozen=True)
class Case:
    pool: Callable[[np.random.Generator], Pool]
    drive: Driver = in_order
    max_answers: int | None = None
    answers: dict[int, int] | None = None

    def __call__(self, start: Start, rng: np.random.Generator) -> Outcome:
        points, truth = self.pool(rng)
        options = {"max_answers": self.max_answers, "answers": self.answers}
        return self.drive(partial(start, points, max_error=MAX_ERROR, **options), truth, rng), truth


def on_a_sample(case: Case, start: Start, rng: np.random.Generator) -> Outcome:
    """Treat the pool as a large one, of which the model learns from a quarter."""
    with mock.patch.multiple(working, LARGE=N_ROWS // 2, SIZE=N_ROWS // 4):
        return case(start, rng)


CASES = {
    "errors hidden among the surest rows": Case(hidden_errors),
    "random labels": Case(random_labels),
    "equal rows with different labels": Case(equal_rows),
    "a class never seen while teaching": Case(unseen_class, answers={0: 0}),
    "a file sorted by class": Case(sorted_by_class),
    "out of order, hard rows put off": Case(hidden_errors, hard_rows_put_off),
    "corrections, undo and a moving target": Case(hidden_errors, fickle),
    "a project with restarts, undo and a merge": Case(hidden_errors, in_sittings),
    "a budget of 60 answers": Case(hidden_errors, max_answers=60),
    "exact mode on an almost linear rule": Case(almost_linear, exactly),
    "hidden errors, taught on a working set": partial(on_a_sample, Case(hidden_errors)),
}

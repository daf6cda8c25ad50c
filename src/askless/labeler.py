"""The one loop: ask and tell until the promise holds."""

import logging
from collections.abc import Hashable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from askless.data import hub, images
from askless.data.columns import Columns, Names, Role, listed, wishes
from askless.data.pool import OnProgress
from askless.errors import InputError
from askless.job import options
from askless.job.goal import Goal
from askless.job.options import Known, RandomState
from askless.job.progress import Gauge, Progress, exact_progress
from askless.job.questions import Holds, Question, Questions, Record, encode, sign
from askless.job.result import Job, Result, Stop, deliver
from askless.job.starting import PathLike, Start
from askless.job.terms import Terms
from askless.log import events as ev
from askless.log.classes import NO_ANSWER
from askless.log.premise import Exact
from askless.project.catalogue import Catalogue, id_for
from askless.project.opening import Choices
from askless.shares import Share
from askless.steering.pacing import BackgroundPacer, Pacer
from askless.steering.proving import Prover
from askless.steering.workshop import Workshop

logger = logging.getLogger("askless")


class Labeler:
    """Chooses questions, takes answers, and says when the promise holds. Threads may share one.

    Parameters
    ----------
    data
        A path, a pandas or polars frame, an array, a sparse matrix or a list of strings. With
        `predictions` it may be None.
    classes
        Classes known beforehand. Any other answer adds one.
    max_error
        The share of labels that may be wrong, as 0.05 or "5%". The default is 5%, or a quarter of
        the share of rows outside the largest class if that is smaller.
    confidence
        The chance, over askless's own random draws, that the promise is true. The default is 95%.
    min_recall
        The share of a class that must be labelled as such, as {"include": 0.95}. The error is then
        limited only if `max_error` is given too.
    abstain
        Certify as many rows as the budget allows, 1,000 answers by default. The rest are unsure.
    predictions, scores
        Labels made elsewhere, and numbers that are higher where they are surer: one entry a row, or
        the name of a column. `scores` may also be a matrix of class probabilities.
    compare, compare_cost, positive
        Whether the expert will say which of two rows leans further toward the class `positive`,
        and what that costs if a label costs 1. Giving a cost is enough. The default is 0.25.
    answers
        Labels already known: {position: label}, one entry a row with blanks where unknown, or the
        name of a column. They never replace an answer in a project.
    max_answers
        A budget. If it cannot meet the target, it is spent to make the bound as low as it can be.
    use
        Columns to learn from even if they look like identifiers. A mapping also sets their roles:
        "text", "number" or "category".
    ignore
        Columns not to learn from.
    views
        Groups of columns that each say something about the class alone, such as
        [["title"], ["price", "weight"]]. By default, each text and the other columns together.
    features
        More numbers for each row, such as embeddings of your own: an array or a sparse matrix.
    estimator
        A scikit-learn classifier to blend in. It is given `features`, or else askless's own.
    encoder
        The model that reads text or images: "english", "multilingual", "none", a Hugging Face name
        or a folder. By default it is chosen by the data.
    project
        A file in which every answer is saved, and from which the job resumes. It remembers the
        target and what was said about columns.
    id_column
        The column by which a project's answers follow their rows. Otherwise they go by content.
    taught_by
        Another project, whose answers teach a new one.
    exact
        An `askless.exact.Exact`, to prove the labels of a linear rule. A project remembers it.
    background
        Learn on another thread, so that `ask` never waits. Questions then depend on timing.
    random_state
        With the same seed and the same answers, the questions are the same.
    on_progress
        Called during long work with the task's name, the units done and the units in all.

    Attributes
    ----------
    catalogue
        Defines, renames, merges and removes classes.
    hidden
        The columns that questions leave out, such as those that hold predictions.
    notices
        What has changed in the data since the project was last opened.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> images, digits = load_digits(return_X_y=True)
    >>> labeler = Labeler(images, random_state=0)
    >>> while not labeler.done:
    ...     for question in labeler.ask(10):
    ...         labeler.tell(question, digits[question.row])
    >>> labeler.result().bound <= 0.05
    True
    """

    def __init__(
        self,
        data: Any,
        *,
        classes: Iterable[Hashable] | None = None,
        max_error: Share | None = None,
        confidence: Share | None = None,
        min_recall: Mapping[Any, Share] | None = None,
        abstain: bool | None = None,
        predictions: Any = None,
        scores: Any = None,
        compare: bool | None = None,
        compare_cost: float | None = None,
        positive: Hashable | None = None,
        answers: Known | None = None,
        max_answers: int | None = None,
        use: Names | Mapping[str, str] = (),
        ignore: Names = (),
        views: Any = None,
        features: Any = None,
        estimator: Any = None,
        encoder: PathLike | None = None,
        project: PathLike | None = None,
        id_column: str | None = None,
        taught_by: PathLike | None = None,
        exact: Exact | None = None,
        background: bool = False,
        random_state: RandomState = None,
        on_progress: OnProgress | None = None,
    ) -> None:
        budget = None if max_answers is None else options.whole(max_answers, "max_answers", 1)
        terms = Terms(
            classes=options.class_list(classes),
            max_error=max_error,
            confidence=confidence,
            min_recall=min_recall,
            abstain=abstain,
            compare=None if compare is None else bool(compare),
            compare_cost=compare_cost,
            positive=positive,
            exact=exact,
            has_budget=budget is not None,
            has_predictions=predictions is not None or scores is not None,
        )
        choices = Choices(
            wishes(use), tuple(listed(ignore)), id_column, None, hub.canonical(encoder)
        )
        start = Start(data, project, terms, choices, answers, predictions, scores)
        additions = options.additions(start.pool, views, features, estimator)
        self.pool, opened, cache = start.open(options.seed(random_state), taught_by)
        for i in opened.columns.having(Role.IMAGE) if background else ():
            images.require_pillow(opened.columns.names[i])  # Another thread could only log it.
        self._opened, self._journal = opened, opened.journal
        self._questions, self._prover = Questions(self.pool, opened), Prover(self.pool, opened)
        self.catalogue, self.notices = Catalogue(self._journal), opened.notices
        self.hidden = self._questions.hidden
        for notice in self.notices:
            logger.warning("%s", notice)
        start.begin(opened, self._questions, self._prover)

        self._workshop = Workshop(self.pool, opened, additions, cache, on_progress)
        self._pacer = (BackgroundPacer if background else Pacer)(self._journal, self._workshop)
        self._holds, self._gauge, self._goal = Holds(), Gauge(), Goal(budget)

    @property
    def columns(self) -> Columns:
        """What each column was taken to hold. Print it for a summary in one line."""
        with self._journal.reading() as log:
            return self._prover.roles if log.is_exact else self._opened.columns

    @property
    def classes(self) -> list[Any]:
        """The classes declared or answered so far."""
        with self._journal.reading() as log:
            return list(log.classes.values.values())

    @property
    def positive(self) -> Any:
        """The class that was named as the positive one, or None."""
        with self._journal.reading() as log:
            return None if log.positive is None else log.classes.value_of(log.positive)

    @property
    def n_answers(self) -> int:
        """The labels that the expert has given."""
        with self._journal.reading() as log:
            return log.n_answers

    @property
    def done(self) -> bool:
        """Whether the target is met or the budget spent. A correction may make it False again."""
        with self._journal.reading() as log:
            self._review()
            return self._goal.stopped(log) is not Stop.UNFINISHED

    @property
    def progress(self) -> Progress:
        """Where the job stands. The forecast is the one made with the latest questions."""
        with self._journal.reading() as log:
            budget, done = self._goal.max_answers(log), self.done
            if log.is_exact:
                return exact_progress(log, self.columns, budget, done)
            return self._gauge.read(log, self._pacer.latest, budget, done)

    @property
    def is_prepared(self) -> bool:
        """Whether the features, which can take minutes to make, are in memory or in the cache."""
        with self._journal.reading() as log:
            return self._workshop.is_ready(log)

    @property
    def hold_up(self) -> tuple[str, int, int] | None:
        """Long work in the background, during which answers are wasted: name, done, in all."""
        return self._pacer.hold_up

    def prepare(self) -> None:
        """Make the features and fit the model now, so that `progress` has a forecast."""
        self.wait()
        with self._journal.reading() as log:
            if self.done or log.is_exact or self._pacer.latest is not None:
                return
            limit = self._goal.limit(log)
        self._pacer.foresee(limit)

    def wait(self) -> None:
        """Return once learning in the background has caught up."""
        if isinstance(self._pacer, BackgroundPacer):
            self._pacer.wait()

    def ask(self, n: int = 1, *, holder: Hashable = None) -> list[Question]:
        """Return up to `n` questions, those still open first. Once done, there are none.

        Different holders get different questions, so there may be none for now although the job is
        not done. A hold lapses if its holder does not ask again within a minute and a half.
        A holder also gets none during a `hold_up`.
        While exact mode is proving, each question depends on the last answer, so there is one.
        """
        options.whole(n, "The number of questions", 1)
        while True:
            with self._journal.writing() as log:
                if self.done:
                    return []
                limit, is_exact = self._goal.limit(log), log.is_exact
                n_wanted = (1 if log.is_proving else n) - len(self._holds.offer(log, holder)[0])
                n_wanted = min(n_wanted, (log.n_rows if limit is None else limit) - log.n_asked)
                issuer = self._prover if is_exact else self._pacer
                is_held_up = holder is not None and self.hold_up is not None
                while n_wanted > 0 and not is_held_up and issuer.issue(log):
                    n_wanted -= 1
                if n_wanted <= 0 or is_exact or is_held_up:
                    ready, resting = self._holds.offer(log, holder)
                    self._holds.hold(places := [*ready, *resting][:n], holder)
                    if not is_exact:
                        self._pacer.think_ahead(log, limit)
                    return [self._questions.at(log, place) for place in places]
                self._goal.explain(log)
            self._pacer.think(n_wanted, limit)

    def release(self, holder: Hashable) -> None:
        """Let others have the questions of a holder who has left."""
        with self._journal.reading():
            self._holds.hold([], holder)

    def tell(self, question: Question | int, label: Any, *, who: str = "", via: str = "") -> None:
        """Record the answer to a question, or to its id: a class, or `UNSURE`.

        A comparison takes True, False, `TIE` or `UNSURE`. Answers may come in any order, and after
        `done`. A different answer replaces the last. With a project, the answer is on disk when
        this returns. `who` defaults to the user's login.
        """
        with self._journal.writing() as log:
            place = self._questions.place_of(log, question)
            sign(log, place, encode(log, place, label), who, via)

    def volunteer(self, row: int, label: Any, *, who: str = "", via: str = "") -> Question:
        """Answer for the row at this position, whether or not it has been asked."""
        with self._journal.writing() as log:
            place = self._questions.place_for_row(log, row, ev.Kind.VOLUNTEERED)
            sign(log, place, id_for(log, label), who, via)
            return self._questions.at(log, place)

    def undo(self, question: Question | int, *, who: str = "", via: str = "") -> None:
        """Take an answer back. The same question is then open again."""
        with self._journal.writing() as log:
            sign(log, self._questions.place_of(log, question), NO_ANSWER, who, via)

    def put_off(self, question: Question | int) -> None:
        """Leave a question open. It comes back after some others, or when there are no others."""
        with self._journal.writing() as log:
            if (place := self._questions.place_of(log, question)) in log.waiting:
                log.append(ev.PutOff(place))

    def note(self, question: Question | int, text: str) -> None:
        """Set the note on a question, answered or not."""
        with self._journal.writing() as log:
            if text != log.notes.get(place := self._questions.place_of(log, question), ""):
                log.append(ev.Noted(place, text))

    def repeat(self, question: Question | int, label: Any) -> None:
        """Record a second, blind answer. It only counts toward `consistency`."""
        with self._journal.writing() as log:
            if (place := self._questions.place_of(log, question)) in log.compared:
                raise InputError("A comparison cannot be repeated. Repeat a row's label instead.")
            log.append(ev.Repeated(place, id_for(log, label)))

    @property
    def consistency(self) -> dict[int, bool]:
        """For the id of each repeated question, whether the two answers agree."""
        with self._journal.reading() as log:
            return {
                self._questions.at(log, place).id: bool(log.questions["answer"][place] == again)
                for place, again in log.repeats.items()
            }

    def together(self) -> AbstractContextManager[object]:
        """Return a context whose answers and edits are all saved or, on an error, none are.

        Questions issued inside it are no exception, so show them only once it has ended.
        """
        return self._journal.writing()

    def retarget(
        self,
        *,
        max_error: Share | None = None,
        confidence: Share | None = None,
        min_recall: Mapping[Any, Share] | None = None,
        abstain: bool | None = None,
    ) -> None:
        """Change parts of the promise. Once an audit has begun, confidence may only rise.

        A change to `min_recall` or `abstain` ends the audit. So does a lower `max_error` while
        abstaining.
        """
        terms = Terms(
            max_error=max_error, confidence=confidence, min_recall=min_recall, abstain=abstain
        )
        with self._journal.writing() as log:
            replace(terms, has_budget=self._goal.budget is not None).apply(log)

    def finish_in(self, n_answers: int | None) -> None:
        """Stop after so many more answers, with the lowest bound they allow. None lifts this."""
        with self._journal.writing() as log:
            n_more = None if n_answers is None else options.whole(n_answers, "The limit", 1)
            log.append(replace(log.target, max_answers=n_more and log.n_told + n_more))
            self._goal.budget = None

    def record(self, question: Question | int) -> Record:
        """Return a question, given as such or by its id, with what became of it."""
        with self._journal.reading() as log:
            return self._questions.record(log, self._questions.place_of(log, question))

    def history(self) -> list[Record]:
        """Return the open questions, then the answered ones from the latest back."""
        log = self._journal.snapshot()
        places = dict.fromkeys([*sorted(log.waiting), *reversed(log.latest)])
        return [self._questions.record(log, place) for place in places]

    def job(self) -> Job:
        """Return a snapshot of the log, with the rows and models that it speaks of."""
        return Job(self._journal.snapshot(), self.pool, self._opened, self._workshop)

    def result(self) -> Result:
        """Return every row's label as things stand, with the bound that holds for them."""
        with self._journal.reading() as log:
            self._review()
            job, stopped = self.job(), self._goal.stopped(log)
        return deliver(job, stopped)

    def _review(self) -> None:
        """Log what exact mode makes of the answers."""
        with self._journal.reading() as log:
            n_seen = len(log.events)
            if events := self._prover.review(log):  # Otherwise the project may be read-only.
                with self._journal.writing():
                    # Another process may have written meanwhile.
                    for event in events if len(log.events) == n_seen else self._prover.review(log):
                        log.append(event)
            self._prover.announce(log)

"""What follows from a log's answers if the rule is linear. It works on the raw numbers."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from askless.arrays import Floats, Ints, Mask
from askless.data.columns import FEATURE_ROLES, Columns, Role
from askless.data.pool import Pool
from askless.data.tables import words
from askless.errors import InputError
from askless.exact import frame
from askless.exact.answers import controls
from askless.exact.inquiry import Inquiry, Query
from askless.log import Log, premise
from askless.log import events as ev
from askless.log.classes import CANNOT_TELL, NO_ANSWER
from askless.log.comparisons import Verdict, is_comparison
from askless.project.opening import Opened

_TRUTHS = {"true": 1, "false": 0, "": np.nan}


def columns_in_use(pool: Pool, columns: Columns) -> Columns:
    """Count numbers that look like identifiers too: the ages 18, 19, 20 ... look like one.

    A column that the rule ignores costs a few questions. One that is left out costs wrong proofs.
    """
    roles = [Role.IGNORED if role is Role.IMAGE else role for role in columns.roles]
    for i in columns.having(Role.IDENTIFIER):
        values = pool.numbers(i)
        if values is not None and np.isfinite(values).all() and frame.is_unrounded(values):
            roles[i] = Role.NUMBER
    return replace(columns, roles=tuple(roles))


def raw_numbers(pool: Pool, opened: Opened) -> tuple[Floats, float]:
    """Return the columns in use as a matrix in the order of the log's rows, and their precision."""
    columns, cells = columns_in_use(pool, opened.columns), pool.cells
    used = columns.having(*FEATURE_ROLES) or columns.having(Role.CONSTANT)[:1]
    frame.require_width(len(used))
    if isinstance(cells, pa.Table):
        matrix = np.column_stack([_column(pool, i, columns.roles[i]) for i in used])
        kinds = [kind for i in used if pa.types.is_floating(kind := cells.column(i).type)]
        types = [np.dtype(f"f{kind.bit_width // 8}") for kind in kinds]
    else:
        matrix, types = cells if len(used) == cells.shape[1] else cells[:, used], [cells.dtype]
    matrix = frame.checked(matrix, [columns.names[i] for i in used])
    return Pool(matrix).take(opened.order).cells, max(map(frame.step_of, types), default=0)


def _column(pool: Pool, i: int, role: Role) -> Floats:
    column, name = pool.cells.column(i), pool.names[i]
    if role is Role.CONSTANT:
        return np.zeros(len(column))
    if pa.types.is_boolean(column.type):
        return np.asarray(column.cast(pa.float64()).to_numpy())
    if (values := pool.numbers(i)) is not None:
        if pa.types.is_integer(column.type):
            frame.require_unrounded(name, values)
        return values
    coded = words(column).dictionary_encode()
    if not set(spellings := coded.dictionary.to_pylist()) <= _TRUTHS.keys():
        raise InputError(
            f"Exact mode needs numbers, and column {name!r} holds text. Turn it into numbers, "
            f"--ignore it (ignore= in Python), {frame.OR_LEAVE}."
        )
    truths: Floats = np.array([_TRUTHS[word] for word in spellings], float)[coded.indices]
    return truths


class Reasoner:
    """An `Inquiry` that keeps up with a log, for as long as no answer is taken back."""

    def __init__(self, pool: Pool, opened: Opened, log: Log) -> None:
        assert log.assumed is not None
        X, precision = raw_numbers(pool, opened)
        self._inquiry = Inquiry(
            X,
            method=log.assumed.method,
            compare_cost=log.assumed.compare_cost,
            noise=log.assumed.noise,
            seed=log.seed,
            precision=precision,
        )
        self._log, self._version, self._n_read = log, log.version, 0
        self._questions: dict[Query, int] = {}  # Those whose answers the inquiry has heard.
        self._next: list[Query | None] = []

    @property
    def is_outdated(self) -> bool:
        return self._version != self._log.version

    def next(self) -> Query | None:
        """Return the query to ask now. It stays the same until it is answered or set aside."""
        inquiry = self._informed()
        self._next = self._next or [self._control() or inquiry.next() or inquiry.far_side()]
        return self._next[0]

    def controls(self) -> list[Query]:
        log, classes = self._log, premise.classes_at_stake(self._log)
        rows, answers = log.answers()
        return controls([int(row) for label in classes for row in rows[answers == label][:1]])

    def set_aside(self, query: Query) -> None:
        """Carry on without the answer to a query, which may still come."""
        self._inquiry.skip(query)
        self._next = []

    def query(self, question: int) -> Query:
        if not is_comparison(question):
            return Query(int(self._log.questions["row"][question]))
        asked = self._log.compared[question]
        is_upright = asked.toward == premise.positive(self._log)
        return Query(asked.row, asked.other) if is_upright else Query(asked.other, asked.row)

    def contradiction(self) -> list[int]:
        """Return a few questions whose answers no linear rule fits, if there are such."""
        return [self._questions[query] for query in self._informed().contradiction or ()]

    def reasons(self, row: int) -> list[int]:
        """Return a few questions whose answers force a proved row's label."""
        return [self._questions[query] for query in self._informed().reasons(row)]

    def labels(self) -> tuple[Ints, Mask]:
        """Return the best guess at every row's class, and which of them the answers force."""
        inquiry, classes = self._informed(), premise.classes_at_stake(self._log)
        signs = inquiry.signs()
        is_positive = signs > 0 if signs.all() else np.where(signs, signs > 0, inquiry.vote())
        other = next((i for i in self._log.classes.values if i != classes[0]), classes[0])
        labels = np.where(is_positive, classes[0], [*classes, other][1]).astype(np.int32)
        return labels, signs != 0

    def _control(self) -> Query | None:
        """Return a control that is still to be asked, once the proofs may rest on comparisons."""
        log = self._log
        if not (log.n_comparisons and log.proves and log.assumed and log.assumed.compare_cost):
            return None
        asked = set(map(self.query, log.compared))
        return next((query for query in self.controls() if query not in asked), None)

    def _informed(self) -> Inquiry:
        log = self._log
        for event in log.events[self._n_read :]:
            if isinstance(event, ev.Answered):
                self._hear(event.question)
        self._n_read = len(log.events)
        return self._inquiry

    def _hear(self, question: int) -> None:
        log = self._log
        answer, query = log.answer_to(question), self.query(question)
        is_moot = is_comparison(question) and not log.stands(question)
        if answer == NO_ANSWER or is_moot or query in self._questions:
            return
        self._questions[query], self._next = question, []
        if answer == CANNOT_TELL:
            self._inquiry.skip(query)
        elif is_comparison(question):
            self._inquiry.tell(query, answer != Verdict.SECOND)
        else:
            self._inquiry.tell(query, answer == premise.positive(log))

"""The features and the learner for a working set: slow to make, so made on first use and cached."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from askless import __version__, threads
from askless.arrays import Ints
from askless.data import hub
from askless.data.cache import Cache
from askless.data.columns import FEATURE_ROLES, Role
from askless.data.features import Features
from askless.data.featurizer import Featurizer
from askless.data.images import CHECKSUM
from askless.data.pool import OnProgress, Pool
from askless.log import Log
from askless.models.belief import Shortlisted
from askless.models.learner import Learner
from askless.models.members import Roster
from askless.project.opening import Opened
from askless.steering.working import WorkingSet, is_large

_RECIPE = 4  # Raise it when features are made in another way, so that older caches go unused.

T = TypeVar("T")
Task = tuple[str, int, int]  # The name of some long work, the units done and the units in all.


@dataclass(frozen=True)
class Additions:
    """What the user adds to the learner. It changes the cost alone, so no project stores it."""

    views: list[list[int]] | None = None
    features: Any = None  # A matrix, in input order.
    estimator: Any = None


@dataclass(frozen=True)
class Tools:
    """The learner's rows are those of the working set, followed by the examples."""

    working: WorkingSet
    learner: Learner
    copies: np.ndarray
    featurizer: Featurizer | None  # It is not cached, since only other rows need it.


class Workshop:
    """Makes tools, and takes them through the pool. `task` is the long work in hand, if any."""

    def __init__(
        self,
        pool: Pool,
        opened: Opened,
        additions: Additions,
        cache: Cache,
        on_progress: OnProgress | None,
    ) -> None:
        self._pool, self.opened, self._additions = pool, opened, additions
        self._on_progress = on_progress
        self.task: Task | None = None
        # Predictions can be certified with nothing else to learn from.
        is_bare = additions.features is None and not opened.columns.having(*FEATURE_ROLES)
        self.has_features = opened.choices.predictions is None or (
            pool.is_in_memory and not is_bare
        )
        self.is_slow = is_large(len(pool)) and bool(opened.columns.having(Role.TEXT, Role.IMAGE))
        self.cache = cache
        # The key does not cover the user's own features.
        is_keyed = opened.hashes is not None and additions.features is None
        self.store = cache if is_keyed else Cache()
        self._tools: Tools | None = None
        self._brief: Tools | None = None
        self._lock = threading.Lock()
        self._has_read_ahead = self._has_scanned = False
        self.last_scan: tuple[str, Shortlisted] | None = None  # With what it was made for.

    @cached_property
    def key(self) -> str:
        """Differs whenever the features would."""
        opened, pool = self.opened, self._pool
        rows = b"" if opened.hashes is None else opened.hashes.tobytes()
        if rows and CHECKSUM in pool.names:  # A project may be older than its images.
            rows += "".join(pool.cells[CHECKSUM].take(opened.order).to_pylist()).encode()
        recipe = (
            *(__version__, _RECIPE, hub.version(opened.choices.encoder), pool.notation),
            *(opened.columns, opened.examples, self._additions.views),
        )
        return hashlib.sha256(repr(recipe).encode() + rows).hexdigest()

    def working_set(self, log: Log) -> WorkingSet:
        """Return the same object for as long as it holds the same rows."""
        working = WorkingSet.of(log, is_slow=self.is_slow, may_be_whole=self._pool.is_in_memory)
        old = self._tools.working if self._tools else working
        return old if (old.size, old.strays) == (working.size, working.strays) else working

    def is_ready(self, log: Log) -> bool:
        if self._tools or self._brief or not self.has_features:
            return True
        return self._saved(self.working_set(log), peek=True) is not None

    def tools(self, log: Log, *, for_other_rows: bool = False) -> Tools:
        """Return tools for the log's working set.

        Those `for_other_rows` have a featurizer, and of a sample they hold only the gauges.
        """
        with self._lock, threads.one_each():
            working = self.working_set(log)
            if working.is_whole or not for_other_rows:
                base = self._base(working, for_other_rows or bool(working.strays))
                self._tools = self._with_strays(base, working)
                return self._tools
            brief = replace(working, is_brief=True).with_strays(log)
            if self._brief is None or not brief.follows(self._brief.working):
                self._brief = _in_brief(self._base(working, needs_featurizer=True))
            self._brief = self._with_strays(self._brief, brief)
            return self._brief

    def let_go(self, log: Log) -> None:
        """Free the memory that only teaching on a sample needs."""
        self.tools(log, for_other_rows=True)
        with self._lock:
            self._tools = None

    def scan(self, tools: Tools, judge: Callable[[Features, np.ndarray], T]) -> Iterator[T]:
        """Yield what `judge` makes of the features and copies of each part of the data."""
        self._has_scanned, n_done = True, 0
        with self._working_on(task := "Labelling every row"):
            for n_rows, verdict in self._through_the_pool(tools, judge):
                self._report(task, n_done := n_done + n_rows, len(self._pool))
                yield verdict

    def read_ahead(self, log: Log) -> None:
        """Begin, on another thread, to encode all that a freeze will need."""

        def work() -> None:
            with suppress(Exception):  # Whoever needs the features will meet the same error.
                tools = self.tools(log, for_other_rows=True)
                is_needed = self._pool.is_in_memory and not tools.working.is_whole
                if is_needed and tools.featurizer and tools.featurizer.encodes:
                    for _ in self._through_the_pool(tools, lambda features, copies: None):
                        if self._has_scanned:
                            return

        if self.is_slow and self.has_features and not (self._has_read_ahead or log.frozen):
            self._has_read_ahead, log = True, log.snapshot()
            threads.in_background(work)

    def _through_the_pool(
        self, tools: Tools, judge: Callable[[Features, np.ndarray], T]
    ) -> Iterator[tuple[int, T]]:
        assert tools.featurizer is not None
        own, cache = self._additions.features, self._vectors
        work = partial(_judge_part, tools.featurizer, own, cache, judge)
        return self._pool.map(work, tools.featurizer.part_rows)

    @cached_property
    def _vectors(self) -> Cache:
        """A large pool is encoded more than once, so its vectors are kept even with no project."""
        is_needed = self.is_slow and self._pool.is_in_memory
        return self.cache or (Cache.temporary() if is_needed else self.cache)

    def _base(self, working: WorkingSet, needs_featurizer: bool) -> Tools:
        """Return tools for this working set, but perhaps for too few of its strays."""
        old = self._tools
        if old and working.follows(old.working) and (old.featurizer or not needs_featurizer):
            return old
        with self._working_on("Studying the rows"):
            self._tools = self._for_sample(replace(working, strays=()), needs_featurizer)
        return self._tools

    def _for_sample(self, working: WorkingSet, needs_featurizer: bool) -> Tools:
        saved, featurizer = self._saved(working) or {}, None
        if saved and not needs_featurizer:
            features, copies = Features.from_arrays(saved), saved["copies"]
        else:
            saved = {"smooth": saved["smooth"]} if saved else {}
            featurizer, features, copies = self._featurize(working)
        roster = Roster(features, working.seed, self._additions.estimator, saved.get("smooth"))
        if self.store and not saved:
            arrays = features.to_arrays() | {"copies": copies, "smooth": roster.smooth}
            self.store.save("features", self._key_of(working), **arrays)
        return Tools(working, Learner(roster), copies, featurizer)

    def _featurize(self, working: WorkingSet) -> tuple[Featurizer, Features, np.ndarray]:
        opened, views, (pool, own) = self.opened, self._additions.views, self._take(working.sample)
        featurizer = Featurizer(
            pool, opened.columns, self._report, self._vectors, views, own, opened.choices.encoder
        )
        features, copies = featurizer.features, featurizer.copies
        if n := len(opened.examples):
            examples = featurizer.transform(pool.like(opened.examples), _typical(own, n))
            features = features.followed_by(examples)
            copies = np.append(copies, np.arange(n, dtype=copies.dtype))
        return featurizer.without_rows(), features, copies

    def _with_strays(self, tools: Tools, working: WorkingSet) -> Tools:
        if not len(rows := working.rows[(n := len(tools.working.rows)) :]):
            return tools if tools.working is working else replace(tools, working=working)
        assert tools.featurizer is not None
        features, copies = tools.featurizer.read(
            *self._take(rows), self._vectors.for_part("strays")
        )
        learner = Learner(tools.learner.roster.joined_by(features, n))
        return Tools(working, learner, np.insert(tools.copies, n, copies), tools.featurizer)

    def _take(self, rows: Ints) -> tuple[Pool, Any]:
        positions, own = self.opened.order[rows], self._additions.features
        return self._pool.take(positions), own if own is None else own[positions]

    def _key_of(self, working: WorkingSet) -> str:
        rows = repr((self.key, working.seed, working.size))
        return hashlib.sha256(rows.encode()).hexdigest()

    def _saved(self, working: WorkingSet, *, peek: bool = False) -> dict[str, np.ndarray] | None:
        return self.store.load("features", self._key_of(working), peek=peek) if self.store else None

    @contextmanager
    def _working_on(self, task: str) -> Iterator[None]:
        self.task = task, 0, 1
        try:
            yield
        finally:
            self.task = None

    def _report(self, task: str, n_done: int, n_in_all: int) -> None:
        self.task = task, n_done, n_in_all
        if self._on_progress:
            self._on_progress(task, n_done, n_in_all)


def _in_brief(tools: Tools) -> Tools:
    brief = replace(tools.working, strays=(), is_brief=True)
    examples = np.arange(len(tools.working.rows), len(tools.copies))
    rows = np.append(tools.working.places(brief.rows), examples)
    learner = Learner(tools.learner.roster.only(rows))
    return Tools(brief, learner, tools.copies[rows], tools.featurizer)


def _judge_part(
    featurizer: Featurizer,
    own: Any,
    cache: Cache,
    judge: Callable[[Features, np.ndarray], T],
    part: Pool,
    start: int,
) -> tuple[int, T]:
    own = own if own is None else own[start : start + len(part)]
    return len(part), judge(*featurizer.read(part, own, cache.for_part(start)))


def _typical(own: Any, n_rows: int) -> Any:
    """Stand in for the user's features of examples, which are not rows of the data."""
    if sparse.issparse(own):
        return sparse.csr_array((n_rows, own.shape[1]), dtype=own.dtype)
    return own if own is None else np.tile(own.mean(axis=0), (n_rows, 1))

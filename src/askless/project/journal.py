"""The one way to change a log: all or nothing, one writer at a time, on disk before it shows."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from askless.errors import ProjectError
from askless.log import Log
from askless.log.events import Answered, Noted
from askless.project.store import Store


class Journal:
    """A log that threads share and, with a `store`, that other processes may add to."""

    def __init__(
        self,
        log: Log,
        store: Store | None = None,
        pool: int = 0,
        cells_of: Callable[[int], dict[str, Any]] = lambda row: {},
    ) -> None:
        self._log, self._store, self._pool, self._cells_of = log, store, pool, cells_of
        self._lock = threading.RLock()
        self._is_writing = False

    @contextmanager
    def reading(self) -> Iterator[Log]:
        """Yield the log, up to date. No other thread changes it meanwhile."""
        with self._lock:
            if not self._is_writing:
                self._catch_up()
            yield self._log

    @contextmanager
    def writing(self) -> Iterator[Log]:
        """Yield the log to append to. If anything fails, even by Ctrl-C, nothing was appended."""
        with self._lock:
            log, is_nested = self._log, self._is_writing
            start = len(log.events)
            try:
                self._is_writing = True
                if is_nested or self._store is None:
                    yield log
                    return
                with self._store.transaction():
                    self._catch_up()
                    start = len(log.events)
                    yield log
                    self._save(self._store, start)
            except BaseException:
                if len(log.events) > start:
                    log.roll_back(start)
                raise
            finally:
                self._is_writing = is_nested

    def snapshot(self) -> Log:
        with self.reading() as log:
            return log.snapshot()

    def _catch_up(self) -> None:
        if self._store is not None:
            for event in self._store.events(self._pool, len(self._log.events)):
                self._log.append(event)

    def _save(self, store: Store, start: int) -> None:
        if not (events := self._log.events[start:]):
            return
        if store.is_superseded(self._pool):
            raise ProjectError(
                "The data file has changed, and is being labelled elsewhere in its new form. "
                "Start askless again to carry on from there."
            )
        store.make_current(self._pool)
        store.add_events(self._pool, start, events)
        worked_on = [event.question for event in events if isinstance(event, Answered | Noted)]
        rows = {row for question in worked_on for row in self._log.rows_of(question)}
        store.add_cells(self._pool, {row: self._cells_of(row) for row in rows})
        if any(isinstance(event, Answered) for event in events):
            store.mark_answered(self._pool)

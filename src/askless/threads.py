"""Keeping small jobs on one thread, and giving each core its own part of a large one.

NumPy, SciPy and scikit-learn each bring their own pool of threads, which spin while idle. On the
small matrices of one refit the pools only get in each other's way, by up to three times.
"""

import functools
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import pyarrow as pa
from threadpoolctl import ThreadpoolController

_SMALL = 100_000
_WORKER = "askless-part"

T = TypeVar("T")
U = TypeVar("U")

_lock = threading.Lock()
_users: list[None] = []
_limited: dict[ThreadpoolController, Any] = {}


def side_by_side(work: Callable[[T], U], batches: Iterable[T]) -> Iterator[U]:
    """Give each core a batch of its own, so that results do not depend on how many there are.

    Few batches are begun ahead, so little is held, and little is left to do if Python exits.
    """
    if threading.current_thread().name.startswith(_WORKER):  # The cores are taken already.
        yield from map(work, batches)
        return
    begun: deque[Future[U]] = deque()
    with one_each(), ThreadPoolExecutor(pa.cpu_count(), _WORKER) as workers:
        for batch in batches:
            begun.append(workers.submit(work, batch))
            if len(begun) > pa.cpu_count():
                yield begun.popleft().result()
        yield from (future.result() for future in begun)


def suited_to(n_rows: int) -> AbstractContextManager[object]:
    """Return a context in which to work on this many rows."""
    return nullcontext() if n_rows > _SMALL else one_each()


@contextmanager
def one_each() -> Iterator[None]:
    """Keep libraries to the calling thread. It is process-wide, and lasts until all leave."""
    with _lock:
        _users.append(None)
        if (controller := _controller("sklearn" in sys.modules)) not in _limited:
            _limited[controller] = controller.limit(limits=1)
    try:
        yield
    finally:
        with _lock:
            _users.pop()
            while _limited and not _users:
                _limited.popitem()[1].restore_original_limits()


@functools.cache
def _controller(has_sklearn: bool) -> ThreadpoolController:
    """Find the pools, which is slow. scikit-learn loads late and brings one more."""
    return ThreadpoolController()

"""Keeping small jobs on one thread, and giving each core its own part of a large one.

NumPy, SciPy and scikit-learn each bring their own pool of threads, which spin while idle. On the
small matrices of one refit the pools only get in each other's way, by up to three times.
"""

import functools
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import pyarrow as pa
from threadpoolctl import ThreadpoolController

_SMALL = 100_000
_BACKGROUND, _WORKER = "askless", "askless-part"

T = TypeVar("T")
U = TypeVar("U")

_lock = threading.Lock()
_users: list[None] = []
_limited: dict[ThreadpoolController, Any] = {}


def in_background(work: Callable[[], None]) -> threading.Thread:
    """Start work that nobody needs once Python exits. It ends at its next batch."""
    # No daemon: Python may abort if it exits while a thread is in native code.
    thread = threading.Thread(target=work, name=_BACKGROUND, daemon=False)
    thread.start()
    return thread


def side_by_side(work: Callable[[T], U], batches: Iterable[T]) -> Iterator[U]:
    """Give each core a batch of its own, so that results do not depend on how many there are.

    Few batches are begun ahead, so little is held, and little is left to do if Python exits.
    """
    name = threading.current_thread().name
    if name.startswith(_WORKER):  # The cores are taken already.
        yield from map(work, batches)
        return
    begun: deque[Callable[[], U]] = deque()
    with one_each(), ThreadPoolExecutor(pa.cpu_count(), _WORKER) as workers:
        for batch in batches:
            try:
                begun.append(workers.submit(work, batch).result)
            except RuntimeError:  # No thread may start once the main one has ended.
                if name == _BACKGROUND:
                    raise SystemExit from None
                begun.append(functools.partial(work, batch))
            if len(begun) > pa.cpu_count():
                yield begun.popleft()()
        yield from (result() for result in begun)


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

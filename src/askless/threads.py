"""Keeping small jobs on one thread, and giving each core its own part of a large one.

NumPy, SciPy and scikit-learn each bring their own pool of threads, which spin while idle. On the
small matrices of one refit the pools only get in each other's way, by up to three times.
"""

import functools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import pyarrow as pa
from threadpoolctl import ThreadpoolController

_SMALL = 100_000
_WORKER = "askless-part"

T = TypeVar("T")
U = TypeVar("U")


def side_by_side(work: Callable[[T], U], batches: Iterable[T]) -> Iterator[U]:
    """Give each core a batch of its own, so that results do not depend on how many there are."""
    if threading.current_thread().name.startswith(_WORKER):  # The cores are taken already.
        yield from map(work, batches)
        return
    with suited_to(0), ThreadPoolExecutor(pa.cpu_count(), _WORKER) as workers:
        yield from workers.map(work, batches)


def suited_to(n_rows: int) -> AbstractContextManager[object]:
    """Return a context in which to work on this many rows."""
    if n_rows > _SMALL:
        return nullcontext()
    limit: AbstractContextManager[object] = _controller("sklearn" in sys.modules).limit(limits=1)
    return limit


@functools.cache
def _controller(has_sklearn: bool) -> ThreadpoolController:
    """Find the pools, which is slow. scikit-learn loads late and brings one more."""
    return ThreadpoolController()

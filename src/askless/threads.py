"""Keeping small jobs on one thread.

NumPy, SciPy and scikit-learn each bring their own pool of threads, which spin while idle. On the
small matrices of one refit the pools only get in each other's way, by up to three times.
"""

import functools
import sys
from contextlib import AbstractContextManager, nullcontext

from threadpoolctl import ThreadpoolController

_SMALL = 100_000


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

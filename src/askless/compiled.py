"""Compiling hot loops. Importing this imports numba, which is slow, so do it late.

A cached function holds copies of those that it calls, and notices edits to its own file alone.
After editing one that another file calls, delete the `.nbi` files in `__pycache__`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    try:
        return cast(Function, numba.njit(function, cache=True, error_model="numpy", nogil=True))
    except RuntimeError:  # There is nowhere to write the cache.
        return cast(Function, numba.njit(function, error_model="numpy", nogil=True))

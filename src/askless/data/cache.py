"""Arrays that are slow to compute, kept in a folder that may be deleted at any time."""

import logging
import os
import shutil
import tempfile
import threading
import weakref
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from askless.arrays import Ints

logger = logging.getLogger("askless")


class Cache:
    """Holds one set of arrays a name, with the key that it was made for. None holds nothing."""

    def __init__(self, folder: Path | None = None, suffix: str = "") -> None:
        self._folder, self._suffix = folder, suffix

    def __bool__(self) -> bool:
        return self._folder is not None

    @classmethod
    def temporary(cls) -> "Cache":
        """Return a cache in a private folder, which goes when it does."""
        cache = cls(folder := Path(tempfile.mkdtemp(prefix="askless-")))
        weakref.finalize(cache, shutil.rmtree, folder, ignore_errors=True)
        return cache

    def for_part(self, part: int | str) -> "Cache":
        """Return another cache in the same folder, for a part of the pool."""
        return Cache(self._folder, f"-{part}")

    def load(self, name: str, key: str, *, peek: bool = False) -> dict[str, np.ndarray] | None:
        """Return the arrays, or None if they are missing, stale or damaged. A peek reads none."""
        if self._folder is None:
            return None
        try:
            with (
                (self._folder / f"{name}{self._suffix}.npz").open("rb") as file,
                np.load(file) as arrays,
            ):
                if arrays["key"] != key:
                    return None
                return {} if peek else dict(arrays)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None

    def save(self, name: str, key: str, **arrays: Any) -> None:
        if self._folder is None:
            return
        draft = self._folder / f"{name}.{os.getpid()}.{threading.get_ident()}.npz"
        try:
            self._folder.mkdir(exist_ok=True)
            try:
                np.savez(draft, allow_pickle=False, key=key, **arrays)
                draft.replace(self._folder / f"{name}{self._suffix}.npz")
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            logger.debug("%s could not be cached: %s", name, error)

    def each(
        self, name: str, key: str, hashes: np.ndarray, make: Callable[[Ints], np.ndarray]
    ) -> np.ndarray:
        """Return a value for each hash. `make` gets the positions of those not seen last time."""
        saved = self.load(name, key)
        if saved is None or not len(saved["hashes"]):
            values = make(np.arange(len(hashes)))
        else:
            order = np.argsort(saved["hashes"])
            places = order[np.searchsorted(saved["hashes"], hashes, sorter=order) % len(order)]
            values, new = saved["values"][places], np.flatnonzero(saved["hashes"][places] != hashes)
            if not len(new):
                return np.asarray(values)
            values[new] = make(new)
        self.save(name, key, hashes=hashes, values=values)
        return values

"""Arrays that are slow to compute, kept in a folder that may be deleted at any time."""

import logging
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

logger = logging.getLogger("askless")


class Cache:
    """Holds one set of arrays a name, with the key that it was made for. None holds nothing."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder

    def load(self, name: str, key: str, *, peek: bool = False) -> dict[str, np.ndarray] | None:
        """Return the arrays, or None if they are missing, stale or damaged. A peek reads none."""
        if self._folder is None:
            return None
        try:
            with (self._folder / f"{name}.npz").open("rb") as file, np.load(file) as arrays:
                if arrays["key"] != key:
                    return None
                return {} if peek else dict(arrays)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None

    def save(self, name: str, key: str, **arrays: Any) -> None:
        if self._folder is None:
            return
        draft = self._folder / f"{name}.{os.getpid()}.npz"
        try:
            self._folder.mkdir(exist_ok=True)
            try:
                np.savez(draft, allow_pickle=False, key=key, **arrays)
                draft.replace(self._folder / f"{name}.npz")
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            logger.debug("%s could not be cached: %s", name, error)

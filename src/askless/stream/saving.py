"""A stream in one .npz file: arrays, and JSON for the rest. Nothing in it is ever run."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from askless.errors import InputError, ProjectError

_VERSION = 1

Contents = dict[str, Any]


def require_storable(names: Iterable[object]) -> None:
    for name in names:
        if not isinstance(name, str | int | float):
            raise InputError(
                f"{name!r} cannot be saved as a class or a column's name. "
                "Use a string, number or boolean."
            )


def write(path: Path, facts: Contents, arrays: Contents) -> None:
    from askless.data.export import whole_or_nothing  # Slow to import.

    text = json.dumps({"version": _VERSION, **facts}, default=lambda array: array.tolist())
    with whole_or_nothing(path) as file:
        np.savez(file, allow_pickle=False, facts=np.frombuffer(text.encode(), np.uint8), **arrays)


@contextmanager
def read(path: Path) -> Iterator[tuple[Contents, Contents]]:
    """Yield the facts and the arrays. If they cannot be used, the file is reported as damaged."""
    if not path.is_file():
        raise ProjectError(f"There is no saved stream {str(path)!r}. Check its name and folder.")
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            arrays = dict(stored)
        facts = json.loads(arrays.pop("facts").tobytes())
        if facts["version"] > _VERSION:
            raise ProjectError(f"{path.name} was saved by a later askless. Upgrade to open it.")
        yield facts, arrays
    except InputError:
        raise
    except (EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile):
        raise ProjectError(
            f"{path.name} is damaged, or is not a saved stream. Restore a copy, or name a new file."
        ) from None

"""The project file. docs/project-file.md describes its format."""

import json
import os
import sqlite3
import weakref
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from askless.errors import ProjectError
from askless.log import Log
from askless.log.events import Event
from askless.project import codec

FORMAT_VERSION = 4
EVIDENCE_RULE = 1
_APPLICATION_ID = int.from_bytes(b"ASKL")
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE pools (
    id INTEGER PRIMARY KEY,
    parent INTEGER REFERENCES pools,
    is_current INTEGER NOT NULL DEFAULT 0,
    made_after INTEGER NOT NULL,
    evidence_rule INTEGER NOT NULL,
    seed TEXT NOT NULL,
    settings TEXT NOT NULL,
    examples TEXT NOT NULL,
    row_hashes BLOB NOT NULL
);
CREATE TABLE work (
    pool INTEGER PRIMARY KEY REFERENCES pools,
    last_answer INTEGER NOT NULL
);
CREATE TABLE events (
    pool INTEGER NOT NULL REFERENCES pools,
    place INTEGER NOT NULL,
    type TEXT NOT NULL,
    fields TEXT NOT NULL,
    arrays BLOB,
    PRIMARY KEY (pool, place)
);
CREATE TABLE answered_rows (
    pool INTEGER NOT NULL REFERENCES pools,
    row INTEGER NOT NULL,
    cells TEXT NOT NULL,
    PRIMARY KEY (pool, row)
);
"""
# Counts the saves that held answers, over all pools.
_LAST_ANSWER = "(SELECT coalesce(max(last_answer), 0) FROM work)"
_DAMAGED = "is damaged, or is not an askless project. Restore a copy, or move it away to start anew"
_CANNOT_WRITE = "cannot be written. Change its folder's permissions, or use --project PATH"
_DISK_FULL = "cannot be saved: the disk is full or failing. Free some space, then try again"
_CAUSES = {
    sqlite3.SQLITE_FULL: _DISK_FULL,
    sqlite3.SQLITE_IOERR: _DISK_FULL,
    sqlite3.SQLITE_READONLY: _CANNOT_WRITE,
    sqlite3.SQLITE_CANTOPEN: _CANNOT_WRITE,
    sqlite3.SQLITE_TOOBIG: "cannot hold so many rows. Label at most 50 million in one project",
    sqlite3.SQLITE_BUSY: "is locked by another program. Close that, then try again",
}


@dataclass(frozen=True)
class StoredPool:
    """One version of the data. Each has a log, and a certificate, of its own."""

    id: int
    parent: int | None
    has_answers: bool  # Beyond those that it started with.
    seed: int
    settings: dict[str, Any]
    examples: list[dict[str, Any]]
    row_hashes: np.ndarray

    @property
    def hash_rule(self) -> int:
        return int(self.settings.get("hash_rule", 1))


class Store:
    """Reads and writes one project file. What `transaction` commits is on disk."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        if not path.exists() and not create:
            raise ProjectError(f"There is no project {str(path)!r}. Check the name, or start one.")
        if path.is_dir() or not path.parent.is_dir():
            raise ProjectError(f"{str(path)!r} cannot be a project. Name a file in a real folder.")
        with self._explained():
            if not path.exists():
                _create(path)
            self._db = sqlite3.connect(path, 30, isolation_level=None, check_same_thread=False)
            self.close = weakref.finalize(self, self._db.close)
            self._db.execute("PRAGMA synchronous = EXTRA")
            self._check()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold the write lock. All that is written inside is saved, or none of it."""
        with self._explained():
            try:
                self._db.execute("BEGIN IMMEDIATE")
                yield
                self._db.execute("COMMIT")
            finally:
                if self._db.in_transaction:
                    self._db.execute("ROLLBACK")

    def pool(self, pool: int | None = None) -> StoredPool | None:
        """Return a pool, by default the one last worked on."""
        found = self._all(
            "SELECT id, parent, last_answer, seed, settings, examples, row_hashes, evidence_rule "
            "FROM pools LEFT JOIN work ON pool = id WHERE id = ?1 OR (?1 IS NULL AND is_current)",
            pool,
        )
        if not found:
            return None
        number, parent, last_answer, seed, settings, examples, hashes, rule = found[0]
        if rule > EVIDENCE_RULE:
            raise self._too_new()
        with self._decoding():
            stored = json.loads(settings), json.loads(examples), np.frombuffer(hashes, "<u8")
            return StoredPool(number, parent, last_answer is not None, int(seed), *stored)

    def other_hashes(self, pool: int) -> list[np.ndarray]:
        found = self._all("SELECT row_hashes FROM pools WHERE id != ?", pool)
        return [np.frombuffer(hashes, "<u8") for (hashes,) in found]

    def add_pool(
        self,
        parent: int | None,
        seed: int,
        settings: dict[str, Any],
        examples: list[dict[str, Any]],
        row_hashes: np.ndarray,
    ) -> int:
        ((pool,),) = self._all(
            "INSERT INTO pools "
            "(made_after, parent, evidence_rule, seed, settings, examples, row_hashes) "
            f"VALUES ({_LAST_ANSWER}, ?, ?, ?, ?, ?, ?) RETURNING id",
            *(parent, EVIDENCE_RULE, str(seed), _json(settings), _json(examples)),
            row_hashes.astype("<u8").tobytes(),
        )
        self.make_current(pool)
        return int(pool)

    def make_current(self, pool: int) -> None:
        self._all("UPDATE pools SET is_current = (id = ?1) WHERE is_current != (id = ?1)", pool)

    def is_superseded(self, pool: int) -> bool:
        """Tell whether another version of the data has answers that this one was made without."""
        made_after = "(SELECT made_after FROM pools WHERE id = ?1)"
        return bool(
            self._all(f"SELECT 1 FROM work WHERE pool != ?1 AND last_answer > {made_after}", pool)
        )

    def mark_answered(self, pool: int) -> None:
        self._all(f"REPLACE INTO work VALUES (?, {_LAST_ANSWER} + 1)", pool)

    def save_settings(self, pool: int, settings: dict[str, Any]) -> None:
        self._mark_format()
        self._all("UPDATE pools SET settings = ? WHERE id = ?", _json(settings), pool)

    def log(self, pool: StoredPool) -> Log:
        events = self.events(pool.id)
        with self._decoding():
            return Log(len(pool.row_hashes), pool.seed, events)

    def events(self, pool: int, start: int = 0) -> list[Event]:
        query = "SELECT place, type, fields, arrays FROM events WHERE pool = ? AND place >= ?"
        rows = self._all(f"{query} ORDER BY place", pool, start)
        if rows and rows[-1][0] != start + len(rows) - 1:
            raise self._error(_DAMAGED)
        with self._decoding():
            return [codec.decode(*row[1:]) for row in rows]

    def add_events(self, pool: int, start: int, events: Sequence[Event]) -> None:
        self._mark_format()
        rows = [(pool, place, *codec.encode(event)) for place, event in enumerate(events, start)]
        self._db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)

    def cells(self, pool: int) -> dict[int, dict[str, Any]]:
        """Return the cells of each answered row, by which it is found again in edited data."""
        rows = self._all("SELECT row, cells FROM answered_rows WHERE pool = ?", pool)
        with self._decoding():
            return {row: json.loads(cells) for row, cells in rows}

    def add_cells(self, pool: int, cells: dict[int, dict[str, Any]]) -> None:
        rows = [(pool, row, _json(values)) for row, values in cells.items()]
        self._db.executemany("INSERT OR IGNORE INTO answered_rows VALUES (?, ?, ?)", rows)

    def _mark_format(self) -> None:
        """Versions differ only in what they may hold, so nothing older is rewritten."""
        if self._all("PRAGMA user_version") != [(FORMAT_VERSION,)]:
            self._all(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _all(self, query: str, *parameters: object) -> list[Any]:
        with self._explained():
            return self._db.execute(query, parameters).fetchall()

    def _check(self) -> None:
        if self._all("PRAGMA application_id") != [(_APPLICATION_ID,)]:
            raise self._error(_DAMAGED)
        if self._all("PRAGMA user_version")[0][0] > FORMAT_VERSION:
            raise self._too_new()
        if self._all("PRAGMA quick_check(1)") != [("ok",)]:
            raise self._error(_DAMAGED)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            raise self._error(_CAUSES.get(code, _DAMAGED)) from error

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise self._error(_DAMAGED) from error

    def _too_new(self) -> ProjectError:
        return self._error("was saved by a newer askless. Upgrade askless to open it")

    def _error(self, cause: str) -> ProjectError:
        return ProjectError(f"The project {str(self.path)!r} {cause}.")


def _create(path: Path) -> None:
    """Make the file whole or not at all, so that an empty one always means damage."""
    draft = path.with_name(f".askless-{os.getpid()}.new")
    try:
        with closing(sqlite3.connect(draft, isolation_level=None)) as db:
            db.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
        if not path.exists():
            draft.rename(path)
    finally:
        if draft.exists():
            draft.unlink()


def _json(value: object) -> str:
    return json.dumps(value, default=str)

"""Pairing the data as it is now with a project's log."""

from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from askless.arrays import Ints
from askless.data.columns import Columns, Role, assign_pool_roles
from askless.data.hashes import RULE, are_repeated, match, row_hashes
from askless.data.images import CHECKSUM
from askless.data.pool import Pool
from askless.data.reading import Reading
from askless.data.tables import OWN_PREFIX, find_column, locate
from askless.errors import InputError, ProjectError
from askless.log import Log
from askless.project.carry import Carried, carry
from askless.project.journal import Journal
from askless.project.store import Store, StoredPool

_IDS_PER_POOL = 10**9


@dataclass(frozen=True)
class Choices:
    """What the user said about columns. A project remembers each until it is said anew."""

    use: Mapping[str, str] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()
    id_column: str | None = None
    labelled: str | None = None
    encoder: str | None = None
    predictions: str | None = None  # It is "" if they were given as values, and not as a column.
    scores: str | None = None

    @property
    def hints(self) -> list[str]:
        """The columns that suggest an answer, which the expert must not see."""
        return [name for name in (self.predictions, self.scores) if name]

    def over(self, settings: dict[str, Any], names: list[str]) -> "Choices":
        """Fill in what was said before, about the columns that are still there."""
        before = Choices(**settings["choices"])

        def kept(name: str | None, unless: Any = ()) -> bool:
            spoken_of = name is not None and locate(list(unless), [name]) != [None]
            return name is not None and locate(names, [name]) != [None] and not spoken_of

        said = self if self.predictions is not None else before
        return Choices(
            {n: r for n, r in before.use.items() if kept(n, self.ignore)} | dict(self.use),
            tuple(dict.fromkeys([*(n for n in before.ignore if kept(n, self.use)), *self.ignore])),
            self.id_column or (before.id_column if kept(before.id_column) else None),
            self.labelled or (before.labelled if kept(before.labelled) else None),
            self.encoder or before.encoder,
            *(
                x if said is self or not x or kept(x) else None
                for x in (said.predictions, said.scores)
            ),
        )

    def roles(self, pool: Pool, newer: tuple[str, ...] = ()) -> Columns:
        unused = [name for name in (self.id_column, self.labelled) if name is not None]
        ignored = [*self.ignore, *unused, *self.hints, *newer]
        return assign_pool_roles(pool, self.use, ignored, may_be_bare=self.predictions is not None)


@dataclass(frozen=True)
class Opened:
    """A log, and how its rows lie in the data."""

    journal: Journal
    order: Ints  # The position in the data of each of the log's rows.
    columns: Columns
    choices: Choices
    hashes: np.ndarray | None = None  # Of the log's rows. There are none without a project.
    examples: list[dict[str, Any]] = field(default_factory=list)  # Their cells.
    notices: list[str] = field(default_factory=list)
    first_id: int = 0  # Pools share no question ids, so an old id never means a new row.
    earlier_hashes: Callable[[], list[np.ndarray]] = list  # Those of the project's other pools.

    @cached_property
    def row_at(self) -> Ints:
        """The log's row at each position in the data: the inverse of `order`."""
        rows = np.empty_like(self.order)
        rows[self.order] = np.arange(len(rows))
        return rows


def remembered(path: Path) -> Reading:
    """Return the options with which a project's data was last read."""
    return _reading(last_pool(path))


def last_pool(path: Path) -> StoredPool | None:
    """Return the version of the data that a project last worked on, if there is a project."""
    if not path.exists():
        return None
    with closing(Store(path)) as store:
        return store.pool()


def _reading(stored: StoredPool | None) -> Reading:
    return Reading(**stored.settings.get("reading", {})) if stored else Reading()


def open_in_memory(pool: Pool, choices: Choices, seed: int) -> Opened:
    return Opened(Journal(Log(len(pool), seed)), np.arange(len(pool)), choices.roles(pool), choices)


def open_project(
    path: Path, pool: Pool, choices: Choices, seed: int, taught_by: Path | None = None
) -> Opened:
    """Resume the pool that this data is, in any order. If it has changed, start a new one."""
    if not path.exists():
        _require_unique_ids(pool, choices.id_column)
        choices.roles(pool)  # Bad options must not leave a project behind.
        teacher = None if taught_by is None else Store(taught_by)
    else:
        teacher = None
    store = Store(path, create=True)
    current = stored = store.pool()
    if current is not None:
        choices = choices.over(current.settings, pool.names)
        _require_unique_ids(pool, choices.id_column)
    while stored is not None:
        if (order := _order_of(stored, pool, choices)) is not None:
            if stored is not current:
                with suppress(ProjectError), store.transaction():  # It may be read-only.
                    store.make_current(stored.id)
            notices = _changes(stored, pool, order, choices)
            if taught_by is not None and stored.settings.get("taught_by") != taught_by.name:
                notices.append(
                    f"{path.name} has already begun, so {taught_by.name} was not read. "
                    "To learn from it, start a new project with --project PATH."
                )
            return _resume(store, stored, pool, order, choices, notices)
        # A version of the data that nobody worked on does not stand in the way of the one before.
        is_idle = stored.parent is not None and not stored.has_answers
        stored = store.pool(stored.parent) if is_idle else None
    if (old := _reading(current).sheet) and (new := pool.reading.sheet) not in (None, old):
        raise InputError(
            f"{path.name} holds the answers for the sheet {old!r}, and this is {new!r}. Give each "
            "sheet a project of its own with --project PATH (project= in Python)."
        )
    return _start(store, pool, choices, seed, teacher or store, current)


def _order_of(stored: StoredPool, pool: Pool, choices: Choices) -> Ints | None:
    """Return where the stored pool's rows are in the data, if the data is just those rows."""
    names = stored.settings["columns"]
    columns = [i for i in locate(pool.names, names) if i is not None]
    if len(columns) < len(names) or len(pool) != len(stored.row_hashes):
        return None
    if choices.labelled is not None and find_column(pool.names, choices.labelled) in columns:
        return None
    order = match(stored.row_hashes, row_hashes(pool, columns, stored.hash_rule))
    return order if (order >= 0).all() else None


def _changes(stored: StoredPool, pool: Pool, order: Ints, choices: Choices) -> list[str]:
    notices = []
    if (np.diff(order) < 0).any():
        notices.append("The rows are in another order than before. Answers have followed them.")
    if newer := _newer_columns(stored, pool, choices):
        notices.append(
            f"New columns are not learned from, unless you --use them: {', '.join(newer)}."
        )
    return notices


def _newer_columns(stored: StoredPool, pool: Pool, choices: Choices) -> tuple[str, ...]:
    spoken_of = [*stored.settings["columns"], *choices.use, *choices.ignore, CHECKSUM]
    spoken_of += choices.hints
    known = {*locate(pool.names, spoken_of)}
    return tuple(pool.names[i] for i in _content_columns(pool, choices) if i not in known)


def _content_columns(pool: Pool, choices: Choices) -> list[int]:
    """Return the columns that say which row this is: all but those that hold labels."""
    labelled = None if choices.labelled is None else find_column(pool.names, choices.labelled)
    is_content = (name == CHECKSUM or not name.startswith(OWN_PREFIX) for name in pool.names)
    return [i for i, counts in enumerate(is_content) if counts and i != labelled]


def _resume(
    store: Store, stored: StoredPool, pool: Pool, order: Ints, choices: Choices, notices: list[str]
) -> Opened:
    settings = stored.settings
    before = Choices(**{**settings["choices"], "ignore": tuple(settings["choices"]["ignore"])})
    reading = pool.reading.over(_reading(stored))
    is_read_alike = reading == _reading(stored)
    is_alike = pool.names == settings["columns"] == list(settings["roles"])
    if choices == before and is_alike and is_read_alike:
        columns = Columns(tuple(pool.names), tuple(map(Role, settings["roles"].values())))
    else:
        columns = choices.roles(pool, _newer_columns(stored, pool, choices))
    if choices != before or not is_read_alike:
        # A project that may only be read still opens, unless it is to remember a choice.
        with suppress(*[ProjectError] * (choices == before)), store.transaction():
            store.save_settings(stored.id, {**settings, **_settings(reading, choices, columns)})
    journal = Journal(store.log(stored), store, stored.id, lambda row: pool.values(order[row]))
    examples = [example["cells"] for example in stored.examples]
    first_id = (stored.id - 1) * _IDS_PER_POOL
    hashes, earlier = stored.row_hashes, partial(store.other_hashes, stored.id)
    return Opened(journal, order, columns, choices, hashes, examples, notices, first_id, earlier)


def _start(
    store: Store, pool: Pool, choices: Choices, seed: int, source: Store, before: StoredPool | None
) -> Opened:
    content = _content_columns(pool, choices)
    rule = before.hash_rule if before else RULE  # Sheets that are still out name rows by hash.
    hashes = row_hashes(pool, content, rule)
    settings = {
        "hash_rule": rule,
        "columns": [pool.names[i] for i in content],
        **_settings(pool.reading, choices, choices.roles(pool)),
    }
    with store.transaction():
        old, carried, notices = source.pool(), Carried(), []
        if old is not None:
            carried = carry(source, old, pool, choices.id_column, is_same_file=source is store)
            notices.append(_tell_of(carried, old, pool, None if source is store else source.path))
            settings["taught_by"] = old.settings.get("taught_by") if before else source.path.name
        number = store.add_pool(
            before.id if before else None, seed, settings, carried.examples, hashes
        )
        store.add_events(number, 0, carried.events)
        log = Log(len(pool), seed, carried.events)
        rows = sorted(
            {row for question in [*log.latest, *log.notes] for row in log.rows_of(question)}
        )
        taken = pool.take(np.array(rows, np.intp)) if rows else pool
        store.add_cells(number, {row: taken.values(i) for i, row in enumerate(rows)})
        stored = store.pool(number)
    assert stored is not None
    return _resume(store, stored, pool, np.arange(len(pool)), choices, notices)


def _settings(reading: Reading, choices: Choices, columns: Columns) -> dict[str, Any]:
    return {
        "reading": reading.said,
        "choices": asdict(choices),
        "roles": dict(zip(columns.names, columns.roles, strict=True)),
    }


def _tell_of(carried: Carried, old: StoredPool, pool: Pool, source: Path | None) -> str:
    outcome = f"Answers that stay with their rows: {carried.n_attached:,}."
    if carried.examples:
        outcome += (
            f" Answers whose rows are not here, which still teach: {len(carried.examples):,}."
        )
    if carried.n_compared:
        outcome += f" Comparisons that stay with their rows: {carried.n_compared:,}."
    if carried.n_lost_notes:
        outcome += f" Notes on unanswered rows that are not here: {carried.n_lost_notes:,}."
    if source is not None:
        return f"Learning from {source.name}. {outcome}"
    names = old.settings["columns"]
    columns = locate(pool.names, names)
    if gone := [name for name, i in zip(names, columns, strict=True) if i is None]:
        change = f"columns gone: {', '.join(gone[:5])}"
    else:
        hashes = row_hashes(pool, [i for i in columns if i is not None], old.hash_rule)
        n_same = np.count_nonzero(match(old.row_hashes, hashes) >= 0)
        counts = {
            "rows new or edited": len(pool) - n_same,
            "rows gone or edited": len(old.row_hashes) - n_same,
        }
        change = "; ".join(f"{name}: {n:,}" for name, n in counts.items() if n) or "its columns"
    return (
        f"The data has changed ({change}). {outcome} The data now needs a new audit, unless the "
        "change is undone before the next answer."
    )


def _require_unique_ids(pool: Pool, id_column: str | None) -> None:
    if id_column is None:
        return
    column = find_column(pool.names, id_column)
    if (is_repeated := are_repeated(row_hashes(pool, [column]))).any():
        value = pool.values(int(is_repeated.argmax()))[pool.names[column]]
        raise InputError(
            f"Column {id_column!r} cannot identify rows: {value!r} appears more than once. "
            "Make its cells unique, or name another column."
        )

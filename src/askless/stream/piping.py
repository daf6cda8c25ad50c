"""Driving a stream from a file or a pipe, with answers from a column or from another file."""

import logging
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from askless.data.feed import Feed, Mark, ahead, below, resumed
from askless.data.pool import Pool
from askless.data.reading import Reading
from askless.data.scanning import Block
from askless.data.sheet import Sheet
from askless.data.tables import find_column, from_records, locate, to_column
from askless.errors import InputError
from askless.stream.answers import ID, LABEL, Labels, LateAnswers
from askless.stream.intake import Features, Intake, choose, first_pool
from askless.stream.iwal import IWAL
from askless.stream.online import Online
from askless.stream.outlet import Outlet
from askless.stream.rows import Rows

logger = logging.getLogger("askless")

_SLOW_ROWS = 100  # With the slow rules, rows go this many at a time, so that Ctrl-C is heard.


@dataclass(kw_only=True)
class Pipe:
    """One sitting of a stream. With `remembers`, a file's rows are not decided on twice."""

    stream: IWAL
    source: Path | IO[bytes]
    output: Path | IO[bytes]
    reading: Reading = field(default_factory=Reading)
    truth: str | None = None
    answers: Path | None = None
    use: Callable[[Sheet], Mapping[str, str]] = lambda _: {}  # The roles wished for columns.
    ignore: Sequence[str] = ()
    lenient: bool = False
    remembers: bool = False
    is_torn: bool = field(default=False, init=False)  # Saving now would lose or repeat rows.

    def steps(self) -> Generator[None, None, None]:
        """Do the work, pausing wherever the stream may be saved or stopped."""
        stream, self._labels = self.stream, Labels(self.stream)
        late = self.answers and LateAnswers(self.answers, stream, self._labels)
        if late:
            late.collect(is_growing=False)
        remembers = self.remembers and isinstance(self.source, Path) and self.source.is_file()
        mark = Mark(*stream.notes.get("read", ())) if remembers else Mark()
        feed, mark = resumed(self.source, self.reading, mark)
        if mark.n_rows:
            logger.info("Carrying on below the first %s rows of %s.", mark.n_rows, feed.name)
        blocks = iter(feed)
        if (first := next(filter(None, blocks), None)) is None:
            if not stream.n_rows:
                raise InputError(f"There are no rows in {feed.name}. Check that it is the data.")
            return
        intake = self._intake(feed, pool := first_pool(feed, first, self.reading))
        next_id = stream.n_rows if self.remembers else None
        outlet = Outlet(feed, self.output, next_id=next_id, decimal=pool.notation.decimal)
        self._mark = mark if remembers else None
        parts = ahead(self._parts(below(chain([first], blocks), mark.n_rows), intake, outlet))
        with closing(outlet), closing(parts):
            yield
            for part in parts:
                try:
                    if late:
                        late.collect(is_growing=True)
                finally:  # A bad answer must not cost the rows in hand: a pipe gives them once.
                    if part:
                        self._decide(*part, feed, outlet)
                yield
        if late:
            late.collect(is_growing=False)

    def _decide(self, block: Block, rows: Rows, feed: Feed, outlet: Outlet) -> None:
        """Decide on all of a block and write it, even if one of its labels has a fault."""
        truth, faults = self._truth, []
        name, cells = ("", []) if truth is None else (feed.names[truth], block.cells([truth]))

        def expert(i: int) -> Any:
            try:
                return self._labels(block, i, name, cells[i])
            except InputError as error:
                faults.append(f"Line {block.lines[i]} of {feed.name}: {error}")
                return None

        self.is_torn = True
        decisions = self.stream.decide_many(rows, expert if cells else None)
        if self._mark is not None:
            self.stream.notes["read"] = self._mark = self._mark.after(block)
        self.is_torn = isinstance(self.output, Path)  # A pipe's reader may leave when it likes.
        outlet.write(block, decisions)
        self.is_torn = False
        if faults:
            raise InputError(faults[0])

    def _intake(self, feed: Feed, pool: Pool) -> Intake:
        stream, names = self.stream, pool.names
        self._truth = None if self.truth is None else find_column(feed.names, self.truth)
        truth = [] if self._truth is None else [names[self._truth]]
        if stream.layout is None:
            features, columns = choose(pool, self.use(Sheet(pool.cells)), [*self.ignore, *truth])
            logger.info("Columns: %s.", columns)
        elif "features" in stream.notes or stream.layout.kind == "table":
            made_in_python = {"numbers": stream.layout.numbers, "texts": stream.layout.texts}
            features = Features(**stream.notes.get("features", made_in_python))
        else:
            raise InputError("The saved stream's columns have no names. Carry it on in Python.")
        unused = [*truth, *self.ignore]
        for name, place in zip(unused, locate(features.names, unused), strict=True):
            if place is not None:
                raise InputError(
                    f"The saved stream learns from the column {name!r}, so that cannot be left "
                    "out or be the truth. Start another stream with a new --state."
                )
        intake = Intake(features, pool, feed.name, lenient=self.lenient)
        if stream.layout is None:
            stream.notes["features"] = asdict(features)
            stream.start(features.layout)
        return intake

    def _parts(
        self, blocks: Iterator[Block | None], intake: Intake, outlet: Outlet
    ) -> Iterator[tuple[Block, Rows]]:
        writable = chain.from_iterable(map(outlet.writable, filter(None, blocks)))
        for block in filter(None, writable):
            size = len(block) if isinstance(self.stream.rule, Online) else _SLOW_ROWS
            for start in range(0, len(block), size):
                yield from intake.read(block[start : start + size])


def sample_table(stream: IWAL) -> pa.Table:
    """Return the answered rows' features, with their numbers, labels and weights."""
    sample = stream.sample()
    table = from_records(sample.X) if len(sample) else pa.table({})
    added = {ID: sample.ids, LABEL: sample.y, "askless_weight": np.round(sample.weights, 6)}
    columns = [*table.columns, *(to_column(values.tolist()) for values in added.values())]
    return pa.table(columns, [*table.column_names, *added])

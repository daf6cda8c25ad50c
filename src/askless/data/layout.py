"""Where a table lies among what people put around it: titles, units, totals and notes."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

import numpy as np
import pyarrow as pa

from askless.arrays import Floats
from askless.data.notation import MISSING, Notation, numbers
from askless.data.tables import ADDED, OWN_PREFIX
from askless.errors import InputError

logger = logging.getLogger("askless")

SAMPLE_ROWS = 60
TAIL_ROWS = 8
_MAX_TITLES = 10
_COLUMNS_JUDGED = 200
_LEAST_SUMMED = 10  # A cell may be the sum of fewer by chance.
_NUMBER = re.compile(r"[^\w#]{0,3}\d[\d\s.,:/'\u2019-]*([eE][+-]?\d+)?\W{0,2}")  # Or a date.
_TOTAL = re.compile(
    r"(grand |sub)?totals?|totale|totaal|total général|sum|summe|suma|gesamt(ergebnis)?|razem|"
    r"итого|合計|合计|总计"
)
_MEANS = ("average", "mean")
# What people write where a number should be: an error, an excuse, or an amount with its unit.
_STAND_IN = re.compile(
    r"#[a-z/0]+[!?]|[+-]?inf(inity)?|n\.?[ad]\.?|tb[acd]|unknown|missing|pending|not \w+|\?+|"
    r"[<>~-]?\d[\d.,]* ?[^\W\d]+"
)
_NO_UNIT = re.compile(r"|[:-]+|[(\[].*[)\]]|units?:?|text", re.IGNORECASE)

Row = tuple[int, list[str]]  # The line on which it starts, and its cells. It is never empty.
Column = Callable[[int], pa.ChunkedArray]  # Gives all the cells below the header, by position.


@dataclass(frozen=True)
class Layout:
    """The columns' names, and the first rows of data, which follow `n_above` other rows.

    `doubt` says what was guessed, if the user may want to overrule it.
    """

    names: list[str]
    n_above: int
    sample: list[list[str]]
    doubt: str = ""
    may_have_totals: bool = True

    def is_totals(self, row: list[str]) -> bool:
        """Tell, from the sample alone, whether the last row sums up the others."""
        filled = [(i, cell.strip()) for i, cell in enumerate(row) if cell.strip()]
        if not self.may_have_totals or not filled or len(self.names) < 2:
            return False
        (place, word), *sums = filled
        above = [cells for cells in self.sample if cells != row]
        return (
            _TOTAL.fullmatch(_caption(word)) is not None
            and word not in _column(above, place)
            and all(_is_number(cell) for _, cell in sums)
            and any(_may_sum(cell, _column(above, i)) for i, cell in sums)
        )

    def n_below(self, last: list[Row], name: str, column: Column) -> int:
        """Count the notes and totals that end a table's last `TAIL_ROWS` rows, and say so."""
        end = len(last)
        first = self.sample[: len(self.sample) // 2]
        if self.may_have_totals and min(map(_n_filled, first), default=0) > 2:
            for i in reversed(range(1, end)):
                if _n_filled(last[i][1]) > 1 or not last[i][1][0].strip():
                    break
                end = i if _is_set_apart(last, i) or self.is_totals(last[i - 1][1]) else end
        has_notes = end < len(last)
        if end and self.may_have_totals:
            row, place = last[end - 1][1], end - 1 - len(last)
            is_bare = len(first) > 1 and _n_filled(row) < min(map(_n_filled, first))
            end -= (
                self.is_totals(row)
                or _is_means(row, place, column)
                or (is_bare and _is_sums(row, place, column))
            )
        if has_notes:
            announce(name, f"the lines from {last[end][0]} on were left out as notes on the table")
        elif end < len(last):
            announce(name, totals_on(last[end][0]))
        return len(last) - end


def _may_sum(cell: str, above: list[str]) -> bool:
    """Tell whether a number is large enough to be the sum, or the count, of a column's cells."""
    for values in _readings(pa.chunked_array([[*above, cell]])):
        known = values[:-1][np.isfinite(values[:-1])]
        if not len(known):
            return bool(values[-1] >= sum(map(bool, above)))
        # Subtotals double a column's sum, and amounts of both signs can add up to anything.
        is_large = known.min() < 0 < known.max() or abs(values[-1]) >= 0.45 * abs(known.sum())
        if is_large and cell not in above:
            return True
    return False


def _is_sums(row: list[str], place: int, column: Column) -> bool:
    """Tell whether a row has only the sums of the cells above it."""
    return all(
        _is_number(cell)
        and any(
            np.count_nonzero(np.nan_to_num(values[:place])) >= _LEAST_SUMMED
            and np.isclose(values[place], np.nansum(values[:place]), rtol=1e-6)
            for values in _readings(column(i))
        )
        for i, cell in enumerate(row)
        if cell.strip()
    )


def _is_means(row: list[str], place: int, column: Column) -> bool:
    """Tell whether a row says that it has the means of the cells above it, and has."""
    (_, word), *means = ((i, cell) for i, cell in enumerate(row) if cell.strip())

    def is_mean(values: Floats) -> bool:
        known = values[:place][np.isfinite(values[:place])]
        return len(known) > 1 and np.isclose(values[place], known.mean(), rtol=0.02)

    return (
        _caption(word) in _MEANS
        and all(_is_number(cell) for _, cell in means)
        and 2 * sum(any(map(is_mean, _readings(column(i)))) for i, _ in means) > len(means)
    )


def _readings(cells: pa.ChunkedArray) -> Iterator[Floats]:
    """Read numbers with each decimal mark, since the file's own is not known yet."""
    for mark in ".,":
        if (values := numbers(cells, Notation(mark), lenient=True)) is not None:
            yield values


def _caption(cell: str) -> str:
    return cell.casefold().strip(": ")


def announce(name: str, doubt: str) -> None:
    if doubt:
        logger.warning(
            "In %s, %s. To overrule that, pass --header LINE, or 0 for no header.", name, doubt
        )


def totals_on(line: int) -> str:
    return f"line {line} was left out as a row of totals"


def has_text(cells: Sequence[str]) -> bool:
    return any(cell.strip() for cell in cells)


def given(rows: list[Row], line: int, name: str) -> Layout:
    """Return the layout whose header is on this line. There is none if that is 0."""
    if not line:
        cells = [cells for _, cells in rows]
        return Layout(_numbered(max(map(len, cells), default=1)), 0, cells, may_have_totals=False)
    for i, (start, names) in enumerate(rows):
        if start == line:
            return Layout(names, i + 1, [cells for _, cells in rows[i + 1 :]], "", False)
    raise InputError(f"No row starts on line {line} of {name}. Give --header the header's line.")


def guess(rows: list[Row], *, is_list: bool = False) -> Layout | None:
    """Find the header among a file's first rows, or return None if they are all like titles."""
    cells = [cells[:_COLUMNS_JUDGED] for _, cells in rows]
    tops = range(min(len(rows), _MAX_TITLES + 1))
    if (at := next((i for i in tops if is_list or not _is_title(rows, i)), None)) is None:
        return None
    for line, row in rows[: len(tops)]:
        if ADDED[0] in row and sum(cell.startswith(OWN_PREFIX) for cell in row) > 1:
            return given(rows, line, "")  # askless wrote this table.
    numeric = _numeric_columns(cells[at + 1 :])
    doubt = ""
    for i in tops[at + 1 :]:
        if _outranks(rows, i, at, numeric):
            at, doubt = i, f"line {rows[i][0]} was taken as the header"

    if at == 1 and not is_list and _is_cut_list(rows, numeric):
        return None

    n_above, names = at + 1, rows[at][1]
    is_data = _is_data(cells[at], cells[at + 1 :], numeric)
    is_doubtful = is_data or _holds_amounts(cells[at], numeric)
    is_adjacent = at > 0 and not _is_set_apart(rows, at)
    is_contested = is_adjacent and len(rows[at - 1][1]) == len(names)
    if is_contested and (is_data or (is_doubtful and _holds_words(cells[at - 1], numeric))):
        n_above, names = at, rows[at - 1][1]  # It has so few names that it looked like a title.
    elif is_data:
        n_above, names = at, _numbered(len(names))
        doubt = f"line {rows[at][0]} looks like data, so the columns are {names[0]} and so on"
    elif is_doubtful:
        doubt = f"line {rows[at][0]} was taken as the header, although it holds numbers"
    elif len(rows) > n_above and _is_units(cells[n_above], cells[n_above + 1 :], numeric):
        doubt = f"line {rows[n_above][0]} was left out as a row of units"
        n_above += 1
    elif is_adjacent:
        doubt = f"line {rows[at][0]} was taken as the header"
    elif _resembles_data(cells[at], cells[at + 1 :]):
        doubt = f"line {rows[at][0]} was taken as the header, although it is like those below"
    return Layout(names, n_above, [cells for _, cells in rows[n_above:]], doubt)


def _is_title(rows: list[Row], i: int) -> bool:
    """A header may end in blanks too, as in `text,label,,,`, but is as full as the rows below."""
    row, below = rows[i][1], [_n_filled(cells) for _, cells in rows[i + 1 :]] or [0]
    n_filled = _n_filled(row)
    is_emptier = n_filled < median_low(below) or n_filled == 1 < below[0]
    is_detail = n_filled == 2 and row[0].endswith(":") and _is_number(row[1])
    is_sparse = not row[-1].strip() and n_filled <= min(2, len(row) / 2)
    return len(row) == 1 or is_detail or (is_sparse and is_emptier)


def _is_cut_list(rows: list[Row], numeric: list[int]) -> bool:
    """Tell whether a word over a table is rather the name of a list whose cells hold commas."""
    (_, first), (_, row) = rows[:2]
    if len(first) > 1 or len(first[0].split()) > 1 or _is_set_apart(rows, 1):
        return False
    is_prose = any(cell.startswith(" ") and len(cell.split()) > 2 for cell in row)
    is_decimal = len(row) == 2 and all(map(_is_number, row))
    return is_decimal or (is_prose and not _holds_words(row, numeric))


def _outranks(rows: list[Row], i: int, at: int, numeric: list[int]) -> bool:
    """Tell whether row `i` is the header, and those from `at` on are details or names of groups."""
    row, above = rows[i][1], [cells for _, cells in rows[at:i]]
    if any(map(_is_number, row)):
        return False
    is_apart = _is_set_apart(rows, i) and i + 1 < len(rows) and not _is_set_apart(rows, i + 1)
    is_remark = all(cells[0].startswith("# ") and len(cells) != len(row) for cells in above)
    if len(row) == 1 and is_apart:
        return i == 1 and len(row[0].split()) < len(above[0][0].split())
    if is_apart and _n_filled(row) > max(map(_n_filled, above)):
        return True
    return is_remark or (_holds_words(row, numeric) and _n_names(row) > max(map(_n_names, above)))


def _is_set_apart(rows: list[Row], i: int) -> bool:
    line, cells = rows[i - 1]
    return rows[i][0] > line + 1 + sum(cell.count("\n") for cell in cells)


def _is_data(row: list[str], below: list[list[str]], numeric: list[int]) -> bool:
    """Tell whether a row is like those below it, in a way that no header is."""
    others = [cells for cells in below if cells != row]
    words = {
        i: x.strip()
        for i, x in enumerate(row)
        if x.strip() and not (i in numeric and _is_number(x))
    }
    levels = [i for i, cell in words.items() if cell in _column(others, i)]
    if any(i not in levels and len(cell.split()) < 6 for i, cell in words.items()):
        return False
    return bool(levels) or _holds_amounts(row, numeric)


def _resembles_data(row: list[str], below: list[list[str]]) -> bool:
    """Tell whether a header could as well be the first row of a file that has none."""
    row = [cell.strip() for cell in row]
    if len(row) == 1:
        return len(row[0].split()) > 3 and not row[0].endswith("?")
    if all(map(str.isdigit, row)):  # Numbers that name columns are in order.
        return row not in (ordered := sorted(row, key=lambda x: (len(x), x)), ordered[::-1])
    others = [cells for cells in below if cells != row]
    recurs = any(cell and _column(others, i).count(cell) > 1 for i, cell in enumerate(row))
    return recurs and any(" " in cell or _is_number(cell) for cell in row)


def _holds_amounts(row: list[str], numeric: list[int]) -> bool:
    """Tell whether a row has numbers unlike the counts, years and wavelengths that name columns."""
    amounts = [row[i].strip() for i in numeric if i < len(row) and _is_number(row[i])]
    is_scale = len(amounts) > 3 and all((len(a), a) < (len(b), b) for a, b in pairwise(amounts))
    is_count = len(set(amounts)) == len(amounts) and all(map(str.isdigit, amounts))
    return not (is_scale or is_count)


def _is_units(row: list[str], below: list[list[str]], numeric: list[int]) -> bool:
    if all(re.fullmatch(r"\s*(:?-{3,}:?)?\s*", cell) for cell in row):  # Markdown's rule.
        return True
    fresh = ["" if cell.strip() in _column(below, i) else cell for i, cell in enumerate(row)]
    return _holds_words(fresh, numeric) and all(
        len(cell) <= 20 if i in numeric else _NO_UNIT.fullmatch(cell.strip())
        for i, cell in enumerate(row)
    )


def _holds_words(row: list[str], numeric: list[int]) -> bool:
    """Tell whether a row has words, and no number, where the others have numbers."""
    cells = [row[i].strip() for i in numeric if i < len(row)]
    return not any(map(_is_number, cells)) and any(
        not _is_missing(cell) and not _STAND_IN.fullmatch(cell.casefold()) for cell in cells
    )


def _numeric_columns(rows: list[list[str]]) -> list[int]:
    lower = rows[min(_MAX_TITLES, len(rows) // 2) :]
    columns = (_column(lower, i) for i in range(max(map(len, lower), default=0)))
    shapes = ([_is_number(x) for x in cells if not _is_missing(x)] for cells in columns)
    return [i for i, shape in enumerate(shapes) if sum(shape) > 0.9 * len(shape)]


def _column(rows: list[list[str]], i: int) -> list[str]:
    return [row[i].strip() for row in rows if i < len(row)]


def _n_filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _n_names(row: list[str]) -> int:
    return len({cell.strip() for cell in row} - {""})


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def _is_missing(cell: str) -> bool:
    return re.match(MISSING, cell.casefold()) is not None


def _numbered(width: int) -> list[str]:
    return [f"column{i + 1}" for i in range(width)]

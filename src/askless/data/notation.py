"""Numbers and dates as people write them.

A column's own cells say how they are meant: 1.234,5 has a decimal comma, and 25/01/2024 has its day
first. Where they could all be read in two ways, the file's `Notation` decides. A few rows may
not show what the whole column does, so a pool that is read in parts first settles each `Style`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askless.arrays import Floats, Ints, Mask
from askless.data import dates
from askless.data.reading import Reading
from askless.data.tables import as_text, is_text, words
from askless.errors import InputError

MISSING = r"^(|na|#?n/a|nan|null|none|\?|-)$"
_STRAY_SHARE = 0.05
_LONGEST = 64  # No number or date takes so many characters.
_SURVEYED_ROWS, _SURVEYED_CELLS, _STRETCHES = 1_000, 100_000, 20
_PLAIN = r"^(-?\d+(\.\d+)?(e[+-]?\d+)?)?$"
_SPELLINGS = {
    decimal: rf"^[+-]?((\d+|[1-9]\d{{0,2}}{groups})([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?$"
    r"|^[+-]?inf(inity)?$"
    for decimal, groups in {".": r"((,\d\d)*([,' ]\d{3})+)", ",": r"([.' ]\d{3})+"}.items()
}
_TIDYING = (
    (r"^([(+-]?)\p{Sc} ?| ?[%\p{Sc}](\)?)$", r"\1\2"),
    (r"^\(([\d.,' ]+)\)$|^([\d.,' ]+)-$", r"-\1\2"),  # As accountants write negatives.
)
_UNIT = r"^(?P<amount>[\d.,' +-]*\d) ?(?P<unit>[a-zμ°ω][a-zμ/]{0,7}[23]?)$"
_FACTORS = {"k", "m", "mn", "b", "bn"}


@dataclass(frozen=True)
class Style:
    """How one column writes its numbers, or its dates."""

    decimal: str = "."
    unit: str = ""
    is_date: bool = False
    day_first: bool | None = None


@dataclass(frozen=True)
class Notation:
    """A file's decimal mark, and whether its dates have the day first. None is unknown.

    A column named in `styles` is read in that style, whatever its cells look like.
    """

    decimal: str | None = "."
    day_first: bool | None = None
    styles: Mapping[str, Style] = field(default_factory=dict, hash=False)

    def over(self, other: "Notation") -> "Notation":
        """Fill in what is unknown."""
        day_first = other.day_first if self.day_first is None else self.day_first
        return Notation(self.decimal or other.decimal, day_first)


USUAL = Notation()


def survey(table: pa.Table, separator: str | None, reading: Reading) -> Notation:
    """Return the notation that the user gave or, failing that, that the table's columns show."""
    texts = _spread(table.select([i for i, cells in enumerate(table.columns) if is_text(cells)]))
    coded = pa.chunked_array(map(as_text, texts.columns), pa.large_string()).combine_chunks()
    coded = coded.dictionary_encode()
    cells = _openings(pa.chunked_array([coded.dictionary]))
    codes = coded.indices.to_numpy().reshape(texts.num_columns, texts.num_rows)

    point, comma = (_matches(_tidied(cells), pattern)[codes] for pattern in _SPELLINGS.values())
    is_numeric = (point | comma | _matches(cells, MISSING)[codes]).sum(axis=1) >= 0.9 * len(texts)
    votes = np.sign((point.sum(axis=1) - comma.sum(axis=1))[is_numeric]).sum()
    # Commas separate cells where they are not the decimal mark.
    unshown = "." if separator in (None, ",") else None
    decimal = "." if votes > 0 else "," if votes < 0 else unshown
    if reading.decimal is not None:
        decimal = "." if reading.decimal in (".", "point") else ","
    return Notation(decimal, reading.dates == "dmy" if reading.dates else dates.order_shown(cells))


def numbers(
    column: pa.ChunkedArray, notation: Notation = USUAL, name: str = "", *, lenient: bool = False
) -> Floats | None:
    """Return the cells as numbers with NaN for empty ones, or None if they are not numbers.

    Dates count microseconds since 1970. A stray note or spreadsheet error among numbers counts as
    an empty cell, and so does any share of them if `lenient`.
    """
    kind = column.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        column = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    elif is_written(kind):
        style = notation.styles.get(name)
        if not style and not lenient and not _has_digits(column):
            return None
        if style == Style() and (values := read_numerals(as_text(column))) is not None:
            return values
        cells, codes = _coded(column)
        if style:
            return _read_as(style, cells)[codes]
        found = _read(cells, np.bincount(codes), notation, name, lenient)
        return None if found is None else found[1][codes]
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy())


def read_numerals(cells: pa.Array) -> Floats | None:
    """Read cells that are all empty or as bare as -12.5, several times faster than any others."""
    if pc.binary_length(pc.ascii_ltrim(cells, "0123456789.-")).to_numpy().any():
        return None
    is_empty = pc.equal(pc.binary_length(cells), 0)
    try:
        return _as_floats(pc.if_else(is_empty, None, cells) if is_empty.true_count else cells)
    except pa.ArrowInvalid:
        return None


def is_written(kind: pa.DataType) -> bool:
    """Tell whether cells of this type hold numbers only as text, if at all."""
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp, pa.types.is_date
    return not any(test(kind) for test in tests)


def style_of(column: pa.ChunkedArray, notation: Notation, name: str) -> Style:
    """Return the style in which the most cells can be read."""
    cells, codes = _coded(column)
    found = _read(cells, np.bincount(codes), notation, name, lenient=True)
    return Style() if found is None else found[0]


def _coded(column: pa.ChunkedArray) -> tuple[pa.Array, Ints]:
    coded = as_text(column).dictionary_encode()
    return coded.dictionary, coded.indices.to_numpy()


def _has_digits(column: pa.ChunkedArray) -> bool:
    """Tell, from a sample, whether a column deserves the work of reading all its cells."""
    cells = _openings(_spread(pa.table([column], [""])).column(0))
    is_short = pc.less(pc.utf8_length(cells), _LONGEST).to_numpy(zero_copy_only=False)
    n_words = np.count_nonzero(~(is_short & _matches(cells, rf"{MISSING}|inf|\d")))
    return bool(n_words <= max(len(cells) / 2, 1))


def _openings(column: pa.ChunkedArray) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(as_text(column))
    return words(pa.chunked_array([pc.utf8_slice_codeunits(trimmed, 0, 2 * _LONGEST)]))


def _read(
    cells: pa.Array, counts: Ints, notation: Notation, name: str, lenient: bool
) -> tuple[Style, Floats] | None:
    """Read distinct cells, each of which occurs so many times."""
    if notation.decimal == "." and (values := _read_plain(cells)) is not None:
        return Style(), values
    cells = words(pa.chunked_array([cells]))
    counts = counts * ~_matches(cells, MISSING)
    best, n_best = (Style(), np.full(len(cells), np.nan)), 0.0
    for style in _styles(cells, counts, notation, name):
        values = _read_words(style, cells)
        if (n_read := float(counts @ ~np.isnan(values))) >= (1 - _STRAY_SHARE) * counts.sum():
            return style, values
        if n_read > n_best:
            best, n_best = (style, values), n_read
    return best if lenient else None


def _styles(cells: pa.Array, counts: Ints, notation: Notation, name: str) -> Iterator[Style]:
    yield Style(_decimal_mark(cells, counts, notation.decimal, name))
    shown = dates.order_shown(cells)
    yield Style(is_date=True, day_first=notation.day_first if shown is None else shown)
    units = set(pc.struct_field(pc.extract_regex(cells, _UNIT), "unit").drop_null().to_pylist())
    is_factor = units <= _FACTORS and _matches(cells, r"[1-9][\d.,]*$").any()  # 5k beside 900.
    if len(units) == 1 and not is_factor:  # As in 12 kg and 9 kg.
        amounts = _without(unit := units.pop(), cells)
        yield Style(_decimal_mark(amounts, counts, notation.decimal, name), unit)


def _read_as(style: Style, cells: pa.Array) -> Floats:
    if style == Style() and (values := _read_plain(cells)) is not None:
        return values
    return _read_words(style, words(pa.chunked_array([cells])))


def _read_plain(cells: pa.Array) -> Floats | None:
    is_plain = _matches(cells, _PLAIN).all()
    return _as_floats(pc.if_else(pc.equal(cells, ""), None, cells)) if is_plain else None


def _read_words(style: Style, cells: pa.Array) -> Floats:
    if style.is_date:
        return dates.read(cells, style.day_first)
    cells = _tidied(_without(style.unit, cells) if style.unit else cells)
    digits = pc.if_else(_matches(cells, _SPELLINGS[style.decimal]), cells, None)
    digits = pc.replace_substring_regex(digits, "[,' ]" if style.decimal == "." else "[.' ]", "")
    return _as_floats(pc.replace_substring(digits, ",", "."))


def _without(unit: str, cells: pa.Array) -> pa.Array:
    parts = pc.extract_regex(cells, _UNIT)
    has_unit = pc.equal(pc.struct_field(parts, "unit"), unit).fill_null(False)
    return pc.if_else(has_unit, pc.struct_field(parts, "amount"), cells)


def _decimal_mark(cells: pa.Array, counts: Ints, decimal: str | None, name: str) -> str:
    cells = _tidied(cells)
    fits = {mark: _matches(cells, pattern) for mark, pattern in _SPELLINGS.items()}
    n_point, n_comma = (counts @ fit for fit in fits.values())
    mark = "." if n_point > n_comma else "," if n_point < n_comma else decimal
    if mark is None and n_point >= (1 - _STRAY_SHARE) * counts.sum():
        _require_one_meaning(cells.filter(fits["."] & fits[","]), name)
    return mark or "."


def _require_one_meaning(cells: pa.Array, name: str) -> None:
    """Refuse 1.234 beside 950. Beside 5.678 alone it is harmless, as only the unit is in doubt."""
    has_mark = _matches(cells, "[.,]")
    if has_mark.any() and _matches(cells.filter(~has_mark), "[1-9]").any():
        raise InputError(
            f"In column {name!r}, {cells.filter(has_mark)[0]} could be a fraction or thousands. "
            "Name the decimal mark with --decimal point or --decimal comma "
            "(decimal= in askless.read)."
        )


def _tidied(cells: pa.Array) -> pa.Array:
    for pattern, replacement in _TIDYING:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def _spread(table: pa.Table) -> pa.Table:
    """Return a few stretches of rows from all over a table, which may be sorted."""
    n_rows = min(_SURVEYED_ROWS, _SURVEYED_CELLS // max(table.num_columns, 1))
    if len(table) <= n_rows or n_rows < _STRETCHES:
        return table.slice(0, n_rows)
    starts = range(0, len(table), len(table) // _STRETCHES)
    return pa.concat_tables(table.slice(start, n_rows // _STRETCHES) for start in starts)


def _matches(cells: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False))


def _as_floats(cells: pa.Array) -> Floats:
    return np.asarray(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))

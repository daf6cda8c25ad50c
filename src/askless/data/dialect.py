"""How a delimited file is written, worked out from its first bytes, and its rows one by one."""

import codecs
import csv
import io
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import chardet
import pyarrow as pa

from askless.data import layout, limits
from askless.data.layout import SAMPLE_ROWS, Layout, Row, has_text
from askless.data.reading import Reading
from askless.data.tables import as_one_cell
from askless.errors import InputError

logger = logging.getLogger("askless")

HEAD_BYTES = 2_000_000
_ENCODING_BYTES = 200_000
FENCE = re.compile(r"\s*(```|~~~)\w*\s*")
_SEPARATORS = ",;\t|"
_UTF8 = "utf-8-sig"
_ENCODINGS = ("utf-16-le", "utf-16-be", "cp1252")
_LATIN = ("cp1252", "cp1250", "cp1254", "cp1257")  # Western, Central European, Turkish, Baltic.
_SURE = 0.1  # chardet's confidence in a sentence is above this, and in a few names below.
_BLANK = Layout([""], 0, [])
_CURE = "Save it as UTF-8, or name its encoding with --encoding (encoding= in askless.read)"


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """The rows of data start after `n_lines`. In a list, a separator is just a character."""

    encoding: str
    separator: str
    layout: Layout = _BLANK
    n_lines: int = 0
    is_list: bool = False
    skips_spaces: bool = False
    has_quotes: bool = True

    @property
    def names(self) -> list[str]:
        return self.layout.names

    @property
    def may_lack_quotes(self) -> bool:
        """In tab-separated files and plain lists, a quote is often just a character."""
        return self.has_quotes and (self.is_list or self.separator == "\t")


class QuoteError(InputError):
    """A quote is stray or unclosed."""


def as_utf8(content: bytes, name: str, reading: Reading) -> bytes:
    """Return a whole text file in UTF-8, without the marks that Windows puts at its ends."""
    if reading.encoding or b"\0" in content[:4] or not _is_utf8(content):
        encoding = encoding_of(content, name, reading)
        try:
            content = content.decode(encoding).encode()
        except UnicodeError:
            cause = f"{name} is not {encoding.removesuffix('-sig')} throughout"
            raise InputError(f"{cause}. {_CURE}.") from None
    return content.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")


def unfenced(text: str) -> str:
    """Blank out the Markdown fence around a text that was copied from a page or a chat."""
    if not (opening := re.match(rf"{FENCE.pattern}?(?=[\r\n])", text)):
        return text
    return text[opening.end() :].rstrip().removesuffix(opening[1])


def encoding_of(content: bytes, name: str, reading: Reading) -> str:
    """Tell UTF-8, UTF-16 and Windows-1252 apart, and refuse what is none of them.

    An encoding that was named gives way to Unicode, since a file may since have been saved again.
    """
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-32" if content.startswith(codecs.BOM_UTF32_LE) else "utf-16"
    is_wide = b"\0" in content[:4]
    if not is_wide and content.isascii():
        return reading.encoding or _UTF8
    try:
        if not is_wide:
            codecs.getincrementaldecoder("utf-8")().decode(content)
            return _UTF8
    except UnicodeDecodeError as error:
        if not reading.encoding and _is_mostly_utf8(content):
            line = 1 + content.count(b"\n", 0, error.start)
            raise InputError(
                f"{name} is in UTF-8, but line {line} is not. Type that line's accents again."
            ) from None
        content = content[max(0, error.start - _ENCODING_BYTES // 2) :]
    if reading.encoding:
        return reading.encoding
    sample = content[:_ENCODING_BYTES]
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or _UTF8
    if "16" not in encoding:
        _require_western(sample, name)
    return encoding


def _require_western(sample: bytes, name: str) -> None:
    # Western words have an accent here and there. Those of other scripts have nothing else.
    runs = list(map(len, re.findall(rb"[\x80-\xff]+", sample)))
    is_latin = sum(n for n in runs if n > 2) <= sum(runs) / 2
    # Turkish has the bytes of Icelandic's ý and þ, but none of its other accents.
    letters = set(sample.decode("cp1252", "ignore"))
    latin = _LATIN[1:] if letters & set("ýþ") and not letters & set("áíóú") else _LATIN
    found = chardet.detect(sample, include_encodings=latin if is_latin else None)
    likeliest = found["encoding"] or "cp1252"
    if is_latin and sample.decode(likeliest, "replace") == sample.decode("cp1252", "replace"):
        return
    if not is_latin or found["confidence"] >= _SURE:
        raise InputError(f"{name} is neither Unicode nor Western. {_CURE}: perhaps {likeliest}.")
    logger.warning("%s is read as Windows-1252, but may be %s. %s.", name, likeliest, _CURE)


def _is_utf8(content: bytes) -> bool:
    try:
        as_one_cell(content).cast(pa.large_string())
    except pa.ArrowInvalid:
        return False
    return True


def _is_mostly_utf8(content: bytes) -> bool:
    text = content.decode(errors="replace")
    return 2 * text.count("\ufffd") < len(text) - len(text.encode("ascii", "ignore"))


def sniff(head: bytes, name: str, reading: Reading, *, is_whole: bool = False) -> Dialect:
    """Work out a dialect. Unless `head` is the whole file, its last line may be cut short."""
    csv.field_size_limit(2**31 - 1)
    encoding = encoding_of(head, name, reading)
    text = head.decode(encoding, errors="replace").removeprefix("\ufeff")
    lines = list(islice(io.StringIO(text, newline=""), 100_000))
    if not is_whole and len(lines) > 1 and not lines[-1].endswith(("\n", "\r")):
        del lines[-1]
    hint = re.fullmatch(r'"?sep=([ -~\t])"?\s*', lines[0]) if lines else None
    stated = {"tab": "\t", r"\t": "\t"}.get(reading.separator or "", reading.separator)
    stated = stated or (hint and hint[1])
    if hint or (lines and FENCE.fullmatch(lines[0])):
        lines[0] = "\n"

    best, best_score = None, (0.0, 0, 0)
    for separator in stated or _SEPARATORS:
        for skips_spaces in (False, True) if f'{separator} "' in text[:100_000] else (False,):
            dialect = Dialect(encoding=encoding, separator=separator, skips_spaces=skips_spaces)
            found = _laid_out(dialect, lines, name, reading)
            if found and (score := _score(found, is_stated=bool(stated))) > best_score:
                best, best_score = found, score
    plain = Dialect(encoding=encoding, separator=stated or ",", is_list=True)
    best = best or _laid_out(plain, lines, name, reading) or plain
    limits.check_shape(name, 0, len(best.names))
    return replace(best, has_quotes=not (best.may_lack_quotes and _has_stray_quote(best, lines)))


def rows(
    lines: Iterable[str], dialect: Dialect, name: str, first: int | None = None
) -> Iterator[Row]:
    """Yield the rows of data, as wide as the header, given all a file's lines with their ends.

    With `first`, the lines are only rows of data, and start on that line of the file.
    """
    width = len(dialect.names)
    if first is None:
        lines, first = islice(lines, dialect.n_lines, None), 1 + dialect.n_lines
    for line, cells in _parsed(lines, dialect, name, first, strict=True):
        if len(cells) == 1 and FENCE.fullmatch(cells[0]):
            continue
        if len(cells) > width and has_text(cells[width:]):
            raise InputError(
                f"Line {line} of {name} has {len(cells)} cells, but the header has {width}. "
                f"Put quotes around any cell that contains {dialect.separator!r}, or correct the "
                "guess with --header LINE or --separator."
            )
        if len(cells) != width:  # Spreadsheets drop trailing empty cells.
            cells = cells[:width] + [""] * (width - len(cells))
        yield line, cells


def _parsed(
    lines: Iterable[str], dialect: Dialect, name: str, first: int = 1, *, strict: bool = False
) -> Iterator[Row]:
    reader = csv.reader(
        lines,
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.has_quotes else csv.QUOTE_NONE,
        skipinitialspace=dialect.skips_spaces,
        strict=strict,
    )
    line = first
    try:
        for cells in reader:
            if has_text(cells):
                yield line, [dialect.separator.join(cells)] if dialect.is_list else cells
            line = first + reader.line_num
    except csv.Error:
        raise QuoteError(
            f"{name} has a stray or unclosed quote in the row that starts on line {line}. "
            'Put the whole cell in quotes, and write each quote inside it as "".'
        ) from None


def _laid_out(dialect: Dialect, lines: list[str], name: str, reading: Reading) -> Dialect | None:
    top = list(islice(_parsed(lines, dialect, name), SAMPLE_ROWS + (reading.header or 0)))
    top = [row for row in top if len(row[1]) > 1 or not FENCE.fullmatch(row[1][0])]
    if reading.header is None:
        found = layout.guess(top, is_list=dialect.is_list)
    else:
        found = layout.given(top, reading.header, name)
    if found is None or (len(found.names) < 2 and not dialect.is_list):
        return None
    n_lines = top[found.n_above][0] - 1 if found.sample else len(lines)
    return replace(dialect, layout=found, n_lines=n_lines)


def _score(dialect: Dialect, *, is_stated: bool) -> tuple[float, int, int]:
    """Prefer the separator under which most rows are as wide as the header."""
    found, width = dialect.layout, len(dialect.names)
    fits = [len(row) >= width and not has_text(row[width:]) for row in found.sample]
    fit = sum(fits) / (len(fits) or 1)
    # One column of sentences, some with commas, must not pass for a title over a table.
    is_ragged = all(len(row) > 1 and not has_text(row[width:]) for row in found.sample)
    is_possible = is_stated or fit >= 0.9 or found.n_above == 1 or (is_ragged and width > 2)
    return (fit + 1, -found.n_above, width) if is_possible else (0.0, 0, 0)


def _has_stray_quote(dialect: Dialect, lines: list[str]) -> bool:
    """Look for text after a closing quote. The sample may well end inside a quoted cell."""
    for ending in ("", '"'):
        try:
            for _ in _parsed(chain(lines[:1_000], [ending]), dialect, "", strict=True):
                pass
        except QuoteError:
            continue
        return False
    return True

"""What the user may say about how a file is read. It imports no numerical library."""

import codecs
from dataclasses import asdict, dataclass, replace
from typing import Any

from askless.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Each of these is worked out from the file unless it is given."""

    sheet: str | None = None
    """The worksheet of a workbook, by name or by number from 1."""
    header: int | None = None
    """The line that names the columns, or 0 if none does. Every row below it is then data."""
    separator: str | None = None
    """The character between cells, or tab."""
    encoding: str | None = None
    """The encoding of a text file that is not Unicode, like cp1250 or shift_jis."""
    decimal: str | None = None
    """The decimal mark, point or comma, where 1.234 could be read in two ways."""
    dates: str | None = None
    """dmy or mdy, where 01/02/2024 could be read in two ways."""

    def __post_init__(self) -> None:
        if self.header is not None and not (isinstance(self.header, int) and self.header >= 0):
            raise _bad("header", self.header, "Give the number of a line, or 0 for no header.")
        if self.separator not in (None, "tab", r"\t") and not _can_separate(str(self.separator)):
            raise _bad("separator", self.separator, "Give one character, like ';', or tab.")
        if self.decimal not in (None, "point", "comma", ".", ","):
            raise _bad("decimal", self.decimal, "Give point or comma.")
        if self.dates not in (None, "dmy", "mdy"):
            raise _bad("dates", self.dates, "Give dmy for the day first, or mdy for the month.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, UnicodeError):
            raise _bad("encoding", self.encoding, "Give a name like utf-8 or cp1250.") from None

    @property
    def said(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def over(self, earlier: "Reading") -> "Reading":
        """Fill in what was said before."""
        return replace(earlier, **self.said)


def _can_separate(mark: str) -> bool:
    return len(mark) == 1 and mark.isascii() and mark not in '"\r\n\0'


def _bad(option: str, value: object, cure: str) -> InputError:
    return InputError(f"--{option} ({option}= in askless.read) cannot be {value!r}. {cure}")

"""Reading what a person wrote in a sheet, after a spreadsheet has had its way with it."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from askless.data.formulas import unescape
from askless.data.pool import Pool
from askless.data.sheet import Sheet
from askless.data.tables import (
    OWN_PREFIX,
    as_text,
    cell_text,
    find_column,
    locate,
    with_distinct_names,
)
from askless.errors import InputError
from askless.log.classes import UNSURE
from askless.log.comparisons import TIE
from askless.project.catalogue import Catalogue, loosely
from askless.sheets.tokens import LABEL, NOTE, QUESTION

VERDICTS = {"A": True, "B": False, "level": TIE}
_TIES = {"=", "tie", "same", "equal"}
_UNSURE = {"?", UNSURE.value, "can't tell", "can\N{RIGHT SINGLE QUOTATION MARK}t tell"}
_WHOLE = re.compile(r"([+-]?\d{1,15})(?:[.,]0{1,2})?")  # 1,000 is not 1.


@dataclass(frozen=True)
class Reply:
    """One line of a sheet. `label` and `note` are "" where nothing was written."""

    line: int
    token: str
    label: str
    note: str


def read_replies(sheet: Sheet, name: str) -> list[Reply]:
    table, names = sheet.table, sheet.table.column_names
    if missing := [column for column in (QUESTION, LABEL) if locate(names, [column]) == [None]]:
        raise InputError(
            f"{name} has no column {missing[0]}. "
            "Use a sheet that `askless ask` wrote, and keep its header."
        )

    def cells(column: str) -> list[str]:
        if locate(names, [column]) == [None]:
            return [""] * table.num_rows
        return [x.strip() for x in as_text(table.column(find_column(names, column))).to_pylist()]

    lines = sheet.lines or range(1, table.num_rows + 1)
    return list(map(Reply, lines, cells(QUESTION), cells(LABEL), map(unescape, cells(NOTE))))


def meaning(catalogue: Catalogue, cell: str) -> tuple[Any, bool]:
    """Return the answer that a cell stands for, and whether that is a new class."""
    typed = " ".join(unescape(cell).split())
    for spelling in (cell, typed):
        if (value := catalogue.spelled(spelling)) is not None:
            return value, False
    if loosely(typed) in _UNSURE:
        return UNSURE, False
    if (whole := _WHOLE.fullmatch(typed)) is None:
        return typed, True
    # A spreadsheet turns 007 into 7, and pandas turns 1 into 1.0.
    numbers = ((entry.value, _WHOLE.fullmatch(str(entry.value))) for entry in catalogue.entries())
    same = [value for value, number in numbers if number and int(number[1]) == int(whole[1])]
    return (same[0], False) if len(same) == 1 else (whole[1], True)


def verdict(cell: str) -> Any:
    """Return the answer to a comparison that a cell stands for, or None."""
    typed = loosely(unescape(cell))
    if typed in _UNSURE | _TIES:
        return TIE if typed in _TIES else UNSURE
    return next((value for name, value in VERDICTS.items() if loosely(name) == typed), None)


def displaced(
    sheet: Sheet, positions: list[int | None], pool: Pool
) -> tuple[str, list[int]] | None:
    """Find a column whose cells have traded places, and return it with their rows in the sheet.

    Spreadsheets rewrite dates, round numbers and lose accents, so a cell that differs from the data
    proves nothing. Only sorting makes most of the cells that differ turn up on each other's lines.
    """
    table = with_distinct_names(sheet.table)
    lines = {row: at for row, at in enumerate(positions) if at is not None}
    asked = pool.take(np.array([*lines.values()], np.intp))
    expected = {row: asked.values(i) for i, row in enumerate(lines)}
    for name, column in zip(pool.names, locate(table.column_names, pool.names), strict=True):
        if column is None or name.startswith(OWN_PREFIX):
            continue
        cells = table.column(column).to_pylist()
        pairs = {row: (_gist(cells[row]), _gist(values[name])) for row, values in expected.items()}
        differing = {row: pair for row, pair in pairs.items() if pair[0] != pair[1]}
        seen, due = (Counter(pair[i] for pair in differing.values()) for i in (0, 1))
        n_traded = (seen & due).total()
        if n_traded >= 2 and n_traded > len(differing) / 2:
            return name, list(differing)
    return None


def _gist(cell: object) -> str:
    text = loosely(unescape(cell_text(cell)))
    try:
        return f"{float(text.replace(',', '.')):.12g}"
    except ValueError:
        return text

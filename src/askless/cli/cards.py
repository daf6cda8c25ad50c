"""Rows and classes laid out as plain lines of text."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from askless.cli.output import harmless
from askless.data import images
from askless.data.columns import Role
from askless.data.tables import cell_text

_SHORT = 30  # Longer cells get lines of their own.
_MARGIN = "  | "  # It sets a row's text apart from anything that askless says.


def shown(values: Mapping[str, Any], roles: Mapping[str, Role], folder: Path) -> dict[str, Any]:
    """Keep the columns that have these roles, and turn the names of images into paths."""
    return {
        name: images.locate(cell, folder) if roles[name] is Role.IMAGE and cell else cell
        for name, cell in values.items()
        if name in roles
    }


def row(values: Mapping[str, Any], width: int) -> list[str]:
    """Lay out short cells side by side, then long ones, which end up nearest to the prompt."""
    short, long = [], []
    for name, value in values.items():
        if isinstance(value, Path):  # Unbroken, so that a terminal can open it on a click.
            long.append(harmless(f"  {name}: {value}"))
            continue
        text = cell_text(value).strip()
        if len(text) <= _SHORT and "\n" not in text:
            short.append(f"{name}: {text}")
            continue
        long.append(f"  {name}:")
        for line in text.expandtabs(4).splitlines():
            wrapped = textwrap.wrap(harmless(line), width - len(_MARGIN)) or [""]
            long += [_MARGIN + part for part in wrapped]
    return [*grid(short, width), *long]


def pair(
    first: Mapping[str, Any], second: Mapping[str, Any], heads: list[str], width: int
) -> list[str]:
    """Lay out two rows side by side, a column of the data to a line.

    >>> print(*pair({"age": 31}, {"age": 7}, ["A", "B"], 30), sep="\\n")
          | A  | B
      age | 31 | 7
    """
    table = [["", *heads], *([x, cell_text(first[x]), cell_text(second[x])] for x in first)]
    table = [[harmless(" ".join(cell.split())) for cell in cells] for cells in table]
    name, *values = (max(1, *map(len, cells)) for cells in zip(*table, strict=True))
    name = min(name, width // 3 - 3)
    widths = [name, *(min(n, (width - name) // 2 - 4) for n in values)]
    lines = []
    for cells in table:
        for parts in zip_longest(*map(textwrap.wrap, cells, widths), fillvalue=""):
            lines.append(f"  {' | '.join(map(str.ljust, parts, widths))}".rstrip())
    return lines


def grid(items: Sequence[str], width: int) -> list[str]:
    """Lay out items in as many aligned columns as fit.

    >>> grid(["a", "bb", "c"], 12)
    ['  a    bb', '  c']
    """
    items = list(map(harmless, items))
    cell = max(map(len, items), default=0) + 3
    n = max(1, (width + 1) // cell)
    lines = ("".join(x.ljust(cell) for x in items[i : i + n]) for i in range(0, len(items), n))
    return [f"  {line.rstrip()}" for line in lines]

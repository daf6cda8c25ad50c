"""Rows and classes laid out as plain lines of text."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from askless.cli.output import harmless
from askless.data.columns import OWN_PREFIX
from askless.data.tables import cell_text

_SHORT = 30  # Longer cells get lines of their own.
_MARGIN = "  | "  # It sets a row's text apart from anything that askless says.


def row(values: Mapping[str, Any], width: int) -> list[str]:
    """Lay out short cells side by side, then long ones, which end up nearest to the prompt."""
    short, long = [], []
    for name, value in values.items():
        if name.startswith(OWN_PREFIX):
            continue  # The labels in an earlier export would sway the expert.
        text = cell_text(value).strip()
        if len(text) <= _SHORT and "\n" not in text:
            short.append(f"{name}: {text}")
            continue
        long.append(f"  {name}:")
        for line in text.expandtabs(4).splitlines():
            wrapped = textwrap.wrap(harmless(line), width - len(_MARGIN)) or [""]
            long += [_MARGIN + part for part in wrapped]
    return [*grid(short, width), *long]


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

"""Shares such as 5%: read exactly, and shown without overstating them. Counts, too."""

import math
from collections.abc import Callable
from fractions import Fraction

from askless.errors import InputError

Share = float | str | Fraction


def parse_share(value: Share, name: str) -> Fraction:
    """Read 0.05 or "5%" as exactly 1/20.

    >>> parse_share(0.05, "max_error") == parse_share("5%", "max_error") == Fraction(1, 20)
    True
    """
    text = str(value).strip()
    number = text.removesuffix("%").strip().replace(",", ".")
    try:
        share = Fraction(number) / (100 if text.endswith("%") else 1)
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{name} is {text!r}, not a share. Write it like 5% or 0.05.") from None
    if 1 <= share < 100 and not text.endswith("%"):
        raise InputError(
            f"{name} {text} could mean {text}% or {percent(share)}. "
            f"Write {text}% or {float(share / 100):g}."
        )
    if not 0 < share < 1:
        raise InputError(f"{name} is {text}. Give a share above 0% and below 100%.")
    return share


def percent(share: float | Fraction, rounding: Callable[[Fraction], int] = math.ceil) -> str:
    """Show a share to two decimals. It rounds up, so that a bound stays true.

    >>> percent(0.05), percent(0.048712)
    ('5%', '4.88%')
    """
    return f"{rounding(Fraction(str(share)) * 10_000) / 100:g}%"


def counted(n: int, noun: str) -> str:
    """Put a number before its noun.

    >>> counted(1, "row"), counted(1200, "row"), counted(2, "class")
    ('1 row', '1,200 rows', '2 classes')
    """
    return f"{n:,} {noun}" + ("" if n == 1 else "es" if noun.endswith("s") else "s")

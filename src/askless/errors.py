"""The errors that askless raises on purpose. Each message names a cause and a cure."""

import difflib
from collections.abc import Iterable


class AsklessError(Exception):
    """Something that the user can put right."""


class InputError(AsklessError, ValueError):
    """The data, an option or an answer cannot be used as given."""


class ProjectError(AsklessError):
    """The project file cannot be opened or saved. What it held is unharmed."""


class EstimatorError(AsklessError):
    """The user's own estimator failed. Its error is this one's cause.

    From `label`, `answers` holds the answers given so far, in the form that `answers=` takes.
    """

    answers: dict[int, object]


def require_expert(expert: object) -> None:
    if not callable(expert):
        raise InputError(
            "The expert must be a function from a row's position to its class. "
            "For labels that you have, pass `lambda row: y[row]`."
        )


def suggest(typed: str, known: Iterable[str]) -> str:
    """Say which of the `known` names the user may have meant."""
    names = list(known)
    if close := difflib.get_close_matches(typed, names, n=1):
        return f"Did you mean {close[0]!r}?"
    more = ", ..." if len(names) > 12 else ""
    return f"Choose from {', '.join(map(repr, names[:12]))}{more}."

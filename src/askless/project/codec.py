"""Events as they are stored: a type, JSON for the small fields, and .npz for the arrays."""

import io
import json
from dataclasses import fields
from fractions import Fraction
from typing import Any, get_args

import numpy as np

from askless.errors import InputError
from askless.log.events import Event, Kind, Named

_TYPES = {kind.__name__: kind for kind in get_args(Event)}
_FRACTIONS = ("max_error", "confidence", "default_max_error", "share_of_delta")


def encode(event: Event) -> tuple[str, str, bytes | None]:
    if isinstance(event, Named) and not isinstance(event.value, str | int | float):
        raise InputError(
            f"A project cannot store the class {event.value!r}. Use a string, number or boolean."
        )
    values = {field.name: getattr(event, field.name) for field in fields(event)}
    arrays = {name: values.pop(name) for name in list(values) if np.ndim(values[name])}
    return type(event).__name__, json.dumps(values, default=str), pack(arrays) if arrays else None


def decode(kind: str, text: str, packed: bytes | None) -> Event:
    values = json.loads(text)
    values.update({name: Fraction(values[name]) for name in _FRACTIONS if values.get(name)})
    if "min_recall" in values:
        values["min_recall"] = {int(i): Fraction(x) for i, x in values["min_recall"].items()}
    if "kind" in values:
        values["kind"] = Kind(values["kind"])
    event: Event = _TYPES[kind](**values, **(unpack(packed) if packed else {}))
    return event


def pack(arrays: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack(packed: bytes) -> dict[str, np.ndarray]:
    with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
        return dict(arrays)

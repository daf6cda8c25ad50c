"""What the page sends and receives."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from askless.errors import InputError
from askless.log.comparisons import TIE

T = TypeVar("T")
Json = dict[str, Any]
VERDICTS = {"first": True, "second": False, "tie": TIE}


class Form:
    """The fields of one request, checked as they are read."""

    def __init__(self, body: bytes) -> None:
        try:
            self._fields: Json = dict(json.loads(body).items())
            # Half of a surrogate pair is valid JSON, but could be neither saved nor exported.
            json.dumps(self._fields, ensure_ascii=False).encode()
        except (ValueError, AttributeError):
            raise InputError("The request could not be read. Reload the page.") from None

    def get(self, name: str, kind: type[T]) -> T | None:
        return None if self._fields.get(name) is None else self.need(name, kind)

    def need(self, name: str, kind: type[T]) -> T:
        if type(value := self._fields.get(name)) is not kind:
            raise InputError(f"The request lacks a proper {name!r}. Reload the page.")
        return value


Handler = Callable[[Form], Json]

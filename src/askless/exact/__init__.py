"""Where two classes are parted by a linear rule: prove every label from few questions."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from askless.exact.finite import GreedySplitter
    from askless.exact.job import label
    from askless.exact.reliable import ReliableClassifier
    from askless.log.premise import Exact

__all__ = ["Exact", "GreedySplitter", "ReliableClassifier", "label"]

# Names load on first use: the maths lies below the labeler, and `label` above it.
_MODULES = {
    "Exact": "log.premise",
    "GreedySplitter": "exact.finite",
    "ReliableClassifier": "exact.reliable",
    "label": "exact.job",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'askless.exact' has no attribute {name!r}")
    return getattr(importlib.import_module(f"askless.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

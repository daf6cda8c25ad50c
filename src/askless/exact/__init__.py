"""Where two classes are parted by a linear rule: prove every label from few questions."""

from typing import TYPE_CHECKING

from askless.lazy import loader

if TYPE_CHECKING:
    from askless.exact.finite import GreedySplitter
    from askless.exact.job import label
    from askless.exact.reliable import ReliableClassifier
    from askless.log.premise import Exact

__all__ = ["Exact", "GreedySplitter", "ReliableClassifier", "label"]

# Names load on first use: the maths lies below the labeler, and `label` above it.
_HOMES = {
    "Exact": "log.premise",
    "GreedySplitter": "exact.finite",
    "ReliableClassifier": "exact.reliable",
    "label": "exact.job",
}
__getattr__ = loader(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__

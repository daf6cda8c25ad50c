"""Label every row with few answers from an expert, and bound how many labels are wrong."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from askless import exact, stream
    from askless.audit.certificate import Certificate
    from askless.data.entry import Sheet, read
    from askless.errors import AsklessError, EstimatorError, InputError, ProjectError
    from askless.estimators.cotraining import CoTrainingClassifier
    from askless.estimators.hybrid import HybridClassifier
    from askless.job.progress import Progress
    from askless.job.questions import Question
    from askless.job.result import Model, Result
    from askless.labeler import Labeler
    from askless.log.classes import UNSURE
    from askless.log.comparisons import TIE
    from askless.runner import ExpertError, finish, label

__version__ = "0.1.0"
__all__ = [
    "TIE",
    "UNSURE",
    "AsklessError",
    "Certificate",
    "CoTrainingClassifier",
    "EstimatorError",
    "ExpertError",
    "HybridClassifier",
    "InputError",
    "Labeler",
    "Model",
    "Progress",
    "ProjectError",
    "Question",
    "Result",
    "Sheet",
    "exact",
    "finish",
    "label",
    "read",
    "stream",
]

# Names load on first use, so that `askless --help` imports no numerical library.
_MODULES = (
    "errors",
    "log.classes",
    "log.comparisons",
    "data.entry",
    "audit.certificate",
    "job.result",
    "labeler",
    "runner",
)
_ESTIMATORS = {"CoTrainingClassifier": "cotraining", "HybridClassifier": "hybrid"}


def __getattr__(name: str) -> Any:
    if name in ("exact", "stream"):
        return importlib.import_module(f"askless.{name}")
    modules = [f"estimators.{_ESTIMATORS[name]}"] if name in _ESTIMATORS else _MODULES
    for module in modules if name in __all__ else ():
        if found := getattr(importlib.import_module(f"askless.{module}"), name, None):
            return found
    raise AttributeError(f"module 'askless' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

"""Label every row with few answers from an expert, and bound how many labels are wrong."""

from typing import TYPE_CHECKING

from askless.lazy import loader

if TYPE_CHECKING:
    from askless import exact, stream
    from askless.audit.certificate import Certificate
    from askless.data.entry import read
    from askless.data.sheet import Sheet
    from askless.errors import AsklessError, EstimatorError, InputError, ProjectError
    from askless.estimators.cotraining import CoTrainingClassifier
    from askless.estimators.hybrid import HybridClassifier
    from askless.job.progress import Progress
    from askless.job.questions import Question
    from askless.job.result import Model, Result
    from askless.job.writing import write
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
    "write",
]

# Names load on first use, so that `askless --help` imports no numerical library.
_HOMES = {
    "TIE": "log.comparisons",
    "UNSURE": "log.classes",
    "AsklessError": "errors",
    "Certificate": "audit.certificate",
    "CoTrainingClassifier": "estimators.cotraining",
    "EstimatorError": "errors",
    "ExpertError": "runner",
    "HybridClassifier": "estimators.hybrid",
    "InputError": "errors",
    "Labeler": "labeler",
    "Model": "job.result",
    "Progress": "job.progress",
    "ProjectError": "errors",
    "Question": "job.questions",
    "Result": "job.result",
    "Sheet": "data.sheet",
    "exact": "exact",
    "finish": "runner",
    "label": "runner",
    "read": "data.entry",
    "stream": "stream",
    "write": "job.writing",
}
__getattr__ = loader(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__

"""What became of the labels made elsewhere, and which classes they take for which."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from askless.job.result import Result

_MAX_CONFUSIONS = 15


@dataclass(frozen=True)
class Confusion:
    predicted: str
    answered: str
    n_rows: int
    n_checked: int  # All the answered rows with that prediction.


@dataclass(frozen=True, kw_only=True)
class Review:
    """The first five counts sum to the rows that had a prediction."""

    n_confirmed: int  # By the expert.
    n_corrected: int
    n_kept: int  # Without an answer.
    n_overruled: int
    n_unsure: int
    n_missing: int
    confusions: list[Confusion]  # The commonest first.
    n_other_confusions: int


def review(result: Result) -> Review | None:
    log, order = result.job.log, result.job.opened.order
    if log.predicted is None:
        return None
    said, source = log.predicted.labels, result.source[order]
    is_same, is_given = result.labels[order] == log.classes.decode(said), said >= 0
    by_expert, by_model = (is_given & (source == name) for name in ("expert", "model"))

    rows, answers = log.answers()
    pairs = np.c_[said[rows], answers][by_expert[rows]].tolist()
    n_checked = Counter(predicted for predicted, _ in pairs)
    mistakes = Counter((predicted, answer) for predicted, answer in pairs if predicted != answer)
    names = log.classes.values
    return Review(
        n_confirmed=int((by_expert & is_same).sum()),
        n_corrected=mistakes.total(),
        n_kept=int((by_model & is_same).sum()),
        n_overruled=int((by_model & ~is_same).sum()),
        n_unsure=int((is_given & ~by_expert & ~by_model).sum()),
        n_missing=int((~is_given).sum()),
        confusions=[
            Confusion(str(names[predicted]), str(names[answer]), n, n_checked[predicted])
            for (predicted, answer), n in mistakes.most_common(_MAX_CONFUSIONS)
        ],
        n_other_confusions=max(0, len(mistakes) - _MAX_CONFUSIONS),
    )

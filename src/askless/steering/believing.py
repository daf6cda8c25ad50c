"""One belief from all that a log holds: answers, labels made elsewhere, and comparisons."""

import numpy as np
from scipy.special import logit

from askless.arrays import Floats, Ints
from askless.log import Log
from askless.log.events import Predicted
from askless.models.belief import UNSEEN_POCKETS, Belief, Learned, seen_share
from askless.models.learner import Blend
from askless.models.vetting import Vetted, Vetting
from askless.select.pivot import Verdicts
from askless.select.screening import nearness
from askless.steering import scanning
from askless.steering.workshop import Tools, Workshop

_SURE = 0.002  # No class is taken to be less likely than this, on the features' word.
_AGREEMENT = 0.75  # Two models often err alike, so it says less when they agree than when not.


def lessons(log: Log) -> tuple[Ints, Ints]:
    """Return the rows and answers to fit on: the expert's, then those that comparisons imply."""
    (rows, answers), (compared, verdicts) = told(log), Verdicts(log).lessons()
    return np.append(rows, compared), np.append(answers, verdicts)


def told(log: Log) -> tuple[Ints, Ints]:
    """Return the rows and their answers, with those known beforehand in no particular order.

    Members learn from the first so many, and labels that a user brings may be sorted by class.
    """
    rows, answers = log.lessons()
    order = np.arange(len(rows))
    np.random.default_rng(0).shuffle(order[: len(rows) - log.n_answers])
    return rows[order], answers[order]


def believe(log: Log, workshop: Workshop, growth: float = 0) -> Belief:
    """Fit on the log's answers, and label every row. This has no effect on later questions.

    That is slow on a large pool. There, a fit stands until the answers have grown by `growth`.
    """
    rows, answers = lessons(log)
    if (predicted := log.predicted) is not None and not (workshop.has_features and len(rows)):
        rows, answers = log.answers()
        vetting = Vetting(predicted.labels, predicted.levels, rows, answers)
        return Vetted(vetting, rows, answers, log.target.reserved)
    if workshop.working_set(log).is_whole:
        return learn(log, workshop.tools(log))
    return scanning.scan(log, workshop, told(log), growth)


def learn(log: Log, tools: Tools, earlier: Belief | None = None) -> Belief:
    """Fit on a log whose rows are the working set's. Given an `earlier` belief, it may be rough."""
    (rows, answers), predicted = lessons(log), log.predicted
    blend = tools.learner.fit(
        rows, answers, earlier.blend if earlier else None, tools.working.is_gauge
    )
    if predicted is None:
        classes, proba = blend.classes, blend.proba * seen_share(answers)
    else:
        classes, proba = _weigh_predictions(predicted, blend, rows, answers)
    belief = Learned(classes, proba, rows, answers, tools.copies, log.n_rows, log.target.reserved)
    belief.blend = blend
    for label in log.target.min_recall.keys() & set(answers.tolist()):
        members = rows[answers == label]
        belief.nearness[label] = nearness(tools.learner.pool, members)[: log.n_rows]
    return belief


def revise(belief: Belief, log: Log) -> Belief:
    """Add what comparisons have said of single rows. That needs no fit."""
    verdicts = Verdicts(log)
    rows, chance = verdicts.chances()
    if len(rows) and isinstance(belief, Learned):
        return belief.revised(rows, verdicts.positive, chance)
    return belief


def _weigh_predictions(
    predicted: Predicted, blend: Blend, rows: Ints, answers: Ints
) -> tuple[Ints, Floats]:
    """Let the features say how likely each prediction is, and what the row is otherwise."""
    learned = blend.proba.copy()
    learned[:, rows] = blend.held_out(rows)
    n_examples = learned.shape[1] - len(predicted.labels)
    said = np.pad(predicted.labels, (0, n_examples), constant_values=-1)
    levels, everyone = np.pad(predicted.levels, (0, n_examples)), np.arange(len(said))

    column = np.searchsorted(blend.classes, said).clip(max=len(blend.classes) - 1)
    # The features' word on a class counts for as much as they have seen of it, and of any other.
    n_seen = np.unique(answers, return_counts=True)[1][column] * (blend.classes[column] == said)
    n_seen[rows] -= said[rows] == answers
    n_seen = np.minimum(n_seen, len(rows) - n_seen)
    doubt = 1 - learned[column, everyone].clip(_SURE, 1 - _SURE)
    clue = logit(doubt) * n_seen / (n_seen + 1)
    clues = np.c_[_AGREEMENT * np.minimum(clue, 0), np.maximum(clue, 0)]
    vetting = Vetting(said, levels, rows, answers, clues)

    proba = np.full((len(vetting.classes), len(said)), 0.5 / (len(rows) + 1) ** 2, np.float32)
    proba[np.searchsorted(vetting.classes, blend.classes)] += learned
    proba *= np.sqrt(vetting.instead.T.astype(np.float32))[:, vetting.columns]
    proba *= (vetting.risk / proba.sum(axis=0)).astype(np.float32)
    proba[vetting.columns, everyone] += 1 - vetting.risk
    return vetting.classes, proba * np.float32(1 - UNSEEN_POCKETS / (len(rows) + 1))

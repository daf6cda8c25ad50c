"""The fast rule: an online logistic model that asks where its mind would be easy to change.

The model is a softmax whose weights have a covariance Σ for each class: full among the numbers and
the first hashed features to be met, diagonal among the rest. An answer of importance h moves the
weights along Σx, as far as h gradient steps of vanishing size would, so the margin m goes to the
m' that solves m' + e^m' = m + e^m + h·xᵀΣx. However large h is, that never overshoots.

Forcing the model to flip a prediction would raise its loss by about G = m² / xᵀΣx. At row t, with
b = C₀·ln(t + 1)/t, it asks for certain if G <= √b + b, and otherwise with the probability P that
solves G = √(b/P) + b/P. G is measured against its recent mean, so that one C₀ suits any data.

References
----------
Beygelzimer, Hsu, Langford and Zhang (2010), "Agnostic active learning without constraints".
Karampatziakis and Langford (2011), "Online importance weight aware updates".
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from askless.arrays import Floats, Ints
from askless.compiled import compiled
from askless.stream.coin import N_ROWS, blind_wish, toss
from askless.stream.rows import Rows
from askless.stream.rule import Learner, Stop, require_positive, weight_cap
from askless.stream.sample import Answer
from askless.stream.tokens import N_KEYS

_C0 = 1.8
_PRIOR_SPREAD = 3.0  # Of the log-odds that all the numbers add together.
_FULL_KEYS, _MAX_FULL, _MAX_SLOTS = 128, 1024, 2**18
_SURE = 200.0
_SETTLED = 50_000  # Rows.
_NEGLIGIBLE = 1e-3
_WILD = 30.0  # Standard deviations.
_EAGERNESS, _N_CLASSES, _N_SLOTS, _N_ANSWERS, _N_JUDGED, _MEAN_GAP = range(6)
_COUNT, _MEAN, _SQUARES, _DISTANCES, _SCALE, _SQUASH, _REACH = range(7)
_ARRAYS = ("dials", "moments", "slot_of", "weights", "gains", "spread")


@dataclass(frozen=True)
class Online:
    """The default rule. Doubling `eagerness` about doubles the questions above the floor.

    With `cap_weights`, an answer that was unlikely to be asked for cannot swamp a young model. The
    cap rises with the answers. `IWAL.error` and `IWAL.sample` always use the full weights.
    """

    eagerness: float = 1.0
    cap_weights: bool = True

    def __post_init__(self) -> None:
        require_positive("eagerness", self.eagerness)


@dataclass(kw_only=True)
class OnlineLearner(Learner):
    """Slot 0 is the intercept. The numbers follow, then hashed features as answers bring them."""

    rule: Online

    def __post_init__(self) -> None:
        n_numbers, has_keys = self.layout.n_numbers, self.layout.has_keys
        n_full = min(1 + n_numbers + _FULL_KEYS * has_keys, _MAX_FULL)
        n_full += -n_full % 16  # Whole vector registers.
        self.state = self.state or {
            "dials": np.array([min(self.rule.eagerness, 1e9), 0, 1 + n_numbers, 0, 0, 0], float),
            "moments": np.vstack([np.zeros((_REACH, n_numbers)), np.full(n_numbers, np.inf)]),
            "slot_of": np.zeros(N_KEYS * has_keys, np.int32),
            "weights": np.zeros((max(n_full, 1 + n_numbers), 2)),
            "gains": np.zeros((max(n_full, 1 + n_numbers), 2)),  # Diagonal Σ is 1 / (1 + gain).
            "spread": np.tile(np.eye(n_full), (2, 1, 1)),
        }

    @cached_property
    def _arrays(self) -> tuple[Any, ...]:
        return tuple(self.state[name] for name in _ARRAYS)

    def advance(self, rows: Rows, start: int, out: Ints) -> Stop:
        return _advance(self.coin, start, out, rows[0], rows[1], rows[2], rows[3], *self._arrays)

    def learn(self, answer: Answer) -> None:
        numbers, starts, keys, values, _ = self.layout.join([answer.row])
        dials = self._arrays[0]
        if len(keys) or self.n_classes != dials.item(_N_CLASSES):
            self._make_room(len(keys))
        dials[_N_ANSWERS] = n_answers = dials.item(_N_ANSWERS) + 1
        weight = min(answer.weight, weight_cap(n_answers) if self.rule.cap_weights else math.inf)
        _learn(answer.label, weight, numbers, starts, keys, values, *self._arrays)

    def probabilities(self, rows: Rows) -> Floats:
        return _probabilities(*rows[:4], *self._arrays[:4])

    def _make_room(self, n_keys: int) -> None:
        dials, (n_slots, n_columns) = self.state["dials"], self.state["weights"].shape
        needed = min(int(dials[_N_SLOTS]) + n_keys, self.layout.n_numbers + _MAX_SLOTS)
        if needed > n_slots or self.n_classes > n_columns:
            self._grow(needed * (needed > n_slots), n_columns // 2 * (self.n_classes > n_columns))
        dials[_N_CLASSES] = self.n_classes

    def _grow(self, more_slots: int, more_classes: int) -> None:
        for name in ("weights", "gains"):
            self.state[name] = np.pad(self.state[name], ((0, more_slots), (0, more_classes)))
        fresh = np.tile(np.eye(self.state["spread"].shape[1]), (more_classes, 1, 1))
        self.state["spread"] = np.concatenate([self.state["spread"], fresh])
        self.__dict__.pop("_arrays", None)


@compiled
def _advance(
    coin: Ints, start: int, out: Ints, numbers: Floats, starts: Ints, keys: Ints, values: Floats,
    dials: Floats, moments: Floats, slot_of: Ints, weights: Floats, gains: Floats, spread: Floats,
) -> Stop:  # fmt: skip
    slots, x = _room(numbers, keys)
    scores, pull = np.empty(int(dials[_N_CLASSES])), np.empty(spread.shape[1])
    for i in range(start, len(numbers)):
        # Scales change ever more slowly, so they are looked after ever less often.
        if coin[N_ROWS] < _SETTLED or coin[N_ROWS] % 17 == 0:
            _observe(numbers, i, moments)
            if coin[N_ROWS] < 256 or coin[N_ROWS] % 16 == 0:
                _settle(moments)
        best, wish = len(scores) - 1, 1.0
        if len(scores) < 2:
            wish = blind_wish(coin)
        else:
            n, unseen = _gather(numbers, starts, keys, values, i, moments, slot_of, slots, x)
            best, second = _score(weights, slots, x, n, scores)
            doubt = unseen + _doubt(spread, gains, best, slots, x, numbers.shape[1], n, pull)
            # Two classes have had the same updates, so they have the same Σ.
            if len(scores) == 2:
                doubt *= 2
            else:
                doubt += unseen + _doubt(spread, gains, second, slots, x, numbers.shape[1], n, pull)
            gap = (scores[best] - scores[second]) ** 2 / max(doubt, 1e-12)
            dials[_N_JUDGED] += 1
            dials[_MEAN_GAP] += (gap - dials[_MEAN_GAP]) * 10 / (dials[_N_JUDGED] + 9)
            # The power 3/4 and the cap leave a surer model asking about a smaller share of rows.
            root, t = math.sqrt(1 + min(dials[_MEAN_GAP], _SURE)), coin[N_ROWS] + 1
            slack = _C0 * dials[_EAGERNESS] ** 4 * math.log(t + 1) / t
            slack *= min(1.0, _SETTLED / t) ** 2  # By now, the floor alone brings many answers.
            wish = threshold(gap / (root * math.sqrt(root)), slack)
        level, ask = toss(coin, wish)
        out[i, 0], out[i, 1] = best, level
        if ask:
            break
    return i, best, level, ask


@compiled
def threshold(gap: float, slack: float) -> float:
    """Return the P that solves gap = √(slack/P) + slack/P, or 1 if that is less."""
    return min(1.0, slack * ((1 + math.sqrt(1 + 4 * gap)) / max(2 * gap, 1e-100)) ** 2)


@compiled
def moved_margin(margin: float, effort: float) -> float:
    """Return the m that solves m + e^m = margin + e^margin + effort."""
    if margin > 30:
        return margin
    goal = margin + math.exp(margin) + effort
    moved = math.log(goal) if goal > 1 else goal  # Above the root, whence Newton's steps are safe.
    for _ in range(8):
        moved -= (moved + math.exp(moved) - goal) / (1 + math.exp(moved))
    return moved


@compiled
def _learn(
    label: int, weight: float, numbers: Floats, starts: Ints, keys: Ints, values: Floats,
    dials: Floats, moments: Floats, slot_of: Ints, weights: Floats, gains: Floats, spread: Floats,
) -> None:  # fmt: skip
    for key in keys:
        if not slot_of[key]:
            is_full = dials[_N_SLOTS] == numbers.shape[1] + _MAX_SLOTS
            shared = numbers.shape[1] + 1 + _FULL_KEYS + key % (_MAX_SLOTS // 2)
            slot_of[key] = shared if is_full else dials[_N_SLOTS]
            dials[_N_SLOTS] += not is_full
    n_classes, n_full = max(int(dials[_N_CLASSES]), 2), spread.shape[1]
    slots, x = _room(numbers, keys)
    n, _ = _gather(numbers, starts, keys, values, 0, moments, slot_of, slots, x)
    shares, doubts, pulls = np.empty(n_classes), np.zeros(n_classes), np.empty((n_classes, n_full))
    _score(weights, slots, x, n, shares)
    own, shares[label] = shares[label], -np.inf
    margin = own - _softmax(shares)
    shares[label] = -1  # Now minus the gradient of the margin in the scores.
    doubt = 1e-12
    for c in range(n_classes):
        if abs(shares[c]) > _NEGLIGIBLE:
            doubts[c] = _doubt(spread, gains, c, slots, x, numbers.shape[1], n, pulls[c])
            doubt += shares[c] ** 2 * doubts[c]
    moved = moved_margin(margin, weight * doubt)

    for c in range(n_classes):
        if abs(shares[c]) <= _NEGLIGIBLE:
            continue
        step, chance = shares[c] * (margin - moved) / doubt, abs(shares[c]) / (1 + math.exp(margin))
        curvature = weight * chance * (1 - chance)
        for a in range(n):
            if slots[a] >= n_full:
                weights[slots[a], c] += step * x[a] / (1 + gains[slots[a], c])
                gains[slots[a], c] += curvature * x[a] ** 2
        shrink = curvature / (1 + curvature * doubts[c])
        for j in range(n_full):
            weights[j, c] += step * pulls[c, j]
            along = shrink * pulls[c, j]
            for k in range(n_full):
                spread[c, j, k] -= along * pulls[c, k]


@compiled
def _probabilities(
    numbers: Floats, starts: Ints, keys: Ints, values: Floats,
    dials: Floats, moments: Floats, slot_of: Ints, weights: Floats,
) -> Floats:  # fmt: skip
    scores = np.empty((len(numbers), int(dials[_N_CLASSES])))
    slots, x = _room(numbers, keys)
    for i in range(len(numbers)):
        n, _ = _gather(numbers, starts, keys, values, i, moments, slot_of, slots, x)
        _score(weights, slots, x, n, scores[i])
        _softmax(scores[i])
    return scores


@compiled
def _room(numbers: Floats, keys: Ints) -> tuple[Any, Floats]:
    """Return arrays that can hold the slots and values of any row."""
    size = 1 + numbers.shape[1] + min(len(keys), N_KEYS)
    slots = np.empty(size, np.uint32)
    for j in range(1 + numbers.shape[1]):
        slots[j] = j
    return slots, np.empty(size)


@compiled
def _observe(numbers: Floats, i: int, moments: Floats) -> None:
    """Update each column's mean and spreads, as Welford does. One wild value cannot spoil them."""
    for j in range(numbers.shape[1]):
        is_filled, reach = numbers[i, j] == numbers[i, j], moments[_REACH, j]
        off = min(max(numbers[i, j] - moments[_MEAN, j], -reach), reach) if is_filled else 0.0
        moments[_COUNT, j] += 1.0 if is_filled else 0.0
        step = off / max(moments[_COUNT, j], 1.0)
        moments[_MEAN, j] += step
        moments[_SQUARES, j] += off * (off - step)
        moments[_DISTANCES, j] += abs(off - step)


@compiled
def _settle(moments: Floats) -> None:
    """Work out how each column is scaled, and how far its tails are pulled in."""
    for j in range(moments.shape[1]):
        if moments[_SQUARES, j] > 0:
            deviation = math.sqrt(moments[_SQUARES, j] / moments[_COUNT, j])
            moments[_SCALE, j] = 1 / deviation
            moments[_REACH, j] = _WILD * deviation if moments[_COUNT, j] > _WILD else np.inf
            # This is 0.8 on a bell curve, which stays as it is, and far less with a long tail.
            evenness = moments[_DISTANCES, j] / moments[_COUNT, j] / deviation
            moments[_SQUASH, j] = min(max(5 * (0.6 - evenness), 0.0), 1.0)


@compiled
def _gather(
    numbers: Floats, starts: Ints, keys: Ints, values: Floats, i: int,
    moments: Floats, slot_of: Ints, slots: Ints, x: Floats,
) -> tuple[int, float]:  # fmt: skip
    """Fill in a row's features. Return their number, and the squares of those without a slot."""
    width = numbers.shape[1]
    x[0], scale, unseen = 1.0, _PRIOR_SPREAD / math.sqrt(width), 0.0
    for j in range(width):
        z = (numbers[i, j] - moments[_MEAN, j]) * moments[_SCALE, j]
        z = min(max(z, -_WILD), _WILD) if z == z else 0.0
        x[j + 1] = scale * z / math.sqrt(1 + moments[_SQUASH, j] * abs(z))
    n = width + 1
    if len(keys):
        for a in range(starts[i], min(starts[i + 1], starts[i] + N_KEYS)):
            slots[n], x[n] = slot_of[keys[a]], values[a]
            unseen += 0.0 if slots[n] else values[a] ** 2
            n += slots[n] > 0
    return n, unseen


@compiled
def _score(weights: Floats, slots: Ints, x: Floats, n: int, scores: Floats) -> tuple[int, int]:
    """Fill in the scores, and return the two classes that lead."""
    best, second = 0, 1
    for c in range(len(scores)):
        even, odd = weights[slots[n - 1], c] * x[n - 1] if n % 2 else 0.0, 0.0  # Neither sum waits.
        for a in range(n // 2):
            even += weights[slots[2 * a], c] * x[2 * a]
            odd += weights[slots[2 * a + 1], c] * x[2 * a + 1]
        scores[c] = score = even + odd
        if score > scores[best]:
            best, second = c, best
        elif c > 1 and score > scores[second]:
            second = c
    return best, second


@compiled
def _doubt(
    spread: Floats, gains: Floats, c: int, slots: Ints, x: Floats, width: int, n: int, pull: Floats
) -> float:
    """Return xᵀΣx for class `c`, and leave the full part of Σx in `pull`."""
    n_full, doubt = len(pull), 0.0
    for j in range(n_full):
        pull[j] = 0.0
    a = 0
    while a + 3 < min(1 + width, n_full):  # The numbers go four at a time, which is twice as fast.
        x0, x1, x2, x3 = x[a], x[a + 1], x[a + 2], x[a + 3]
        for j in range(n_full):
            first = x0 * spread[c, a, j] + x1 * spread[c, a + 1, j]
            pull[j] += first + (x2 * spread[c, a + 2, j] + x3 * spread[c, a + 3, j])
        a += 4
    for b in range(a, n):
        slot, value = slots[b], x[b]
        if slot < n_full:
            for j in range(n_full):
                pull[j] += value * spread[c, slot, j]
    for b in range(0, a, 4):
        first = x[b] * pull[b] + x[b + 1] * pull[b + 1]
        doubt += first + (x[b + 2] * pull[b + 2] + x[b + 3] * pull[b + 3])
    for b in range(a, n):
        doubt += x[b] * (pull[slots[b]] if slots[b] < n_full else x[b] / (1 + gains[slots[b], c]))
    return doubt


@compiled
def _softmax(scores: Floats) -> float:
    """Turn scores into probabilities in place, and return the log of the sum of exponentials."""
    top, total = -np.inf, 0.0
    for score in scores:
        top = max(top, score)
    for c in range(len(scores)):
        scores[c] = math.exp(scores[c] - top)
        total += scores[c]
    for c in range(len(scores)):
        scores[c] /= total
    return top + math.log(total)

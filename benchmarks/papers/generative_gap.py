"""When a generative learner needs far more examples, when fewer, and when no number is enough.

python -m benchmarks.papers.generative_gap

The first two panels use a family with the properties that Long, Servedio and Simon prove. A task is
two strings r and s of d random bits. An example is, with equal chances, the mark that carries r
(positive), the mark that carries s (negative), or a random index i, labelled r_i xor s_i. Each
class holds one mark, which alone says nothing of any index.
"""

from fractions import Fraction
from functools import partial
from itertools import accumulate

import numpy as np
from scipy import sparse, stats
from sklearn.base import BaseEstimator, ClassifierMixin

from askless import HybridClassifier
from askless.models.bayes import MultinomialBayes
from askless.models.logistic import TunedLogistic
from benchmarks.papers import learning_curves as curves
from benchmarks.papers import plots
from benchmarks.papers.learning_curves import BAYES, HYBRID, LOGISTIC, STYLES

GOAL = 0.05
N_BITS = (8, 16, 32, 64, 128, 256)
N_TASKS = 40
SIZES = np.geomspace(4, 1024, 9).round().astype(int)


class MarkReader(ClassifierMixin, BaseEstimator):
    """The discriminative learner: it takes a mark from each class, and combines their bits."""

    def fit(self, X, y):
        marks = np.unique(X[X[:, :2].sum(axis=1) > 0].toarray(), axis=0)
        n_bits = X.shape[1] // 2 - 1
        self.rule_ = np.concatenate([[1, 0], marks[:, -n_bits:].sum(axis=0) % 2, np.zeros(n_bits)])
        return self

    def predict(self, X):
        return (X @ self.rule_).astype(int)


LEARNERS = {
    "naive Bayes": lambda X, y, new: MultinomialBayes(X, np.eye(2)[y]).scores(new).argmax(axis=1),
    "logistic regression": lambda X, y, new: TunedLogistic(X, y, 2).scores(new).argmax(axis=1),
    "mark reader": lambda X, y, new: MarkReader().fit(X, y).predict(new),
    "hybrid of naive Bayes and mark reader": lambda X, y, new: (
        HybridClassifier(discriminative=MarkReader()).fit(X, y).predict(new)
    ),
}


def task(n_bits: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the two strings, then the labels and the chances of the marks and the indices."""
    strings = rng.integers(2, size=(2, n_bits))
    labels = np.append([1, 0], strings[0] ^ strings[1])
    return strings, labels, np.append([1, 1], np.full(n_bits, 1 / n_bits)) / 3


def error_in_bits(learner, n_bits: int, size: int, rng: np.random.Generator) -> float:
    """A row says which mark or index it is, and a mark's further columns hold its string."""
    strings, labels, chances = task(n_bits, rng)
    X = sparse.csr_array(np.hstack([np.eye(n_bits + 2), np.pad(strings, [(0, n_bits), (0, 0)])]))
    while not np.ptp(labels[seen := rng.choice(len(labels), size, p=chances)]):
        continue
    return chances @ (learner(X[seen], labels[seen], X) != labels)


def error_in_plane(n_digits: int, n_bits: int, size: int, rng: np.random.Generator) -> float:
    """A mark is the point (class, 0.b₁b₂b₃...), read to `n_digits` binary places.

    The learner recalls the points that it has seen, and decodes the others from the two marks.
    With no digits it is the best generative learner: a point mass on each example of a class.
    """
    strings, labels, chances = task(n_bits, rng)
    heights = [Fraction(int("".join(map(str, bits)), 2), 2**n_bits) for bits in strings]
    seen = rng.choice(len(labels), size, p=chances)
    guesses = np.zeros_like(labels)
    if 0 in seen and 1 in seen:
        r, s = (int(height * 2**n_digits) for height in heights)
        decoded = [(r ^ s) >> (n_digits - 1 - i) & 1 for i in range(min(n_bits, n_digits))]
        guesses[2 : 2 + len(decoded)] = decoded
    guesses[seen] = labels[seen]
    return chances @ (guesses != labels)


def examples_needed(error, n_bits: int, rng: np.random.Generator) -> int:
    """Return the first size, in steps of about a fifth, whose mean error meets the goal."""
    for size in dict.fromkeys(round(2 ** (step / 4)) for step in range(4, 60)):
        totals = accumulate(error(n_bits, size, rng) for _ in range(N_TASKS))
        if all(total <= GOAL * N_TASKS for total in totals):
            return size
    raise RuntimeError("The learner never met the goal.")


def draw_needs(panel, title: str, errors: dict, colors, rng: np.random.Generator) -> None:
    print(f"\n| {title} | {' | '.join(f'd = {n}' for n in N_BITS)} |\n|---|{'--:|' * len(N_BITS)}")
    # Markers shrink, so that curves which coincide can both be seen.
    for (name, error), color, size in zip(errors.items(), colors, (11, 7, 7, 4), strict=True):
        needs = [examples_needed(error, n_bits, rng) for n_bits in N_BITS]
        print(f"| {name} | {' | '.join(map(str, needs))} |", flush=True)
        panel.loglog(N_BITS, needs, "o-", color=color, markersize=size, label=name)
    panel.set_title(title, fontsize=10)
    panel.set(xlabel="bits d", ylabel=f"examples for {GOAL:.0%} error")
    panel.set_xticks(N_BITS, N_BITS)
    panel.minorticks_off()
    panel.legend(frameon=False, fontsize=8)


def independent(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Naive Bayes's own model, in 50 dimensions. The best error is Φ(-2)."""
    return rng.standard_normal((len(y), 50)) + (2 * y - 1)[:, None] * 2 / np.sqrt(50)


def repeated(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Two equally good columns, one given nine times. The best error is Φ(-√2).

    Naive Bayes weighs them 9 to 1, so its error tends to Φ(-10 / √82).
    """
    return np.repeat(rng.standard_normal((len(y), 2)) + (2 * y - 1)[:, None], [9, 1], axis=1)


def draw_case(panel, title: str, draw, limits: list[float], rng: np.random.Generator) -> None:
    found = curves.synthetic_curves(draw, SIZES, N_TASKS, rng)
    curves.draw_curves(panel, SIZES, found, title)
    for limit in limits:
        panel.axhline(100 * stats.norm.cdf(-limit), color="black", linewidth=0.6, linestyle=":")
    panel.set(xscale="log", xlabel="labelled rows", ylabel="test error, %")
    panel.legend(frameon=False, fontsize=8)
    print(f"\n| {title} | {' | '.join(map(str, SIZES[::2]))} |\n|---|{'--:|' * len(SIZES[::2])}")
    for style, curve in zip(STYLES, found, strict=True):
        print(f"| {style['label']} | {' | '.join(f'{100 * e:.1f}' for e in curve[::2])} |")


def main() -> None:
    rng = np.random.default_rng(0)
    figure, panels = plots.panels(2, 2, height=3.6)
    bayes, logistic, hybrid = (STYLES[i]["color"] for i in (BAYES, LOGISTIC, HYBRID))

    in_bits = {name: partial(error_in_bits, learner) for name, learner in LEARNERS.items()}
    draw_needs(panels[0], "two marks, as bits", in_bits, [bayes, logistic, plots.RED, hybrid], rng)
    digits = {
        "generative": 0,
        "mark reader, 10 binary places": 10,
        "mark reader, 53 binary places": 53,
        "mark reader, exact numbers": max(N_BITS),
    }
    in_plane = {name: partial(error_in_plane, n_digits) for name, n_digits in digits.items()}
    colors = [bayes, plots.GREY, "black", plots.RED]
    draw_needs(panels[1], "two marks, as points in the plane", in_plane, colors, rng)
    draw_case(panels[2], "independent columns", independent, [2], rng)
    draw_case(panels[3], "a repeated column", repeated, [np.sqrt(2), 10 / np.sqrt(82)], rng)
    plots.save(figure, "generative-gap")


if __name__ == "__main__":
    main()

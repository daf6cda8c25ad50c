"""How the point where logistic regression overtakes naive Bayes moves with the dimension.

python -m benchmarks.papers.crossing
"""

from functools import partial

import numpy as np

from benchmarks.papers import learning_curves as curves
from benchmarks.papers import plots
from benchmarks.papers.learning_curves import BAYES, LOGISTIC, PAPER, STYLES

WIDTHS = (4, 8, 16, 32, 64)
SHOWN_WIDTH = 32
SIZES = np.geomspace(4, 1024, 13).round().astype(int)
N_REPEATS = 40


def related_pairs(width: int, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pairs with correlation 0.6, of which one tells the class. No limit depends on the width."""
    first, second = rng.standard_normal((2, len(y), width // 2))
    signal = (2 * y - 1)[:, None] / np.sqrt(width // 2)
    return np.hstack([first + signal, 0.6 * first + 0.8 * second])


def common_noise(width: int, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """All columns share some noise, and half tell the class, each as well at any width."""
    X = rng.standard_normal((len(y), width)) + 0.5 * rng.standard_normal((len(y), 1))
    X[:, ::2] += 0.5 * (2 * y - 1)[:, None]
    return X


def main() -> None:
    rng = np.random.default_rng(0)
    figure, panels = plots.panels(2, 2)
    print(f"| data | overtaken by | {' | '.join(f'd = {width}' for width in WIDTHS)} |")
    print("|---|---|" + "--:|" * len(WIDTHS))
    for draw, left, right in zip(
        (related_pairs, common_noise), panels[::2], panels[1::2], strict=True
    ):
        name = draw.__name__.replace("_", " ")
        found = {
            w: curves.synthetic_curves(partial(draw, w), SIZES, N_REPEATS, rng) for w in WIDTHS
        }
        curves.draw_curves(left, SIZES, found[SHOWN_WIDTH], f"{name}, d = {SHOWN_WIDTH}")
        left.set(xscale="log", xlabel="labelled rows", ylabel="test error, %")
        for learner in (PAPER, LOGISTIC):
            sizes = [curves.crossing(SIZES, each[BAYES], each[learner]) for each in found.values()]
            right.plot(WIDTHS, sizes, marker="o", **STYLES[learner])
            cells = " | ".join(f"{size:.0f}" for size in sizes)
            print(f"| {name} | {STYLES[learner]['label']} | {cells} |", flush=True)
        right.set_title(f"{name}: where naive Bayes is overtaken", fontsize=10)
        right.set(xlabel="dimension d", ylabel="labelled rows", xticks=WIDTHS, ylim=(0, None))
    panels[0].legend(frameon=False)
    plots.save(figure, "crossing")


if __name__ == "__main__":
    main()

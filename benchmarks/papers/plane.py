"""Exact mode at work in the plane.

python -m benchmarks.papers.plane
"""

import numpy as np

from askless.exact.inquiry import Inquiry
from benchmarks import exact
from benchmarks.papers import plots

COLOURS = np.array(["#cccccc", plots.BLUE, plots.ORANGE])  # Indexed by sign.


def main() -> None:
    X = exact.pool_rng(0).uniform(-1, 1, (1500, 2))
    scores = X @ [1, 1.6] - 0.4
    answers = list(exact.solve(X, scores, seed=0).answers.items())
    figure, panels = plots.panels(1, 5, height=2.5)
    for panel, n in zip(panels, (4, 7, 10, 14, len(answers)), strict=True):
        inquiry = Inquiry(X, compare_cost=1, seed=0)
        for query, yes in answers[:n]:
            inquiry.tell(query, yes)
            if query.other is None:
                panel.scatter(
                    *X[query.row], s=30, color="black", marker="+" if yes else "_", zorder=3
                )
            else:
                panel.plot(*X[[query.row, query.other]].T, color="black", linewidth=0.7)
        signs = inquiry.signs()
        panel.scatter(*X.T, s=4, color=COLOURS[signs], linewidths=0)
        panel.set_title(f"{n} answers: {np.count_nonzero(signs):,} settled", fontsize=10)
        panel.set(aspect="equal")
        panel.axis("off")
    plots.save(figure, "exact-plane")


if __name__ == "__main__":
    main()

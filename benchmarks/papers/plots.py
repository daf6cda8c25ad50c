"""Figures in one style, saved where the docs show them."""

from pathlib import Path

from matplotlib.figure import Figure

IMAGES = Path(__file__).parents[2] / "docs" / "images"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#777777"


def panels(n_rows: int, n_columns: int, width: float = 11, height: float = 3.2):
    """Return a figure and its axes in reading order. `height` is for one row, in inches."""
    figure = Figure(figsize=(width, height * n_rows), layout="constrained")
    axes = figure.subplots(n_rows, n_columns, squeeze=False).ravel()
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def save(figure: Figure, name: str) -> None:
    figure.savefig(path := IMAGES / f"{name}.png", dpi=100)
    print(f"Drew {path}")

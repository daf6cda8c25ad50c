"""A job's progress, as the page's panel shows it."""

import math

from askless.job import advice
from askless.job.progress import Progress
from askless.shares import percent
from askless.web.form import Json


def in_words(progress: Progress) -> Json:
    def left(target: float, n: int) -> str | None:
        is_met = progress.bound is not None and progress.bound <= target
        return None if is_met else advice.roughly(n)

    figure, unit = _figure(progress)
    return {
        "phase": progress.phase,
        "figure": figure,
        "unit": unit,
        "standing": advice.standing(progress),
        "interval": advice.error_interval(progress),
        "price": advice.price(progress),
        "advice": advice.advice(progress),
        "is_searching": progress.is_searching,
        "confused": progress.confused and [str(value) for value in progress.confused],
        "target": percent(progress.max_error) if progress.max_error else None,
        "goal": advice.target(progress),
        "sought": [[str(x.label), f"{100 * x.min_recall:g}%"] for x in progress.sought],
        "abstains": progress.n_certified is not None,
        "n_abstained": progress.n_abstained,
        "confidence": percent(progress.confidence, math.floor),
        "is_met": progress.is_met,
        "n_rows": progress.n_rows,
        "is_exact": progress.is_exact,
        "has_predictions": progress.has_predictions,
        "compares": progress.compares,
        "finding": progress.finding,
        "n_answers": progress.n_answers,
        "n_comparisons": progress.n_comparisons,
        "n_left": progress.n_left,
        "left": progress.n_left and advice.roughly(progress.n_left),
        "max_answers": progress.max_answers,
        "forecasts": list({percent(x): left(x, n) for x, n in progress.forecasts if x}.items()),
    }


def hold_up(task: tuple[str, int, int] | None) -> str | None:
    """Name the long work that the next question waits for, and say how far it is."""
    if task is None:
        return None
    name, n_done, n_in_all = task
    return f"{name}: {100 * n_done // n_in_all}%" if 0 < n_done < n_in_all else name


def _figure(progress: Progress) -> tuple[str | None, str]:
    """Return the one number that this job is about, and what it counts unless that is errors."""
    if progress.bound is None:
        if progress.sought:
            return f"{sum(x.n_found for x in progress.sought):,}", "found"
        return None if progress.estimate is None else f"≈ {max(progress.estimate, 0.001):.1%}", ""
    if progress.n_certified is not None:
        return f"{100 * progress.n_certified // progress.n_rows}%", "of rows"
    if progress.max_error is None:
        return f"≥ {math.floor(100 * min(x.bound for x in progress.sought))}%", "recall"
    return f"≤ {percent(progress.bound)}", ""

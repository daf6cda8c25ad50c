"""What a job has measured beside its bound, as JSON and in words. Every command uses the same."""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from askless.shares import percent

if TYPE_CHECKING:
    from askless.job.progress import Progress
    from askless.log import Log

_MAX_SHARES = 10


def facts(progress: "Progress", log: "Log") -> dict[str, Any]:
    """Shares and best guesses would show how single answers fared, so they wait for the end."""
    from askless.audit.intervals import class_shares

    is_measured = progress.phase == "done" and progress.interval is not None
    shares = class_shares(log) if is_measured else {}
    interval = asdict(progress.interval) if progress.interval else None
    return {
        "comparisons": progress.n_comparisons,
        "cost": progress.cost,
        "recall": {
            str(x.label): {"min_recall": x.min_recall, "bound": x.bound, "found": x.n_found}
            for x in progress.sought
        },
        "abstained": progress.n_abstained,
        "error_interval": interval if is_measured else interval and interval | {"estimate": None},
        "shares": {str(log.classes.values[i]): asdict(x) for i, x in shares.items()} or None,
    }


def in_full(log: "Log") -> tuple[dict[str, Any], list[str]]:
    """Return the facts and their words with every answer counted, as an export has them."""
    from askless.job.progress import as_it_stands

    found = facts(progress := as_it_stands(log, done=True), log)
    return found, in_words(progress, found)


def in_words(progress: "Progress", facts: dict[str, Any]) -> list[str]:
    """Say what the promise leaves unsaid. A true value is shown where `facts` has one."""
    from askless.job.advice import error_interval, price

    lines = [price(progress), error_interval(progress)]
    for name, recall in facts["recall"].items() if progress.bound is not None else ():
        line = f"Recall of “{name}”: at least {percent(recall['bound'], math.floor)}"
        lines.append(f"{line}, with {recall['found']:,} confirmed by the expert.")
    if shares := sorted((facts["shares"] or {}).items(), key=lambda x: -x[1]["low"]):
        level = percent(progress.confidence, math.floor)
        lines.append(f"Each class's true share, with its {level} interval:")
        lines += [f"  {name}: {_share(**share)}" for name, share in shares[:_MAX_SHARES]]
        if len(shares) > _MAX_SHARES:
            lines.append(f"  and {len(shares) - _MAX_SHARES:,} more, which --json lists")
    return list(filter(None, lines))


def _share(low: float, high: float, estimate: float, true: float | None = None) -> str:
    truly = "" if true is None else f", truly {true:.2%}"
    return f"{estimate:.2%} ({percent(low, math.floor)} to {percent(high)}){truly}"

"""A job's progress in words, the same on the page, in the terminal and from `askless status`."""

from askless.audit.certificate import promise
from askless.premise import dear_check
from askless.progress import Progress
from askless.shares import percent


def standing(progress: Progress) -> str:
    """Say how many labels may be wrong, and whether that is a promise."""
    if progress.bound is not None:
        return promise(progress.bound, progress.confidence)
    if progress.is_exact:
        return progress.finding or "Proving. Labels count as proved only if the rule is linear."
    if progress.estimate is None:
        return "Teaching. There is no estimate yet."
    return f"Teaching. About {max(progress.estimate, 0.001):.1%} look wrong (uncertified estimate)."


def roughly(n: int) -> str:
    """Show a forecast with no more precision than it has.

    >>> roughly(7), roughly(84), roughly(1234)
    ('7', '85', '1,200')
    """
    step = 1 if n < 10 else 5 if n < 100 else 10 ** (len(str(n)) - 2)
    return f"{step * round(n / step):,}"


def advice(progress: Progress) -> list[str]:
    """Say what would help, if the job looks long."""
    if progress.is_searching:
        return [
            "Only one class has been seen, so askless is searching for another. Volunteer an "
            "example if you know one. If there may be none, state a target and it will stop."
        ]
    if not progress.is_dear:
        return []
    n_left = dict(progress.forecasts)[progress.max_error]
    if progress.is_exact:
        return [dear_check(progress.max_error, roughly(n_left))]
    lines = [f"A target of {percent(progress.max_error)} may take {roughly(n_left)} more answers."]
    if looser := [(target, n) for target, n in progress.forecasts if n < 0.7 * n_left]:
        lines.append(f"A target of {percent(looser[-1][0])} may take {roughly(looser[-1][1])}.")
    if progress.confused is not None:
        first, second = progress.confused
        lines.append(f"“{first}” and “{second}” are often confused. Merging them would help.")
    lines.append("A blind repeat of a few rows would show whether the answers themselves vary.")
    return lines

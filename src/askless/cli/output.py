"""Printing. Results go to standard output; notes and progress bars go to standard error."""

import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

EXIT_BAD_INPUT = 1
EXIT_INTERRUPTED = 130
# Control characters, the marks that reorder or break a line, and halves of characters.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """Spell out whatever in the user's data a terminal would obey."""
    return _UNSAFE.sub(lambda found: repr(found[0])[1:-1], text)


def show(*lines: str) -> None:
    print(*map(harmless, lines), sep="\n", flush=True)


def say(*lines: str) -> None:
    print(*map(harmless, lines), sep="\n", file=sys.stderr)


class _Say(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def show_log() -> Iterator[None]:
    logger, handler = logging.getLogger("askless"), _Say()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def progress_bar(first_task: str) -> Iterator[Callable[[str, int, int], None]]:
    """Yield an `on_progress` function that draws one bar, if there is a terminal to draw on."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    with progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[count]}"),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(first_task, total=None, count="")

        def update(name: str, done: int, total: int) -> None:
            # Rich stops the clock of a task that reaches its total, and more work may follow.
            count = f"{done:,} of about {total:,}" if total > done else f"{done:,}"
            bar.update(task, description=name, completed=done, total=total + 1, count=count)

        yield update

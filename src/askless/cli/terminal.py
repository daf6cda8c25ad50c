"""Notes and progress bars. They go to standard error, which leaves standard output to results."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

EXIT_BAD_INPUT = 1
EXIT_INTERRUPTED = 130


def say(message: str) -> None:
    """Print a line. Control characters from the user's data are shown, not obeyed."""
    print("".join(c if c.isprintable() else repr(c)[1:-1] for c in message), file=sys.stderr)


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

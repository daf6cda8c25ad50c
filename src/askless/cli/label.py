"""`askless label`: answering on the page or in the terminal."""

import sys

from askless.cli import words
from askless.cli.options import Aids, DataFile, Proving, ReadingOptions, Setup, start
from askless.cli.output import say
from askless.errors import InputError


def label(
    file: DataFile,
    /,
    *,
    setup: Setup | None = None,
    aids: Aids | None = None,
    proving: Proving | None = None,
    reading: ReadingOptions | None = None,
    port: int | None = None,
    host: str = "127.0.0.1",
    no_browser: bool = False,
    terminal: bool = False,
) -> None:
    """Answer questions about a file until every row can be labelled. Stop and resume at any time.

    Example: askless label tickets.csv --classes billing,delivery,login

    Parameters
    ----------
    port
        The port of the page. The default is 8000, or any free one if that is taken.
    host
        The address to serve on. Beyond this computer, the page needs its secret link.
    no_browser
        Print the page's address without opening it.
    terminal
        Answer here instead of on a page, as over SSH.
    """
    if port is not None and not 0 <= port < 2**16:
        raise InputError(f"--port is {port}. Give a number up to 65535, like 8000.")
    if terminal and sys.stdin is None:
        raise InputError("Standard input is closed. Run --terminal in a terminal, or on a pipe.")
    # Piped answers would outrun a model that learns in the background.
    background = not terminal or sys.stdin.isatty()
    aids = aids or Aids()
    arguments = aids.arguments(proving.settings(aids) if proving else None)
    with start(file, setup or Setup(), reading, background=background, **arguments) as work:
        say(words.columns(work.labeler))
    if terminal:
        from askless.cli.terminal import Sitting

        Sitting(work).run()
    else:
        from askless.web import serve

        serve(work.labeler, work.sheet, file, host=host, port=port, open_browser=not no_browser)

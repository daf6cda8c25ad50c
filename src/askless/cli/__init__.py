"""The `askless` command. Each subcommand parses, calls the library and prints.

The library is imported inside the commands, so that help appears at once.
"""

import sys
from collections.abc import Sequence

from cyclopts import App, Parameter

from askless import __version__
from askless.cli.label import label
from askless.cli.output import EXIT_BAD_INPUT, EXIT_INTERRUPTED, say, show_log
from askless.cli.simulate import demo, simulate
from askless.errors import AsklessError

app = App(
    name="askless",
    help="Label every row with few answers from an expert, and bound how many labels are wrong.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
)
app.command(demo)
app.command(simulate)
app.command(label)


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        with show_log():
            app(arguments)
    except AsklessError as error:
        say(f"Error: {error}")
        sys.exit(EXIT_BAD_INPUT)
    except KeyboardInterrupt:
        say("Interrupted. Nothing was written.")
        sys.exit(EXIT_INTERRUPTED)

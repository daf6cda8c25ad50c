"""The `askless` command. Each subcommand parses, calls the library and prints.

The library is imported inside the commands, so that help appears at once.
"""

import io
import os
import sys
from collections.abc import Sequence

from cyclopts import App, Parameter

from askless import __version__
from askless.cli.cluster import on_cluster
from askless.cli.label import label
from askless.cli.output import EXIT_BAD_INPUT, EXIT_INTERRUPTED, say, show_log
from askless.cli.results import export, predict, report, status, verify
from askless.cli.simulate import demo, simulate
from askless.cli.spreadsheet import ask, tell
from askless.cli.stream import stream
from askless.cli.why import why
from askless.errors import AsklessError

app = App(
    name="askless",
    help="Label every row with few answers from an expert, and bound how many labels are wrong.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
)
_COMMANDS = (demo, label, ask, tell, status, export, report, verify, why, predict, simulate, stream)
for place, command in enumerate(_COMMANDS):
    app.command(on_cluster(command), sort_key=place)  # type: ignore[arg-type]


def main(arguments: Sequence[str] | None = None) -> None:
    for channel in (sys.stdin, sys.stdout):
        if isinstance(channel, io.TextIOWrapper):  # A terminal's encoding may lack some characters.
            channel.reconfigure(errors="backslashreplace")
    try:
        with show_log():
            app(arguments)
    except AsklessError as error:
        say(f"Error: {error}", *getattr(error, "__notes__", ()))
        sys.exit(EXIT_BAD_INPUT)
    except BrokenPipeError:  # As after `| head`. Python would complain again on its last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(EXIT_BAD_INPUT)
    except OSError as error:
        say(f"Error: {error}. Check the name, the permissions and the free space.")
        sys.exit(EXIT_BAD_INPUT)
    except KeyboardInterrupt:
        say("Interrupted. No file was left half-written.")
        sys.exit(EXIT_INTERRUPTED)

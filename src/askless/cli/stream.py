"""`askless stream`: decide on rows as they arrive."""

import gc
import json
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from askless.cli.options import FileOptions, Learning, Output, Repeated
from askless.cli.output import EXIT_INTERRUPTED, say, show
from askless.data.reading import Reading
from askless.errors import InputError
from askless.shares import counted, parse_share, percent

if TYPE_CHECKING:
    from askless.stream import IWAL

_SECONDS_BETWEEN_REPORTS = 60
_SECONDS_BETWEEN_SAVES = 5
_ECHO = 0.5  # Seconds. A closing terminal, or `timeout`, sends its signal twice.
_WORK_PER_SAVE = 50  # A large state is saved less often, so that saving takes 2% of the time.


@Parameter(name="*", group="A new stream")
@dataclass(frozen=True, kw_only=True)
class Start:
    """The options that a saved stream remembers."""

    rule: str | None = None
    """online, the default; loss-weighting; or bootstrap, with decision trees."""
    budget: str | None = None
    """The largest share of the rows to ask about, like 5%."""
    floor: str | None = None
    """The least probability of asking. The default is 1%, or 10% with the bootstrap rule."""
    eagerness: float | None = None
    """With the online rule, 2 asks about twice as much as the default, 1."""
    seed: int | None = None
    """The default is a random one."""
    use: Repeated = field(default_factory=list)
    """Learn from this column after all. COLUMN=text or COLUMN=number also says what it holds."""
    ignore: Repeated = field(default_factory=list)
    """Do not learn from this column. May be repeated."""

    def open(self, state: Path | None) -> "IWAL":
        from askless.stream import IWAL, Online

        for name, share in (("--budget", self.budget), ("--floor", self.floor)):
            if share is not None:
                parse_share(share, name)
        rule: Any = self.rule or "online"
        if self.eagerness is not None and rule != "online":
            raise InputError("--eagerness is for the online rule. Leave it out, or use --budget.")
        rule = rule if self.eagerness is None else Online(self.eagerness)
        new = IWAL(rule, budget=self.budget, floor=self.floor, random_state=self.seed)
        if state is None or not state.exists():
            return new
        saved = IWAL.load(state)
        for option, given, is_same in (
            ("rule", self.rule, type(new.rule) is type(saved.rule)),
            ("eagerness", self.eagerness, new.rule == saved.rule),
            ("budget", self.budget, new.budget == saved.budget),
            ("floor", self.floor, new.floor == saved.floor),
        ):
            if given is not None and not is_same:
                raise InputError(
                    f"{state.name} was started with another --{option}, which cannot change. "
                    "Leave the option out, or start another stream with a new --state."
                )
        return saved


def stream(
    file: Annotated[Path, Parameter(allow_leading_hyphen=True, show_default=False)] = Path("-"),
    /,
    *,
    truth: str | None = None,
    answers: Path | None = None,
    output: Output = None,
    state: Path | None = None,
    sample: Path | None = None,
    confidence: str = "95%",
    lenient: bool = False,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    start: Start | None = None,
    reading: FileOptions | None = None,
) -> None:
    """Predict rows as they arrive, and say of each whether its label is worth asking for.

    Example: tail -f -n +1 events.csv | askless stream --answers answers.csv --state events.stream

    Parameters
    ----------
    file
        CSV or JSON Lines, gzipped or not. The default, -, is standard input.
    truth
        A column of labels. It is read only on the rows that are asked about.
    answers
        A file of late answers, with the columns askless_row and askless_label. It may grow.
    output
        A .csv, .tsv or .jsonl file, which with --state is added to. The default is standard output.
    state
        Save the stream here, and carry on from here if it exists.
    sample
        At the end, write the answered rows here with their weights, to train any other model.
    confidence
        The chance that the error's interval holds at every moment.
    lenient
        Take NaN, infinity and words among numbers as empty cells, where they would stop the stream.
    as_json
        End with a summary in JSON: on standard output with -o, or else on standard error.
    """
    gc.set_threshold(100_000)  # Or a sixth of the start-up goes on searching imports for garbage.
    from askless.data import export
    from askless.data.sheet import Sheet
    from askless.stream import piping

    start, is_piped = start or Start(), str(file) == "-"
    if is_piped and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("There is nothing to read. Name a file, or pipe rows in.")
    parse_share(confidence, "--confidence")
    _check_paths({"the input file": file, "the answers": answers}, output, state, sample)
    iwal = start.open(state)
    pipe = piping.Pipe(
        stream=iwal,
        source=sys.stdin.buffer.raw if is_piped else file,  # type: ignore[union-attr]
        output=output or sys.stdout.buffer,
        reading=reading or Reading(),
        truth=truth,
        answers=answers,
        use=Learning(use=start.use).roles,
        ignore=start.ignore,
        lenient=lenient,
        remembers=state is not None,
    )
    stopped = threading.Event()
    try:
        with closing(pipe.steps()) as steps:
            next(steps, None)  # Until the first rows have come, Ctrl-C has nothing to wait for.
            gc.freeze()
            with _stopping_gently(stopped):
                _follow(takewhile(lambda _: not stopped.is_set(), steps), iwal, state, confidence)
    except BrokenPipeError:
        with suppress(BrokenPipeError):  # Or Python would complain of what is left to flush.
            sys.stdout.close()
    except KeyboardInterrupt:
        stopped.set()
    finally:
        if pipe.is_torn and state:
            say(f"Some rows were left half-done, so {state} stays as it was last saved.")
        elif iwal.n_rows:
            with _stopping_gently(stopped):
                if state:
                    iwal.save(state)
                if sample and iwal.layout and iwal.layout.kind == "table":
                    export.write_sheet(sample, Sheet(piping.sample_table(iwal)))
                if not as_json:
                    _report(iwal, state, confidence)
    if as_json:
        (show if output else say)(json.dumps(_summary(iwal, confidence)))
    if stopped.is_set():
        sys.exit(EXIT_INTERRUPTED)


def _follow(steps: Iterator[None], iwal: "IWAL", state: Path | None, confidence: str) -> None:
    """Take the steps, saving and reporting now and then if there is something new."""
    saved = reported = iwal.n_rows, iwal.n_answers
    save_at = time.monotonic() + _SECONDS_BETWEEN_SAVES
    report_at = time.monotonic() + _SECONDS_BETWEEN_REPORTS
    for _ in steps:
        now, counts = time.monotonic(), (iwal.n_rows, iwal.n_answers)
        if state and counts != saved and now >= save_at:
            iwal.save(state)
            wait = max(_SECONDS_BETWEEN_SAVES, _WORK_PER_SAVE * (time.monotonic() - now))
            saved, save_at = counts, now + wait
        if counts != reported and now >= report_at:
            _report(iwal, None, confidence)
            reported, report_at = counts, now + _SECONDS_BETWEEN_REPORTS


def _check_paths(
    inputs: dict[str, Path | None], output: Path | None, state: Path | None, sample: Path | None
) -> None:
    from askless.data import export
    from askless.stream.outlet import form_of

    precious = {description: path for description, path in inputs.items() if path}
    for description, path in (("the state", state), ("the output", output), ("the sample", sample)):
        if path:
            export.check_writable(path, precious)
            precious[description] = path
    if output:
        form_of(output)
    if sample:
        export.check_destination(sample)


@contextmanager
def _stopping_gently(stopped: threading.Event) -> Iterator[None]:
    """Finish the block in hand after Ctrl-C, `kill` or a hang-up. A second signal does not wait."""

    def handle(*_: object) -> None:
        times.append(time.monotonic())
        if times[-1] > times[0] + _ECHO:
            raise KeyboardInterrupt
        stopped.set()

    times: list[float] = []
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    before = {x: signal.signal(x, handle) for x in numbers if is_main}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _report(iwal: "IWAL", state: Path | None, confidence: str) -> None:
    n_unanswered = iwal.n_asked - iwal.n_answers
    unanswered = f", and {n_unanswered:,} of those have no answer" * bool(n_unanswered)
    if n_expired := n_unanswered - len(iwal.waiting):
        unanswered += f" (for the oldest {n_expired:,}, it is too late to give one)"
    say(
        f"Asked about {iwal.n_asked:,} of {counted(iwal.n_rows, 'row')} "
        f"({percent(iwal.n_asked / iwal.n_rows, round)}){unanswered}.",
        f"Wrong predictions: {iwal.error(confidence)}.",
        *([f"Saved in {state}. The same --state carries on from here."] if state else []),
    )


def _summary(iwal: "IWAL", confidence: str) -> dict[str, Any]:
    error = asdict(iwal.error(confidence))
    return {
        "rows": iwal.n_rows,
        "asked": iwal.n_asked,
        "answers": iwal.n_answers,
        "unanswered": iwal.n_asked - iwal.n_answers,
        "classes": iwal.classes_.tolist(),
        "error": None if math.isnan(error["estimate"]) else error["estimate"],
        **{name: error[name] for name in ("low", "high", "confidence")},
    }

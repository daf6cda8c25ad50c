"""The job through the commands, the page, the terminal and a spreadsheet.

A first question is timed from the end of start-up. Every other command includes its own.
"""

import csv
import re
import statistics
import subprocess
import sys
import time

from benchmarks.serving import Tab, fetch, label_command
from benchmarks.speed.clock import CLASSES, Costs, peak_megabytes, run

_N_ANSWERS = 20
_HEADING = re.compile(r"Row ([\d,]+)\n")
_ASKLESS = "-m", "askless"
# Does a face's imports, and Arrow's on its first call, notes the time, and runs the command.
_STAMPED = """
import pathlib, time, pyarrow, askless.cli, askless.labeler, askless.{module}
pyarrow.array([0])
pathlib.Path({stamp!r}).write_text(str(time.time()))
askless.cli.main()
"""


def start_up():
    costs = Costs()
    for _ in range(3):
        costs.run("askless --help", *_ASKLESS, "--help")
        costs.run("from askless import Labeler", "-c", "from askless import Labeler")
    return costs


class _Launch:
    """A command whose start-up is timed apart."""

    def __init__(self, case, module):
        self._stamp, self._started = case.folder / "stamp", time.time()
        self.askless = "-c", _STAMPED.format(module=module, stamp=str(self._stamp))

    def first_question(self, costs, megabytes):
        now, ready = time.time(), float(self._stamp.read_text())
        costs.add("start-up", ready - self._started)
        costs.add("first question", now - ready, megabytes)


def _new_project(case):
    project = case.folder / f"{time.time_ns()}.askless"
    terms = "--classes", ",".join(CLASSES), "--max-error", "5%", "--seed", str(case.seed)
    return "--project", str(project), *terms, "--encoder", case.encoder


def commands(case):
    """They need the finished project that `library.job` leaves."""
    costs, output = Costs(), case.folder / "output.csv"
    costs.run("status", *_ASKLESS, "status", case.file)
    costs.run("export", *_ASKLESS, "export", case.file, "-o", output)
    costs.run("verify", *_ASKLESS, "verify", case.file, output)
    costs.run("report", *_ASKLESS, "report", case.file)
    predicted = case.folder / "predicted.csv"
    costs.run("predict", *_ASKLESS, "predict", case.file, case.new_file, "-o", predicted)
    with label_command(case.file) as (process, link):
        for stage, kind in {
            "export from the page": "csv",
            "report from the page": "report",
        }.items():
            started = time.perf_counter()
            assert fetch(link, f"download/{kind}").status == 200
            costs.add(stage, time.perf_counter() - started, peak_megabytes(process.pid))
    return costs


def page(case):
    """As its server sees it. `benchmarks.latency` adds a browser."""
    costs, options, truth, waits = Costs(), _new_project(case), case.truth, []
    launch = _Launch(case, "web")
    with label_command(case.file, *options, askless=launch.askless) as (process, link):
        card = (tab := Tab(link)).call("poll")["question"]
        launch.first_question(costs, peak_megabytes(process.pid))
        while card and len(waits) < _N_ANSWERS:
            started = time.perf_counter()
            card = tab.call("answer", card, label=CLASSES[truth[card["row"]]])["question"]
            waits.append(time.perf_counter() - started)
        costs.add("each answer, median", statistics.median(waits), peak_megabytes(process.pid))
        costs.add("each answer, longest", max(waits))
        started = time.perf_counter()
        tab.call("search", query="late parcel" if case.kind == "text" else "1.23")
        costs.add("search", time.perf_counter() - started, peak_megabytes(process.pid))
    started = time.perf_counter()
    with label_command(case.file, *options) as (process, link):
        assert Tab(link).call("poll")["question"]
        costs.add("reopening", time.perf_counter() - started, peak_megabytes(process.pid))
    return costs


def terminal(case):
    """On a pipe, where each question waits for the learning from the last answer."""
    costs, truth, waits = Costs(), case.truth, []
    launch, started = _Launch(case, "cli.terminal"), None
    command = [sys.executable, "-u", *launch.askless, "label", case.file, "--terminal"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, *_new_project(case)], text=True, **pipes) as process:
        for asked in filter(None, map(_HEADING.fullmatch, process.stdout)):
            megabytes = peak_megabytes(process.pid)
            if started is None:
                launch.first_question(costs, megabytes)
            else:
                waits.append(time.perf_counter() - started)
            if len(waits) == _N_ANSWERS:
                break
            started, row = time.perf_counter(), int(asked[1].replace(",", "")) - 1
            print(CLASSES[truth[row]], file=process.stdin, flush=True)
        process.kill()
    costs.add("each answer, median", statistics.median(waits), megabytes)
    return costs


def spreadsheet(case):
    costs, options, sheet = Costs(), _new_project(case), case.folder / "questions.csv"
    launch = _Launch(case, "sheets")
    _, megabytes = run(*launch.askless, "ask", case.file, "-o", sheet, *options)
    launch.first_question(costs, megabytes)
    with sheet.open(newline="", encoding="utf-8-sig") as file:
        header, *lines = csv.reader(file)
    by_cells = {tuple(line[:-2]): line for line in lines}
    with case.file.open(newline="", encoding="utf-8") as file:
        next(rows := csv.reader(file))
        for cells, label in zip(rows, case.truth, strict=True):
            if line := by_cells.get(tuple(cells)):
                line[-1] = CLASSES[label]
    with sheet.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *lines])
    costs.run("tell a sheet", *_ASKLESS, "tell", case.file, sheet, *options[:2])
    costs.run("ask again", *_ASKLESS, "ask", case.file, "-o", sheet, *options[:2])
    return costs

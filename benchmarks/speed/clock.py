"""Taking time and peak memory. This process stays small, as its children inherit its peak."""

import multiprocessing
import os
import pkgutil
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

CLASSES = ["billing", "delivery", "login", "product"]
_RSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


@dataclass(frozen=True)
class Case:
    """A made-up file, with its true labels and a tenth as many new rows beside it."""

    kind: str
    n_rows: int
    seed: int
    encoder: str
    folder: Path

    @property
    def file(self):
        return self.folder / "rows.csv"

    @property
    def new_file(self):
        return self.folder / "new.csv"

    @property
    def truth(self):
        """A byte a row: the place of its class in `CLASSES`."""
        return (self.folder / "truth").read_bytes()


class Costs(dict):
    """Seconds and megabytes, by stage and by peer. askless's own have the peer ""."""

    @contextmanager
    def of(self, stage, peer="", *, n=1):
        """Time a stage that does something `n` times. Of several tries, the fastest counts."""
        with suppress(OSError):  # Linux can forget the peak so far.
            Path("/proc/self/clear_refs").write_text("5")
        started = time.perf_counter()
        yield
        self.add(stage, (time.perf_counter() - started) / n, peak_megabytes(), peer)

    def add(self, stage, seconds, megabytes=None, peer=""):
        if (stage, peer) not in self or seconds < self[stage, peer][0]:
            self[stage, peer] = seconds, megabytes

    def run(self, stage, *arguments):
        self.add(stage, *run(*arguments))


def run(*arguments):
    """Return the seconds and megabytes that a Python process takes from start to end."""
    started = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([sys.executable, *map(str, arguments)], **pipes) as process:
        said = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed:\n{said}")
    return time.perf_counter() - started, usage.ru_maxrss / _RSS_PER_MB


def peak_megabytes(pid="self"):
    if (status := Path(f"/proc/{pid}/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    is_own = pid == "self"
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _RSS_PER_MB if is_own else None


def apart(name, *arguments):
    """Call a function of this package, named as "module.function", in a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        return worker.submit(_call, name, *arguments).result()


def _call(name, *arguments):
    return pkgutil.resolve_name(f"{__package__}.{name}")(*arguments)

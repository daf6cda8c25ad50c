"""Rows a second, beside Vowpal Wabbit and river. Needs vowpalwabbit and river.

Every tool predicts each row, decides whether to ask, and learns from the answers. Inputs are made
beforehand in each tool's own format. Both commands write their predictions to a file. A command's
start-up is the time until its first output, and its rate is over the time from then to its exit.
The commands use two threads and go by the clock; the rest use one and go by processor time.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from askless.stream import IWAL

# Without --simulation or --direct, --active would listen on every network interface.
VW = "--active --simulation --mellowness 1e-4 --loss_function logistic --quiet"
BLOCK, FEW, MOST_DICTS = 1_000, 2_000, 200_000


@dataclass
class Load:
    X: np.ndarray | list[str]
    y: np.ndarray
    table: pa.Table
    lines: list[str]
    dicts: list[dict]


def dense(n_rows: int) -> Load:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 25)).round(4)
    y = (X @ rng.normal(size=25) + rng.logistic(size=n_rows) > 0) * 1
    names, line = [f"x{j}" for j in range(25)], " ".join(f"{j}:{{}}" for j in range(25)).format
    lines = [f"{2 * label - 1} | {line(*row.tolist())}" for row, label in zip(X, y, strict=True)]
    dicts = [dict(zip(names, row, strict=True)) for row in X[:MOST_DICTS].tolist()]
    dicts = [dicts[i % MOST_DICTS] for i in range(n_rows)]  # Again and again, to spare memory.
    return Load(X, y, pa.table([*X.T, y], [*names, "label"]), lines, dicts)


def text(folder: Path, n_rows: int) -> Load:
    """Draw messages again and again. The peers get them split into words, at no charge."""
    frame = pd.read_csv(folder / "sms_spam.csv.gz")
    rows = np.random.default_rng(0).integers(len(frame), size=n_rows)
    texts, y = frame.text.tolist(), (frame.label == "spam").to_numpy() * 1
    words = [re.findall(r"\w+", message.lower()) for message in texts]
    lines = [f"{2 * label - 1} | {' '.join(x)}" for label, x in zip(y, words, strict=True)]
    dicts, X = [dict.fromkeys(x, 1.0) for x in words], [texts[i] for i in rows]
    table = pa.table({"text": X, "label": y[rows]})
    return Load(X, y[rows], table, [lines[i] for i in rows], [dicts[i] for i in rows])


def in_blocks(X, y) -> None:
    stream = IWAL(random_state=0)
    for start in range(0, len(y), BLOCK):
        decisions = stream.decide_many(X[start : start + BLOCK])
        asked = decisions.ids[decisions.ask]
        stream.tell_many(asked, y[asked])


def row_by_row(rows, y) -> None:
    stream = IWAL(random_state=0)
    for x, label in zip(rows, y, strict=False):
        if (decision := stream.decide_one(x)).ask:
            stream.tell(decision.id, label)


def vw_in_python(lines) -> None:
    import vowpalwabbit

    model = vowpalwabbit.Workspace(VW)
    for line in lines:
        model.learn(line)
    model.finish()


def river(dicts, y) -> None:
    from river import active, linear_model

    sampler = active.EntropySampler(linear_model.LogisticRegression(), seed=0)
    for x, label in zip(dicts, y, strict=False):
        if sampler.query_one(x)[1]:
            sampler.learn_one(x, label)


def seconds(work: Callable, *arguments) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def call(command: str, output: Path) -> tuple[float, float]:
    """Return the seconds from a command's first output to its end, and those before."""
    output.unlink(missing_ok=True)
    arguments, start = [sys.executable, "-m", *command.split(), output.name], time.perf_counter()
    with subprocess.Popen(arguments, cwd=output.parent, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (output.exists() and output.stat().st_size):
            time.sleep(0.002)
        first = time.perf_counter()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return time.perf_counter() - first, first - start


def commands(load: Load, repeats: int) -> list[tuple[float, float]]:
    """Return the rows a second and the start-up of askless, and of Vowpal Wabbit."""
    calls = "askless stream rows.csv --truth label --seed 0 -o", f"vowpalwabbit {VW} -d rows.vw -p"
    with tempfile.TemporaryDirectory() as folder:
        pyarrow.csv.write_csv(load.table, Path(folder, "rows.csv"))
        Path(folder, "rows.vw").write_text("\n".join(load.lines) + "\n", "utf-8")
        times = [[call(x, Path(folder, "out.csv")) for x in calls] for _ in range(repeats)]
    return [(len(load.y) / work, start) for work, start in np.min(times, axis=0)]


def compare(name: str, load: Load, repeats: int) -> None:
    def rate(work: Callable, rows, *more) -> float:
        work(rows[:FEW], *(x[:FEW] for x in more))  # Imports and compiles.
        return len(rows) / min(seconds(work, rows, *more) for _ in range(repeats))

    def line(way: str, ours: float, peer: str, theirs: float) -> None:
        print(
            f"  {way:24}{ours:12,.0f}   {peer:26}{theirs:10,.0f}{ours / theirs:7.1f}x", flush=True
        )

    print(f"{name}, {len(load.y):,} rows")
    is_dense, vw = isinstance(load.X, np.ndarray), rate(vw_in_python, load.lines)
    labels = load.y.astype(bool).tolist()
    dict_labels = np.resize(labels[:MOST_DICTS], len(labels)).tolist() if is_dense else labels
    run = rate(lambda X, y: IWAL(random_state=0).run(X, y.__getitem__), load.X, load.y)
    line("run", run, "Vowpal Wabbit in Python", vw)
    line(f"blocks of {BLOCK:,}", rate(in_blocks, load.X, load.y), "Vowpal Wabbit in Python", vw)
    theirs = rate(river, load.dicts, dict_labels)
    line("row by row", rate(row_by_row, list(load.X), labels), "river", theirs)
    if is_dense:
        line("row by row, as dicts", rate(row_by_row, load.dicts, dict_labels), "river", theirs)
    (ours, our_start), (theirs, their_start) = commands(load, repeats)
    line("the command", ours, "Vowpal Wabbit on a file", theirs)
    print(f"  Start-up: askless {our_start:.2f} s, Vowpal Wabbit {their_start:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of NAME.csv.gz files")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=2, help="the fastest counts")
    options = parser.parse_args()
    compare("25 dense columns", dense(options.rows), options.repeats)
    compare("Short texts", text(options.data, options.rows // 2), options.repeats)


if __name__ == "__main__":
    main()

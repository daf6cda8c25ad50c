"""Time and memory to read a CSV, beside DuckDB reading the same cells as text.

    python -m benchmarks.reading

The files are made up. Each is read in a fresh process, and both readers get the same threads.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

READERS = ("askless", "duckdb")


def texts(n_rows, rng):
    words = [
        "parcel",
        "late,",
        "refund",
        "café",
        "invoice",
        "password",
        "the",
        "is",
        "not",
        "again",
        "hello",
    ]
    words = pa.array([*words, '"urgent"'])
    picks = (words.take(rng.integers(len(words), size=n_rows)) for _ in range(14))
    return pa.table({"id": np.arange(n_rows), "text": pc.binary_join_element_wise(*picks, " ")})


def numbers(n_rows, rng):
    return pa.table({f"x{i}": rng.normal(size=n_rows).round(4) for i in range(12)})


def peak_megabytes():
    if (status := Path("/proc/self/status")).exists():  # getrusage would count the parent's peak.
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def read_once(reader, path):
    import duckdb

    from askless.data.pool import load

    database = duckdb.connect(config={"threads": pa.cpu_count()})
    pa.array([0])  # Arrow's first call imports pandas, if that is installed.
    before, started = peak_megabytes(), time.perf_counter()
    if reader == "askless":
        rows = load(path)
    else:
        rows = database.read_csv(path, all_varchar=True).to_arrow_table()
    print(len(rows), time.perf_counter() - started, peak_megabytes() - before)


def measure(path, n_rows, n_runs):
    """Return each reader's least seconds and megabytes, from runs that take turns."""
    runs = {reader: [] for reader in READERS}
    for reader in READERS * n_runs:
        command = [sys.executable, "-m", "benchmarks.reading", "--once", reader, str(path)]
        n_read, *cost = map(float, subprocess.check_output(command).split())
        assert n_read == n_rows
        runs[reader].append(cost)
    return [np.min(runs[reader], axis=0) for reader in READERS]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--once", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.once:
        return read_once(*options.once)
    print(f"Threads: {pa.cpu_count()}\n")
    print("| File | Rows | Size | askless | DuckDB | Ratio | askless's memory |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for make in (texts, numbers):
            for n_rows in (options.rows // 10, options.rows):
                path = Path(folder, "rows.csv")
                pyarrow.csv.write_csv(make(n_rows, np.random.default_rng(0)), path)
                (seconds, memory), (peer, _) = measure(path, n_rows, options.runs)
                print(
                    f"| {make.__name__} | {n_rows:,} | {path.stat().st_size / 1e6:.0f} MB "
                    f"| {seconds:.2f} s | {peer:.2f} s | {seconds / peer:.2f} | {memory:.0f} MB |"
                )
    return None


if __name__ == "__main__":
    main()

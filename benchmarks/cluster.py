"""Ten million rows on a local Dask cluster whose memory is less than the rows' features.

    python -m benchmarks.cluster [--rows 10000000] [--worker-memory 1GB] [--scratch DIR]

The rows are made up: 64 float32 columns that mix 10 hidden ones, in which 40 overlapping clusters
fall into four classes. The job runs three times, each in a fresh process and with a project: on two
workers; on two, of which one is killed in the middle of a scoring pass and one in the middle of the
export; and on one. The true error is read back from the exported files.
"""

import argparse
import hashlib
import multiprocessing
import os
import signal
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from dask.utils import parse_bytes

import askless
from askless.data import cluster
from askless.data.pool import load
from benchmarks.speed.clock import peak_megabytes

N_COLUMNS, N_HIDDEN, N_CLUSTERS, CLASSES = 64, 10, 40, np.array(["a", "b", "c", "d"])
FILE_ROWS, GROUP_ROWS = 250_000, 50_000
RUNS = {"2 workers": (2, False), "2, with kills": (2, True), "1 worker": (1, False)}


def make_file(folder, n_rows, seed, start):
    world, rng = np.random.default_rng(seed), np.random.default_rng([seed, start + 1])
    centres = 2 * world.standard_normal((N_CLUSTERS, N_HIDDEN), np.float32)
    mixing = world.standard_normal((N_COLUMNS, N_HIDDEN), np.float32)
    clusters = rng.integers(N_CLUSTERS, size=min(FILE_ROWS, n_rows - start))
    hidden = centres[clusters] + rng.standard_normal((len(clusters), N_HIDDEN), np.float32)
    columns = mixing @ hidden.T + rng.standard_normal((N_COLUMNS, len(clusters)), np.float32)
    cells = {f"x{i}": column for i, column in enumerate(columns)}
    table = pa.table(cells | {"truth": CLASSES[clusters % len(CLASSES)]})
    path = folder / f"part.{start // FILE_ROWS}.parquet"
    pq.write_table(table, path, row_group_size=GROUP_ROWS, use_dictionary=["truth"])


class Watch:
    """Times stages, counts the passes that score every row, and kills workers if it is to."""

    def __init__(self, client, n_rows, kills):
        self.client, self.n_rows, self.kills = client, n_rows, kills
        self.seconds, self.n_passes, self.n_killed, self.peak = Counter(), 0, 0, 0.0

    @contextmanager
    def stage(self, name):
        started = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - started

    def on_progress(self, task, n_done, n_all):
        if n_all == self.n_rows:
            self.n_passes += n_done == n_all
            if self.kills and not self.n_killed and n_done >= n_all / 2:
                self.kill()

    def kill_while_writing(self, folder, is_over):
        while self.kills and not is_over.wait(0.02):
            if len(list(folder.glob(".askless-*/askless-*"))) >= self.n_rows / GROUP_ROWS / 2:
                self.kill()
                return

    def kill(self):
        self.note_memory()
        os.kill(min(self.client.run(os.getpid).values()), signal.SIGKILL)
        self.n_killed += 1

    def note_memory(self):
        self.peak = max(self.peak, *self.client.run(peak_megabytes).values())


def job(rows, n_rows, memory, seed, n_workers, kills):
    with (
        tempfile.TemporaryDirectory(dir=rows.parent) as scratch,
        cluster.local(n_workers, memory) as client,
    ):
        watch, project, export = (
            Watch(client, n_rows, kills),
            Path(scratch, "p"),
            Path(scratch, "e"),
        )
        with watch.stage("open"):
            options = {"ignore": "truth", "random_state": seed, "on_progress": watch.on_progress}
            labeler = askless.Labeler(rows, project=project, **options)
        told, waits = answer(labeler, watch)
        with watch.stage("result"):
            result = labeler.result()
        is_over = threading.Event()
        threading.Thread(target=watch.kill_while_writing, args=(Path(scratch), is_over)).start()
        with watch.stage("export"):
            askless.write(result, export)
        is_over.set()
        watch.note_memory()
        driver, busy = peak_megabytes(), sum(client.run(time.process_time).values())
        n_wrong, digest = read_back(export)
        with watch.stage("reopen"):
            kept = askless.Labeler(rows, project=project).history()
        stored = {record.question.row: record.label for record in kept}
        return {
            "answers": f"{result.n_answers:,}",
            "answers lost": sum(stored.get(row) != label for row, label in told.items()),
            "certified error": f"{result.bound:.2%}" if result.certificate else "none",
            "true error": f"{n_wrong / n_rows:.2%}",
            "digest of the export's labels": digest,
            "workers killed": watch.n_killed,
            "scoring passes": watch.n_passes,
            **{f"{name}, s": f"{seconds:.1f}" for name, seconds in watch.seconds.items()},
            **{f"median wait, {x}, ms": f"{1e3 * np.median(waits[x]):.0f}" for x in waits},
            "workers' CPU, s": "" if kills else f"{busy:.0f}",
            "driver's peak, MB": f"{driver:,.0f}",
            "a worker's peak, MB": f"{watch.peak:,.0f}",
            "project, MB": f"{project.stat().st_size / 1e6:,.0f}",
        }


def answer(labeler, watch):
    """Answer until the job is done. Return the answers, and the waits for a question by phase."""
    told, waits = {}, {}
    while True:
        started, n_passes = time.perf_counter(), watch.n_passes
        for question in (questions := labeler.ask()):
            labeler.tell(question, told.setdefault(question.row, question.values["truth"]))
        seconds = time.perf_counter() - started
        if not questions:
            return told, waits
        phase = "teaching" if labeler.job().log.frozen is None else "auditing"
        waits.setdefault(phase, []).append(seconds)
        watch.seconds["scoring and freezing" if watch.n_passes > n_passes else phase] += seconds


def read_back(export):
    """Count an export's wrong labels, and digest all its labels and confidences."""

    def judge(part, start):
        cells = part.cells.select(["truth", "askless_label", "askless_confidence"]).to_pandas()
        labels = np.searchsorted(CLASSES, cells.askless_label.to_numpy(str))
        content = labels.tobytes() + cells.askless_confidence.to_numpy().tobytes()
        return int((cells.truth != cells.askless_label).sum()), hashlib.sha256(content).digest()

    counts, digests = zip(*load(export).map(judge, GROUP_ROWS), strict=True)
    return sum(counts), hashlib.sha256(b"".join(digests)).hexdigest()[:8]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--worker-memory", default="1GB")
    parser.add_argument("--scratch", type=Path, help="It needs about 550 bytes a row.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    given = parser.parse_args()
    spawn = partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn"))
    with tempfile.TemporaryDirectory(dir=given.scratch) as scratch:
        (rows := Path(scratch, "rows")).mkdir()
        with spawn(2) as makers:
            make = partial(make_file, rows, given.rows, given.seed)
            list(makers.map(make, range(0, given.rows, FILE_ROWS)))
        print(
            f"{given.rows:,} rows, whose features take {given.rows * N_COLUMNS * 4 / 1e6:,.0f} MB. "
            f"A worker may take {parse_bytes(given.worker_memory) / 1e6:,.0f} MB.\n",
            flush=True,
        )
        found = {}
        for name in given.runs:
            with spawn(1) as driver:
                arguments = rows, given.rows, given.worker_memory, given.seed, *RUNS[name]
                found[name] = driver.submit(job, *arguments).result()
    print("| |", " | ".join(found), "|\n|---|" + "---:|" * len(found))
    for line in next(iter(found.values())):
        print(f"| {line} |", " | ".join(str(run.get(line, "")) for run in found.values()), "|")
    if len({run["digest of the export's labels"] for run in found.values()}) > 1:
        raise SystemExit("The labels differ between the runs.")
    if any(run["answers lost"] for run in found.values()):
        raise SystemExit("Answers were lost.")


if __name__ == "__main__":
    main()

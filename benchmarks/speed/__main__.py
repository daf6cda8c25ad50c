"""Time and peak memory of every feature, through every interface, beside the best peer.

    python -m benchmarks.speed

The inputs are made up from the seed. Text is compared by its words alone unless --encoder names
one, since encoding a million rows takes long. The encoder's own rate is given at the end.
"""

import argparse
import math
import os
import sys
import tempfile
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from benchmarks.speed import faces
from benchmarks.speed.clock import Case, apart

MAX_GROWTH, MAX_READINGS, MAX_MEMORY = 12, 3, 1.5
LARGE = 1_000_000  # The rows for which the last two are targets.
N_TRIES = 3  # Of the stages that are quick on large files, and that the others are measured by.
FACES = ("page", "terminal", "spreadsheet")
STAGES = ("first", "job", "peers", "commands", *FACES, "others", "encoder", "stepping")


def measure(case, stages):
    """Yield each interface with costs."""
    apart("inputs.write", case)
    for _ in range(N_TRIES if case.n_rows >= LARGE else 1):
        yield "library", apart("library.reading", case)
        for has_project in (False, True) if "first" in stages else ():
            yield "library", apart("library.first_question", case, has_project)
    if "job" in stages:
        yield "library", apart("library.features", case)
    if "job" in stages or "commands" in stages:
        yield "library", apart("library.job", case)
        yield "library", apart("library.afterwards", case)
    if "peers" in stages:
        for peer in ("polars", "DuckDB"):
            yield "library", apart("peers.files", case, peer)
        yield "library", apart("peers.learning", case)
    for face in ("commands", *FACES):
        if face in stages:
            yield face, getattr(faces, face)(case)


class Table:
    """The best cost of each stage at each size."""

    def __init__(self, title):
        self.title, self.lines, self.missed = title, defaultdict(dict), []

    def add(self, interface, n_rows, costs):
        for (stage, peer), cost in costs.items():
            line = self.lines[interface, stage, peer]
            line[n_rows] = min(cost, line.get(n_rows, cost), key=lambda cost: cost[0])

    def show(self, sizes):
        print(f"\n| {self.title} | {' | '.join(f'{n:,} rows' for n in sizes)} | growth a tenfold |")
        print(f"|---|{'--:|' * (len(sizes) + 1)}")
        stages = [key[:2] for key in self.lines]
        for key in sorted(self.lines, key=lambda key: stages.index(key[:2])):
            (interface, stage, peer), costs = key, self.lines[key]
            name = f"— {peer}" if peer else f"{interface}: {stage}".removeprefix(": ")
            growths = [
                (costs[b][0] / costs[a][0]) ** (1 / math.log10(b / a)) for a, b in pairwise(costs)
            ]
            growth = ", ".join(f"{x:.1f}" for x in growths)
            if not peer and max(growths, default=0) > MAX_GROWTH:
                self.missed.append(f"{self.title}, {name}: grows {max(growths):.1f}-fold")
                growth = f"**{growth}**"
            cells = (spelled(*costs[n]) if n in costs else "not run" for n in sizes)
            print(f"| {name} | {' | '.join(cells)} | {growth} |")
        sys.stdout.flush()

    def show_first_questions(self, n_rows):
        reading = self.lines["library", "reading", ""][n_rows][0]
        print(f"\nThe first question on {n_rows:,} rows ÷ reading, start-up apart:\n")
        for (interface, stage, peer), costs in self.lines.items():
            if stage.startswith("first question") and not peer:
                seconds = costs[n_rows][0]
                print(f"- {(line := f'{interface}: {stage}: {seconds / reading:.1f}')}")
                if seconds > MAX_READINGS * reading and n_rows >= LARGE:
                    self.missed.append(f"{line} times as long as reading")


def other_jobs(sizes, seed, has_slow):
    table = Table("other jobs")
    for n_rows in sizes:
        for name in apart("jobs.names", has_slow or n_rows < LARGE):
            table.add("", n_rows, apart("jobs.other", name, n_rows, seed))
        with tempfile.TemporaryDirectory() as folder:
            costs, ratio = apart("jobs.embeddings", n_rows, seed, Path(folder))
            table.add("", n_rows, costs | apart("jobs.parquet", n_rows, seed, Path(folder)))
    table.show(sizes)
    print(
        f"\n{(line := f'Peak memory on {n_rows:,} rows of 384 columns ÷ the array: {ratio:.2f}')}"
    )
    if ratio > MAX_MEMORY and n_rows >= LARGE:
        table.missed.append(line)
    return table


def spelled(seconds, megabytes):
    time = f"{1000 * seconds:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"
    return time if megabytes is None else f"{time}, {megabytes:,.0f} MB"


def main(argv=None):
    parser = argparse.ArgumentParser("benchmarks.speed", description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 100_000, 1_000_000])
    parser.add_argument("--kinds", nargs="*", choices=(kinds := ("text", "numbers")), default=kinds)
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--encoder", default="none")
    parser.add_argument("--slow", action="store_true", help="recall and comparisons at every size")
    parser.add_argument("--seed", type=int, default=101)
    options = parser.parse_args(argv)
    sizes, stages, tables = sorted(set(options.rows)), options.stages, []

    print(f"Cores: {os.cpu_count()}. Encoder: {options.encoder}.\n\n| start-up | |\n|---|--:|")
    for (name, _), cost in faces.start_up().items():
        print(f"| {name} | {spelled(*cost)} |", flush=True)
    for kind in options.kinds:
        tables.append(table := Table(kind))
        for n_rows in sizes:
            with tempfile.TemporaryDirectory() as folder:
                case = Case(kind, n_rows, options.seed, options.encoder, Path(folder))
                for interface, costs in measure(case, stages):
                    table.add(interface, n_rows, costs)
        table.show(sizes)
        if kind == "text":
            table.show_first_questions(sizes[-1])
    if "others" in stages:
        tables.append(other_jobs(sizes, options.seed, options.slow))
    if "encoder" in stages:
        rate = apart("library.encoder_rate", options.seed)
        print(f"\nThe English encoder: {rate:,.0f} texts a second, {1e6 / rate:,.0f} s a million.")
    missed = [line for table in tables for line in table.missed]
    print(f"\nTargets missed: {len(missed)}.", *missed, "", sep="\n", flush=True)
    if "stepping" in stages:
        from benchmarks import stepping

        rows = dict.fromkeys(str(max(n, 10_000)) for n in sizes)  # Its targets start there.
        stepping.main(["--rows", *rows, "--seeds", str(options.seed)])


if __name__ == "__main__":
    # pip compiles what it installs. Start-up should not depend on the installer.
    with tempfile.TemporaryDirectory() as bytecode:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", bytecode)
        main()

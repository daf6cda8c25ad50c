"""Is an acknowledged answer ever lost? `kill -9` on a real server, while two clients answer.

    python -m benchmarks.crashes --kills 200

After each kill a new server opens whatever was left on disk, and its history must hold every answer
that was ever acknowledged. This tests the death of the process, not a loss of power.
"""

import argparse
import http.client
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.serving import Tab, label_command, write_csv

CLASSES = ["a", "b", "c"]
LONGEST_LIFE_S = 1.0


@dataclass
class Outcome:
    acknowledged: dict[int, str] = field(default_factory=dict)  # Labels by row.
    lost: set[int] = field(default_factory=set)
    n_mid_write: int = 0  # Kills that left a transaction for the next server to roll back.


def answers(tab, truth, acknowledged):
    """Give one answer at each step, and record it once the server has replied."""
    state = tab.call("poll")
    while state["progress"]["phase"] != "done":
        if not (card := state["question"]):  # The features are still being made.
            state = tab.call("poll")
            continue
        state = tab.call("answer", card, label=truth[card["row"]])
        acknowledged[card["row"]] = truth[card["row"]]
        yield
    raise RuntimeError("The questions ran out, so the server would be killed while idle.")


def until_killed(steps):
    with suppress(OSError, http.client.HTTPException):
        for _ in steps:
            pass


def lost_rows(link, acknowledged):
    items, tab = [], Tab(link)
    while len(items) < (page := tab.call("history", start=len(items)))["total"]:
        items += page["items"]
    saved = {item["row"]: item["answer"] for item in items}
    return {row for row, label in acknowledged.items() if saved.get(row) != {"label": label}}


def study(folder, n_kills, seed=0):
    """Return what became of the answers. A server that fails to reopen raises an error."""
    rng = np.random.default_rng(seed)
    # The labels are noise and the rows many, so that the job outlasts the study.
    points = rng.normal(size=(4, 2_000 + 150 * n_kills)).round(4)
    truth = rng.choice(CLASSES, points.shape[1]).tolist()
    file = write_csv(folder / "rows.csv", dict(zip("wxyz", points, strict=True)))
    options, outcome = ("--classes", ",".join(CLASSES)), Outcome()

    for n_killed in range(n_kills + 1):
        with ThreadPoolExecutor() as clients, label_command(file, *options) as (server, link):
            outcome.lost |= lost_rows(link, outcome.acknowledged)
            if n_killed == n_kills:
                break
            answering = []
            for name in ("first", "second"):
                steps = answers(Tab(link, name), truth, outcome.acknowledged)
                next(steps)  # A reopening has worked only if it takes answers.
                answering.append(clients.submit(until_killed, steps))
            time.sleep(rng.uniform(0, LONGEST_LIFE_S))
            if server.poll() is not None:
                raise RuntimeError("The server ended before it was killed.")
        for client in answering:
            client.result()
        outcome.n_mid_write += any(folder.glob("*-journal"))
    return outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        outcome = study(Path(folder), args.kills, args.seed)
    print(
        f"{args.kills} kills, {outcome.n_mid_write} of them during a write. Each reopening worked. "
        f"Of {len(outcome.acknowledged):,} acknowledged answers, {len(outcome.lost)} were lost."
    )
    sys.exit(bool(outcome.lost))


if __name__ == "__main__":
    main()

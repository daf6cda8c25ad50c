"""Does the expert ever wait? A real `askless label` process, answered in a real browser.

    python -m benchmarks.latency --rows 100000

A wait runs from the key press until the next row has been painted. Keys come as fast as the page
takes them, so the model is learning in the background nearly all the time.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.serving import Tab, chromium, label_command, ready_row, write_csv

CLASSES = ["a", "b", "c", "d", "e"]
MAX_WAIT_MS = 100
MAX_REOPENING_S = 3

STOPWATCH = """() => {
  window.waits = [];
  let pressed;
  addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
  const afterPaint = (then) => requestAnimationFrame(() => setTimeout(then));
  new MutationObserver(() => afterPaint(() => waits.push(performance.now() - pressed)))
    .observe(document.getElementById("stage"), { childList: true });
}"""


def numbers(truth, rng):
    """Forty columns, in which the classes overlap enough to keep the job going."""
    points = 0.4 * rng.normal(size=(len(CLASSES), 40))[truth] + rng.normal(size=(len(truth), 40))
    return {f"x{i}": column.round(4) for i, column in enumerate(points.T)}


def text(truth, rng):
    """Twelve made-up words a row, about a third of them from the class's own 200."""
    syllables = [a + b for a in "bdfgklmnprst" for b in "aeiou"]
    words = np.array(["".join(parts) for parts in rng.choice(syllables, (5_000, 3))])
    shape = len(truth), 12
    own = 200 * truth[:, None] + rng.integers(200, size=shape)
    picks = np.where(rng.random(shape) < 0.3, own, rng.integers(len(words), size=shape))
    return {"text": [" ".join(row) for row in words[picks]]}


def press_keys(page, truth, n, title):
    """Answer `n` rows, print the waits, and tell whether they are short enough."""
    ready_row(page)
    page.evaluate(STOPWATCH)
    for _ in range(n):
        if (row := ready_row(page)) is None:
            break
        page.keyboard.press(str(truth[row] + 1))
    ready_row(page)
    waits = page.evaluate("waits")
    median, p95, worst = np.percentile(waits, [50, 95, 100])
    print(
        f"  {title}: {len(waits)} keys, median {median:.0f} ms, 95th percentile {p95:.0f} ms, "
        f"worst {worst:.0f} ms; now {page.inner_text('.phases [aria-current]').lower()}",
        flush=True,
    )
    page.goto("about:blank")
    return p95 < MAX_WAIT_MS


def answer_until(link, truth, n_answers):
    tab = Tab(link)
    state = tab.call("poll")
    while state["progress"]["n_answers"] < n_answers:
        if (card := state["question"]) is None:
            sys.exit("The job ended early. Give it more --rows or fewer --answers.")
        state = tab.call("answer", card, label=CLASSES[truth[card["row"]]])
    tab.call("leave")


def encodings(folder):
    """Return when the cached features and text vectors were written."""
    files = [*folder.glob("*/features.npz"), *folder.glob("*/vectors.npz")]
    return {file: file.stat().st_mtime_ns for file in files}


def measure(make_columns, page, folder, args):
    rng = np.random.default_rng(0)
    truth = rng.integers(len(CLASSES), size=args.rows)
    file = write_csv(folder / "rows.csv", make_columns(truth, rng))
    options = "--classes", ",".join(CLASSES), "--max-error", "1%"
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(folder / "no-models")}
    env = os.environ | (offline if args.no_encoder else {})
    print(f"{make_columns.__name__}, {args.rows:,} rows", flush=True)

    # The made-up words would be taken for another language, whose encoder is slower.
    encoder = "none" if args.no_encoder else "english"
    with label_command(file, *options, "--encoder", encoder, env=env) as (_, link):
        page.goto(link)
        checks = [press_keys(page, truth, args.keys, "from the start")]
        answer_until(link, truth, args.answers)

    before, started = encodings(folder), time.perf_counter()
    with label_command(file, env=env) as (_, link):
        page.goto(link, wait_until="commit")
        page.wait_for_selector(".card dd")
        seconds = time.perf_counter() - started
        print(f"  reopening with {args.answers:,} answers: {seconds:.2f} s to the first question")
        checks.append(press_keys(page, truth, args.keys, "after reopening"))
        # A budget that is nearly spent brings on the audit.
        tab = Tab(link)
        tab.call("finish-in", n=args.keys + 1)
        tab.call("leave")
        page.goto(link)
        checks.append(press_keys(page, truth, args.keys, "finishing"))
    is_reused = bool(before) and encodings(folder) == before
    print(f"  encoded again: {'nothing' if is_reused else 'the features'}")
    return all(checks) and seconds < MAX_REOPENING_S and is_reused


def main():
    pools = {"numbers": numbers, "text": text}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--answers", type=int, default=2_000, help="in the project when reopened")
    parser.add_argument("--keys", type=int, default=150, help="presses to time at each stage")
    parser.add_argument("--pools", nargs="+", choices=pools, default=list(pools))
    parser.add_argument("--no-encoder", action="store_true", help="compare text by words alone")
    args = parser.parse_args()

    results = []
    with chromium() as browser:
        for name in args.pools:
            with tempfile.TemporaryDirectory() as folder:
                results.append(measure(pools[name], browser.new_page(), Path(folder), args))
    if not all(results):
        sys.exit(f"A target was missed: {MAX_WAIT_MS} ms a key, {MAX_REOPENING_S} s to reopen.")


if __name__ == "__main__":
    main()

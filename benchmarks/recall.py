"""Answers to find 95% of one class, beside screening by relevance with a hypergeometric stop.

    python -m benchmarks.recall --data DIR

Both start from the same known member and the same other row, which count as answers.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import askless
from benchmarks import rivals, sets

RECALL = 0.95
SOUGHT = {
    "review_depression": "include",
    "review_ace_inhibitors": "include",
    "trec": "ABBR",
    "sms_spam": "spam",
    "banking77": "card_arrival",
}


def measure(folder: Path, n_seeds: int, name: str) -> np.ndarray:
    """Return the members, and then askless's and the rival's answers and true recall."""
    table, _ = sets.load(folder, name)
    is_member = np.array(sets.read(folder, name)["label"].to_pylist()) == SOUGHT[name]
    texts = [" ".join(cell or "" for cell in row.values()) for row in table.to_pylist()]
    featurizer, runs = sets.featurize(table), []
    for seed in range(n_seeds):
        rng = np.random.default_rng(seed)
        known = np.array([rng.choice(np.flatnonzero(is_member == kind)) for kind in (True, False)])
        answers = {row: is_member[row] for row in known}
        labeler = sets.start(
            table, featurizer, None, seed, min_recall={True: RECALL}, answers=answers
        )
        result = askless.finish(labeler, is_member.item)
        screened = rivals.screen(texts, is_member, known, RECALL, seed)
        ours = result.n_answers + len(known), result.labels[is_member].mean()
        runs.append([*ours, len(screened), is_member[screened].sum() / is_member.sum()])
    return np.append(is_member.sum(), np.mean(runs, axis=0))


def main() -> None:
    options = sets.options(__doc__, SOUGHT, n_seeds=5).parse_args()
    print("| set | members | answers | true recall | rival | true recall |\n|---|" + 5 * "--:|")
    with ProcessPoolExecutor() as workers:
        measured = workers.map(partial(measure, options.data, options.seeds), options.sets)
        for name, figures in zip(options.sets, measured, strict=True):
            line = "| {} | {:.0f} | {:,.0f} | {:.1%} | {:,.0f} | {:.1%} |"
            print(line.format(name, *figures), flush=True)


if __name__ == "__main__":
    main()

"""Answers to certify labels made elsewhere at 5%: by themselves, and beside features.

    python -m benchmarks.predictions --data DIR [--with-features]

DIR/predictions holds files with the columns prediction, confidence and label.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

import askless
from benchmarks import rivals, sets

TARGET = 0.05
FILES = ("misinfo", "stance", "imagenetv2", "imagenet")
WITH_FEATURES = ("sms_spam", "spambase", "pendigits", "mushroom")
_WEAK_LABELS_A_CLASS = 10


def alone(folder: Path, name: str, seed: int) -> tuple[float, ...]:
    """Return askless's answers and true error, the published method's answers, and the floor."""
    table, rng = sets.read(folder / "predictions", name), np.random.default_rng(seed)
    predicted, truth = (np.array(table[column].to_pylist()) for column in ("prediction", "label"))
    scores = sets.numbers(table, "confidence")
    given = {"predictions": predicted, "scores": scores, "random_state": seed}
    result = askless.label(None, truth.item, max_error=TARGET, **given)

    wrong = (predicted != truth)[np.lexsort((rng.random(len(truth)), -scores))]
    allowed, n_draws = TARGET * len(truth), max(500, len(truth) // 10)
    published = rivals.pac_labels(wrong, allowed, n_draws, rng).sum()
    floor = np.count_nonzero(wrong.cumsum() > allowed)
    return result.n_answers, np.mean(result.labels != truth), published, floor


def with_features(folder: Path, n_seeds: int, name: str) -> np.ndarray:
    """Return a weak model's error, and the answers with its predictions, the features, and both."""
    table, truth = sets.load(folder, name)
    featurizer = sets.featurize(table)
    points, runs = featurizer.features.dense, []
    for seed in range(n_seeds):
        rng, n = np.random.default_rng(seed), _WEAK_LABELS_A_CLASS * (truth.max() + 1)
        rows = np.append(rng.choice(len(truth), n), np.unique(truth, return_index=True)[1])
        proba = LogisticRegression(C=10).fit(points[rows], truth[rows]).predict_proba(points)
        given = {"predictions": proba.argmax(axis=1), "scores": proba.max(axis=1)}
        labelers = (
            askless.Labeler(None, max_error=TARGET, random_state=seed, **given),
            sets.start(table, featurizer, TARGET, seed),
            sets.start(table, featurizer, TARGET, seed, **given),
        )
        answers = [askless.finish(labeler, truth.item).n_answers for labeler in labelers]
        runs.append([np.mean(given["predictions"] != truth), *answers])
    return np.mean(runs, axis=0)


def main() -> None:
    parser = sets.options(__doc__, (), n_seeds=20)
    parser.add_argument("--with-features", action="store_true")
    options = parser.parse_args()
    with ProcessPoolExecutor() as workers:
        if options.with_features:
            print("| set | wrong | predictions | features | both | ratio |\n|---|" + 5 * "--:|")
            names = options.sets or WITH_FEATURES
            measured = workers.map(partial(with_features, options.data, options.seeds), names)
            for name, (error, *answers) in zip(names, measured, strict=True):
                cells = "".join(f" {n:,.0f} |" for n in answers)
                print(f"| {name} | {error:.0%} |{cells} {answers[2] / min(answers[:2]):.2f} |")
            return
        print("| file | answers | true error | published method | floor |\n|---|" + 4 * "--:|")
        for name in options.sets or FILES:
            runs = [*workers.map(partial(alone, options.data, name), range(options.seeds))]
            means, spread = np.mean(runs, axis=0), np.std(runs, axis=0)[0] / len(runs) ** 0.5
            line = "| {} | {:,.0f} ± {spread:.0f} | {:.1%} | {:,.0f} | {:,.0f} |"
            print(line.format(name, *means, spread=spread), flush=True)


if __name__ == "__main__":
    main()

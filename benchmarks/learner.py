"""The learner alone: answers until 5% of the pool is wrong, judged in hindsight with no audit.

python -m benchmarks.learner --data DIR
"""

import numpy as np

import askless
from benchmarks import sets

GOAL = 0.05


def answers_to_goal(labeler: askless.Labeler, truth: np.ndarray) -> int:
    """Teach, looking at the true error each time the answers have grown by 3%."""
    while not labeler.n_answers or np.mean(labeler.result().labels != truth) > GOAL:
        for _ in range(max(1, int(0.03 * labeler.n_answers))):
            (question,) = labeler.ask()
            labeler.tell(question, truth[question.row])
    return labeler.n_answers


def main() -> None:
    options = sets.options(__doc__).parse_args()
    print("| set | answers |\n|---|--:|")
    for name in options.sets:
        table, truth = sets.load(options.data, name)
        featurizer, seeds = sets.featurize(table), range(options.seeds)
        # With so tight a target, teaching never gives way to an audit.
        counts = [answers_to_goal(sets.start(table, featurizer, 1e-6, s), truth) for s in seeds]
        print(f"| {name} | {np.mean(counts):,.0f} |", flush=True)


if __name__ == "__main__":
    main()

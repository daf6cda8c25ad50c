"""Made-up pools, and ways to answer them."""

import numpy as np

TOPICS = {
    "billing": "invoice refund charge payment card receipt price fee",
    "delivery": "parcel courier late shipping address tracking arrived box",
    "login": "password account locked reset email username access code",
}
FILLER = "please help my the is not with about today again thanks hello"


def blobs(n_rows=600, n_classes=3, apart=6.0, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(n_classes, size=n_rows)
    centres = apart / np.sqrt(2) * np.eye(n_classes, max(n_classes, 4))
    return centres[truth] + rng.normal(size=(n_rows, centres.shape[1])), truth


def tickets(n_rows=300, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(list(TOPICS), n_rows).tolist()
    texts = []
    for topic in truth:
        words = [*rng.choice(TOPICS[topic].split(), 3), *rng.choice(FILLER.split(), 4)]
        texts.append(" ".join(rng.permutation(words)))
    return texts, truth


def answer(labeler, truth, n, batch=1):
    """Answer up to `n` questions truthfully, and return their rows."""
    rows = []
    while len(rows) < n and (questions := labeler.ask(min(batch, n - len(rows)))):
        for question in questions:
            labeler.tell(question, truth[question.row])
            rows.append(question.row)
    return rows


def teach_until_frozen(labeler, truth):
    """Answer until the first draw is issued, and leave that one open."""
    while True:
        (question,) = labeler.ask()
        if labeler.progress.phase == "auditing":
            return
        labeler.tell(question, truth[question.row])


class Rule:
    """A linear rule on Gaussian rows, as an expert who counts what it is asked."""

    def __init__(self, n_rows=400, n_columns=2, seed=0):
        rng = np.random.default_rng(seed)
        self.X = rng.normal(size=(n_rows, n_columns)).round(4)
        self.score = self.X @ rng.normal(size=n_columns) + 0.02
        self.truth = (self.score > 0).astype(int)
        self.rows, self.pairs = [], []

    def label(self, row):
        self.rows.append(row)
        return self.truth[row]

    def compare(self, row, other):
        self.pairs.append((row, other))
        return self.score[row] >= self.score[other]

    def reply(self, question):
        if question.other is None:
            return self.label(question.row)
        rows = question.row, question.other
        return self.compare(*(rows if question.toward in (1, "yes") else rows[::-1]))

    def answer_until(self, labeler, is_wanted):
        """Answer truthfully, and return the first question that is wanted, unanswered."""
        while not is_wanted(question := labeler.ask()[0]):
            labeler.tell(question, self.reply(question))
        return question

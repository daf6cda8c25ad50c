"""Made-up files of four classes that overlap a little, so that a job has to learn and to audit."""

import os
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.speed.clock import CLASSES

_TOPICS = (
    "invoice charge refund card bank price tax receipt payment fee credit discount bill debit sum",
    "parcel courier late address door box tracking depot driver van route post lost street gate",
    "password account code reset email locked screen token sign user phone link profile key app",
    "broken size colour handle battery cable lid motor strap switch noise cracked manual part fit",
)
_COMMON = (
    "the I my to and a it is was not for you have this that on with but please, again, of in we "
    'they when after still can could help thanks, today yesterday week twice never "urgent" café'
)
_ENDINGS = ("", "s", "ed", "ing", "er", "ers", "less", "able", ".", ",", "?", "!", "'s", "-free")
_N_WORDS = 24


def texts(truth, rng):
    """An id, and 8 to 24 English words. Some are of the topic, and some are rare compounds."""
    topics, common = [topic.split() for topic in _TOPICS], _COMMON.split()
    nouns = [word for topic in topics for word in topic]
    rare = rng.permutation([*map("".join, product(nouns, nouns, _ENDINGS))]).tolist()
    words = pa.array(nouns + common + rare)
    n_rows, size, lengths = len(truth), len(topics[0]), rng.integers(8, _N_WORDS + 1, len(truth))
    columns = []
    for place in range(_N_WORDS):
        choices = (
            size * truth + rng.integers(size, size=n_rows),
            rng.integers(len(nouns), size=n_rows),
            len(nouns) + rng.integers(len(common), size=n_rows),
            len(words) - (len(rare) ** rng.random(n_rows)).astype(int),  # By Zipf's law.
        )
        picks = np.choose(rng.choice(4, n_rows, p=[0.33, 0.03, 0.49, 0.15]), choices)
        columns.append(words.take(pa.array(picks, mask=place >= lengths)))
    text = pc.binary_join_element_wise(*columns, " ", null_handling="skip")
    return pa.table({"id": np.arange(n_rows), "text": text})


def points(truth, rng, width=12):
    """Bell curves whose centres are all 5.4 standard deviations apart."""
    centres = 3.8 * np.linalg.qr(rng.normal(size=(width, len(CLASSES))))[0].T
    return centres[truth] + rng.normal(size=(len(truth), width))


def numbers(truth, rng):
    return pa.table({f"x{i}": x.round(4) for i, x in enumerate(points(truth, rng).T)})


def write(case):
    rng = np.random.default_rng(case.seed)
    truth = rng.integers(len(CLASSES), size=case.n_rows + case.n_rows // 10)
    table = {"text": texts, "numbers": numbers}[case.kind](truth, rng)
    pyarrow.csv.write_csv(table[: case.n_rows], case.file)
    pyarrow.csv.write_csv(table[case.n_rows :], case.new_file)
    (case.folder / "truth").write_bytes(truth[: case.n_rows].astype(np.uint8).tobytes())
    for path in case.folder.iterdir():  # Or else the first answers would wait for them.
        with path.open("ab") as file:
            os.fsync(file.fileno())

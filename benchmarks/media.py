"""Answers and time on folders of images, other languages, long documents and embeddings.

apt-get download dataset-fashion-mnist openclipart-png evolution-common gimp-data vlc-l10n
for deb in *.deb; do dpkg-deb -x $deb debian; done
python -m benchmarks.media --data DIR --debian debian [--parts images languages ...]
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa

from askless.data import pool
from askless.data.columns import assign_pool_roles
from askless.data.encoder import OPENING_WIDTH, SentenceEncoder
from askless.data.featurizer import Featurizer
from benchmarks import media_sets, sets

TARGET = 0.05
LANGUAGES = ("en", "de", "ru", "ja", "zh_CN", "th")


def measure(name: str, rows: pool.Pool, truth: np.ndarray, seeds: int, encoder=None) -> str:
    """Return a line of the table. Features are made once, and serve every seed."""
    start = time.perf_counter()
    featurizer = Featurizer(rows, assign_pool_roles(rows, {}, ()), encoder=encoder)
    made = time.perf_counter()
    results = [sets.simulate(rows, truth, featurizer, TARGET, seed) for seed in range(seeds)]
    assert all(result.bound <= TARGET for result in results)
    answers = np.mean([result.n_answers for result in results])
    error = np.mean([result.labels != truth for result in results])
    seconds = f"{made - start:.1f} s | {(time.perf_counter() - made) / seeds:.1f} s"
    return f"| {name} | {encoder or 'default'} | {answers:,.0f} | {error:.1%} | {seconds} |"


def images(options: argparse.Namespace) -> Iterator[str]:
    table, digits = sets.load(options.data, "mnist")
    pixels = np.column_stack([column.cast(pa.uint8()) for column in table.columns])
    with tempfile.TemporaryDirectory() as root:
        media_sets.write_images(Path(root, "digits"), pixels, [*map(str, digits)])
        media_sets.write_garments(Path(root, "garments"), options.debian)
        media_sets.link_drawings(Path(root, "drawings"), options.debian)
        for name in options.folders:
            files = pool.load(Path(root, name))
            truth = np.array(files.cells["folder"].to_pylist())
            rows = pool.Pool(files.cells.select(["file"]), folder=files.folder)
            yield from (measure(name, rows, truth, options.seeds, x) for x in (None, "none"))


def languages(options: argparse.Namespace) -> Iterator[str]:
    for language in LANGUAGES:
        table, truth = media_sets.messages(options.debian, language)
        for encoder in (None, "english", "none") if language != "en" else (None, "none"):
            yield measure(language, pool.load(table), truth, options.seeds, encoder)


def endings(options: argparse.Namespace) -> Iterator[str]:
    """Each document is 25 sentences about films, and then the news item that gives its class."""
    news, truth = sets.load(options.data, "ag_news")
    filler = sets.load(options.data, "sentence_polarity")[0]["text"].to_numpy()
    items, rng = news["description"][:500].to_pylist(), np.random.default_rng(0)
    documents = [" ".join([*rng.choice(filler, 25), item]) for item in items]
    for name, texts in (("the items alone", items), ("at the end of 550 words", documents)):
        yield measure(name, pool.load(texts), truth[:500], options.seeds)


def embeddings(options: argparse.Namespace) -> Iterator[str]:
    for name in ("sms_spam", "trec"):
        table, truth = sets.load(options.data, name)
        vectors = SentenceEncoder().encode(table["text"][:3000].to_pylist())[:, :-OPENING_WIDTH]
        rows, truth = pool.load(vectors), truth[:3000]
        yield measure(f"{name}, as they are", rows, truth, options.seeds)
        with mock.patch("askless.data.featurizer.embedding_columns", return_value=[]):
            yield measure(f"{name}, each column rescaled", rows, truth, options.seeds)


def main() -> None:
    parts = {part.__name__: part for part in (images, languages, endings, embeddings)}
    folders = ("digits", "garments", "drawings")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of NAME.csv.gz files")
    parser.add_argument("--debian", type=Path, required=True, help="the unpacked packages")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--folders", nargs="+", choices=folders, default=folders)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    for part in options.parts:
        print(f"\n| {part} | encoder | answers | true error | features | the rest |")
        print("|---|---|--:|--:|--:|--:|")
        for line in parts[part](options):
            print(line, flush=True)


if __name__ == "__main__":
    main()

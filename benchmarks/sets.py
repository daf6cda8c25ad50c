"""The benchmark data: gzipped CSV files whose column `label` holds the truth."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pyarrow as pa

import askless
from askless.data import files, pool
from askless.data.columns import assign_roles
from askless.data.featurizer import Featurizer
from askless.steering.working import is_large

TUNED_ON = ("sms_spam", "spambase", "mushroom", "pendigits", "trec", "mnist", "banking77")
SETS = (*TUNED_ON, "ag_news", "adult")
TARGETS = (0.05, 0.02)
NOT_FEATURES = ("label", "score", "id")


def options(
    description: str | None, names: Iterable[str] = SETS, n_seeds: int = 3
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of NAME.csv.gz files")
    parser.add_argument("--sets", nargs="+", default=list(names))
    parser.add_argument("--seeds", type=int, default=n_seeds)
    return parser


def read(folder: Path, name: str) -> pa.Table:
    return files.read(folder / f"{name}.csv.gz").table


def numbers(table: pa.Table, column: str) -> np.ndarray:
    return np.array(table[column].to_pylist(), float)


def load(folder: Path, name: str) -> tuple[pa.Table, np.ndarray]:
    """Return a set's feature columns, and its classes as 0, 1, 2 ..."""
    table = read(folder, name)
    truth = np.unique(table["label"].to_pylist(), return_inverse=True)[1]
    return table.drop_columns([c for c in NOT_FEATURES if c in table.column_names]), truth


def featurize(table: pa.Table) -> Featurizer:
    return Featurizer(pool.load(table), assign_roles(table, (), ()))


def start(
    table: pa.Table, featurizer: Featurizer, target: float | None, seed: int, **more: Any
) -> askless.Labeler:
    """Features depend on neither seed nor target, so one lot serves every run."""
    labeler = askless.Labeler(table, max_error=target, random_state=seed, **more)
    if is_large(len(table)):  # Its features are made from a sample, which depends on the seed.
        return labeler
    with mock.patch("askless.steering.workshop.Featurizer", return_value=featurizer):
        labeler.job().workshop.tools(labeler.job().log)
    return labeler


def simulate(
    table: pa.Table, truth: np.ndarray, featurizer: Featurizer, target: float, seed: int
) -> askless.Result:
    return askless.finish(start(table, featurizer, target, seed), truth.__getitem__)

"""The benchmark data: gzipped CSV files whose column `label` holds the truth."""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa

from askless.data import files, pool
from askless.data.columns import assign_roles
from askless.data.featurizer import Featurizer

SETS = (
    "sms_spam",
    "spambase",
    "mushroom",
    "pendigits",
    "trec",
    "ag_news",
    "mnist",
    "banking77",
    "adult",
)
NOT_FEATURES = ("label", "score", "id")


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of NAME.csv.gz files")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, default=3)
    return parser


def load(folder: Path, name: str) -> tuple[pa.Table, np.ndarray]:
    """Return a set's feature columns, and its classes as 0, 1, 2 ..."""
    table = files.read(folder / f"{name}.csv.gz").table
    truth = np.unique(table["label"].to_pylist(), return_inverse=True)[1]
    return table.drop_columns([c for c in NOT_FEATURES if c in table.column_names]), truth


def featurize(table: pa.Table) -> Featurizer:
    return Featurizer(pool.load(table), assign_roles(table, (), ()))

"""The same stages with the tools that users would otherwise pick. Each gets every core."""

import time
import warnings

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import skactiveml.pool  # noqa: F401  Imports are start-up.
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import stepping
from benchmarks.speed.clock import CLASSES, Costs, peak_megabytes
from benchmarks.speed.library import N_FITTED

_N_ANSWERED = 100


def files(case, peer):
    """Read every cell as text, and write it back with three more columns."""
    costs, database = Costs(), duckdb.connect(config={"threads": pa.cpu_count()})
    with costs.of("reading", peer):
        if peer == "polars":
            rows = pl.read_csv(case.file, infer_schema=False)
        else:
            rows = database.read_csv(case.file, all_varchar=True).to_arrow_table()
    labelled = pl.DataFrame(rows).with_columns(
        label=pl.Series(CLASSES).gather(np.frombuffer(case.truth, np.uint8)),
        source=pl.lit("model"),
        confidence=np.random.default_rng(0).random(len(rows)).round(4),
    )
    table, path = labelled.to_arrow(), case.folder / "theirs.csv"
    path.unlink(missing_ok=True)
    with costs.of("export", peer):
        (labelled if peer == "polars" else database.from_arrow(table)).write_csv(str(path))
    return costs


def learning(case):
    """scikit-activeml takes only dense features, and wants them before its first question."""
    warnings.simplefilter("ignore")
    costs, truth = Costs(), np.frombuffer(case.truth, np.uint8).astype(int)
    is_text = case.kind == "text"
    steps = [TfidfVectorizer(), TruncatedSVD(100)] if is_text else [StandardScaler()]

    def read(file):
        return pl.read_csv(file)["text"].to_list() if is_text else pl.read_csv(file).to_numpy()

    started, rows = time.perf_counter(), read(case.file)
    with costs.of("features of all rows", "scikit-learn"):
        pipeline = make_pipeline(*steps).fit(rows[:N_FITTED])
        X = pipeline.transform(rows)
    stepping.scikit_activeml(X, truth, np.arange(0), subsample=True)()
    costs.add("first question", time.perf_counter() - started, peak_megabytes(), "scikit-activeml")
    for subsample in (False, True):  # The faster counts.
        step = stepping.scikit_activeml(X, truth, np.arange(_N_ANSWERED), subsample=subsample)
        with costs.of("each answer, median", "scikit-activeml", n=3):
            for _ in range(3):
                step()
    model = LogisticRegression().fit(X[:_N_ANSWERED], truth[:_N_ANSWERED])
    with costs.of("predict a tenth as many rows", "scikit-learn"):
        model.predict(pipeline.transform(read(case.new_file)))
    return costs

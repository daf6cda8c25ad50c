"""`askless.write`: an export from Python."""

import os
from pathlib import Path

import pyarrow as pa
from scipy import sparse

from askless.data import export
from askless.data.images import FOLDER
from askless.data.pool import Pool
from askless.data.sheet import Sheet
from askless.job.predictions import positions
from askless.job.result import Result, write_result


def write(result: Result, path: str | os.PathLike[str]) -> None:
    """Write every row with its label, source and confidence, whole or not at all.

    Parameters
    ----------
    result
        What `label` or `Labeler.result` returned.
    path
        A .csv, .tsv, .xlsx, .json, .jsonl or .parquet file. For a Dask frame or a folder of Parquet
        files, a name without a suffix gives a folder of Parquet files, which the workers write.
    """
    rows, path = _sheet(result.job.pool), Path(path).expanduser()
    export.check_destination(path, rows=rows)
    write_result(path, rows.without(FOLDER.__eq__), result)


def _sheet(pool: Pool) -> Sheet:
    if not pool.is_in_memory:
        return Sheet(pool.cells.schema.empty_table(), partitions=pool.cells)
    if sparse.issparse(pool.cells):  # Its cells would fill the disk.
        return Sheet(positions(range(len(pool)), None))
    return Sheet(pa.table(list(map(pool.array, range(len(pool.names)))), pool.names))

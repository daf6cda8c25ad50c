"""A Dask frame as partitions.

Such a frame is a recipe, which may give other rows or another order each time that it is followed.
So each partition's checksum is taken at first sight, and checked whenever it is computed again.
"""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askless.data import cluster, limits
from askless.data.partitions import Held, Partitions, common_schema, conformed
from askless.data.tables import TEXT_COLUMN, as_text, from_frame
from askless.errors import InputError


def is_lazy(data: Any) -> bool:
    return hasattr(data, "to_delayed") and hasattr(data, "to_csv")


def partitions(frame: Any) -> Partitions:
    """Compute a Dask frame or series once, to learn its partitions' sizes and checksums."""
    cluster.require_dask("A Dask frame")
    import dask

    if frame.ndim == 1:
        frame = frame.to_frame(TEXT_COLUMN if frame.name is None else frame.name)
    lazy = frame.to_delayed()
    facts = list(cluster.run(_survey, zip(lazy)))
    filled = {i: fact for i, fact in enumerate(facts) if fact[0]}
    schemas = {f"partition {i}": schema for i, (_, schema, _) in filled.items()}
    schema = common_schema(schemas) if schemas else facts[0][1]
    sizes = [size for size, _, _ in filled.values()]
    limits.check_partitioned("The frame", sum(sizes))
    pieces = [dask.delayed(_checked)(lazy[i], i, fact[2], schema) for i, fact in filled.items()]
    return Partitions(schema, pieces, sizes)


def _survey(frame: Any) -> tuple[int, pa.Schema, int]:
    table = from_frame(frame)
    return len(table), table.schema, _checksum(table)


def _checked(frame: Any, number: int, checksum: int, schema: pa.Schema) -> Held:
    if _checksum(table := from_frame(frame)) != checksum:
        raise InputError(
            f"Partition {number} of the Dask frame now has other rows, or another order, than at "
            "first, as may follow from a shuffle, a merge, a sample or a changed source. Save the "
            "frame with to_parquet, and pass that folder. The answers so far are of the right rows."
        )
    return Held(conformed(table, schema))


def _checksum(table: pa.Table) -> int:
    total = len(table)
    for column in table.columns:
        for content in _contents(column.combine_chunks()):
            total = zlib.crc32(content, total)
    return total


def _contents(cells: pa.Array) -> Iterator[Any]:
    """Yield buffers that depend on the cells alone, and not on how they lie in memory."""
    if cells.null_count:
        yield np.packbits(cells.is_null().to_numpy(zero_copy_only=False))
        cells = cells.drop_null()
    kind = cells.type
    if pa.types.is_dictionary(kind):
        yield from _contents(cells.dictionary_decode())
    elif hasattr(kind, "value_type") and hasattr(cells, "flatten"):
        yield pc.list_value_length(cells).to_numpy()
        yield from _contents(cells.flatten())
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_timestamp(kind):
        yield cells.to_numpy().view(np.uint8)
    elif len(cells):
        text = as_text(pa.chunked_array([cells]))
        offsets = np.frombuffer(text.buffers()[1], np.int64)[text.offset :][: len(text) + 1]
        yield np.diff(offsets)
        yield (text.buffers()[2] or b"")[offsets[0] : offsets[-1]]

"""Reading Parquet, which can hold far more than its size suggests."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from askless.data import limits
from askless.data.sheet import Sheet
from askless.data.tables import is_text
from askless.errors import InputError

BUFFER_BYTES = 65_536  # For each column. Without a buffer, Arrow loads a whole row group.


def parse(source: Path | pa.Buffer, name: str) -> Sheet:
    with pq.ParquetFile(source, buffer_size=BUFFER_BYTES, pre_buffer=False) as file:
        try:
            _check(file, source, name)
        except limits.TooLargeError as error:
            raise InputError(
                f"{error.cause} To read it by partition, add --workers N, or put it in a folder by "
                "itself and name that. Both need: pip install 'askless[dask]'"
            ) from None
        # In batches, since Arrow takes several times a column's size to read it whole.
        schema = file.schema_arrow
        batches = file.iter_batches(8_192 if any(x.num_fields for x in schema.types) else 65_536)
        return Sheet(pa.Table.from_batches(batches, schema))


def _check(file: pq.ParquetFile, source: Path | pa.Buffer, name: str) -> None:
    schema, facts = file.schema_arrow, file.metadata
    limits.check_shape(name, facts.num_rows, len(schema))
    groups = map(facts.row_group, range(facts.num_row_groups))
    parts = [group.column(i) for group in groups for i in range(group.num_columns)]
    limits.check_size(name, sum(part.total_uncompressed_size for part in parts))
    limits.check_cells(name, sum(part.num_values for part in parts))  # Lists count by their items.

    # A long text that is stored once may stand in every row.
    uncoded = {part.path_in_schema for part in parts if "DELTA" in "".join(part.encodings)}
    texts = [field.name for field in schema if is_text(field) and field.name not in uncoded]
    with pq.ParquetFile(source, metadata=facts, read_dictionary=texts) as again:
        coded = again.read(texts)
    chunks = (chunk for x in coded.columns if pa.types.is_dictionary(x.type) for chunk in x.chunks)
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in chunks)
    limits.check_size(name, sum(pc.sum(x, min_count=0).as_py() for x in lengths))

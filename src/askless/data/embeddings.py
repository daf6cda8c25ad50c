"""The user's own embeddings."""

import pyarrow as pa


def holds_embeddings(column: pa.ChunkedArray) -> bool:
    return False

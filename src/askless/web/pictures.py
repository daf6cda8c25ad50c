"""The pool's images, for the page. A request names a row and a column, and never a path."""

import io
from collections.abc import Container

import pyarrow as pa
from starlette.exceptions import HTTPException
from starlette.responses import Response

from askless.data import images
from askless.data.cache import Cache
from askless.data.columns import Columns, Role
from askless.data.pool import Pool
from askless.errors import InputError

_SIDES = {"small": 160, "large": 1_400, "full": 8_000}
_LOSSLESS_UP_TO = 640


def shown_columns(pool: Pool, columns: Columns) -> list[int]:
    """Return the columns of images. The expert needs to see even those not learned from."""
    may_have_more = isinstance(pool.cells, pa.Table) and images.has_pillow()
    ignored = columns.having(Role.IGNORED) if may_have_more else []
    more = [i for i in ignored if images.names_images(pool.cells.column(i), pool.folder)]
    return columns.having(Role.IMAGE) + more


def respond(pool: Pool, shown: Container[int], row: int, column: int, size: str) -> Response:
    """Send the pixels alone: no byte of a file leaves as it is, whatever the cell names."""
    if row >= len(pool) or column not in shown or size not in _SIDES:
        raise HTTPException(404)
    cell = str(pool.cells.column(column)[row].as_py() or "")
    path = images.locate(cell, pool.folder)
    try:
        image = images.open_image(path, _SIDES[size])
    except images.UnreadableError as error:
        raise InputError(f"The file {error}. Answer “cannot tell”, or put the row off.") from None
    if images.CHECKSUM in pool.names:
        [now] = images.checksums([path], Cache())
        if images.spelled(now) not in pool.cells[images.CHECKSUM][row].as_py():
            raise InputError("The file has changed since askless started. Start askless again.")
    form, content = "png" if max(image.size) <= _LOSSLESS_UP_TO else "jpeg", io.BytesIO()
    image.save(content, form, quality=92, compress_level=1)
    return Response(content.getvalue(), media_type=f"image/{form}")

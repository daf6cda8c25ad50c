"""The pool's images, for the page. A request names a row and a column, and never a path."""

import io
from collections.abc import Container

from starlette.exceptions import HTTPException
from starlette.responses import Response

from askless.data import images
from askless.data.cache import Cache
from askless.data.columns import Columns, Role
from askless.data.pool import Pool
from askless.data.sample import Sample, is_matrix
from askless.errors import InputError

_SIDES = {"small": 160, "large": 1_400, "full": 8_000}
_LOSSLESS_UP_TO = 640


def shown_columns(pool: Pool, columns: Columns) -> list[int]:
    """Return the columns of images. The expert needs to see even those not learned from."""
    ignored = columns.having(Role.IGNORED) if not is_matrix(pool) and images.has_pillow() else []
    judged = Sample(pool, ignored).columns if ignored else {}
    more = [i for i, column in judged.items() if images.names_images(column, pool.folder)]
    return columns.having(Role.IMAGE) + more


def respond(pool: Pool, shown: Container[int], row: int, column: int, size: str) -> Response:
    """Send the pixels alone: no byte of a file leaves as it is, whatever the cell names."""
    if row >= len(pool) or column not in shown or size not in _SIDES:
        raise HTTPException(404)
    cells = pool.values(row)
    path = images.locate(str(cells[pool.names[column]] or ""), pool.folder)
    try:
        image = images.open_image(path, _SIDES[size])
    except images.UnreadableError as error:
        raise InputError(f"The file {error}. Answer “cannot tell”, or put the row off.") from None
    if images.CHECKSUM in pool.names:
        [now] = images.checksums([path], Cache())
        if images.spelled(now) not in cells[images.CHECKSUM]:
            raise InputError("The file has changed since askless started. Start askless again.")
    form, content = "png" if max(image.size) <= _LOSSLESS_UP_TO else "jpeg", io.BytesIO()
    image.save(content, form, quality=92, compress_level=1)
    return Response(content.getvalue(), media_type=f"image/{form}")

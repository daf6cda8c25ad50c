"""The columns that the expert may see, and finding rows by the words in them."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askless.arrays import Ints
from askless.data.columns import Role
from askless.data.pool import Pool
from askless.data.tables import OWN_PREFIX, as_text
from askless.labeler import Labeler

_PART_ROWS = 16_384


def visible(labeler: Labeler) -> dict[str, Role]:
    """Return the role of each column that may be shown.

    Predictions, scores and an earlier export's labels would sway the expert, and nobody can read an
    embedding.
    """
    return {
        name: role
        for name, role in zip(labeler.pool.names, labeler.columns.roles, strict=True)
        if not (name in labeler.hidden or name.startswith(OWN_PREFIX) or role is Role.EMBEDDING)
    }


class Search:
    """Looks only in visible columns, and in numbers only if there is nothing else."""

    def __init__(self, labeler: Labeler) -> None:
        self._labeler = labeler
        self._last: tuple[str | None, Ints] = None, np.arange(0)  # Each page of results asks again.

    def rows(self, query: str) -> Ints:
        """Return the positions of the rows that hold every word of `query`, in any letter case."""
        last_query, rows = self._last
        if query != last_query:
            roles = visible(self._labeler)
            names = [name for name, role in roles.items() if role is not Role.NUMBER] or [*roles]
            find = partial(_holding, pc.utf8_lower(query).as_py().split(), names)
            rows = np.concatenate([*self._labeler.pool.map(find, _PART_ROWS)])
            self._last = query, rows
        return rows

    def unanswered(self, query: str) -> list[int]:
        job = self._labeler.job()
        answered = job.opened.order[job.log.answers()[0]]
        return list(np.setdiff1d(self.rows(query), answered, assume_unique=True).tolist())


def _holding(words: list[str], names: list[str], part: Pool, start: int) -> Ints:
    texts = [as_text(part.cells[name]) for name in names] or [pa.repeat("", len(part))]
    text = pc.utf8_lower(pc.binary_join_element_wise(*texts, pa.scalar(" ", texts[0].type)))
    rows = start + np.arange(len(text))
    for word in words:
        holds = pc.match_substring(text, word).to_numpy(zero_copy_only=False)
        text, rows = text.filter(holds), rows[holds]
    return rows

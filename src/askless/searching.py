"""The columns that the expert may see, and finding rows by the words in them."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askless.arrays import Ints
from askless.data.columns import OWN_PREFIX, Role
from askless.data.tables import as_text
from askless.labeler import Labeler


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

    def rows(self, query: str) -> Ints:
        """Return the positions of the rows that hold every word of `query`, in any letter case."""
        holds = np.ones(len(self._labeler.pool), bool)
        for word in pc.utf8_lower(query).as_py().split():
            holds &= pc.match_substring(self._texts, word).to_numpy(zero_copy_only=False)
        return np.flatnonzero(holds)

    def unanswered(self, query: str) -> list[int]:
        job = self._labeler.job()
        answered = job.opened.order[job.log.answers()[0]]
        return list(np.setdiff1d(self.rows(query), answered).tolist())

    @cached_property
    def _texts(self) -> pa.Array:
        pool, roles = self._labeler.pool, visible(self._labeler)
        names = [name for name, role in roles.items() if role is not Role.NUMBER]
        texts = [as_text(pool.cells[name]) for name in names or roles] or [pa.repeat("", len(pool))]
        return pc.utf8_lower(pc.binary_join_element_wise(*texts, pa.scalar(" ", texts[0].type)))

"""The features and the learner for a pool: slow to make, so made on first use and then cached."""

import hashlib
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from askless import __version__
from askless.arrays import Ints
from askless.data import hub
from askless.data.cache import Cache
from askless.data.columns import FEATURE_ROLES
from askless.data.features import Features
from askless.data.featurizer import Featurizer
from askless.data.images import CHECKSUM
from askless.data.pool import OnProgress, Pool
from askless.models.learner import Learner
from askless.models.members import Roster
from askless.project.opening import Opened

_RECIPE = 3  # Raise it when features are made in another way, so that older caches go unused.


@dataclass(frozen=True)
class Additions:
    """What the user adds to the learner. It changes the cost alone, so no project stores it."""

    views: list[list[int]] | None = None
    features: Any = None  # A matrix, in input order.
    estimator: Any = None


@dataclass(frozen=True)
class Tools:
    """The learner's rows are the log's, followed by the examples."""

    learner: Learner
    copies: Ints
    featurizer: Featurizer | None  # It is not cached, since only new rows need it.


class Workshop:
    def __init__(
        self,
        pool: Pool,
        opened: Opened,
        additions: Additions,
        seed: int,
        cache: Cache,
        on_progress: OnProgress | None,
    ) -> None:
        self._pool, self._opened, self._seed, self.cache = pool, opened, seed, cache
        self._additions, self._on_progress = additions, on_progress
        self._tools: Tools | None = None
        # Predictions can be certified with nothing else to learn from.
        is_bare = additions.features is None and not opened.columns.having(*FEATURE_ROLES)
        self.has_features = opened.choices.predictions is None or not is_bare
        self._lock = threading.Lock()
        rows = b"" if opened.hashes is None else opened.hashes.tobytes()
        if rows and CHECKSUM in pool.names:  # A project may be older than its images.
            rows += "".join(pool.cells[CHECKSUM].take(opened.order).to_pylist()).encode()
        recipe = (
            *(__version__, _RECIPE, seed, hub.version(opened.choices.encoder), pool.notation),
            *(opened.columns, opened.examples, additions.views),
        )
        self.key = hashlib.sha256(repr(recipe).encode() + rows).hexdigest()
        # The key does not cover the user's own features.
        is_cached = opened.hashes is not None and additions.features is None
        self._store = cache if is_cached else None

    @property
    def is_ready(self) -> bool:
        return bool(self._tools) or not self.has_features or self._saved(peek=True) is not None

    def tools(self) -> Tools:
        with self._lock:
            self._tools = self._tools or self._load() or self._make()
            return self._tools

    def tools_for_new_rows(self) -> Tools:
        with self._lock:
            if self._tools is None or self._tools.featurizer is None:
                self._tools = self._make()
            return self._tools

    def _make(self) -> Tools:
        opened, views, own = self._opened, self._additions.views, self._additions.features
        pool, own = self._pool.take(opened.order), own if own is None else own[opened.order]
        featurizer = Featurizer(
            pool, opened.columns, self._on_progress, self.cache, views, own, opened.choices.encoder
        )
        features, copies = featurizer.features, featurizer.copies
        if n := len(opened.examples):
            examples = featurizer.transform(pool.like(opened.examples), _typical(own, n))
            features = features.followed_by(examples)
            copies = np.append(copies, len(copies) + np.arange(n))
        roster = Roster(features, self._seed, self._additions.estimator)
        if self._store is not None:
            arrays = features.to_arrays()
            self._store.save("features", self.key, copies=copies, smooth=roster.smooth, **arrays)
        return Tools(Learner(roster), copies, featurizer)

    def _saved(self, *, peek: bool = False) -> dict[str, np.ndarray] | None:
        return self._store.load("features", self.key, peek=peek) if self._store else None

    def _load(self) -> Tools | None:
        if (saved := self._saved()) is None:
            return None
        features = Features.from_arrays(saved)
        roster = Roster(features, self._seed, self._additions.estimator, saved["smooth"])
        return Tools(Learner(roster), saved["copies"], None)


def _typical(own: Any, n_rows: int) -> Any:
    """Stand in for the user's features of examples, which are not rows of the data."""
    if sparse.issparse(own):
        return sparse.csr_array((n_rows, own.shape[1]), dtype=own.dtype)
    return own if own is None else np.tile(own.mean(axis=0), (n_rows, 1))

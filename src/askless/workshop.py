"""The features and the learner for a pool: slow to make, so made on first use and then cached."""

import hashlib
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from askless import __version__
from askless.arrays import Ints
from askless.data.cache import Cache
from askless.data.encoder import OnProgress
from askless.data.features import Features
from askless.data.featurizer import Featurizer
from askless.data.pool import Pool
from askless.log import Log
from askless.models.belief import Belief
from askless.models.learner import Learner
from askless.project.opening import Opened


@dataclass(frozen=True)
class Tools:
    """The learner's rows are the log's, followed by the examples."""

    learner: Learner
    copies: Ints
    featurizer: Featurizer | None  # It is not cached, since only new rows need it.

    def believe(self, log: Log) -> Belief:
        """Fit on every answer in the log. This has no effect on later questions."""
        rows, answers = log.lessons()
        return Belief(self.learner.fit(rows, answers), rows, answers, self.copies, log.n_rows)


class Workshop:
    def __init__(
        self, pool: Pool, opened: Opened, seed: int, cache: Cache, on_progress: OnProgress | None
    ) -> None:
        self._pool, self._opened, self._seed, self.cache = pool, opened, seed, cache
        self._on_progress = on_progress
        self._tools: Tools | None = None
        self._lock = threading.Lock()
        rows = b"" if opened.hashes is None else opened.hashes.tobytes()
        recipe = repr((__version__, seed, opened.columns, opened.examples)).encode()
        self.key = hashlib.sha256(recipe + rows).hexdigest()

    @property
    def is_ready(self) -> bool:
        return bool(self._tools) or self.cache.load("features", self.key, peek=True) is not None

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
        opened = self._opened
        pool = self._pool.take(opened.order)
        featurizer = Featurizer(pool, opened.columns, self._on_progress, self.cache)
        features, copies = featurizer.features, featurizer.copies
        if opened.examples:
            features = features.followed_by(featurizer.transform(pool.like(opened.examples)))
            copies = np.append(copies, len(copies) + np.arange(len(opened.examples)))
        learner = Learner(features, self._seed)
        if opened.hashes is not None:
            arrays: dict[str, Any] = {"dense": features.dense, "table": features.table}
            if (words := features.words) is not None:
                arrays |= {
                    name: getattr(words, name) for name in ("data", "indices", "indptr", "shape")
                }
            self.cache.save("features", self.key, copies=copies, smooth=learner.smooth, **arrays)
        return Tools(learner, copies, featurizer)

    def _load(self) -> Tools | None:
        if (saved := self.cache.load("features", self.key)) is None:
            return None
        words = None
        if "data" in saved:
            parts = saved["data"], saved["indices"], saved["indptr"]
            words = sparse.csr_array(parts, shape=tuple(saved["shape"]))
        features = Features(saved["dense"], words, saved["table"])
        return Tools(Learner(features, self._seed, saved["smooth"]), saved["copies"], None)

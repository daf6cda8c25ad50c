"""From a labeler's arguments to its rows and its log. Bad arguments leave no project behind."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from askless.arrays import Ints
from askless.data import images
from askless.data.cache import Cache
from askless.data.columns import FEATURE_ROLES, Role, with_styles
from askless.data.pool import Pool, load
from askless.errors import InputError
from askless.job import options, predictions
from askless.job.questions import Questions, sign
from askless.job.terms import Terms
from askless.log import Log
from askless.log import events as ev
from askless.project.catalogue import Catalogue, id_for
from askless.project.opening import (
    Choices,
    Opened,
    last_pool,
    open_in_memory,
    open_project,
    remembered,
)
from askless.steering.proving import Prover

logger = logging.getLogger("askless")

PathLike = str | os.PathLike[str]
_BY_POSITION = (
    "With nothing but predictions, a project knows its rows only by position, and these {}. Pass "
    "them in the same order as before, or start another project, with data that tells rows apart."
)
_EXACT = "Exact mode needs every row at once. Leave it out"
_IMAGES = "The column {!r} names images, whose files askless checks itself. Ignore it"


class Start:
    """Reads the data into `pool`, and checks all that was said about its rows."""

    def __init__(
        self,
        data: Any,
        project: PathLike | None,
        terms: Terms,
        choices: Choices,
        answers: options.Known | None,
        predicted: Any,
        scores: Any,
    ) -> None:
        self._path, self._terms = Path(project).expanduser() if project else None, terms
        self._is_by_position = data is None
        if data is None:
            data = predictions.positions(predicted, scores)
            choices = replace(choices, ignore=(predictions.POSITION,))
        is_file = isinstance(data, str | os.PathLike)
        self.pool = load(data, remembered(self._path) if self._path and is_file else None)
        options.require_rows(self.pool)
        if terms.exact is not None:
            _require_memory(self.pool, _EXACT)
        self._known = options.known_labels(answers, self.pool)
        self._predictions = predictions.read(self.pool, predicted, scores, terms.classes)
        labelled, predicted, scores = (
            x if isinstance(x, str) else None for x in (answers, predicted, scores)
        )
        self._choices = replace(choices, labelled=labelled)
        if self._predictions is not None:
            self._choices = replace(self._choices, predictions=predicted or "", scores=scores)

    def open(self, seed: int, taught_by: PathLike | None) -> tuple[Pool, Opened, Cache]:
        """Return the rows as the log knows them, with that log and a cache."""
        if self._path is None:
            if taught_by is not None:
                raise InputError("taught_by needs a project to teach. Pass project=PATH as well.")
            opened = open_in_memory(self.pool, self._choices, seed)
            return with_styles(self.pool, opened.columns), opened, Cache()
        if (stored := last_pool(self._path)) is None and taught_by is None:
            self._state(Log(len(self.pool), seed), self._predictions, np.arange(len(self.pool)))
        elif stored and self._is_by_position and (n := len(stored.row_hashes)) != len(self.pool):
            raise InputError(_BY_POSITION.format(f"are {len(self.pool):,} where it has {n:,}"))
        cache, pool = Cache(self._path.with_name(f"{self._path.name}-cache")), self.pool
        if (cells := images.with_checksums(pool.cells, pool.folder, cache)) is not pool.cells:
            pool = replace(pool, cells=cells)
        teacher = Path(taught_by).expanduser() if taught_by else None
        opened = open_project(self._path, pool, self._choices, seed, teacher)
        return with_styles(pool, opened.columns), opened, cache

    def begin(self, opened: Opened, questions: Questions, prover: Prover) -> None:
        """Write to the log whatever is new. If nothing is, the project may be read-only."""
        journal, choices, terms = opened.journal, opened.choices, self._terms
        for i in opened.columns.having(Role.IMAGE):
            _require_memory(self.pool, _IMAGES.format(opened.columns.names[i]))
        with journal.reading() as log:
            if log.is_exact:
                _require_memory(self.pool, _EXACT)
            if log.n_answered and self._has_moved_alike_rows(opened):
                raise InputError(_BY_POSITION.format("are in another order"))
            is_outdated = log.assumed is not None and log.assumed.columns != prover.columns
            given = self._predictions
            if given is None and choices.predictions:
                given = predictions.read(self.pool, choices.predictions, choices.scores, [])
            if given is not None and given.are_in(log, opened.order):
                given = None
            if given is None and log.predicted is None and choices.predictions is not None:
                _require_features(opened)
            if terms.say_nothing_to(log) and not (self._known or given or is_outdated):
                return
        with journal.writing() as log:
            was_auditing = log.frozen is not None
            if strays := predictions.some(self._state(log, given, opened.order)):
                logger.warning("Predictions that name no class count as missing: %s.", strays)
            if was_auditing and log.frozen is None:
                logger.warning("The predictions or the target have changed, so a new audit begins.")
            prover.assume(log, terms.exact)
            self._give(log, opened, questions)

    def _has_moved_alike_rows(self, opened: Opened) -> bool:
        """Tell whether rows were re-sorted that only tied predictions and scores tell apart."""
        if opened.hashes is None or len(self.pool.names) > len(opened.choices.hints):
            return False
        is_moved = (np.diff(opened.order) < 0).any()
        return bool(is_moved and len(np.unique(opened.hashes)) < len(opened.hashes))

    def _state(self, log: Log, given: predictions.Predictions | None, order: Ints) -> list[Any]:
        """Log the classes, the predictions and the terms. Return predictions that name no class."""
        for value in self._terms.classes:
            id_for(log, value)
        old, strays = log.predicted, given.record(log, order, self._terms.classes) if given else []
        is_at_stake = self._is_by_position and log.n_answered
        if is_at_stake and old and log.predicted and predictions.are_reordered(old, log.predicted):
            raise InputError(_BY_POSITION.format("look like its own in another order"))
        self._terms.apply(log)
        return strays

    def _give(self, log: Log, opened: Opened, questions: Questions) -> None:
        was_typed = opened.choices.labelled is not None  # So letter case may vary.
        for row, label in self._known.items():
            place = questions.place_for_row(log, row, ev.Kind.GIVEN)
            if place in log.latest:
                continue
            if was_typed and isinstance(label, str):
                spelled = Catalogue(opened.journal).spelled(label)
                label = label if spelled is None else spelled
            sign(log, place, id_for(log, label), "", "given")


def _require_memory(pool: Pool, need: str) -> None:
    if not pool.is_in_memory:
        raise InputError(
            f"These rows are read by partition. {need}, or pass one file or a frame in memory, "
            "without --workers or --scheduler."
        )


def _require_features(opened: Opened) -> None:
    if not opened.columns.having(*FEATURE_ROLES, Role.CONSTANT):
        raise InputError("The data has changed, so its predictions are needed again. Pass them.")

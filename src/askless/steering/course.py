"""A short run of questions, decided at one moment and issued one at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from askless.arrays import Floats, Ints
from askless.audit import draws
from askless.audit.forecast import Forecast
from askless.log import Log
from askless.log.classes import NO_ANSWER
from askless.log.events import Asked, Compared, Event, Frozen, Kind, Planned


@dataclass(frozen=True, kw_only=True)
class Course:
    """Chosen `rows`, `comparisons`, or draws from a `lottery`, perhaps after a `freeze`."""

    kind: Kind
    length: int  # The questions after which to think again.
    rows: Ints | None = None
    spare: Ints | None = None  # More rows worth teaching, in case thinking takes too long.
    comparisons: tuple[Compared, ...] = ()
    lottery: Planned | None = None
    freeze: Frozen | None = None
    predictions: tuple[Ints, Floats] | None = None  # Every row's label, and the doubt about it.
    places: Callable[[Ints], Ints] = np.asarray  # Where rows are among the predictions.
    membership: Floats | None = None  # Every row's chance of being of a class that is sought.
    forecast: Forecast | None = None

    def events(self, log: Log) -> Iterator[Event]:
        """Yield the events to append to `log`. Each must be appended before the next is taken."""
        yield from self.comparisons
        if self.freeze is not None:
            yield self.freeze
        if self.lottery is not None:
            if self.lottery is not log.planned:
                yield self.lottery
            for row, chance, bet in draws.draw(self.lottery, log.is_asked, draws.generator(log)):
                yield self._question(row, chance=chance, bet=bet)
        elif self.rows is not None:
            yield from (self._question(int(row)) for row in self.rows if not log.is_asked[row])

    def _question(self, row: int, **odds: float) -> Asked:
        if self.membership is not None:
            odds["membership"] = float(self.membership[row])
        prediction, doubt = NO_ANSWER, 1.0
        if self.predictions is not None:
            i = self.places(np.array(row))
            prediction, doubt = int(self.predictions[0][i]), float(self.predictions[1][i])
        return Asked(row, self.kind, prediction, doubt, **odds)

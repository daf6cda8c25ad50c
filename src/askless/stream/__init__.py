"""Where rows keep arriving: decide on each whether its label is worth paying for."""

from askless.stream.bootstrap import Bootstrap
from askless.stream.decisions import Decision, Decisions
from askless.stream.interval import RunningError
from askless.stream.iwal import IWAL
from askless.stream.online import Online
from askless.stream.sample import Sample
from askless.stream.weighting import LossWeighting

__all__ = [
    "IWAL",
    "Bootstrap",
    "Decision",
    "Decisions",
    "LossWeighting",
    "Online",
    "RunningError",
    "Sample",
]

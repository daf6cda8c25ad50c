"""The options that put a command's work on a Dask cluster."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from askless.errors import InputError

if TYPE_CHECKING:
    from askless.data.pool import Pool
    from askless.data.sheet import Sheet

_GROUP = Parameter(group="Working on a cluster")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Cluster:
    """Where the passes over every row are made. They need the dask extra."""

    scheduler: Annotated[str | None, _GROUP] = None
    """The address of a Dask cluster to work on, like tcp://127.0.0.1:8786. The rows go to it."""
    workers: Annotated[int | None, _GROUP] = None
    """Start this many Dask worker processes on this computer, for as long as the command runs."""
    worker_memory: Annotated[str | None, _GROUP] = None
    """The most memory for each of --workers, like 2GB. The default is a share of the computer's."""

    def __post_init__(self) -> None:
        if self.scheduler is not None and self.workers is not None:
            raise InputError("--scheduler uses a cluster, and --workers starts one. Choose one.")
        if self.workers is not None and self.workers < 1:
            raise InputError(f"--workers is {self.workers}. Give 1 or more.")
        if self.worker_memory is not None and self.workers is None:
            raise InputError("--worker-memory is for the workers that --workers N starts. Add it.")

    @staticmethod
    def among(*options: object) -> "Cluster":
        return next((x for x in options if isinstance(x, Cluster)), Cluster())

    @property
    def is_wanted(self) -> bool:
        return self.scheduler is not None or self.workers is not None

    @property
    def chosen(self) -> dict[str, Any]:
        return {x.name: v for x in fields(Cluster) if (v := getattr(self, x.name)) is not None}

    def running(self) -> AbstractContextManager[object]:
        if not self.is_wanted:
            return nullcontext()
        from askless.data import cluster

        if self.workers is not None:
            return cluster.local(self.workers, self.worker_memory)
        return cluster.connect(str(self.scheduler))

    def pool(self, sheet: "Sheet") -> "Pool":
        """Return a file's rows. Those that were read into memory go to the workers in pieces."""
        from askless.data import images, pool

        if not self.is_wanted:
            return pool.load(sheet)
        if any(images.names_images(x, sheet.folder, least_share=0) for x in sheet.table.columns):
            raise InputError(
                "Images are not read on a cluster. Leave out --workers or --scheduler."
            )
        return pool.spread(pool.load(sheet))


def on_cluster(command: Callable[..., None]) -> Callable[..., None]:
    """Make a command run with the cluster that its options ask for."""

    @functools.wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        with Cluster.among(*options.values()).running():
            command(*arguments, **options)

    return run

"""Running work on Dask: on the active cluster, or else on Dask's default scheduler."""

import asyncio
import importlib.util
import logging
import pickle
import pkgutil
import signal
import time
import uuid
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from askless import __version__, threads
from askless.errors import AsklessError, InputError

T = TypeVar("T")

CONNECT_SECONDS = 5
PATIENCE_SECONDS = 30  # For workers to come back, when all have gone in the middle of a pass.
_TASKS_PER_THREAD = 4  # With more than two, Dask queues tasks and gives each to an idle worker.
_LEAST_MEMORY = "400MB"  # Python and its libraries take most of that.
_LOOPBACK = "127.0.0.1"
_NOTHING_LOST = "No answer is lost."
_checked: weakref.WeakSet[Any] = weakref.WeakSet()


class ClusterError(AsklessError):
    """A Dask cluster cannot be reached, or cannot do the work."""


def require_dask(what: str) -> None:
    if not all(map(importlib.util.find_spec, ("dask", "distributed"))):
        raise InputError(f"{what} needs Dask. Install it with: pip install 'askless[dask]'")


def run(work: Callable[..., T], calls: Iterable[tuple[Any, ...]]) -> Iterator[T]:
    """Yield `work(*call)` for each call, in order. Arguments may be Dask's delayed objects.

    `work` goes to each worker once. Calls are taken a wave at a time, so that neither their
    arguments nor their results pile up.
    """
    import cloudpickle
    import dask

    name = f"askless-{uuid.uuid4().hex}"
    # An array, unlike bytes, is not copied at each step of its way.
    parcel = dask.delayed(_Parcel)(np.frombuffer(cloudpickle.dumps(work), np.uint8))
    if (client := _active_client()) is not None:
        _check(client)
        with _explained(), _however_large():
            parcel = client.persist(parcel)
    tasks = (
        dask.delayed(_apply)(parcel, *call, dask_key_name=(name, i)) for i, call in enumerate(calls)
    )
    with threads.one_each():
        if client is not None:
            yield from _on_cluster(client, tasks)
        while wave := list(islice(tasks, _TASKS_PER_THREAD * pa.cpu_count())):
            yield from dask.compute(*wave)


class _Parcel:
    """A function that travels as the bytes it was packed in, whatever it loads when it is used."""

    def __init__(self, packed: np.ndarray) -> None:
        self._packed = packed

    def __reduce__(self) -> tuple[Any, ...]:
        return _Parcel, (self._packed,)

    @cached_property
    def work(self) -> Any:
        return pickle.loads(self._packed.data)


def _apply(parcel: _Parcel, *call: Any) -> Any:
    work = parcel.work
    threadpool_limits(1)  # For good, or a task that ended would lift the limit of one still going.
    [result] = threads.side_by_side(lambda arguments: work(*arguments), [call])
    return result


def _active_client() -> Any:
    from dask.base import get_scheduler

    return getattr(get_scheduler(), "__self__", None)  # A client's scheduler is its method `get`.


def _on_cluster(client: Any, tasks: Iterator[Any]) -> Iterator[Any]:
    pending: deque[Any] = deque()  # Dask cancels a future that is dropped.
    with _explained():
        size = _TASKS_PER_THREAD * max(1, sum(client.nthreads().values()))
    while True:
        with _explained():
            if len(pending) <= size and (wave := list(islice(tasks, size))):
                with _however_large():
                    pending.extend(client.compute(wave, retries=1))
            if not pending:
                return
            result = _awaited(client, pending.popleft())
        yield result


def _awaited(client: Any, future: Any) -> Any:
    """Wait for as long as it takes, unless there is nobody to wait for."""
    last_seen = time.monotonic()
    while True:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            if future.status == "error":
                raise
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        if any(worker["status"] == "running" for worker in workers):
            last_seen = time.monotonic()
        elif time.monotonic() - last_seen > PATIENCE_SECONDS:
            raise ClusterError(
                f"For {PATIENCE_SECONDS} seconds the cluster's workers have all been gone, or out "
                f"of memory. Start some with more memory, and try again. {_NOTHING_LOST}"
            )


@contextmanager
def _however_large() -> Iterator[None]:
    """Dask would have large data scattered, but then it is lost with the worker that holds it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


@contextmanager
def _explained() -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    try:
        yield
    except KilledWorker:
        raise ClusterError(
            "Workers died again and again on the same rows, most likely for lack of memory. Give "
            f"each more (--worker-memory), or make the partitions smaller. {_NOTHING_LOST}"
        ) from None
    except (CancelledError, ClosedClientError, CommClosedError):
        raise ClusterError(
            f"The cluster's scheduler has gone. Start it, and try again. {_NOTHING_LOST}"
        ) from None


def _check(client: Any) -> None:
    """Require, once, that a cluster has workers and runs this version of askless throughout."""
    if client in _checked:
        return
    address = client.scheduler.address
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        raise ClusterError(
            f"The cluster at {address} has no workers. Start some with: dask worker {address}"
        ) from None
    probe = pkgutil.resolve_name, "askless:__version__"  # It needs nothing of askless to arrive.
    found = client.run(*probe, on_error="return")
    try:
        found[address] = client.run_on_scheduler(*probe)
    except ImportError as error:
        found[address] = error
    for node, version in found.items():
        if version != __version__ and not isinstance(version, OSError):  # That one has just died.
            has = f"askless {version}" if isinstance(version, str) else "no askless"
            raise ClusterError(
                f"The {'scheduler' if node == address else 'worker'} at {node} has {has}. Install "
                f"it there, and restart it: pip install 'askless[dask]=={__version__}'"
            )
    _checked.add(client)


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """Make an existing cluster the active one, and yield its client."""
    require_dask("--scheduler")
    from distributed import Client

    try:
        # A client would wait for ever on a port that is open but silent.
        asyncio.run(asyncio.wait_for(_greet(address), CONNECT_SECONDS))
        client = Client(address)
    except Exception as error:  # Whatever else listens there may answer anything.
        cause = str(error) or f"nothing came in {CONNECT_SECONDS} seconds"
        raise ClusterError(
            f"No Dask scheduler answers at {address!r} ({cause}). Give the address that `dask "
            "scheduler` prints, like tcp://127.0.0.1:8786, or start a local cluster with --workers."
        ) from None
    with client:
        _check(client)
        yield client


async def _greet(address: str) -> None:
    from distributed import Security, rpc

    async with rpc(address, connection_args=Security().get_connection_args("client")) as node:
        if (kind := (await node.identity())["type"]) != "Scheduler":
            raise ValueError(f"that is a {kind.lower()}")


@contextmanager
def local(n_workers: int, memory: str | None = None) -> Iterator[Any]:
    """Start worker processes of one thread and this much memory each, and yield their client."""
    require_dask("--workers")
    import dask
    from distributed import Client, LocalCluster, WorkerPlugin

    class Quiet(WorkerPlugin):  # type: ignore[misc]
        def setup(self, worker: Any) -> None:
            worker.http_server.stop()  # Dask opens one on every node, dashboard or not.
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the driver to act on.

    if memory is not None:
        _check_memory(memory)
    settings = {
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        "distributed.worker.memory.pause": False,  # With one thread, nothing would end the pause.
        "distributed.worker.profile.enabled": False,
        # Dask's own setting has glibc hand every array back to the system, to fault it in again.
        "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**26,
        "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    }
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(settings))
        cluster = LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            memory_limit=memory or "auto",
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
        client = stack.enter_context(Client(stack.enter_context(cluster)))
        client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.http_server.stop())
        client.register_plugin(Quiet())
        yield client


def _check_memory(memory: str) -> None:
    from dask.utils import parse_bytes

    with suppress(ValueError):
        if parse_bytes(memory) >= parse_bytes(_LEAST_MEMORY):
            return
    raise InputError(f"--worker-memory is {memory!r}. Give {_LEAST_MEMORY} or more, like 2GB.")

"""Where scoring runs: beside the reader, in other processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Protocol

from unbraid.errors import UnbraidError, require_extra
from unbraid.methods.model.inputs import make_inputs
from unbraid.methods.model.scorer import Chances, run_network, score
from unbraid.methods.model.transcript import Transcript

_CLUSTER_TIMEOUT = 20


class Workers(Protocol):
    backlog: int  # How many batches keep them all busy.

    def submit(self, network: bytes, transcripts: list[Transcript]) -> Future[Chances]: ...


class Beside:
    """The network runs without the interpreter's lock, while this thread makes the next inputs."""

    backlog = 3

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1)

    def submit(self, network: bytes, transcripts: list[Transcript]) -> Future[Chances]:
        return self._executor.submit(run_network, network, make_inputs(transcripts))


class Remote:
    """Other processes make the inputs too. A job has no side effects, so it may run twice."""

    def __init__(self, executor: Executor, count: int) -> None:
        self._executor = executor
        self.backlog = 2 * count + 1

    def submit(self, network: bytes, transcripts: list[Transcript]) -> Future[Chances]:
        return self._executor.submit(score, network, transcripts)


def start_workers(count: int, cluster: str | None) -> Workers:
    if cluster is not None:
        return _dask(cluster)
    if count == 1:
        return Beside()
    context = multiprocessing.get_context("spawn")
    return Remote(ProcessPoolExecutor(count, context, _follow_parent), count)


def _follow_parent() -> None:
    """Leave Ctrl-C to the main process, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _dask(address: str) -> Remote:
    require_extra("cluster", "--cluster")
    from distributed import Client

    try:
        client = Client(address, timeout=_CLUSTER_TIMEOUT, set_as_default=False)
        client.wait_for_workers(1, timeout=_CLUSTER_TIMEOUT)
    except (OSError, ValueError, TypeError) as error:
        raise UnbraidError(f"{address}: no Dask scheduler with workers there: {error}") from error
    # Without pure=False, Dask would hash every job to share the results of equal ones.
    return Remote(client.get_executor(pure=False), sum(client.nthreads().values()))

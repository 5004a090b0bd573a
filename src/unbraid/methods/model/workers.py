"""Where scoring runs: beside the reader, in other processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import Protocol

from unbraid.errors import require_extra
from unbraid.methods.model.inputs import make_inputs
from unbraid.methods.model.scorer import Chances, run_network, score
from unbraid.methods.model.transcript import Transcript


class Workers(Protocol):
    backlog: int  # How many batches keep them all busy.

    def submit(self, network: bytes, transcripts: list[Transcript]) -> Callable[[], Chances]:
        """Start scoring. What this returns waits for the scores."""


class Beside:
    """The network runs without the interpreter's lock, while this thread makes the next inputs."""

    backlog = 3

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1)

    def submit(self, network: bytes, transcripts: list[Transcript]) -> Callable[[], Chances]:
        return self._executor.submit(run_network, network, make_inputs(transcripts)).result


class Processes:
    """Other processes make the inputs too."""

    def __init__(self, count: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._executor = ProcessPoolExecutor(count, context, _follow_parent)
        self.backlog = 2 * count + 1

    def submit(self, network: bytes, transcripts: list[Transcript]) -> Callable[[], Chances]:
        return self._executor.submit(score, network, transcripts).result


def start_workers(count: int, cluster: str | None) -> Workers:
    if cluster is not None:
        require_extra("cluster", "--cluster")
        from unbraid.methods.model.cluster import Cluster

        return Cluster(cluster)
    return Beside() if count == 1 else Processes(count)


def _follow_parent() -> None:
    """Leave Ctrl-C to the main process, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()

"""Where scoring runs: beside the reader, in other processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import Protocol

from unbraid.errors import require_extra
from unbraid.methods.model.file import ModelFile
from unbraid.methods.model.inputs import make_inputs
from unbraid.methods.model.scorer import Chances, run_network, score
from unbraid.methods.model.transcript import Transcript

_model_of_process: ModelFile  # Sent to each worker process once, since it is large.


class Workers(Protocol):
    backlog: int  # How many batches keep them all busy.

    def submit(self, transcripts: list[Transcript]) -> Callable[[], Chances]:
        """Start scoring. What this returns waits for the scores."""


class Beside:
    """The network runs without the interpreter's lock, while this thread makes the next inputs."""

    backlog = 3

    def __init__(self, model: ModelFile) -> None:
        self._model = model
        self._executor = ThreadPoolExecutor(1)

    def submit(self, transcripts: list[Transcript]) -> Callable[[], Chances]:
        inputs = make_inputs(transcripts, self._model.design, self._model.lexicon)
        return self._executor.submit(run_network, self._model.network, inputs).result


class Processes:
    """Other processes make the inputs too."""

    def __init__(self, model: ModelFile, count: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._executor = ProcessPoolExecutor(count, context, _start_process, (model,))
        self.backlog = 2 * count + 1

    def submit(self, transcripts: list[Transcript]) -> Callable[[], Chances]:
        return self._executor.submit(_score_in_process, transcripts).result


class OnCluster:
    """A Dask cluster makes the inputs too."""

    def __init__(self, model: ModelFile, address: str) -> None:
        require_extra("cluster", "--cluster")
        from unbraid.cluster import Cluster

        self._cluster = Cluster(address)
        self._model = self._cluster.share(model)
        self.backlog = 2 * self._cluster.threads + 1

    def submit(self, transcripts: list[Transcript]) -> Callable[[], Chances]:
        scores = self._cluster.call(score, self._model, transcripts)
        return lambda: self._cluster.wait_for_one([scores])[1]


def start_workers(model: ModelFile, count: int, cluster: str | None) -> Workers:
    if cluster is not None:
        return OnCluster(model, cluster)
    return Beside(model) if count == 1 else Processes(model, count)


def _start_process(model: ModelFile) -> None:
    global _model_of_process
    _model_of_process = model
    follow_parent()


def _score_in_process(transcripts: list[Transcript]) -> Chances:
    return score(_model_of_process, transcripts)


def follow_parent() -> None:
    """Leave Ctrl-C to the main process, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()

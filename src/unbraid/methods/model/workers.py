"""Where scoring runs: beside the reader, in other processes, or on a Dask cluster."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import numpy as np

from unbraid.errors import require_extra
from unbraid.methods.model.file import ModelFile
from unbraid.methods.model.inputs import make_inputs
from unbraid.methods.model.scorer import Chances, open_session, run_network, score
from unbraid.methods.model.transcript import Transcript

_LARGE_BLOCK = 30 << 20
_ROWS_TO_SHARE = 4000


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
        self._executor.submit(open_session, model.network)  # While the first batch is read.
        # Once glibc has freed a block this large, it keeps each batch's memory for the next.
        np.empty(_LARGE_BLOCK, dtype=np.uint8)

    def submit(self, transcripts: list[Transcript]) -> Callable[[], Chances]:
        # On few rows, two threads would mostly wait for each other's hold on the interpreter.
        is_large = sum(len(transcript.texts) for transcript in transcripts) > _ROWS_TO_SHARE
        helper = self._executor if is_large else None
        inputs = make_inputs(transcripts, self._model.design, self._model.lexicon, helper)
        return self._executor.submit(run_network, self._model.network, inputs).result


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
    if count == 1:
        return Beside(model)
    from unbraid.methods.model.processes import Processes

    return Processes(model, count)

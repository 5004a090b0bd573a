"""Score on a Dask cluster."""

import asyncio
import logging
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from copy import copy
from functools import partial
from importlib.metadata import version

from distributed import Client

from unbraid.errors import UnbraidError
from unbraid.methods.model.file import ModelFile
from unbraid.methods.model.scorer import Chances, score
from unbraid.methods.model.transcript import Transcript

_log = logging.getLogger(__name__)

_CONNECT_SECONDS = 20
_PATIENCE_SECONDS = 1


class Cluster:
    """A job has no side effects, so Dask may run it again when its worker dies."""

    def __init__(self, model: ModelFile, address: str) -> None:
        self._address = address
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError, TypeError) as error:
            raise UnbraidError(
                f"{address}: no Dask scheduler with workers there: {error}"
            ) from error
        with self._explaining_failures():
            # A worker dies of a job that it cannot import, and another release may score otherwise.
            others = set(self._client.run(_release).values()) - {_release()}
            if others:
                raise ImportError(f"a worker has unbraid {min(others)}, not {_release()}")
            self._loop = self._client.sync(_running_loop)
            self.backlog = 2 * sum(self._client.nthreads().values()) + 1
            # As a job and not scattered, so that the scheduler can give it to a new worker.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._model = self._client.submit(copy, model, pure=False)

    def submit(self, transcripts: list[Transcript]) -> Callable[[], Chances]:
        with self._explaining_failures():
            # Without pure=False, Dask would hash every job to share the results of equal ones.
            job = self._client.submit(score, self._model, transcripts, pure=False)
            # Not `Client.get_executor`, whose futures never end if fetching their result fails.
            fetching = self._client.gather(job, asynchronous=True)
            scores = asyncio.run_coroutine_threadsafe(fetching, self._loop)
        return partial(self._wait_for, scores)

    def _wait_for(self, scores: Future[Chances]) -> Chances:
        with self._explaining_failures():
            while not wait([scores], _PATIENCE_SECONDS).done:
                if self._client.status != "running":
                    raise ConnectionError
                if not self._client.nthreads():
                    _log.warning("%s has no workers left. Waiting for a new one.", self._address)
                    self._client.wait_for_workers(1)
            return scores.result()

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask raises whatever went wrong on another machine.
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                cause = "the Dask scheduler was lost before the end."
            else:
                cause = (
                    f"the cluster cannot score: {error}\n"
                    "Every machine needs the same unbraid, and enough memory."
                )
            raise UnbraidError(f"{self._address}: {cause}") from error


async def _running_loop() -> asyncio.AbstractEventLoop:
    return asyncio.get_running_loop()


def _release() -> str:
    return version("unbraid")

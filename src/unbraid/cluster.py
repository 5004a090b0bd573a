"""Call functions on a Dask cluster, and say plainly what went wrong if it fails."""

import asyncio
import logging
import warnings
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import contextmanager
from copy import copy
from importlib.metadata import version
from typing import Any

from distributed import Client

from unbraid.errors import UnbraidError

_log = logging.getLogger(__name__)

_CONNECT_SECONDS = 20
_PATIENCE_SECONDS = 1


class Cluster:
    """Dask runs a call again when its worker dies, so each must be safe to repeat."""

    def __init__(self, address: str) -> None:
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
            self.threads: int = sum(self._client.nthreads().values())

    def share(self, value: Any) -> Any:
        """What stands for a large argument of many calls, so that it is sent only once."""
        with self._explaining_failures(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # As a job and not scattered, so that the scheduler can give it to a new worker.
            return self._client.submit(copy, value, pure=False)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        with self._explaining_failures():
            # Without pure=False, Dask would hash every job to share the results of equal ones.
            job = self._client.submit(function, *arguments, pure=False)
            # Not `Client.get_executor`, whose futures never end if fetching their result fails.
            fetching = self._client.gather(job, asynchronous=True)
            return asyncio.run_coroutine_threadsafe(fetching, self._loop)

    def wait_for_one(self, calls: Collection[Future[Any]]) -> tuple[Future[Any], Any]:
        """A call that has finished, and its result."""
        with self._explaining_failures():
            while not (done := wait(calls, _PATIENCE_SECONDS, FIRST_COMPLETED).done):
                if self._client.status != "running":
                    raise ConnectionError
                if not self._client.nthreads():
                    _log.warning("%s has no workers left. Waiting for a new one.", self._address)
                    self._client.wait_for_workers(1)
            finished = done.pop()
            return finished, finished.result()

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask raises whatever went wrong on another machine.
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                cause = "the Dask scheduler was lost before the end."
            else:
                cause = (
                    f"the cluster cannot do the work: {error}\n"
                    "Every machine needs the same unbraid, and enough memory."
                )
            raise UnbraidError(f"{self._address}: {cause}") from error


async def _running_loop() -> asyncio.AbstractEventLoop:
    return asyncio.get_running_loop()


def _release() -> str:
    return version("unbraid")

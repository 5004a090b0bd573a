"""Where calls run: in this process, in others on this machine, or on a Dask cluster."""

import gc
import logging
import multiprocessing
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, as_completed
from typing import Any, NamedTuple, Protocol

from unbraid.errors import UnbraidError, require_extra
from unbraid.logs import collected
from unbraid.methods.model.processes import follow_parent

_log = logging.getLogger(__name__)

_TRIES_WITHOUT_PROGRESS = 3
_CALLS_FOR_EACH_THREAD = 2


class Outcome(NamedTuple):
    """What a call gave. A failure is a value, so that the other calls go on and are kept."""

    number: int
    value: Any
    error: UnbraidError | None
    notes: list[tuple[int, str]]  # What it logged, with the level.


class Pool(Protocol):
    size: int

    def run(
        self, function: Callable[..., Any], tasks: Sequence[Any], *shared: Any
    ) -> Iterator[Outcome]:
        """Call `function(task, *shared)` for each task, and yield the outcomes as they come."""

    def close(self) -> None: ...


def open_pool(workers: int, cluster: str | None) -> Pool:
    if cluster is None:
        return Here() if workers == 1 else Processes(workers)
    return Dask(cluster)


class Here:
    size = 1

    def run(
        self, function: Callable[..., Any], tasks: Sequence[Any], *shared: Any
    ) -> Iterator[Outcome]:
        logger = logging.getLogger("unbraid")
        for number, task in enumerate(tasks):
            # Warnings go only into the outcome, so that the caller can print each one once.
            handlers, propagate = logger.handlers, logger.propagate
            logger.handlers, logger.propagate = [], False
            try:
                outcome = call(number, function, task, shared)
            finally:
                logger.handlers, logger.propagate = handlers, propagate
            yield outcome

    def close(self) -> None:
        pass


class Processes:
    def __init__(self, size: int) -> None:
        self.size = size
        self._executor = self._start()

    def run(
        self, function: Callable[..., Any], tasks: Sequence[Any], *shared: Any
    ) -> Iterator[Outcome]:
        waiting, failures = dict(enumerate(tasks)), 0
        while waiting:
            try:
                submit = self._executor.submit
                futures = [submit(call, n, function, task, shared) for n, task in waiting.items()]
                for future in as_completed(futures):
                    outcome = future.result()
                    del waiting[outcome.number]
                    failures = 0
                    yield outcome
            except BrokenExecutor as error:
                # Python's pool ends all its processes when one is killed.
                if (failures := failures + 1) == _TRIES_WITHOUT_PROGRESS:
                    raise UnbraidError(
                        "Worker processes keep stopping, perhaps for lack of memory. "
                        "What is finished is kept: run again with fewer --workers."
                    ) from error
                _log.warning("A worker process stopped. Its part is being done again.")
                self._executor.shutdown()
                self._executor = self._start()

    def close(self) -> None:
        # After Ctrl-C a worker would otherwise finish its channel first, which can take an hour.
        processes = list((self._executor._processes or {}).values())
        self._executor.shutdown(wait=False, cancel_futures=True)
        for process in processes:
            process.terminate()
        for process in processes:
            process.join()

    def _start(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self.size, multiprocessing.get_context("spawn"), _start_process)


class Dask:
    def __init__(self, address: str) -> None:
        require_extra("cluster", "--cluster")
        from unbraid.cluster import Cluster

        self._cluster = Cluster(address)
        self.size = self._cluster.threads

    def run(
        self, function: Callable[..., Any], tasks: Sequence[Any], *shared: Any
    ) -> Iterator[Outcome]:
        # As bytes, because Dask looks through lists and tuples for tasks of its own.
        for_all = pickle.dumps((function, shared))
        waiting, under_way = list(enumerate(tasks))[::-1], set[Future[Any]]()
        while waiting or under_way:
            # A few at a time, so that the largest, which come first, start first.
            while waiting and len(under_way) < _CALLS_FOR_EACH_THREAD * self.size:
                task = pickle.dumps(waiting.pop())
                under_way.add(self._cluster.call(_call_packed, task, for_all))
            finished, outcome = self._cluster.wait_for_one(under_way)
            under_way.remove(finished)
            yield outcome

    def close(self) -> None:
        self._cluster.close()


def _call_packed(numbered_task: bytes, for_all: bytes) -> Outcome:
    (number, task), (function, shared) = pickle.loads(numbered_task), pickle.loads(for_all)
    return call(number, function, task, shared)


def call(number: int, function: Callable[..., Any], task: Any, shared: Sequence[Any]) -> Outcome:
    with collected("unbraid") as notes:
        try:
            return Outcome(number, function(task, *shared), None, notes)
        except (UnbraidError, OSError) as error:
            return Outcome(number, None, UnbraidError(str(error)), notes)


def _start_process() -> None:
    follow_parent()
    gc.set_threshold(150_000)  # As in `cli.start`.
    logging.getLogger("unbraid").setLevel(logging.INFO)

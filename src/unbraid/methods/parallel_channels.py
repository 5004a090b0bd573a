"""Place different channels at the same time, for methods that mostly wait on a server."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from dataclasses import dataclass
from queue import SimpleQueue

from unbraid.llm.waiting import limit
from unbraid.methods.base import Stretch

# An export often holds one whole channel after another, so the next can be far ahead.
_MESSAGES_READ_AHEAD = 50_000


@dataclass(slots=True)
class _Job:
    stretch: Stretch
    done: bool = False

    @property
    def lane(self) -> int:
        return id(self.stretch.notes)  # Each channel, or section of one, has its own.

    @property
    def size(self) -> int:
        return self.stretch.stop - self.stretch.start


def place_in_parallel(
    stretches: Iterable[Stretch], place: Callable[[Stretch], None], threads: int
) -> Iterator[Stretch]:
    """Yield each stretch once it is placed, in order. A channel's stretches never overlap."""
    jobs = map(_Job, stretches)
    unreported: deque[_Job] = deque()
    read_ahead = 0
    workers = _Workers(place, threads)
    try:
        while True:
            while workers.have_room and read_ahead < _MESSAGES_READ_AHEAD:
                if (job := next(jobs, None)) is None:
                    break
                unreported.append(job)
                read_ahead += job.size
                workers.add(job)
            if not unreported:
                return
            workers.wait_for_one()
            while unreported and unreported[0].done:
                read_ahead -= unreported[0].size
                yield unreported.popleft().stretch
    except Exception:
        # Calls that are under way will be paid for, so let their answers reach the cache.
        workers.stop(wait=True)
        raise
    finally:
        workers.stop(wait=False)


class _Workers:
    """One daemon thread for each busy channel: a pool's threads would hold up Ctrl-C."""

    def __init__(self, place: Callable[[Stretch], None], threads: int) -> None:
        self._place = place
        self._threads = threads
        self._lanes: dict[int, deque[_Job]] = {}  # The first job of each is under way.
        self._ended: SimpleQueue[tuple[_Job, BaseException | None]] = SimpleQueue()
        self._stop = threading.Event()

    @property
    def have_room(self) -> bool:
        return len(self._lanes) < self._threads

    def add(self, job: _Job) -> None:
        if job.lane not in self._lanes:
            self._start(job)
        self._lanes.setdefault(job.lane, deque()).append(job)

    def wait_for_one(self) -> None:
        job, error = self._ended.get()
        waiting = self._lanes.pop(job.lane)
        if error:
            raise error
        waiting.popleft().done = True
        if waiting:
            self._start(waiting[0])
            self._lanes[job.lane] = waiting

    def stop(self, *, wait: bool) -> None:
        self._stop.set()
        while wait and self._lanes:
            job, _ = self._ended.get()
            del self._lanes[job.lane]

    def _start(self, job: _Job) -> None:
        # In the caller's context, so that its deadline holds here too.
        threading.Thread(target=copy_context().run, args=[self._work, job], daemon=True).start()

    def _work(self, job: _Job) -> None:
        try:
            with limit(stop=self._stop):
                self._place(job.stretch)
        except BaseException as error:
            self._ended.put((job, error))
        else:
            self._ended.put((job, None))

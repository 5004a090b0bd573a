"""How long a caller waits for an LLM: deadlines, cancelling, and the end of a failed run."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from unbraid.errors import UnbraidError

Result = TypeVar("Result")
POLL_SECONDS = 0.05


class TimedOut(UnbraidError):
    """The caller's deadline has passed."""


class Cancelled(UnbraidError):
    """The caller no longer wants the answer."""


@dataclass(frozen=True, slots=True)
class _Limit:
    seconds: float
    deadline: float
    cancel: threading.Event | None
    stop: threading.Event | None
    longest_pause: float


_limits: ContextVar[tuple[_Limit, ...]] = ContextVar("limits", default=())


@contextmanager
def limit(
    *,
    seconds: float = math.inf,
    cancel: threading.Event | None = None,
    stop: threading.Event | None = None,
    longest_pause: float = math.inf,
) -> Iterator[None]:
    """Bound whatever this thread asks of an LLM inside the block, retries included.

    After `seconds` the call raises `TimedOut`, and once `cancel` is set it raises `Cancelled`.
    `stop` does so too, but lets a call that is under way finish and reach the cache.
    A failed call is not retried if that takes a pause of more than `longest_pause` seconds.
    """
    added = _Limit(seconds, time.monotonic() + seconds, cancel, stop, longest_pause)
    token = _limits.set((*_limits.get(), added))
    try:
        yield
    finally:
        _limits.reset(token)


def longest_pause() -> float:
    """The longest pause before a retry that the current limits allow, in seconds."""
    now = time.monotonic()
    return min((min(x.longest_pause, x.deadline - now) for x in _limits.get()), default=math.inf)


def check() -> None:
    """During a call: raise if nobody waits for it any more."""
    for bound in _limits.get():
        if bound.cancel and bound.cancel.is_set():
            raise Cancelled("The request to the LLM was cancelled.")
        if time.monotonic() >= bound.deadline:
            raise TimedOut(f"The LLM gave no answer in {bound.seconds:g} s.")


def pause(seconds: float = 0) -> None:
    """Before a call: wait, and raise as soon as the call should not be made."""
    end = time.monotonic() + seconds
    while True:
        check()
        if any(bound.stop and bound.stop.is_set() for bound in _limits.get()):
            raise Cancelled("The run is over.")
        if (left := end - time.monotonic()) <= 0:
            return
        time.sleep(min(left, POLL_SECONDS))


def run_within(seconds: float, call: Callable[[], Result]) -> Result:
    """The result of a blocking call, or `TimeoutError`. A call that is given up runs on unseen.

    A socket's own time-out would not do: it starts anew with each byte, and some servers send
    blank lines while they work.
    """
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    # A daemon, since a pool's threads would hold up Ctrl-C.
    threading.Thread(target=run, daemon=True).start()
    end = time.monotonic() + seconds
    while not wait([future], min(POLL_SECONDS, seconds)).done:
        check()
        if time.monotonic() >= end:
            raise TimeoutError
    return future.result()

"""The one policy for trying an outside service again."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    wait_exponential,
    wait_random,
)

# A service that asks for a longer pause has run out of quota, and the user should hear of it.
LONGEST_PAUSE = 600.0
_backoff = wait_exponential(0.5, max=60) + wait_random(0, 0.25)


class Transient(Exception):
    """A fault that another try may not meet."""

    def __init__(self, cause: str, *, wait: float | None = None, retries: int | None = None):
        super().__init__(cause)
        self.wait = wait  # The seconds that the service asked for.
        self.retries = retries  # A lower limit for faults of this kind.
        self.tries = 1  # How many were made in all, once the policy has given up.


# Is told the fault, and the seconds until the next try.
Announce = Callable[[Transient, float], None]


def retrying(
    retries: int | None,
    *,
    longest_pause: float = LONGEST_PAUSE,
    announce: Announce | None = None,
    sleep: Callable[[float], None] = time.sleep,
) -> Retrying:
    """`retrying(5)(function, *arguments)` calls the function again while it raises `Transient`.

    Pauses double from half a second to a minute, unless the service names one. The last fault is
    raised when the retries are spent (None never is), or a pause would pass `longest_pause`.
    """
    return Retrying(sleep=sleep, **_policy(retries, longest_pause, announce))


def async_retrying(
    retries: int | None,
    *,
    longest_pause: float = LONGEST_PAUSE,
    announce: Announce | None = None,
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
) -> AsyncRetrying:
    """The same for a coroutine function."""
    return AsyncRetrying(sleep=sleep, **_policy(retries, longest_pause, announce))


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds in a Retry-After header, which is a number or a date (RFC 9110, 10.2.3)."""
    value = headers.get("Retry-After", "").strip()
    with suppress(ValueError, OverflowError):
        if value.replace(".", "", 1).isdecimal():
            return float(value)
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    return None


def _policy(retries: int | None, longest_pause: float, announce: Announce | None) -> dict[str, Any]:
    faults: Counter[int | None] = Counter()

    def wait(state: RetryCallState) -> float:
        # Also for a service that asks for no pause at all, which could be asked without end.
        return _fault(state).wait or _backoff(state)

    def stop(state: RetryCallState) -> bool:
        fault = _fault(state)
        fault.tries = state.attempt_number
        if fault.tries == 1:
            faults.clear()
        faults[fault.retries] += 1
        return (
            (retries is not None and fault.tries > retries)
            or (fault.retries is not None and faults[fault.retries] > fault.retries)
            or state.upcoming_sleep > longest_pause
        )

    def before_sleep(state: RetryCallState) -> None:
        if announce:
            announce(_fault(state), state.upcoming_sleep)

    return {
        "retry": retry_if_exception_type(Transient),
        "wait": wait,
        "stop": stop,
        "before_sleep": before_sleep,
        "reraise": True,
    }


def _fault(state: RetryCallState) -> Transient:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, Transient)
    return fault

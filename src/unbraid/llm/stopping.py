"""Lets a run that has failed stop its other threads before they pay for another call."""

import threading
import time
from contextvars import ContextVar

stop_signal: ContextVar[threading.Event | None] = ContextVar("stop_signal", default=None)


class Stopped(Exception):
    """The run that this thread works for is over."""


def pause(seconds: float = 0) -> None:
    """Wait, and raise `Stopped` as soon as this thread's run is over."""
    signal = stop_signal.get()
    if signal is None:
        time.sleep(seconds)
    elif signal.wait(seconds):
        raise Stopped

"""Follow IRC channels through lost connections and server restarts."""

import asyncio
import logging
import time
from collections.abc import Generator, Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.live.arrival import TICK_SECONDS, Arrival
from unbraid.live.irc_address import IrcAddress
from unbraid.live.irc_client import Listener
from unbraid.readers.selection import Selection
from unbraid.triage.rows import duration

logger = logging.getLogger(__name__)

_FILTERS = ("channels", "since", "until", "bots")
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0


def follow_irc(address: IrcAddress, reading: Mapping[str, Any]) -> Generator[Arrival, None, None]:
    """What is said in the channels. The connection has a thread, so pings never wait for us."""
    selection = Selection(**{name: reading[name] for name in _FILTERS if name in reading})
    heard: SimpleQueue[Message] = SimpleQueue()
    loop = asyncio.new_event_loop()
    task = loop.create_task(_Follower(address, heard).run())

    def run() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(asyncio.wait([task]))

    thread = Thread(target=run, daemon=True)
    thread.start()
    try:
        while not (task.done() and heard.empty()):
            messages = []
            with suppress(Empty):
                messages.append(heard.get(timeout=TICK_SECONDS))
                while True:
                    messages.append(heard.get_nowait())
            yield Arrival(list(filter(selection.keeps, messages)))
        task.result()
    finally:
        if not task.done():
            loop.call_soon_threadsafe(task.cancel)
        thread.join(timeout=2)


class _Follower:
    """Connects again and again, once a first connection has shown that the address is right."""

    def __init__(self, address: IrcAddress, heard: SimpleQueue[Message]) -> None:
        self._address = address
        self._heard = heard
        self._has_joined = False
        self._lost_at: float | None = None

    async def run(self) -> None:
        pause = _SHORTEST_PAUSE
        while True:
            started = time.monotonic()
            listener = Listener(self._address, self._heard.put, self._joined)
            reason = (await listener.listen()).rstrip(".")
            if not self._has_joined or listener.kicked:
                raise UnbraidError(f"{self._address}: {reason}")
            if self._lost_at is None:
                self._lost_at = time.monotonic()
                # A server that lets us in and throws us out at once gets ever longer pauses too.
                if self._lost_at - started > _LONGEST_PAUSE:
                    pause = _SHORTEST_PAUSE
            logger.warning("%s: %s. Trying again in %g s.", self._address, reason, pause)
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _joined(self) -> None:
        channels = ", ".join(self._address.channels)
        if self._lost_at is None:
            logger.info("Joined %s on %s.", channels, self._address)
        else:
            gap = duration(time.monotonic() - self._lost_at)
            logger.warning("Joined %s again. What was said in the last %s is lost.", channels, gap)
        self._has_joined, self._lost_at = True, None

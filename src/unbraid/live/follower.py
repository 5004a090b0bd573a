"""Run a service in a thread of its own, and connect again whenever its connection is lost."""

import asyncio
import time
from collections.abc import Mapping
from threading import Event, Thread
from typing import Any

from unbraid.errors import UnbraidError
from unbraid.inbox.sources import SourceState
from unbraid.live.arrival import Arrivals, Source
from unbraid.live.health import Health, sentence
from unbraid.live.mirror import Mirror
from unbraid.live.sending import Sender
from unbraid.live.service import Service, together
from unbraid.retrying import Transient, async_retrying
from unbraid.store.database import Database

# A server that lets us in and throws us out sooner than this gets ever longer pauses.
_SECONDS_OF_A_GOOD_CONNECTION = 120
_SECONDS_TO_CLOSE = 2


def follow_service(
    service: Service,
    reading: Mapping[str, Any],
    database: Database,
    wake: Event,
    *,
    allow_replies: bool,
    patient: bool,
) -> Source:
    """Unless it is `patient`, an address that has never worked is taken to be wrong."""
    health = Health(service.name)
    health.update(app=service.app, reply_limit=service.reply_limit if allow_replies else None)
    mirror = Mirror(service, database, health, reading, wake)
    follower = _Follower(service, mirror, allow_replies=allow_replies, patient=patient)
    return Source(follower.arrivals(), health)


class _Follower:
    def __init__(
        self, service: Service, mirror: Mirror, *, allow_replies: bool, patient: bool
    ) -> None:
        self._service, self._mirror = service, mirror
        self._sender = Sender(service, mirror)
        self._allow_replies = allow_replies
        has_worked = bool(service.first_retries) and mirror.has_ever_connected()
        self._is_trusted = patient or has_worked

    def arrivals(self) -> Arrivals:
        loop = asyncio.new_event_loop()
        task = loop.create_task(self._run())

        def run() -> None:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(asyncio.wait([task]))

        thread = Thread(target=run, daemon=True, name=self._service.app)
        thread.start()
        try:
            while True:
                has_ended = task.done()
                for arrival in self._mirror.arrivals():
                    with self._sender.recognising(arrival.changes):
                        yield arrival
                if has_ended:
                    return task.result()
                yield None
        finally:
            if not task.done():
                loop.call_soon_threadsafe(task.cancel)
            thread.join(_SECONDS_TO_CLOSE)

    async def _run(self) -> None:
        jobs = [self._stay_connected(), *([self._sender.run()] if self._allow_replies else [])]
        try:
            await together(*jobs)
        except (Transient, UnbraidError) as error:
            raise UnbraidError(sentence(f"{self._mirror.health.now.name}: {error}")) from None

    async def _stay_connected(self) -> None:
        while True:
            await async_retrying(None, longest_pause=float("inf"), announce=self._announce)(
                self._connect
            )

    async def _connect(self) -> None:
        """Returns after a good connection, so that the pauses start short again."""
        mirror, fault = self._mirror, Transient("the connection was closed")
        try:
            await self._service.follow(mirror)
        except Transient as error:
            fault = error
        except UnbraidError:
            raise
        except Exception as error:
            # However an odd answer trips us or a library up, the cure is a new connection.
            fault = Transient(f"its answer was not understood ({error!r})")
        since, mirror.connected_at = mirror.connected_at, None
        mirror.caught_up.clear()
        self._is_trusted |= since is not None
        if since is None or time.monotonic() - since < _SECONDS_OF_A_GOOD_CONNECTION or fault.wait:
            fault.retries = None if self._is_trusted else self._service.first_retries
            raise fault
        self._announce(fault, 0)

    def _announce(self, fault: Transient, pause: float) -> None:
        when = f" in {pause:.2g} s" if 0 < pause < 10 else f" in {pause:.0f} s" if pause else ""
        news = f"{str(fault).rstrip('.')}. Trying again{when}."
        self._mirror.health.warn(news)
        self._mirror.health.enter(SourceState.RETRYING, news[0].upper() + news[1:])

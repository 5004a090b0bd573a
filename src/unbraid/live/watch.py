"""Follow any number of sources into one store."""

import logging
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Any, Self, Unpack

from filelock import FileLock, Timeout

from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.inbox import Feed, Inbox
from unbraid.inbox.sources import SourceHealth, SourceState, save_sources, stopped, watch_lock
from unbraid.live.address import is_address, service_at
from unbraid.live.arrival import TICK_SECONDS, Arrival, Changes, Source
from unbraid.live.file import follow_file
from unbraid.live.stream import follow_stream
from unbraid.methods.base import Method
from unbraid.methods.choose import as_method
from unbraid.readers.options import ReadOptions
from unbraid.store import Store
from unbraid.triage import Settings

if TYPE_CHECKING:
    from unbraid.live.alerts import Alerts
    from unbraid.live.service import Service
    from unbraid.live.webhook import Webhook

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_HEARTBEATS = 1


class Watch:
    """Follows growing files, "-", and addresses such as discord://GUILD_ID. Use it in a `with`.

    Iterating yields the messages that have just been stored or moved, and an empty list ten
    times a second while the sources are quiet. It raises once every source has ended, if one of
    them failed. `db` is a path, or an open `Inbox` with a method of its own. With `once`, files
    are read only to their present end. `reading` are the options of `unbraid.read`.
    """

    def __init__(
        self,
        source: str | Path | Iterable[str | Path],
        db: str | Path | Inbox | None = None,
        method: str | Method | None = None,
        *,
        settings: Settings | None = None,
        ignore_replies: bool = False,
        once: bool = False,
        nick: str | None = None,
        allow_replies: bool = False,
        notify: "Webhook | None" = None,
        **reading: Unpack[ReadOptions],
    ) -> None:
        # What can be wrong is found before a store is made.
        path = db.path if isinstance(db, Inbox) else None if db is None else Path(db)
        chosen = check_sources(
            [source] if isinstance(source, str | Path) else source, path, nick, once=once
        )
        method = None if isinstance(db, Inbox) else as_method(method or "model")
        self._once, self._stopping, self._wake = once, False, Event()
        self._saved: list[SourceHealth] = []
        with ExitStack() as resources:
            if path is not None:
                resources.enter_context(_only_watch(path))
            if isinstance(db, Inbox):
                self.store: Store = db
                self._feed = db.feed
            else:
                self.store = resources.enter_context(Store(db, settings=settings))
                self._feed = Feed(self.store, method, ignore_replies=ignore_replies)
            if path is None:
                resources.enter_context(_only_watch(self.store.path))
            self._feed.method.live = not once
            # Where something else goes on working, a source that is down can be waited for.
            patient = len(chosen) > 1 or isinstance(db, Inbox)
            self._sources = [self._open(each, reading, allow_replies, patient) for each in chosen]
            self._healths = [each.health for each in self._sources]
            resources.callback(self._save_end)
            for each in self._sources:
                resources.enter_context(closing(each.arrivals))
            self._alerts: Alerts | None = None
            if notify:
                from unbraid.live import alerts

                self._alerts = resources.enter_context(
                    alerts.Alerts(self.store, notify, self._healths[:])
                )
                self._healths.append(self._alerts.health)
            self._save_health()
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def __iter__(self) -> Iterator[list[Message]]:
        running, failure = list(self._sources), None
        tick = time.monotonic()
        while running:
            is_stopping, is_quiet = self._stopping, True
            self._wake.clear()
            for source in running.copy():
                try:
                    arrival = next(source.arrivals)
                except (StopIteration, UnbraidError) as end:
                    running.remove(source)
                    failure = self._note_end(source, end, is_last=not running) or failure
                    continue
                if arrival:
                    is_quiet = False
                    self._save_health()
                    yield from self._store(arrival)
                # When stopping, drain a service, which may not resend. A file can be resumed later.
                if is_stopping and not (arrival and source.health.now.app):
                    running.remove(source)
            self._save_health()
            if is_stopping and not running:
                return
            if is_quiet and running:
                self._wake.wait(min(source.poll_seconds for source in running))
                if time.monotonic() - tick > TICK_SECONDS:
                    tick = time.monotonic()
                    yield []
        yield self._feed.finish()
        if failure:
            raise failure

    def stop(self) -> None:
        """End the iteration once what has arrived is stored. Safe in a thread or a signal."""
        self._stopping = True

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Iterate in a thread. A failure is logged, and shows in `Inbox.sources`."""

        def run() -> None:
            try:
                for _ in self:
                    pass
            except UnbraidError as error:
                logger.error("%s", error)
                for health in self._healths:
                    if not health.now.ended:
                        health.enter(
                            SourceState.FAILED, str(error).rpartition(f"{self.store.path}: ")[2]
                        )
            finally:
                self._save_end()

        thread = Thread(target=run, daemon=True, name="watch")
        thread.start()
        try:
            yield
        finally:
            self.stop()
            thread.join()

    def _open(
        self, what: "str | Service", reading: Mapping[str, Any], allow_replies: bool, patient: bool
    ) -> Source:
        database = self.store.database
        if not isinstance(what, str):
            from unbraid.live.follower import follow_service

            return follow_service(
                what, reading, database, self._wake, allow_replies=allow_replies, patient=patient
            )
        if what != "-" and Path(what).is_file():
            return follow_file(what, reading, database, once=self._once)
        return follow_stream(what, reading, self._wake)

    def _store(self, arrival: Arrival) -> Iterator[list[Message]]:
        items = arrival.changes if isinstance(arrival, Changes) else arrival.messages
        size = self._feed.batch_size
        for start in range(0, len(items) or 1, size):
            bookmark = arrival.bookmark if start + size >= len(items) else None
            if isinstance(arrival, Changes):
                changed = self._feed.apply(arrival.changes[start : start + size], bookmark)
            elif items or bookmark:
                block = arrival.messages[start : start + size]
                changed = self._feed.follow(block, arrival.cursors, bookmark)
            else:
                changed = []
            if self._alerts and arrival.live:
                # Only the messages that just arrived, not earlier ones that they moved.
                ids = {item.id for item in items[start : start + size] if isinstance(item, Message)}
                self._alerts.heard(m for m in changed if {m.id, m.id.rpartition("~")[0]} & ids)
            if changed:
                yield changed

    def _note_end(self, source: Source, end: Exception, *, is_last: bool) -> UnbraidError | None:
        if not isinstance(end, UnbraidError):
            source.health.enter(SourceState.STOPPED, "Its input has ended.")
            return None
        # The error starts with the source's name, or with a path that the store should not keep.
        cause = str(end).removeprefix(f"{source.health.now.name}: ")
        cause = cause.partition(": ")[2] or cause if not source.health.now.app else cause
        source.health.enter(SourceState.FAILED, cause[:1].upper() + cause[1:])
        if not is_last:
            logger.error("%s The other sources go on.", str(end).rstrip(".") + ".")
        return end

    def _save_health(self) -> None:
        now = [health.now for health in self._healths]
        # With --once there is no lasting connection whose health the inbox should show.
        if now != self._saved and not self._once:
            save_sources(self.store.database, now)
            self._saved = now

    def _save_end(self) -> None:
        for health in self._healths:
            if not health.now.ended:
                health.now = stopped(health.now, time.time())
        with suppress(UnbraidError):  # The store itself may be what has failed.
            self._save_health()


def check_sources(
    sources: Iterable[str | Path], db: Path | None, nick: str | None, *, once: bool = False
) -> "list[str | Service]":
    """Each path, and the service for each address, unless one of them cannot be followed."""
    names = dict.fromkeys(os.fspath(source) for source in sources)
    chosen = [_checked(name, db, nick, once=once) for name in names]
    if not chosen:
        raise UnbraidError("Name a source to follow.")
    # Slack and Telegram would split their events between two connections of one bot.
    apps = [each.app for each in chosen if not isinstance(each, str)]
    for app in ("slack", "telegram"):
        if apps.count(app) > 1:
            raise UnbraidError(f"Give {app}:// once, with commas between its channels.")
    return chosen


def _checked(source: str, db: Path | None, nick: str | None, *, once: bool) -> "str | Service":
    if is_address(source):
        if once:
            raise UnbraidError("--once is for files: a live channel has no end to stop at.")
        return service_at(source, nick)
    path = Path(source)
    if source != "-" and not path.exists():
        raise UnbraidError(
            f"{source}: no such file. Give a log, - for standard input, or a service's address."
        )
    if source != "-" and path.is_dir():
        raise UnbraidError(f"{source}: is a folder. Name the log in it that is being written.")
    if source != "-" and db is not None and db.exists() and path.samefile(db):
        raise UnbraidError(f"{source}: is the store itself. Give a log to follow.")
    return source


@contextmanager
def _only_watch(db: Path) -> Iterator[None]:
    """Hold a lock that the system drops however this process ends, and keep its time fresh."""
    lock, ended = watch_lock(db), Event()
    if not lock.parent.is_dir():
        raise UnbraidError(f"{db}: cannot be created, because its folder does not exist.")
    try:
        held = FileLock(lock, mode=0o600, thread_local=False).acquire(timeout=0)
    except Timeout:
        raise UnbraidError(
            f"{db}: another `unbraid watch` is already writing to this store. "
            "Stop it first, or choose another --db."
        ) from None
    except OSError as error:
        raise UnbraidError(f"{db}: cannot be created: {error.strerror}") from error

    def beat() -> None:
        while not ended.wait(_SECONDS_BETWEEN_HEARTBEATS):
            with suppress(OSError):
                os.utime(lock)

    with held:
        os.utime(lock)
        Thread(target=beat, daemon=True, name="heartbeat").start()
        try:
            yield
        finally:
            ended.set()

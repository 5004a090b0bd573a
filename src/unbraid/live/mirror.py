"""A service's access to the store: it queues changes from its thread, and reads what is stored."""

import asyncio
import datetime as dt
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import groupby
from queue import SimpleQueue
from threading import Event
from typing import Any, NamedTuple

from unbraid.chat import ChannelInfo, Message, seconds
from unbraid.chat.changes import Change, ChannelChanged
from unbraid.chat.naming import listed, plain_name
from unbraid.chat.timeline import MICROSECONDS
from unbraid.errors import UnbraidError
from unbraid.inbox.channel_match import with_id
from unbraid.inbox.sources import SourceState
from unbraid.live.arrival import Changes
from unbraid.live.health import Health, sentence
from unbraid.live.service import Service
from unbraid.readers.records import sound_messages
from unbraid.readers.selection import Selection
from unbraid.readers.times import parse_moment
from unbraid.store import channels
from unbraid.store.bookmarks import Bookmark
from unbraid.store.database import Database
from unbraid.store.messages import IN_ORDER
from unbraid.triage.ranking import DAY

DAYS_OF_HISTORY = 30
_SECONDS_BETWEEN_PROGRESS_LINES = 5
# The exceptions that a missing or mistyped field raises.
MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError)


class _Parcel(NamedTuple):
    changes: Sequence[Change] = ()
    bookmark: Bookmark | None = None
    live: bool = False
    on_stored: Callable[[], None] | None = None


class Mirror:
    """`reading` has the user's filters. `wake` is set whenever there is something to store."""

    def __init__(
        self,
        service: Service,
        database: Database,
        health: Health,
        reading: Mapping[str, Any],
        wake: Event,
    ) -> None:
        self._key = service.key
        self._gap_timer: asyncio.TimerHandle | None = None
        self._named: dict[str, list[str]] = {}
        self.database, self.health = database, health
        self.channels: dict[str, ChannelInfo] = {}  # Those that are followed, by id.
        # The latest details of every channel, followed or not.
        self.described: dict[str, ChannelInfo] = {}
        self.caught_up: set[str] = set()  # The ids of those with no gap since this connection.
        self.connected_at: float | None = None
        self.on_change: list[Callable[[Sequence[Change], bool], None]] = []
        self._since, self.until = reading.get("since"), reading.get("until")
        self._chosen = {plain_name(name) for name in listed(reading.get("channels"))}
        # `since` says where history starts. A gap since the last run is filled whatever it says.
        since = None if service.has_history else self._since
        self._selection = Selection(since=since, until=self.until, bots=reading.get("bots") or ())
        self.history_start()  # So that a mistaken `since` is refused at once.
        self._wake = wake
        self._parcels: SimpleQueue[_Parcel] = SimpleQueue()
        self._skipped = self._read = 0
        self._next_progress_line = 0.0

    def history_start(self) -> float:
        """The time, in seconds, from which history is read and checked."""
        if self._since is None:
            return time.time() - DAYS_OF_HISTORY * DAY
        moment = parse_moment(self._since)
        if isinstance(moment, dt.time):
            moment = dt.datetime.combine(dt.datetime.now(dt.UTC), moment)
        return max(seconds(moment), 0)

    def has_ever_connected(self) -> bool:
        return bool(self.bookmark(f"{self._key} connected"))

    def connected(self, name: str, *, needs_a_channel: bool = True) -> None:
        if needs_a_channel and not self.channels:
            raise UnbraidError(
                " ".join(self.health.now.problems) or "--channel matches no channel."
            )
        self.put([], Bookmark(f"{self._key} connected", {"connected": True}))
        self.connected_at, self._read = time.monotonic(), 0
        self._next_progress_line = self.connected_at + _SECONDS_BETWEEN_PROGRESS_LINES
        self.health.update(name=sentence(name))
        self.health.enter(SourceState.READING)

    def count_read(self, messages: int) -> None:
        """Show progress through history."""
        self._read += messages
        if self.health.now.state is SourceState.READING:
            self.health.update(detail=f"{_so_many(self._read, 'message')} read")
            if time.monotonic() > self._next_progress_line:
                self._next_progress_line = time.monotonic() + _SECONDS_BETWEEN_PROGRESS_LINES
                self.health.say(f"Read {self._read:,} messages so far.")

    def up_to_date(self, news: str = "") -> None:
        if self.health.now.state is SourceState.READING:
            read, following = (
                _so_many(self._read, "message"),
                _so_many(len(self.channels), "channel"),
            )
            self.health.say(news or f"Read {read} of history. Following {following}.")
            self.health.enter(SourceState.LIVE)

    def note_gap(self, problem: str) -> None:
        """Say for a day what the service cannot give us."""
        self.health.report("gap", problem)
        if self._gap_timer:
            self._gap_timer.cancel()
        self._gap_timer = asyncio.get_running_loop().call_later(DAY, self.health.clear, "gap")

    def named(self, names: Iterable[str], present: Sequence[ChannelInfo], cure: str) -> set[str]:
        """The ids of the channels that an address names. A name still works after a rename."""
        ids: set[str] = set()
        for name in names:
            key, plain = f"{self._key} calls {name}", plain_name(name)
            found = [
                c.id for c in present if c.id and (c.id == name or plain_name(c.name) == plain)
            ]
            earlier = self._named.get(name) or self.bookmark(key).get("ids") or []
            if found and found != earlier:
                self.put([], Bookmark(key, {"ids": found}))
            self._named[name] = found = found or [c.id for c in present if c.id and c.id in earlier]
            ids.update(found)
            if found:
                self.health.clear(key)
            else:
                self.health.report(key, f'Found no channel "{name}". {cure}')
        return ids

    def follow(self, info: ChannelInfo) -> bool:
        """Follow a channel, or take in its new name. False if the user's filter leaves it out."""
        assert info.id
        if info.id not in self.channels:
            if self._chosen and plain_name(info.name) not in self._chosen:
                return False
            self.health.update(channels=(*self.channels, info.id))
        self.channels[info.id] = info
        self.describe(info)
        return True

    def unfollow(self, id: str) -> None:
        self.channels.pop(id, None)
        self.caught_up.discard(id)
        self.health.update(channels=tuple(self.channels))

    def describe(self, info: ChannelInfo) -> None:
        """Give a channel its present name and privacy, if the store has it."""
        assert info.id
        if self.described.get(info.id) != info:
            self.described[info.id] = info
            self.put([ChannelChanged(info)])

    def put(
        self, changes: Iterable[Change], bookmark: Bookmark | None = None, *, live: bool = False
    ) -> None:
        """Have changes stored, and then the bookmark. Those that are not `live` are history."""
        kept = [change for change in map(self._checked, changes) if change]
        for listener in self.on_change:
            listener(kept, live)
        if kept or bookmark:
            self._parcels.put(_Parcel(kept, bookmark, live))
            self._wake.set()

    async def flush(self) -> None:
        """Wait until all that was put is stored."""
        loop, done = asyncio.get_running_loop(), asyncio.Event()

        def on_stored() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(done.set)

        self._parcels.put(_Parcel(on_stored=on_stored))
        self._wake.set()
        await done.wait()

    @contextmanager
    def skipping_bad_records(self) -> Iterator[None]:
        """One record that is not as its service documents it must not stop the others."""
        try:
            yield
        except MISSHAPEN as error:
            self._note_skipped(f"no {error} field" if isinstance(error, KeyError) else str(error))

    async def welcome_back(self, info: ChannelInfo, ids: Iterable[str]) -> None:
        """Remove the tombstones of messages that are moved back into a channel."""

        def forgive() -> None:
            with self.database.writing() as connection:
                for table in with_id(connection, info):
                    query = "DELETE FROM erased WHERE channel = ? AND id = ? AND NOT forgotten"
                    connection.executemany(query, [(table.number, id) for id in ids])

        await self.flush()
        await asyncio.to_thread(forgive)

    def bookmark(self, key: str) -> dict[str, Any]:
        found = Bookmark.load(self.database, key)
        return found.position if found else {}

    def stored(self, info: ChannelInfo, id: str) -> Message | None:
        return next(iter(self._select(info, "AND id = ?", id)), None)

    def stored_since(self, info: ChannelInfo, start: float) -> list[Message]:
        """The channel's messages from then on that have the service's ids."""
        clause = f"AND instant >= ? AND NOT numbered {IN_ORDER}"
        found = self._select(info, clause, round(start * MICROSECONDS))
        # Another program may have posted to the store's channel, under ids of its own.
        return [m for m in found if (m.person or m.url) and m.id.replace(".", "").isdecimal()]

    def stored_channels(self, app: str, workspace: str) -> list[ChannelInfo]:
        with self.database.reading() as connection:
            condition = "app = ? AND workspace = ? AND source_id IS NOT NULL"
            return [table.info for table in channels.select(connection, condition, app, workspace)]

    def arrivals(self) -> Iterator[Changes]:
        """What has been put so far, for the thread that stores it."""
        parcels = [self._parcels.get() for _ in range(self._parcels.qsize())]
        for live, group in groupby(parcels, lambda parcel: parcel.live):
            run = list(group)
            changes = (change for parcel in run for change in parcel.changes)
            # Each kind in turn, because the next can depend on what this one has stored.
            for _, same in groupby(changes, type):
                if fitting := self._fitted(list(same), live=live):
                    yield Changes(fitting, live=live)
            for bookmark in {p.bookmark.source: p.bookmark for p in run if p.bookmark}.values():
                yield Changes((), bookmark)
            for parcel in run:
                if parcel.on_stored:
                    parcel.on_stored()

    def _checked(self, change: Change) -> Change | None:
        if not isinstance(change, Message):
            return change
        try:
            [message] = sound_messages([change], f"message {change.id}")
        except UnbraidError as error:
            self._note_skipped(str(error))
            return None
        return message if self._selection.keeps(message) else None

    def _fitted(self, changes: list[Change], *, live: bool) -> list[Change]:
        fitting: list[Change] = []
        for change in changes:
            if isinstance(change, ChannelChanged):
                # A new channel is made with its first messages, which may show it to be a
                # stored one that an export named differently.
                with self.database.reading() as connection:
                    known = with_id(connection, change.channel)
                if not known or known[0].info == change.channel:
                    continue
            elif live and isinstance(change, Message) and change.channel_info:
                # Reactions have events of their own, and the event of an edit leaves them out.
                stored = self.stored(change.channel_info, change.id)
                change = replace(change, reactions=stored.reactions) if stored else change
            fitting.append(change)
        return fitting

    def _select(self, info: ChannelInfo, clause: str, *values: Any) -> list[Message]:
        with self.database.reading() as connection:
            tables = with_id(connection, info)
            return tables[0].messages(clause, *values) if tables else []

    def _note_skipped(self, cause: str) -> None:
        self._skipped += 1
        count = _so_many(self._skipped, "record")
        self.health.report("skipped", f"Skipped {count} that could not be read ({cause[:200]}).")


def _so_many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"

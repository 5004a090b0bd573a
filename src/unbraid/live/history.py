"""Catch up by reading history, for services that do not replay the events that we missed.

The gap since the last run is read first. Then the recent past is read again, which is the only way
to learn of edits, reactions and deletions. Live events are stored all the while.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from itertools import count
from typing import Protocol

from unbraid.chat import ChannelInfo, Message, seconds
from unbraid.chat.changes import Change, Deleted, Reacted
from unbraid.errors import UnbraidError
from unbraid.live.mirror import MISSHAPEN, Mirror
from unbraid.retrying import Transient
from unbraid.store.bookmarks import Bookmark

_GAP, _RECHECK = 0, 1
# Clocks differ, and a message can reach the history a little after its time.
_SECONDS_OF_OVERLAP = 300
_SECONDS_BEFORE_ANOTHER_TRY = 60
# Messages that come out of order have their neighbours placed again, so they are sorted first.
_MESSAGES_SORTED_AT_ONCE = 5000
_SECONDS_HELD_FOR_SORTING = 10


class Archive(Protocol):
    key: str

    def history(
        self, channel: ChannelInfo, start: float, known: Mapping[str, Message]
    ) -> AsyncIterator[list[Change]]:
        """All that the channel has from `start` on, a page at a time. `known` is the store's."""

    async def is_deleted(self, message: Message) -> bool:
        """Whether a stored message that the history lacks is gone, and not merely hidden."""


class CatchUp:
    """Brings the channels of one connection up to date."""

    def __init__(self, archive: Archive, mirror: Mirror) -> None:
        self._archive, self._mirror = archive, mirror
        self._jobs: asyncio.PriorityQueue[tuple[int, int, str]] = asyncio.PriorityQueue()
        self._order = count()
        self._added: set[str] = set()
        self._gaps = 0
        self._reactions: list[Reacted] | None = None  # Those heard while a channel is read.

    def choose(self, chosen: Iterable[ChannelInfo], if_none: str) -> None:
        """Follow these channels only, and read the history of those new to this connection."""
        mirror, ids = self._mirror, set()
        for channel in chosen:
            assert channel.id
            if mirror.follow(channel):
                ids.add(channel.id)
                if channel.id not in self._added:
                    self._queue(_GAP, channel.id)
        for id in mirror.channels.keys() - ids:
            mirror.unfollow(id)
        self._added = ids
        if ids or not if_none:
            mirror.health.clear("none")
        else:
            mirror.health.report("none", if_none)

    async def run(self) -> None:
        mirror = self._mirror
        mirror.on_change.append(self._note)
        try:
            while True:
                if not self._gaps:
                    await mirror.flush()
                    self.show_state()
                kind, _, id = await self._jobs.get()
                if channel := mirror.channels.get(id):
                    await self._attempt(kind, id, channel)
                self._gaps -= kind == _GAP
        finally:
            mirror.on_change.remove(self._note)

    def show_state(self) -> None:
        if not self._gaps:
            self._mirror.up_to_date()

    def _queue(self, kind: int, id: str) -> None:
        self._gaps += kind == _GAP
        self._jobs.put_nowait((kind, next(self._order), id))

    async def _attempt(self, kind: int, id: str, channel: ChannelInfo) -> None:
        mirror, began = self._mirror, time.time()
        until = mirror.bookmark(self._key(id)).get("until") if kind == _GAP else None
        try:
            if until is None:
                await self._read(channel, mirror.history_start())
            else:
                await self._read(channel, until - _SECONDS_OF_OVERLAP)
        except (Transient, UnbraidError, *MISSHAPEN) as error:
            mirror.health.report(f"history {id}", f"Cannot read {channel.name}: {error}")
            loop = asyncio.get_running_loop()
            loop.call_later(_SECONDS_BEFORE_ANOTHER_TRY, self._queue, kind, id)
            return
        mirror.health.clear(f"history {id}")
        if kind == _GAP:
            mirror.put([], Bookmark(self._key(id), {"until": began}))
            await mirror.flush()
            mirror.caught_up.add(id)
        if until is not None:
            self._queue(_RECHECK, id)

    async def _read(self, channel: ChannelInfo, start: float) -> None:
        mirror = self._mirror
        await mirror.flush()
        # A message that is stored by now, and that the history lacks, may have been deleted.
        known = {m.id: m for m in await asyncio.to_thread(mirror.stored_since, channel, start)}
        missing = {id for id, message in known.items() if not message.system}
        held: list[Change] = []
        due = time.monotonic() + _SECONDS_HELD_FOR_SORTING
        self._reactions = []
        try:
            async for page in self._archive.history(channel, start, known):
                missing -= {c.id for c in page if isinstance(c, Message | Deleted)}
                held += page
                mirror.count_read(len(page))
                if len(held) >= _MESSAGES_SORTED_AT_ONCE or time.monotonic() > due:
                    self._put(channel, held)
                    await mirror.flush()
                    held, due = [], time.monotonic() + _SECONDS_HELD_FOR_SORTING
        finally:
            self._put(channel, held)
            self._reactions = None
        for id in missing:
            if await self._archive.is_deleted(known[id]):
                mirror.put([Deleted(self._present(channel), id)])

    def _put(self, channel: ChannelInfo, changes: list[Change]) -> None:
        channel = self._present(channel)
        messages = {c.id: c for c in changes if isinstance(c, Message)}
        for message in messages.values():
            message.channel, message.channel_info = channel.name, channel
        # A reaction that came after its message was fetched would otherwise be lost.
        for reacted in self._reactions or ():
            if (target := messages.get(reacted.id)) and reacted.channel.id == channel.id:
                counts = (r for r in target.reactions if r.emoji == reacted.emoji)
                if all(reaction.total == len(reaction.people) for reaction in counts):
                    target.reactions = reacted.applied_to(target.reactions)
        in_order = sorted(messages.values(), key=lambda m: (m.time, len(m.id), m.id))
        self._mirror.put([*in_order, *(c for c in changes if not isinstance(c, Message))])

    def _present(self, channel: ChannelInfo) -> ChannelInfo:
        """The channel may have been renamed, or made private, while it was read."""
        return self._mirror.described.get(channel.id or "", channel)

    def _note(self, changes: Sequence[Change], live: bool) -> None:
        for change in changes if live else ():
            if isinstance(change, Reacted) and self._reactions is not None:
                self._reactions.append(change)
            elif isinstance(change, Message) and change.time and not change.edited:
                id = change.channel_info and change.channel_info.id
                if id and id in self._mirror.caught_up:
                    # A replayed old event moves the bookmark back, which only costs a longer read.
                    bookmark = Bookmark(self._key(id), {"until": seconds(change.time)})
                    asyncio.get_running_loop().call_soon(self._advance, bookmark)

    def _advance(self, bookmark: Bookmark) -> None:
        self._mirror.put([], bookmark, live=True)

    def _key(self, id: str) -> str:
        return f"{self._archive.key} {id} {self._mirror.until or ''}"

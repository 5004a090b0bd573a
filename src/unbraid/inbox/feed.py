"""The way into a store: each message is recognised, placed and saved, beside any other writer."""

import logging
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, islice
from sqlite3 import Connection
from typing import Any

from unbraid.chat import ChannelInfo, Message, by_channel
from unbraid.chat.changes import Change
from unbraid.chat.naming import content_id
from unbraid.chat.overlap import latest_news
from unbraid.inbox import channel_match, dating, revising, saving
from unbraid.inbox.intake import Plan, Run, Way, make_plan
from unbraid.inbox.placing import Placer
from unbraid.inbox.receipt import Receipt
from unbraid.inbox.spool import BLOCK, Spool
from unbraid.methods.base import Method
from unbraid.methods.choose import as_method
from unbraid.readers.records import to_messages
from unbraid.store import Store, channels, clock, conversations, imports
from unbraid.store.bookmarks import Bookmark
from unbraid.store.conversations import Touched
from unbraid.store.erasure import Forgotten

logger = logging.getLogger(__name__)

# For each channel of a source, by a digest of its name: the number of its last stored message.
Cursors = dict[str, int]
# Passes messages on, and shows how many have passed.
Progress = Callable[[Iterable[Message]], Iterable[Message]]


class Feed:
    """Takes messages into a store. Each call is stored whole or not at all, from any thread."""

    def __init__(
        self, store: Store, method: str | Method | None = None, *, ignore_replies: bool = False
    ) -> None:
        self.store = store
        self._placer = Placer(as_method(method or "model"), ignore_replies=ignore_replies)
        self._lock = threading.RLock()
        self._seen: dict[int, int | None] = {}  # Each channel's revision when we last wrote to it.
        revising.place_again_if_outdated(store.database, self._placer)

    @property
    def method(self) -> Method:
        return self._placer.method

    @property
    def batch_size(self) -> int:
        """How many messages are best handed to `follow` at once."""
        return self._placer.method.batch_size

    def post(self, records: Iterable[Message | Mapping[str, Any]]) -> Receipt:
        """Store messages that another program sends. A known id is an edit."""
        messages = list(_with_ids(self._marked(to_messages(records))))
        latest = {(message.channel, message.id): message for message in messages}
        receipt = Receipt(unchanged=len(messages) - len(latest))
        self._take_in(by_channel(latest.values()), Way.POSTED, receipt)
        stored = {(message.channel, message.id): message for message in receipt.messages}
        if stored.keys() == latest.keys():
            receipt.messages = [stored[message.channel, message.id] for message in messages]
        return receipt

    def load(
        self, messages: Iterable[Message] | Spool, progress: Progress = iter, who: str = ""
    ) -> Receipt:
        """Store an export. It is read to its end first, and then stored a block at a time."""
        if not isinstance(messages, Spool):
            with Spool(_with_ids(messages)) as spool:
                return self.load(spool, progress, who)
        receipt, cursors = Receipt(), Cursors()
        remaining = iter(progress(messages))
        try:
            while block := list(islice(remaining, BLOCK)):
                marked = by_channel(self._marked(block))
                self._take_in(marked, Way.IMPORTED, receipt, cursors, messages.as_of)
        finally:
            if receipt.runs or receipt.known:
                with self.store.database.writing() as connection:
                    receipt.import_number = imports.record(
                        connection, receipt.runs, receipt.known, who
                    )
        return receipt

    def take_back(self, number: int) -> int:
        """Remove what only this import brought. Returns how many messages."""
        with self._lock, self.store.database.writing(durable=True) as connection:
            self._placer.start_over()
            self._seen = {}
            return revising.take_back(connection, number, self._placer)

    def follow(
        self, messages: Sequence[Message], cursors: Cursors, bookmark: Bookmark | None = None
    ) -> list[Message]:
        """Store the next messages of a log, and how far it has been read.

        `cursors` are updated before the bookmark is saved, so the bookmark can hold them.
        Returns the earlier messages that moved, then the new ones.
        """
        receipt = Receipt()
        parts = by_channel(self._marked(messages))
        self._take_in(parts, Way.FOLLOWED, receipt, cursors, bookmark=bookmark)
        return receipt.changed

    def apply(self, changes: Iterable[Change], bookmark: Bookmark | None = None) -> list[Message]:
        """Store a live service's changes, then the bookmark. Applying them twice is harmless.

        Returns the messages that moved, are new or have changed.
        """
        receipt = Receipt()
        for is_message, group in groupby(changes, lambda change: isinstance(change, Message)):
            if is_message:
                messages = self._marked([c for c in group if isinstance(c, Message)])
                # A service can have two channels of one name, and can send a message twice.
                parts: dict[str, dict[str, Message]] = {}
                for message in messages:
                    key = f"{message.channel} {message.channel_info and message.channel_info.id}"
                    parts.setdefault(key, {})[message.id] = message
                runs = {key: list(part.values()) for key, part in parts.items()}
                self._take_in(runs, Way.FOLLOWED, receipt, as_of=dict.fromkeys(runs, time.time()))
            else:
                with self._lock, self.store.database.writing() as connection:
                    for change in group:
                        receipt.changed += revising.apply(connection, change, self._placer)
        if bookmark:
            with self.store.database.writing() as connection:
                bookmark.save(connection)
        return receipt.changed

    def delete(self, channel: str, id: str) -> None:
        """Erase a message, and place the others as if it had never been written."""
        with self._lock, self.store.database.writing(durable=True) as connection:
            revising.delete(channels.named(connection, channel), id, self._placer)

    def finish(self) -> list[Message]:
        """End the input, for a method that waits for later messages. Returns those that moved."""
        with self._lock, self.store.database.writing() as connection:
            self._catch_up(connection, list(self._seen))
            tables = [channels.numbered(connection, number) for number in self._seen]
            moved_in = by_channel(self._placer.finish(tables))
            touched = [Touched(table) for table in tables if table.name in moved_in]
            moved = [m for t in touched for m in self._placer.save(t, moved_in[t.table.name], [])]
            conversations.update(connection, touched)
            for each in touched:
                each.table.touch()
        return moved

    def _marked(self, messages: Iterable[Message]) -> list[Message]:
        return list(self.store.settings.mark_bots(messages))

    def _take_in(
        self,
        parts: Mapping[str, Sequence[Message]],
        way: Way,
        receipt: Receipt,
        cursors: Cursors | None = None,
        as_of: Mapping[str, float] | None = None,
        bookmark: Bookmark | None = None,
    ) -> None:
        cursors = {} if cursors is None else cursors
        with self._lock:
            try:
                waiting = self._runs(parts, way, cursors, as_of)
                while True:
                    # Two files can match the same stored channel. Commit one run a channel at a
                    # time.
                    turn = {run.channel: key for key, run in reversed(waiting.items())}
                    due = set(turn.values())
                    runs = {key: waiting.pop(key) for key in list(waiting) if key in due}
                    self._commit(runs, receipt, cursors, None if waiting else bookmark)
                    if not waiting:
                        return
            except BaseException:
                self._placer.start_over()
                raise

    def _runs(
        self,
        parts: Mapping[str, Sequence[Message]],
        way: Way,
        cursors: Cursors,
        as_of: Mapping[str, float] | None,
    ) -> dict[str, Run]:
        """Find or make each part's channel."""
        runs: dict[str, Run] = {}
        taken: set[int] = set()
        with self.store.database.writing() as connection:
            forgotten = Forgotten(connection, live=False)
            for name, messages in parts.items():
                key, first = channels.digest(name), messages[0]
                until = as_of[name] if as_of else latest_news(messages)
                query = "SELECT channel FROM messages WHERE number = ?"
                if row := connection.execute(query, (cursors.get(key),)).fetchone():
                    number = row[0]
                else:
                    info = first.channel_info or ChannelInfo(name=first.channel)
                    info = forgotten.withheld(channel_match.as_stored(info))
                    tables = channel_match.channels_of(connection, info, messages, taken)
                    number = revising.settle_channel(connection, tables, info, until, self._placer)
                    for absorbed in tables[1:]:
                        stale = {k: r for k, r in runs.items() if r.channel == absorbed.number}
                        runs |= {k: replace(run, channel=number) for k, run in stale.items()}
                if way is Way.IMPORTED or (way is Way.FOLLOWED and first.numbered and not row):
                    dating.date_from(channels.numbered(connection, number), messages, self._placer)
                taken.add(number)
                runs[key] = Run(number, messages, way, until, cursors.get(key))
        return runs

    def _commit(
        self, runs: dict[str, Run], receipt: Receipt, cursors: Cursors, bookmark: Bookmark | None
    ) -> None:
        numbers = [run.channel for run in runs.values()]
        # Placing can take an LLM seconds, so it is tried without keeping other writers waiting.
        with self.store.database.reading() as connection:
            self._catch_up(connection, numbers)
            plans, moved = self._plan(connection, runs.values())
        with self.store.database.writing() as connection:
            if self._catch_up(connection, numbers):
                plans, moved = self._plan(connection, runs.values())
            moved = saving.save(connection, plans, moved, self._placer)
            for key, plan in zip(runs, plans, strict=True):
                if last := next(filter(None, reversed(plan.outcomes)), None):
                    cursors[key] = last.number
                if plan.appended and not self._placer.identity.startswith("bundled"):
                    channels.note_placed_by(connection, plan.run.channel, self._placer.identity)
            live = (plan for plan in plans if plan.run.way is not Way.IMPORTED)
            imports.release(connection, [span for plan in live for span in plan.known_spans()])
            if bookmark:
                bookmark.save(connection)
            self._seen |= {number: channels.revision(connection, number) for number in numbers}
        receipt.count(plans)
        if any(run.way is not Way.IMPORTED for run in runs.values()):
            receipt.list_messages(plans, moved)

    def _plan(
        self, connection: Connection, runs: Iterable[Run]
    ) -> tuple[list[Plan], list[Message]]:
        """Plan each run, and place the messages that they append. Also returns those that moved."""
        tables, plans, present = [], [], clock.now(connection)
        forgotten = {live: Forgotten(connection, live=live) for live in (False, True)}
        for run in runs:
            tables.append(channels.numbered(connection, run.channel))
            plans.append(
                make_plan(tables[-1], run, forgotten[run.way is not Way.IMPORTED], present)
            )
        appended = [stored.message for plan in plans for stored in plan.appended]
        return plans, self._placer.append(tables, appended)

    def _catch_up(self, connection: Connection, numbers: list[int]) -> bool:
        """Drop the placer's windows if another writer changed these channels. True if it did."""
        revisions = {number: channels.revision(connection, number) for number in numbers}
        changed = any(self._seen.get(number, now) != now for number, now in revisions.items())
        if changed:
            self._placer.start_over()
            self._seen = {}
        self._seen |= {number: now for number, now in revisions.items() if now is not None}
        return changed


def _with_ids(messages: Iterable[Message]) -> Iterator[Message]:
    repeats: Counter[tuple[str, str]] = Counter()
    for message in messages:
        if not message.id:
            # With a time, the same words are the same message. Without, they may be said twice.
            name = secrets.token_hex(6) if message.time is None else content_id(message)
            repeats[message.channel, name] += 1
            count = repeats[message.channel, name]
            message = replace(message, id=name if count == 1 else f"{name}-{count}", numbered=True)
        yield message

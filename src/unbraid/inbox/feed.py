"""The way into a store: each message is recognised, placed and saved, beside any other writer."""

import logging
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from sqlite3 import Connection
from typing import Any

from unbraid.chat import ChannelInfo, Message, by_channel
from unbraid.chat.changes import Change, ChannelChanged, Deleted, Reacted
from unbraid.chat.naming import content_id
from unbraid.chat.overlap import latest_news
from unbraid.chat.timeline import position_of
from unbraid.inbox import channel_match, saving
from unbraid.inbox.intake import Plan, Run, Way, make_plan
from unbraid.inbox.placing import Placer
from unbraid.inbox.spool import BLOCK, Spool
from unbraid.methods.base import Method
from unbraid.methods.choose import as_method
from unbraid.readers.records import to_message
from unbraid.store import Store, channels, clock, conversations, erasure, imports
from unbraid.store.bookmarks import Bookmark
from unbraid.store.conversations import Touched
from unbraid.store.erasure import Forgotten
from unbraid.store.messages import ChannelTable

logger = logging.getLogger(__name__)

# For each channel of a source, by a digest of its name: the number of its last stored message.
Cursors = dict[str, int]
# Passes messages on, and shows how many have passed.
Progress = Callable[[Iterable[Message]], Iterable[Message]]


@dataclass(slots=True)
class Receipt:
    """What became of some messages."""

    added: int = 0
    edited: int = 0
    unchanged: int = 0  # Known already, or erased earlier.
    runs: list[tuple[int, int, int]] = field(default_factory=list)  # See `imports.record`.
    import_number: int | None = None
    # These two stay empty for an import, which can be of any size.
    messages: list[Message] = field(default_factory=list)  # Each as it is stored.
    changed: list[Message] = field(default_factory=list)  # Those that moved, are new or are edited.


class Feed:
    """Takes messages into a store. Each call is stored whole or not at all, from any thread."""

    def __init__(
        self, store: Store, method: str | Method | None = None, *, ignore_replies: bool = False
    ) -> None:
        self.store = store
        self._placer = Placer(as_method(method or "model"), ignore_replies=ignore_replies)
        identity = self._placer.method.identity
        self._identity = identity if identity and not ignore_replies else "other"
        self._lock = threading.RLock()
        self._seen: dict[int, int | None] = {}  # Each channel's revision when we last wrote to it.
        self._place_again_if_outdated()

    @property
    def method(self) -> Method:
        return self._placer.method

    @property
    def batch_size(self) -> int:
        """How many messages are best handed to `follow` at once."""
        return self._placer.method.batch_size

    def post(self, records: Iterable[Message | Mapping[str, Any]]) -> Receipt:
        """Store messages that another program sends. A known id is an edit."""
        messages = list(_with_ids(self._marked(map(to_message, records))))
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
            if receipt.runs:
                with self.store.database.writing() as connection:
                    receipt.import_number = imports.record(connection, receipt.runs, who)
        return receipt

    def take_back(self, number: int) -> int:
        """Remove what an import added, as if it had never come. Returns how many messages."""
        removed, numbers = 0, set()
        with self._lock, self.store.database.writing(durable=True) as connection:
            for table, added in imports.added_by(connection, number):
                erasure.remove(table, added)
                removed += len(added)
                numbers.add(table.number)
                if self._placer.method.identity is not None:
                    touched = Touched(table)
                    bereft = table.having("thread", {s.message.thread for s in added})
                    self._placer.redo(touched, added + bereft)
                    conversations.update(connection, [touched])
            imports.drop(connection, number, numbers)
            self._placer.start_over()
            self._seen = {}
        return removed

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
        """Store what a live service says, then the bookmark. Saying it twice does no harm.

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
                        receipt.changed += self._change(connection, change)
        if bookmark:
            with self.store.database.writing() as connection:
                bookmark.save(connection)
        return receipt.changed

    def delete(self, channel: str, id: str) -> None:
        """Erase a message, and place the others as if it had never been written."""
        with self._lock, self.store.database.writing(durable=True) as connection:
            self._delete(channels.named(connection, channel), id)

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
                    # Two files can turn out to be of one stored channel. They take turns.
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
                    number = self._settle_channel(connection, tables, info, until)
                    for absorbed in tables[1:]:
                        stale = {k: r for k, r in runs.items() if r.channel == absorbed.number}
                        runs |= {k: replace(run, channel=number) for k, run in stale.items()}
                taken.add(number)
                runs[key] = Run(number, messages, way, until, cursors.get(key))
        return runs

    def _settle_channel(
        self, connection: Connection, tables: list[ChannelTable], info: ChannelInfo, as_of: float
    ) -> int:
        if not tables:
            return channels.create(connection, info, as_of, self._identity)
        number = tables[0].number
        for other in tables[1:]:
            other = channels.numbered(connection, other.number)
            saving.absorb(channels.numbered(connection, number), other, self._placer)
        channels.describe(channels.numbered(connection, number), info, as_of)
        return number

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
                if plan.appended and not self._identity.startswith("bundled"):
                    channels.note_placed_by(connection, plan.run.channel, self._identity)
            if bookmark:
                bookmark.save(connection)
            self._seen |= {number: channels.revision(connection, number) for number in numbers}
        _count(receipt, plans)
        if any(run.way is not Way.IMPORTED for run in runs.values()):
            _list(receipt, plans, moved)

    def _plan(
        self, connection: Connection, runs: Iterable[Run]
    ) -> tuple[list[Plan], list[Message]]:
        """What the runs change, with what they append placed, and the messages which that moves."""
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
        """Drop the placer's windows if anyone else has changed these channels. Says if so."""
        revisions = {number: channels.revision(connection, number) for number in numbers}
        changed = any(self._seen.get(number, now) != now for number, now in revisions.items())
        if changed:
            self._placer.start_over()
            self._seen = {}
        self._seen |= {number: now for number, now in revisions.items() if now is not None}
        return changed

    def _change(self, connection: Connection, change: Change) -> list[Message]:
        assert isinstance(change, Deleted | Reacted | ChannelChanged)
        info = Forgotten(connection, live=True).withheld(channel_match.as_stored(change.channel))
        tables = channel_match.channels_of(connection, info, [], ())
        number = self._settle_channel(connection, tables, info, time.time())
        table = channels.numbered(connection, number)
        if isinstance(change, ChannelChanged):
            return []
        stored = table.find(change.id)
        if isinstance(change, Deleted):
            if stored:
                return self._delete(table, change.id)
            erasure.bury_id(table, change.id)  # An export that has it may come later.
        elif stored:
            stored.message.reactions = change.applied_to(stored.message.reactions)
            stored.as_of = time.time()
            table.save_facts([stored])
            touched = Touched(table)
            touched.note(stored.message.thread, position_of(stored))
            conversations.update(connection, [touched])
            return [stored.message]
        return []

    def _delete(self, table: ChannelTable, id: str) -> list[Message]:
        stored = table.get(id)
        children = table.select("AND thread = ? AND messages.parent = ?", stored.message.thread, id)
        erasure.erase(table, [stored], forgotten=False)
        if self._placer.method.identity is None:
            return []
        touched = Touched(table)
        moved = self._placer.redo(touched, [stored, *children])
        conversations.update(table.connection, [touched])
        return moved

    def _place_again_if_outdated(self) -> None:
        """A newer bundled model, or one that the user names, replaces the places of another.

        What an LLM or the user's own model placed is not given up for the bundled model.
        """
        if self._identity == "other":
            return
        outdated = "messages AND placed_by != ?1 AND placed_by != 'other'"
        outdated += " AND (placed_by LIKE 'bundled%' OR ?1 NOT LIKE 'bundled%')"
        with self.store.database.reading() as connection:
            numbers = [t.number for t in channels.select(connection, outdated, self._identity)]
        if numbers:
            logger.info("The model has changed, so the store's messages are being placed again.")
        for number in numbers:
            with self.store.database.writing() as connection:
                touched = Touched(channels.numbered(connection, number))
                self._placer.redo_all(touched)
                conversations.update(connection, [touched])
                channels.note_placed_by(connection, number, self._identity)
                touched.table.touch()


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


def _count(receipt: Receipt, plans: list[Plan]) -> None:
    for plan in plans:
        new = len(plan.inserted) + len(plan.appended)
        receipt.added += new
        if new and plan.run.way is Way.IMPORTED:
            # They were saved in one transaction, so nothing has a number between theirs.
            numbers = [stored.number for stored in (*plan.inserted, *plan.appended)]
            receipt.runs.append((plan.run.channel, min(numbers), max(numbers)))
        receipt.edited += len(plan.edits)
        receipt.unchanged += len(plan.outcomes) - new - len(plan.edits)


def _list(receipt: Receipt, plans: list[Plan], moved: list[Message]) -> None:
    latest = {(message.channel, message.id): message for message in moved}
    changed = dict(latest)
    for plan in plans:
        differing = {*plan.inserted, *plan.appended, *plan.edits}
        for stored in filter(None, plan.outcomes):
            key = stored.message.channel, stored.message.id
            # A copy, because the placer's window goes on changing its own.
            receipt.messages.append(message := latest.get(key, stored.message).copy())
            if stored in differing:
                changed.pop(key, None)
                changed[key] = message
    receipt.changed += changed.values()

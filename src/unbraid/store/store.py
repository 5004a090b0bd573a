"""The store: what it can be asked, and what a person can decide in it."""

import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Self

from unbraid.chat import Message, Thread, Time, seconds
from unbraid.chat.timeline import position_of
from unbraid.errors import UnbraidError
from unbraid.search.searchable import Searchable, Shelf
from unbraid.store import channels, clock, conversations, decisions, erasure, fulltext, queue
from unbraid.store.channels import Channel
from unbraid.store.database import Database
from unbraid.store.decisions import Action
from unbraid.store.export import placed_messages
from unbraid.store.messages import BACKWARDS, IN_ORDER, LAST, ChannelTable, NotFound, Stored
from unbraid.store.opening import open_to_read, open_to_write
from unbraid.store.overview import Overview, overview
from unbraid.store.queue import Conversation, Pile, Queue
from unbraid.store.shelf import Loaded
from unbraid.store.team import Team
from unbraid.triage import Settings, State

_LARGEST_COUNT = 2**61


@dataclass(frozen=True, slots=True)
class Page:
    """Consecutive messages of a channel, or of a conversation."""

    messages: list[Message]
    has_earlier: bool
    has_later: bool


class Store(Searchable):
    """Placed messages, their triage state and people's decisions, in one SQLite file.

    Any number of threads can share one `Store`, and any number of processes one file.
    With no path it lasts until it is closed, and given an open store it shares that one's file.
    With no settings it keeps those that it has. Messages come in through an `Inbox` or a `Feed`.
    """

    def __init__(
        self,
        path: "str | Path | Store | None" = None,
        *,
        settings: Settings | None = None,
        create: bool = True,
        read_only: bool = False,
    ) -> None:
        with ExitStack() as resources:
            if path is None:
                folder = resources.enter_context(tempfile.TemporaryDirectory(prefix="unbraid-"))
                path = Path(folder, "store.db")
            self.path: Path = path.path if isinstance(path, Store) else Path(path)
            if isinstance(path, Store):
                self.database: Database = path.database
            elif read_only:
                self.database = open_to_read(self.path, settings, resources)
            else:
                self.database = open_to_write(self.path, settings, resources, create=create)
            self._resources = resources.pop_all()
        self._loaded: Loaded = path._loaded if isinstance(path, Store) else Loaded(self.database)

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def settings(self) -> Settings:
        with self.database.reading() as connection:
            return conversations.stored_settings(connection)

    @property
    def team(self) -> Team:
        """Claims, snoozes, notes, kept drafts, and who did what."""
        return Team(self.database)

    def revision(self) -> int:
        """A number that goes up whenever any process changes the store."""
        return int(self._query("SELECT revision FROM store")[0][0])

    def now(self) -> float:
        """The queue's clock in seconds. It runs for a live feed, and stops for an old export."""
        with self.database.reading() as connection:
            return clock.now(connection)

    def channels(self) -> list[Channel]:
        with self.database.reading() as connection:
            return channels.summaries(connection)

    def channels_with(self, id: str) -> list[str]:
        """The channels that have a message with this id."""
        rows = self._query(
            "SELECT name FROM channels CROSS JOIN messages ON channel = channels.number "
            "WHERE id = ? ORDER BY name",
            id,
        )
        return [name for (name,) in rows]

    def authors(self) -> Counter[str]:
        """How many messages each author has. This reads the whole store."""
        return Counter(dict(self._query("SELECT author, count(*) FROM messages GROUP BY author")))

    def queue(
        self,
        channel: str | Iterable[str] | None = None,
        states: Iterable[State | str] | None = None,
        limit: int = 50,
        offset: int = 0,
        at: Time | None = None,
        order: str = "priority",
        *,
        only: Pile | None = None,
        assignee: str | None = None,
        brief: bool = False,
    ) -> Queue:
        """A page of conversations, in one of the orders of `unbraid.triage.ranking.ORDERS`.

        `only` takes the open ones that are "snoozed", "lapsed", or neither: "due".
        If `brief`, a row lists only its excerpt's messages.
        """
        names = [channel] if isinstance(channel, str) else channel
        page = slice(_count(offset), _count(offset) + _count(limit))
        with self.database.reading() as connection:
            now = clock.now(connection) if at is None else seconds(at)
            numbers = None if names is None else [_number(connection, n) or 0 for n in names]
            choice = queue.Choice(numbers, set(map(State, states or State)), only, assignee)
            return queue.queue(connection, choice, page, now, order, brief=brief)

    def overview(self, channel: str | None = None) -> Overview:
        with self.database.reading() as connection:
            return overview(connection, _number(connection, channel))

    def conversation(self, channel: str, id: str, *, brief: bool = False) -> Conversation:
        """The conversation that has the message `id`, which may be its first."""
        with self._reading(channel) as table:
            thread = table.get(id).message.thread
            return queue.conversation(table, thread, clock.now(table.connection), brief=brief)

    def conversations(self, channel: str, ids: Iterable[str]) -> dict[str, Conversation]:
        """The brief form of each message's conversation. Unknown ids are left out."""
        with self._reading(channel) as table:
            now = clock.now(table.connection)
            return {
                s.message.id: queue.conversation(table, s.message.thread, now, brief=True)
                for s in table.having("id", ids)
            }

    def conversation_with_key(self, key: int, *, brief: bool = False) -> Conversation:
        with self.database.reading() as connection:
            query = "SELECT 1 FROM conversations WHERE key = ?"
            if not connection.execute(query, (_count(key),)).fetchone():
                raise NotFound("That conversation has been erased, or merged into another.")
            return queue.with_key(connection, key, clock.now(connection), brief=brief)

    def thread(self, channel: str, id: str) -> Thread:
        """Every message of the conversation that has the message `id`."""
        with self._reading(channel) as table:
            messages = [stored.message for stored in table.thread_around(id)]
        return Thread(messages[0].thread, channel, messages)

    def message(self, channel: str, id: str) -> Message:
        with self._reading(channel) as table:
            return table.get(id).message

    def messages(self, channel: str | None = None) -> Iterator[Message]:
        """Every placed message as of one moment, channel by channel."""
        return placed_messages(self.database, channel)

    def page(
        self,
        channel: str,
        before: str | None = None,
        after: str | None = None,
        around: str | None = None,
        limit: int = 200,
        thread: str | None = None,
    ) -> Page:
        """The messages before, after or around the one with an id, or else the last ones.

        With `thread`, only those of that conversation.
        """
        limit = _count(limit)
        only, values = ("", ()) if thread is None else ("AND thread = ?", (thread,))
        with self._reading(channel) as table:
            mark = next((id for id in (after, around, before) if id is not None), None)
            instant, rank = LAST if mark is None else position_of(table.get(mark))
            rank += after is not None
            wanted_earlier = 0 if after is not None else limit if around is None else limit // 2

            def beside(comparison: str, order: str, count: int) -> list[Message]:
                clause = f"{only} AND (instant, rank) {comparison} (?, ?) {order} LIMIT ?"
                return table.messages(clause, *values, instant, rank, count + 1)

            earlier = beside("<", BACKWARDS, wanted_earlier)
            shown = earlier[:wanted_earlier][::-1]
            wanted_later = 0 if before is not None else limit - len(shown)
            later = beside(">=", IN_ORDER, wanted_later)
        return Page(
            shown + later[:wanted_later], len(earlier) > wanted_earlier, len(later) > wanted_later
        )

    def search(
        self,
        text: str,
        channel: str | Collection[str] | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> list[Message]:
        """The messages that have every word, symbol and "quoted phrase", newest first."""
        with self.database.reading() as connection:
            names = [channel] if isinstance(channel, str) else channel
            among = None if names is None else [_number(connection, name) or 0 for name in names]
            numbers = fulltext.newest(connection, text, among, _count(limit), _count(offset))
            found = [_with_number(connection, number) for number in numbers]
        # The index knows only the second.
        found.sort(key=lambda stored: (int(stored.clock), *position_of(stored)), reverse=True)
        return [stored.message for stored in found]

    def shelf(self) -> AbstractContextManager[Shelf]:
        return self._loaded.shelf()

    def move(self, channel: str, id: str, thread: str | None, *, who: str = "") -> Action:
        """Put a message in a conversation, or in one of its own."""
        with self._deciding(channel) as table:
            return decisions.move(table, id, thread, who)

    def merge(self, channel: str, thread: str, into: str, *, who: str = "") -> Action:
        """Make two conversations one. Its id is that of the earlier."""
        with self._deciding(channel) as table:
            return decisions.merge(table, thread, into, who)

    def split(self, channel: str, id: str, *, who: str = "") -> Action:
        """Start a new conversation with a message and those after it."""
        with self._deciding(channel) as table:
            return decisions.split(table, id, who)

    def mark_done(
        self,
        channel: str,
        thread: str,
        answer: str | None = None,
        *,
        seen: str | None = None,
        who: str = "",
    ) -> Action:
        """Close a conversation until someone writes in it, unless they have since `seen`."""
        with self._deciding(channel) as table:
            return decisions.mark_done(table, thread, answer, seen, who)

    def mark_many_done(
        self, threads: Iterable[tuple[str, str, str | None]], *, who: str = ""
    ) -> Action:
        """Close conversations, all or none, as one action. Each is a channel, an id and `seen`."""
        with self.database.writing(durable=True) as connection:
            done = [
                decisions.mark_done(channels.named(connection, channel), id, None, seen, who)
                for channel, id, seen in threads
            ]
            if not done:
                raise UnbraidError("No conversation was given.")
            return decisions.as_one(connection, done)

    def reopen(self, channel: str, thread: str, *, who: str = "") -> Action:
        with self._deciding(channel) as table:
            return decisions.reopen(table, thread, who)

    def last_action(self, who: str | None = None) -> Action | None:
        """What `undo` would take back: one person's latest action, or anyone's."""
        with self.database.reading() as connection:
            return decisions.latest(connection, who)

    def undo(self, number: int | None = None, *, who: str | None = None) -> Action | None:
        """Take back the action with this number, or else the latest. None if there is none.

        With `who`, it must be that person's.
        """
        with self.database.writing(durable=True) as connection:
            if number is None:
                if not (latest := decisions.latest(connection, who)):
                    return None
                number = latest.number
            return decisions.reverse(connection, _count(number), undo=True, who=who)

    def redo(self, number: int, *, who: str | None = None) -> Action:
        with self.database.writing(durable=True) as connection:
            return decisions.reverse(connection, _count(number), undo=False, who=who)

    def has_decisions(self) -> bool:
        """Whether a person has corrected, closed, noted, drafted or erased anything."""
        query = (
            "SELECT 1 FROM actions WHERE NOT undone "
            "UNION ALL SELECT 1 FROM erased WHERE instr(id, ?) != 1 "
            "UNION ALL SELECT 1 FROM drafts WHERE text != ''"
        )
        return bool(self._query(f"{query} LIMIT 1", erasure.FORMER_TEXT))

    def forget(self, *authors: str) -> dict[str, list[Message]]:
        """Erase people, leaving no trace on disk. Returns what each had written.

        Each is a name or the source's id. If nobody is spelt exactly so, it takes the one name
        that differs only in case.
        """
        erased = self._erase(authors)
        self.database.scrub()
        return erased

    def _erase(self, authors: Iterable[str]) -> dict[str, list[Message]]:
        with self.database.writing(durable=True) as connection:
            return erasure.forget(connection, authors)

    @contextmanager
    def _reading(self, channel: str) -> Iterator[ChannelTable]:
        with self.database.reading() as connection:
            yield channels.named(connection, channel)

    @contextmanager
    def _deciding(self, channel: str) -> Iterator[ChannelTable]:
        with self.database.writing(durable=True) as connection:
            yield channels.named(connection, channel)

    def _query(self, query: str, *values: str) -> list[Any]:
        with self.database.connection() as connection:
            return connection.execute(query, values).fetchall()


def _number(connection: Connection, channel: str | None) -> int | None:
    """A channel's number, to filter by. An unknown name gives 0, which matches nothing."""
    if channel is None:
        return None
    table = channels.find(connection, channel)
    return table.number if table else 0


def _count(number: int) -> int:
    return min(max(number, 0), _LARGEST_COUNT)


def _with_number(connection: Connection, number: int) -> Stored:
    query = "SELECT channel FROM messages WHERE number = ?"
    [channel] = connection.execute(query, (number,)).fetchone()
    return channels.numbered(connection, channel).having("number", [number])[0]

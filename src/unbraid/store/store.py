"""The store: what it can be asked, and what a person can change in it."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Self

from unbraid.chat import Message, Thread, Time, seconds
from unbraid.errors import UnbraidError
from unbraid.store import clock, corrections, fulltext, inbox, standings
from unbraid.store.corrections import Correction
from unbraid.store.database import Database
from unbraid.store.export import in_time_order
from unbraid.store.tables import ChannelTable
from unbraid.triage import Settings, State

_LARGEST_COUNT = 2**62
_MATCHES_TRIED_FOR_EACH_SIMILAR = 20


@dataclass(frozen=True, slots=True)
class Channel:
    name: str
    messages: int
    conversations: int


@dataclass(frozen=True, slots=True)
class Page:
    """Consecutive messages of a channel, in the order in which they arrived."""

    messages: list[Message]
    has_earlier: bool
    has_later: bool


class Store:
    """Placed messages, their triage state and people's corrections, in one SQLite file.

    Any number of threads can share one `Store`, and any number of processes one file.
    With no path it lasts until it is closed. With no settings it keeps those that it has.
    Messages come in through `unbraid.live.Feed`.
    """

    def __init__(
        self,
        path: str | Path | None = None,
        *,
        settings: Settings | None = None,
        create: bool = True,
        read_only: bool = False,
    ) -> None:
        self._read_only = read_only
        with ExitStack() as resources:
            if path is None:
                folder = resources.enter_context(tempfile.TemporaryDirectory(prefix="unbraid-"))
                path = Path(folder, "store.db")
            self.path = Path(path)
            self.database = Database(self.path, create=create and not read_only)
            resources.enter_context(closing(self.database))
            with self.database.reading() as connection:
                current = standings.are_current(connection, None if read_only else settings)
            if not current:
                with self.database.writing() as connection:
                    standings.rebuild(connection, None if read_only else settings)
            self._resources = resources.pop_all()

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def settings(self) -> Settings:
        with self.database.reading() as connection:
            return standings.stored_settings(connection)

    def revision(self) -> int:
        """A number that goes up whenever any process changes the store."""
        return int(self._query("SELECT revision FROM store")[0][0])

    def now(self) -> float:
        """The queue's clock in seconds. It runs for a live feed, and stands for an old export."""
        with self.database.reading() as connection:
            return clock.now(connection)

    def channels(self) -> list[Channel]:
        rows = self._query(
            "SELECT name, messages, (SELECT coalesce(sum(threads), 0) FROM tally "
            "WHERE channel = number) FROM channels WHERE messages ORDER BY name"
        )
        return [Channel(*row) for row in rows]

    def channels_with(self, id: str) -> list[str]:
        """The channels that have a message with this id."""
        rows = self._query(
            "SELECT name FROM channels "
            "WHERE EXISTS (SELECT 1 FROM messages WHERE channel = number AND id = ?) ORDER BY name",
            id,
        )
        return [name for (name,) in rows]

    def authors(self) -> Counter[str]:
        """How many messages each author has. This reads the whole store."""
        return Counter(dict(self._query("SELECT author, count(*) FROM messages GROUP BY author")))

    def queue(
        self,
        channel: str | None = None,
        states: Iterable[State | str] | None = None,
        limit: int = 50,
        offset: int = 0,
        at: Time | None = None,
    ) -> inbox.Queue:
        chosen = set(map(State, states or State))
        with self.database.reading() as connection:
            now = clock.now(connection) if at is None else seconds(at)
            number = _number(connection, channel)
            return inbox.queue(connection, number, chosen, _count(limit), _count(offset), now)

    def overview(self, channel: str | None = None) -> inbox.Overview:
        with self.database.reading() as connection:
            return inbox.overview(connection, _number(connection, channel))

    def conversation(self, channel: str, id: str) -> inbox.Conversation:
        """The conversation that has the message `id`, which may be its first."""
        with self._reading(channel) as table:
            thread = table.get(id).message.thread
            return inbox.conversation(table, thread, clock.now(table.connection))

    def message(self, channel: str, id: str) -> Message:
        with self._reading(channel) as table:
            return table.get(id).message

    def messages(self, channel: str | None = None) -> Iterator[Message]:
        """Every placed message as of one moment, channel by channel."""
        with self.database.reading() as connection:
            for table in ChannelTable.every(connection).values():
                if channel in (None, table.name):
                    yield from in_time_order(table)

    def page(
        self,
        channel: str,
        before: str | None = None,
        after: str | None = None,
        around: str | None = None,
        limit: int = 200,
    ) -> Page:
        """The messages before, after or around the one with an id, or else the last ones."""
        limit = _count(limit)
        with self._reading(channel) as table:
            if after is not None:
                cut, wanted_earlier = table.get(after).seq + 1, 0
            elif around is not None:
                cut, wanted_earlier = table.get(around).seq, limit // 2
            else:
                cut = _LARGEST_COUNT if before is None else table.get(before).seq
                wanted_earlier = limit
            earlier = table.messages(
                "AND seq < ? ORDER BY seq DESC LIMIT ?", cut, wanted_earlier + 1
            )
            shown = earlier[:wanted_earlier][::-1]
            wanted_later = 0 if before is not None else limit - len(shown)
            later = table.messages("AND seq >= ? ORDER BY seq LIMIT ?", cut, wanted_later + 1)
        return Page(
            shown + later[:wanted_later], len(earlier) > wanted_earlier, len(later) > wanted_later
        )

    def search(
        self, text: str, channel: str | None = None, limit: int = 50, offset: int = 0
    ) -> list[Message]:
        """The messages that have every word and "quoted phrase", newest first."""
        with self.database.reading() as connection:
            number = _number(connection, channel)
            found = fulltext.newest(connection, text, number, _count(limit), _count(offset))
            tables = ChannelTable.every(connection)
            query = "SELECT channel, id FROM messages WHERE seq = ?"
            keys = [connection.execute(query, (seq,)).fetchone() for seq in found]
            return [tables[number].get(id).message for number, id in keys]

    def similar(self, words: Iterable[str], limit: int = 20) -> list[Thread]:
        """The answered or done conversations whose messages best match any of the words."""
        with self.database.reading() as connection:
            keys: dict[tuple[int, str], None] = {}
            for seq in fulltext.best(connection, words, limit * _MATCHES_TRIED_FOR_EACH_SIMILAR):
                answered = connection.execute(
                    "SELECT threads.channel, thread FROM messages JOIN threads "
                    "ON (threads.channel, threads.id) = (messages.channel, thread) "
                    "WHERE seq = ? AND state IN ('answered', 'done')",
                    (seq,),
                )
                keys.update(dict.fromkeys(answered))
                if len(keys) == limit:
                    break
            tables = ChannelTable.every(connection)
            return [
                Thread(id, tables[number].name, [s.message for s in tables[number].thread(id)])
                for number, id in keys
            ]

    def move(self, channel: str, id: str, thread: str | None) -> str:
        """Put a message in a conversation, or in one of its own. Returns that one's id."""
        with self._changing(channel) as table:
            return corrections.move(table, id, thread)

    def merge(self, channel: str, thread: str, into: str) -> str:
        """Make two conversations one. Returns its id, which is that of the earlier."""
        with self._changing(channel) as table:
            return corrections.merge(table, thread, into)

    def split(self, channel: str, id: str) -> str:
        """Start a new conversation with a message and those after it. Returns its id."""
        with self._changing(channel) as table:
            return corrections.split(table, id)

    def mark_done(self, channel: str, thread: str, answer: str | None = None) -> str:
        """Close a conversation until someone writes in it again. Returns its id."""
        with self._changing(channel) as table:
            return corrections.mark(table, thread, done=True, answer=answer)

    def reopen(self, channel: str, thread: str) -> str:
        with self._changing(channel) as table:
            return corrections.mark(table, thread, done=False)

    def last_correction(self) -> Correction | None:
        """What `undo` would take back."""
        with self.database.reading() as connection:
            return corrections.last(connection)

    def undo(self) -> Correction | None:
        with self.writing() as connection:
            return corrections.undo(connection)

    def delete(self, channel: str, id: str) -> None:
        with self._changing(channel) as table:
            corrections.erase(table, [table.get(id)], forgotten=False)

    def forget(self, author: str) -> int:
        """Erase a person's messages and events, leaving no trace on disk. Returns how many.

        If nobody is spelt exactly so, it takes the one name that differs only in case.
        """
        authors = self.authors()
        same = [name for name in authors if name.casefold() == author.casefold()]
        author = same[0] if len(same) == 1 else author
        # Some logs give an event no author, and a change of nick ends with the new one.
        names_them = re.compile(rf"^\W*{re.escape(author)}(?!\S)| as {re.escape(author)}$")
        erased = 0
        with self.writing() as connection:
            for table in ChannelTable.every(connection).values():
                candidates = table.select("AND (author = ?2 OR system AND instr(text, ?2))", author)
                theirs = [
                    stored
                    for stored in candidates
                    if stored.message.author == author
                    or (author and names_them.search(stored.message.text))
                ]
                if theirs:
                    corrections.erase(table, theirs, forgotten=True)
                    erased += len(theirs)
            fulltext.purge(connection)
        self.database.scrub()
        return erased

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A write transaction."""
        if self._read_only:
            raise UnbraidError(f"{self.path}: was opened for reading only.")
        with self.database.writing() as connection:
            yield connection

    @contextmanager
    def _reading(self, channel: str) -> Iterator[ChannelTable]:
        with self.database.reading() as connection:
            yield ChannelTable.open(connection, channel)

    @contextmanager
    def _changing(self, channel: str) -> Iterator[ChannelTable]:
        with self.writing() as connection:
            yield ChannelTable.open(connection, channel)

    def _query(self, query: str, *values: str) -> list[Any]:
        with self.database.connection() as connection:
            return connection.execute(query, values).fetchall()


def _number(connection: Connection, channel: str | None) -> int | None:
    """A channel's number, to filter by. No channel has the number 0."""
    if channel is None:
        return None
    table = ChannelTable.find(connection, channel)
    return table.number if table else 0


def _count(number: int) -> int:
    return min(max(number, 0), _LARGEST_COUNT)

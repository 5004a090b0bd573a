"""Messages and channels, to and from their rows."""

import datetime as dt
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

from unbraid.chat import Message, Time
from unbraid.errors import UnbraidError

# The values of `held`. Both keep a message in its conversation, but only a correction is a label.
MARKED_DONE, CORRECTED = 1, 2

_SELECT = """
    SELECT seq, clock, edited, text, author, time, id, system, bot, url, reply_to, topic, section,
           thread, parent, confidence, held, closed, accepted
    FROM messages
"""


class NotFound(UnbraidError):
    """The store has no such channel, conversation or message."""


@dataclass(slots=True)
class Stored:
    """A message, with what only the store knows about it."""

    message: Message
    seq: int
    clock: float
    held: int = 0
    edited: bool = False


@dataclass(frozen=True, slots=True)
class ChannelTable:
    """The messages of one channel, inside one transaction."""

    connection: Connection
    number: int
    name: str

    @classmethod
    def find(cls, connection: Connection, name: str) -> "ChannelTable | None":
        row = connection.execute("SELECT number FROM channels WHERE name = ?", (name,)).fetchone()
        return cls(connection, row[0], name) if row else None

    @classmethod
    def open(cls, connection: Connection, name: str) -> "ChannelTable":
        if table := cls.find(connection, name):
            return table
        raise NotFound(f'The store has no channel "{name}".')

    @classmethod
    def create(cls, connection: Connection, name: str) -> "ChannelTable":
        connection.execute("INSERT OR IGNORE INTO channels (name) VALUES (?)", (name,))
        return cls.open(connection, name)

    @classmethod
    def every(cls, connection: Connection) -> dict[int, "ChannelTable"]:
        rows = connection.execute("SELECT number, name FROM channels ORDER BY number")
        return {number: cls(connection, number, name) for number, name in rows}

    def select(self, clause: str, *values: Any) -> Iterator[Stored]:
        """The channel's messages that pass `clause`, which is SQL that follows a condition."""
        rows = self.connection.execute(
            f"{_SELECT} WHERE channel = ? {clause}", (self.number, *values)
        )
        for row in rows:
            seq, clock, edited, text, author, time, id, system, bot, url = row[:10]
            reply_to, topic, section, thread, parent, confidence, held, closed, accepted = row[10:]
            message = Message(
                text, author, parse_time(time), id, self.name, bool(system), bool(bot), url
            )
            message.reply_to, message.topic, message.section = reply_to, topic, section
            message.thread, message.parent, message.confidence = thread, parent, confidence
            if held:
                message.tie = id if parent is None else parent
                message.label = thread if held == CORRECTED else None
                message.closed, message.accepted = bool(closed), bool(accepted)
            yield Stored(message, seq, clock, held, bool(edited))

    def messages(self, clause: str, *values: Any) -> list[Message]:
        return [stored.message for stored in self.select(clause, *values)]

    def get(self, id: str) -> Stored:
        for stored in list(self.select("AND id = ?", id)):
            return stored
        raise NotFound(f'The channel "{self.name}" has no message "{id}".')

    def thread(self, id: str) -> list[Stored]:
        return list(self.select("AND thread = ? ORDER BY seq", id))

    def thread_around(self, id: str) -> list[Stored]:
        """The conversation that a message is in."""
        return self.thread(self.get(id).message.thread)

    def insert(self, new: Iterable[Stored]) -> None:
        self.connection.executemany(
            "INSERT INTO messages (seq, channel, clock, id, author, time, system, bot, thread, "
            "parent, confidence, reply_to, topic, section, url, text) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            map(self._row, new),
        )

    def save_places(self, changed: Iterable[Stored]) -> None:
        self.connection.executemany(
            "UPDATE messages SET thread = ?, parent = ?, confidence = ?, held = ?, closed = ?, "
            "accepted = ? WHERE seq = ?",
            [(*place_of(stored), stored.seq) for stored in changed],
        )

    def touch(self, *, added: int = 0) -> None:
        """Tell every splitter that holds a window on this channel that it has changed."""
        self.connection.execute(
            "UPDATE channels SET revision = revision + 1, messages = messages + ? WHERE number = ?",
            (added, self.number),
        )

    def _row(self, stored: Stored) -> tuple[Any, ...]:
        m = stored.message
        said = (m.id, m.author, format_time(m.time), int(m.system), int(m.bot))
        source = (m.reply_to, m.topic, m.section, m.url, m.text)
        return (
            stored.seq,
            self.number,
            stored.clock,
            *said,
            m.thread,
            m.parent,
            m.confidence,
            *source,
        )


Place = tuple[str, str | None, float | None, int, bool, bool]


def place_of(stored: Stored) -> Place:
    """Everything about a message that a correction can change."""
    m = stored.message
    return m.thread, m.parent, m.confidence, stored.held, m.closed, m.accepted


def format_time(time: Time | None) -> str | None:
    return None if time is None else time.isoformat()


def parse_time(text: str | None) -> Time | None:
    if text is None:
        return None
    return dt.time.fromisoformat(text) if text[2] == ":" else dt.datetime.fromisoformat(text)

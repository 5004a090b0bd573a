"""One channel's messages, to and from their rows."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from sqlite3 import Connection
from typing import Any, NamedTuple

import orjson

from unbraid.chat import ChannelInfo, Message, Person, Reaction, Time
from unbraid.chat.batching import blocks
from unbraid.chat.timeline import Entry, Position
from unbraid.errors import UnbraidError

FIRST: Position = (-(2**63), 0)
LAST: Position = (2**63 - 1, 0)
UNDATED_INSTANTS = 2**32  # Below this, an instant only numbers a piece of an undated log.
IN_ORDER = "ORDER BY instant, rank"
BACKWARDS = "ORDER BY instant DESC, rank DESC"

Place = tuple[str, str | None, float | None]  # A thread, a parent and a confidence.

_VALUES_IN_A_QUERY = 500
_ROWS_IN_AN_INSERT = 100
_FACTS = (
    "instant, rank, clock, as_of, id, numbered, author, person, aliases, time, edited, system, "
    "bot, solved, reply_to, topic, section, reactions, url, text"
)
_FACT_MARKS = ", ".join("?" * len(_FACTS.split()))
SELECT = f"""
    SELECT number, {_FACTS}, thread, messages.parent, confidence,
           holds.parent, corrected, closed, accepted, reopened, newest,
           (SELECT id FROM messages AS above WHERE above.number = holds.parent)
    FROM messages LEFT JOIN holds ON message = number
"""


class NotFound(UnbraidError):
    """The store has no such channel, conversation or message."""


class Hold(NamedTuple):
    """A person's decision about a message. The schema explains the fields."""

    parent: int | None = None
    corrected: bool = False
    closed: bool = False
    accepted: bool = False
    reopened: bool = False
    newest: int = 0


@dataclass(slots=True, eq=False)
class Stored(Entry):
    """A message, with what only the store knows about it."""

    number: int = 0  # 0 until it is saved.
    clock: float = 0.0
    hold: Hold | None = None


@dataclass(frozen=True, slots=True)
class ChannelTable:
    """The messages of one channel, inside one transaction."""

    connection: Connection
    number: int
    name: str
    info: ChannelInfo

    def rows(self, clause: str, *values: Any) -> Iterator[tuple[Any, ...]]:
        """The channel's rows that pass `clause`, which is SQL that follows a condition."""
        query = f"{SELECT} WHERE channel = ? {clause}"
        return self.connection.execute(query, (self.number, *values))

    def select(self, clause: str, *values: Any) -> list[Stored]:
        return [to_stored(row, self.name, self.info) for row in self.rows(clause, *values)]

    def messages(self, clause: str, *values: Any) -> list[Message]:
        return [stored.message for stored in self.select(clause, *values)]

    def having(self, column: str, values: Iterable[Any]) -> list[Stored]:
        """The messages with one of these values in a column, in no order."""
        # The plus keeps SQLite from walking the channel where the primary key would do.
        query = f"{SELECT} WHERE {'+' * (column == 'number')}channel = ? AND {column} IN ({{}})"
        rows = select_among(self.connection, query, values, self.number)
        return [to_stored(row, self.name, self.info) for row in rows]

    def find(self, id: str) -> Stored | None:
        return next(iter(self.select("AND id = ?", id)), None)

    def get(self, id: str) -> Stored:
        if stored := self.find(id):
            return stored
        raise NotFound(f'The channel "{self.name}" has no message "{id}".')

    def last(self) -> Stored | None:
        return next(iter(self.select(f"{BACKWARDS} LIMIT 1")), None)

    def thread(self, id: str, after: Position = FIRST, limit: int = -1) -> list[Stored]:
        clause = f"AND thread = ? AND (instant, rank) > (?, ?) {IN_ORDER} LIMIT ?"
        return self.select(clause, id, *after, limit)

    def thread_around(self, id: str) -> list[Stored]:
        """The conversation that a message is in."""
        return self.thread(self.get(id).message.thread)

    def insert(self, new: Sequence[Stored]) -> None:
        """Save messages for the first time, which gives them their numbers."""
        for number, stored in enumerate(new, newest_number(self.connection) + 1):
            stored.number = number
        insert_rows(
            self.connection,
            f"INSERT INTO messages (number, channel, {_FACTS}, thread, parent, confidence) {{}}",
            ((s.number, self.number, *_facts(s), *place_of(s.message)) for s in new),
        )

    def save_facts(self, changed: Iterable[Stored]) -> None:
        self.connection.executemany(
            f"UPDATE messages SET ({_FACTS}) = ({_FACT_MARKS}) WHERE number = ?",
            ((*_facts(stored), stored.number) for stored in changed),
        )

    def save_places(self, changed: Iterable[Stored]) -> None:
        self.connection.executemany(
            "UPDATE messages SET thread = ?, parent = ?, confidence = ? WHERE number = ?",
            ((*place_of(stored.message), stored.number) for stored in changed),
        )

    def save_holds(self, changed: Sequence[Stored]) -> None:
        self.connection.executemany(
            "DELETE FROM holds WHERE message = ?", ((s.number,) for s in changed if not s.hold)
        )
        self.connection.executemany(
            "REPLACE INTO holds VALUES (?, ?, ?, ?, ?, ?, ?)",
            ((stored.number, *stored.hold) for stored in changed if stored.hold),
        )

    def touch(self, *, added: int = 0) -> None:
        """Raise the channel's revision, so that other splitters drop their cached window on it."""
        self.connection.execute(
            "UPDATE channels SET revision = revision + 1, messages = messages + ? WHERE number = ?",
            (added, self.number),
        )


def select_among(connection: Connection, query: str, values: Iterable[Any], *first: Any) -> Any:
    """Run a query that ends in `IN ({})` for any number of values."""
    listed = list(set(values))
    parts = (listed[i : i + _VALUES_IN_A_QUERY] for i in range(0, len(listed), _VALUES_IN_A_QUERY))
    return chain.from_iterable(
        connection.execute(query.format(",".join("?" * len(part))), (*first, *part))
        for part in parts
    )


def insert_rows(connection: Connection, statement: str, rows: Iterable[Sequence[Any]]) -> None:
    """Run an INSERT whose VALUES clause is `{}`, with many rows at a time.

    On a table with triggers SQLite starts a journal for each statement, which costs two rows' work.
    """
    for block in blocks(rows, _ROWS_IN_AN_INSERT):
        marks = f"({','.join('?' * len(block[0]))})"
        if len(block) == _ROWS_IN_AN_INSERT:
            whole = statement.format(f"VALUES {','.join([marks] * len(block))}")
            connection.execute(whole, list(chain.from_iterable(block)))
        else:  # A statement for every other count would have to be compiled each time.
            connection.executemany(statement.format(f"VALUES {marks}"), block)


def newest_number(connection: Connection) -> int:
    """The number of the last message that was ever saved."""
    row = connection.execute("SELECT seq FROM sqlite_sequence WHERE name = 'messages'").fetchone()
    return row[0] if row else 0


def place_of(message: Message) -> Place:
    return message.thread, message.parent, message.confidence


def to_stored(row: tuple[Any, ...], channel: str, info: ChannelInfo) -> Stored:
    number, instant, rank, clock, as_of, id, numbered, author, person, aliases = row[:10]
    time, edited, system, bot, solved, reply_to, topic, section, reactions, url, text = row[10:21]
    message = Message(text, author, parse_time(time), id, channel, system == 1, bot == 1, url)
    message.reply_to, message.topic, message.section = reply_to, topic, section
    message.thread, message.parent, message.confidence = row[21:24]
    message.channel_info, message.numbered, message.solved = info, numbered == 1, solved == 1
    if person or aliases:
        message.person = _person(person, aliases)
    if edited:
        message.edited = parse_time(edited)
    if reactions:
        message.reactions = tuple(Reaction(e, n, tuple(by)) for e, n, by in orjson.loads(reactions))
    hold = None
    if row[25] is not None:
        hold = Hold(row[24], row[25] == 1, row[26] == 1, row[27] == 1, row[28] == 1, row[29])
        message.tie, message.label = row[30] or id, message.thread if hold.corrected else None
        message.closed, message.accepted = hold.closed, hold.accepted
        message.reopened = hold.reopened
    return Stored(message, as_of, instant, rank, number, clock, hold)


def format_time(time: Time | None) -> str | None:
    return None if time is None else time.isoformat()


def parse_time(text: str | None) -> Time | None:
    if text is None:
        return None
    return dt.time.fromisoformat(text) if text[2] == ":" else dt.datetime.fromisoformat(text)


@lru_cache(maxsize=4096)
def _person(id: str | None, aliases: str | None) -> Person:
    return Person(id, tuple(aliases.split("\n")) if aliases else ())


def _facts(stored: Stored) -> tuple[Any, ...]:
    m = stored.message
    person, aliases = m.person or (None, ())
    return (
        stored.instant,
        stored.rank,
        stored.clock,
        stored.as_of,
        m.id,
        int(m.numbered),
        m.author,
        person,
        "\n".join(aliases) if aliases else None,
        format_time(m.time),
        format_time(m.edited),
        int(m.system),
        int(m.bot),
        int(m.solved),
        m.reply_to,
        m.topic,
        m.section,
        orjson.dumps(list(map(tuple, m.reactions))).decode() if m.reactions else None,
        m.url,
        m.text,
    )

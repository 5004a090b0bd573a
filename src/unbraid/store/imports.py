"""Which messages each import added, so that a wrong one can be taken back."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from sqlite3 import Connection

import orjson

from unbraid.store import channels, clock
from unbraid.store.messages import ChannelTable, NotFound, Stored

_REMOVED_AT_ONCE = 50_000


@dataclass(frozen=True, slots=True)
class Import:
    """One import. The file's name is not kept, since it can contain a person's name."""

    number: int
    who: str
    time: float
    messages: int  # That it added.
    channels: list[str]


def record(connection: Connection, added: Sequence[tuple[int, int, int]], who: str) -> int:
    """Record an import. `added` has ranges: (channel, first message number, last number)."""
    query = "INSERT INTO imports (who, time, added) VALUES (?, ?, ?) RETURNING number"
    [(number,)] = connection.execute(query, (who, time.time(), orjson.dumps(added))).fetchall()
    return int(number)


def latest(connection: Connection, limit: int) -> list[Import]:
    names = dict(connection.execute("SELECT number, name FROM channels"))
    query = "SELECT number, who, time, added FROM imports ORDER BY number DESC LIMIT ?"
    found = []
    for number, who, at, packed in connection.execute(query, (limit,)):
        runs = orjson.loads(packed)
        size = sum(last - first + 1 for _, first, last in runs)
        touched = sorted({names[channel] for channel, *_ in runs if channel in names})
        found.append(Import(number, who, at, size, touched))
    return found


def added_by(connection: Connection, number: int) -> Iterator[tuple[ChannelTable, list[Stored]]]:
    """What is left of an import's messages, a block at a time from the end."""
    row = connection.execute("SELECT added FROM imports WHERE number = ?", (number,)).fetchone()
    if row is None:
        raise NotFound(f"There is no import {number}. It may have been taken back already.")
    for _, first, last in reversed(orjson.loads(row[0])):
        for end in range(last, first - 1, -_REMOVED_AT_ONCE):
            start = max(first, end - _REMOVED_AT_ONCE + 1)
            # Asked afresh, because two channels can have become one since.
            query = "SELECT DISTINCT channel FROM messages WHERE number BETWEEN ? AND ?"
            for (channel,) in connection.execute(query, (start, end)).fetchall():
                table = channels.numbered(connection, channel)
                yield table, table.having("number", range(start, end + 1))


def drop(connection: Connection, number: int, touched: set[int]) -> None:
    """Remove an import's record and the channels that it left empty, once its messages are gone."""
    connection.execute("DELETE FROM imports WHERE number = ?", (number,))
    # A channel with erased messages stays, so that they stay erased.
    unused = "NOT messages AND number NOT IN (SELECT channel FROM erased)"
    for table in channels.select(connection, unused):
        if table.number in touched:
            for name in ("actions", "tally"):
                connection.execute(f"DELETE FROM {name} WHERE channel = ?", (table.number,))
            connection.execute("DELETE FROM channels WHERE number = ?", (table.number,))
            channels.relabel(connection, table.info.name)
    # Dates that were read wrongly may have put the clock forward.
    ends = [last.clock for table in channels.select(connection) if (last := table.last())]
    [newest] = connection.execute("SELECT clock FROM store").fetchone()
    if newest not in ends:
        connection.execute("UPDATE store SET clock = NULL, arrived = NULL")
        clock.note_newest(connection, sorted(ends))

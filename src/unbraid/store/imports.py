"""Which messages each import added, so that a wrong one can be taken back.

An import also notes the earlier imports' messages that it held. If the one that added them is taken
back, they pass to it instead of being removed.
"""

import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from sqlite3 import Connection

import orjson

from unbraid.store import channels, clock
from unbraid.store.messages import ChannelTable, NotFound, Stored

Span = tuple[int, int]  # The first and the last of consecutive message numbers.
Run = tuple[int, int, int]  # A channel, and a span of its messages.

_HELD = 0  # Stands for the channel in a run that an import held but did not add.
_REMOVED_AT_ONCE = 50_000


@dataclass(frozen=True, slots=True)
class Import:
    """One import. The file's name is not kept, since it can contain a person's name."""

    number: int
    who: str
    time: float
    messages: int  # That it added, or took over from an import that was taken back.
    channels: list[str]


@dataclass(frozen=True, slots=True)
class _Record:
    number: int
    who: str
    time: float
    added: list[Run]
    held: list[Span]


def record(
    connection: Connection, added: Sequence[Run], known: Iterable[Span], who: str
) -> int | None:
    """Record what an import added, and the stored messages that it held. None if it added none."""
    earlier = list(_records(connection))
    shared, _ = _divide([run for each in earlier for run in each.added], known)
    held = _spans(shared)
    # The same export a second time is no second import, or it could not be taken back at once.
    if not added and (not held or any(held == _spans(each.added, each.held) for each in earlier)):
        return None
    query = "INSERT INTO imports (who, time, added) VALUES (?, ?, ?) RETURNING number"
    [(number,)] = connection.execute(query, (who, time.time(), _packed(added, held))).fetchall()
    return int(number) if added else None


def release(connection: Connection, known: Sequence[Span]) -> None:
    """Put messages beyond taking back, because a live source or a program has sent them too."""
    for each in list(_records(connection)) if known else ():
        released, kept = _divide(each.added, known)
        if released:
            _save(connection, each.number, kept, each.held)


def latest(connection: Connection, limit: int) -> list[Import]:
    names = dict(connection.execute("SELECT number, name FROM channels"))
    found = []
    for each in islice((each for each in _records(connection) if each.added), limit):
        size = sum(last - first + 1 for _, first, last in each.added)
        touched = sorted({names[channel] for channel, *_ in each.added if channel in names})
        found.append(Import(each.number, each.who, each.time, size, touched))
    return found


def withdraw(connection: Connection, number: int) -> list[Run]:
    """Remove an import's record. Returns its messages that no other import held."""
    records = {each.number: each for each in _records(connection)}
    if number not in records:
        raise NotFound(f"There is no import {number}. It may have been taken back already.")
    left = records.pop(number).added
    connection.execute("DELETE FROM imports WHERE number = ?", (number,))
    for heir in reversed(records.values()):
        inherited, left = _divide(left, heir.held)
        if inherited:
            _save(connection, heir.number, heir.added + inherited, heir.held)
    return left


def messages_in(
    connection: Connection, runs: Iterable[Run]
) -> Iterator[tuple[ChannelTable, list[Stored]]]:
    """What is left of these messages, a block at a time from the end."""
    for first, last in reversed(_spans(runs)):
        for end in range(last, first - 1, -_REMOVED_AT_ONCE):
            start = max(first, end - _REMOVED_AT_ONCE + 1)
            # Asked afresh, because two channels can have become one since.
            query = "SELECT channel, number FROM messages WHERE number BETWEEN ? AND ?"
            numbers: dict[int, list[int]] = {}
            for channel, number in connection.execute(query, (start, end)):
                numbers.setdefault(channel, []).append(number)
            for channel, among in numbers.items():
                table = channels.numbered(connection, channel)
                yield table, table.having("number", among)


def tidy(connection: Connection, touched: set[int]) -> None:
    """Once an import's messages are gone, drop the channels left empty and put the clock right."""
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


def joined(spans: Iterable[Span]) -> list[Span]:
    """The same numbers in order, in as few spans as can be."""
    found: list[Span] = []
    for first, last in sorted(spans):
        if found and first <= found[-1][1] + 1:
            found[-1] = found[-1][0], max(last, found[-1][1])
        else:
            found.append((first, last))
    return found


def _spans(runs: Iterable[Run], more: Iterable[Span] = ()) -> list[Span]:
    return joined([*(run[1:] for run in runs), *more])


def _divide(runs: Iterable[Run], spans: Iterable[Span]) -> tuple[list[Run], list[Run]]:
    """The parts of the runs that are inside the spans, and those that are outside."""
    ordered, inside, outside = joined(spans), [], []
    for channel, first, last in runs:
        index = bisect_left(ordered, first, key=lambda span: span[1])
        while index < len(ordered) and ordered[index][0] <= last:
            start, end = ordered[index]
            if first < start:
                outside.append((channel, first, start - 1))
            inside.append((channel, max(first, start), min(last, end)))
            first, index = end + 1, index + 1
        if first <= last:
            outside.append((channel, first, last))
    return inside, outside


def _records(connection: Connection) -> Iterator[_Record]:
    """Latest first."""
    query = "SELECT number, who, time, added FROM imports ORDER BY number DESC"
    for number, who, at, packed in connection.execute(query).fetchall():
        runs = list(map(tuple, orjson.loads(packed)))
        held = [run[1:] for run in runs if run[0] == _HELD]
        yield _Record(number, who, at, [run for run in runs if run[0] != _HELD], held)


def _save(connection: Connection, number: int, added: list[Run], held: list[Span]) -> None:
    query = "UPDATE imports SET added = ? WHERE number = ?"
    connection.execute(query, (_packed(added, held), number))


def _packed(added: Sequence[Run], held: Iterable[Span]) -> bytes:
    return orjson.dumps([*added, *((_HELD, *span) for span in held)])

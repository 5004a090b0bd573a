"""The queue and the overview, read from the stored standings."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

from unbraid.chat import Thread
from unbraid.store import standings
from unbraid.store.clock import UNDATED_BELOW
from unbraid.store.tables import ChannelTable
from unbraid.triage import Row, State
from unbraid.triage.rows import DAY, describe

_NOW = f"""
    iif(last < {UNDATED_BELOW}, (SELECT clock FROM channels WHERE number = threads.channel), :now)
"""
_QUEUED = f"(points > 0 AND {_NOW} - last <= :lapse)"


@dataclass(frozen=True, slots=True)
class Conversation:
    thread: Thread
    row: Row | None  # None if no person wrote in it.

    @property
    def answer(self) -> str | None:
        """The id of the message that a person pointed to as the answer."""
        return next((message.id for message in self.thread.messages if message.accepted), None)


@dataclass(frozen=True, slots=True)
class Queue:
    """A page of conversations, highest priority first and then the most recent."""

    conversations: list[Conversation]
    total: int  # On all pages.
    counts: dict[State, int]  # In the chosen channel, whichever states were chosen.


@dataclass(frozen=True, slots=True)
class Day:
    date: dt.date | None  # None in a log without dates.
    conversations: int
    asked: int
    unanswered: int


@dataclass(frozen=True, slots=True)
class Overview:
    messages: int
    counts: dict[State, int]
    days: list[Day]
    share_unanswered: float | None  # Of the conversations in which something was asked.
    median_first_reply_seconds: float | None


def conversation(table: ChannelTable, thread: str, now: float) -> Conversation:
    messages = table.messages("AND thread = ? ORDER BY seq", thread)
    found = Thread(thread, table.name, messages)
    row = table.connection.execute(
        f"SELECT standing, {_NOW} FROM threads WHERE channel = :channel AND id = :id",
        {"channel": table.number, "id": thread, "now": now},
    ).fetchone()
    if row is None:
        return Conversation(found, None)
    settings = standings.stored_settings(table.connection)
    return Conversation(found, describe(found, standings.unpack(row[0]), row[1], settings))


def queue(
    connection: Connection,
    channel: int | None,
    states: Collection[State],
    limit: int,
    offset: int,
    now: float,
) -> Queue:
    settings = standings.stored_settings(connection)
    counts = _count_states(connection, channel)
    total = sum(counts[state] for state in states)
    values: dict[str, Any] = {
        "channel": channel,
        "now": now,
        "lapse": settings.lapse_days * DAY,
        "rate": settings.points_per_hour / 3600,
    }
    chosen = "(:channel IS NULL OR channel = :channel)"
    if len(states) < len(State):
        chosen += f" AND state IN ({', '.join(repr(state.value) for state in states)})"
    queued = f"FROM threads INDEXED BY threads_open WHERE {chosen} AND {_QUEUED}"

    def page(query: str, limit: int, offset: int) -> list[int]:
        rows = connection.execute(f"SELECT rowid {query} LIMIT {limit:d} OFFSET {offset:d}", values)
        return [rowid for (rowid,) in rows]

    limit = max(min(limit, total - offset), 0)
    if not limit:
        return Queue([], total, counts)
    priority = f"points + max({_NOW} - owed_since, 0) * :rate"
    found = page(f"{queued} ORDER BY {priority} DESC, last DESC, rowid", limit, offset)
    if len(found) < limit:
        skipped = 0
        if offset and not found:
            skipped = offset - connection.execute(f"SELECT count(*) {queued}", values).fetchone()[0]
        # The state says what `points` does, and is in this index.
        lapsed = f"(state NOT IN ('unanswered', 'waiting') OR {_NOW} - last > :lapse)"
        rest = f"FROM threads INDEXED BY threads_by_last WHERE {chosen} AND {lapsed}"
        found += page(f"{rest} ORDER BY last DESC", limit - len(found), skipped)

    tables = ChannelTable.every(connection)
    query = "SELECT channel, id FROM threads WHERE rowid = ?"
    keys = [connection.execute(query, (rowid,)).fetchone() for rowid in found]
    return Queue([conversation(tables[number], id, now) for number, id in keys], total, counts)


def overview(connection: Connection, channel: int | None) -> Overview:
    by_date: defaultdict[dt.date | None, Counter[str]] = defaultdict(Counter)
    for day, state, threads in connection.execute(
        "SELECT day, state, sum(threads) FROM tally WHERE threads AND (?1 IS NULL OR channel = ?1) "
        "GROUP BY day, state ORDER BY day",
        (channel,),
    ):
        undated = day * DAY < UNDATED_BELOW
        by_date[None if undated else dt.date(1970, 1, 1) + dt.timedelta(day)][state] += threads
    days = [
        Day(date, tally.total(), tally.total() - tally[State.CHATTER], tally[State.UNANSWERED])
        for date, tally in by_date.items()
    ]
    counts = _count_states(connection, channel)
    asked = sum(day.asked for day in days)
    [messages] = connection.execute(
        "SELECT coalesce(sum(messages), 0) FROM channels WHERE ?1 IS NULL OR number = ?1",
        (channel,),
    ).fetchone()
    share = counts[State.UNANSWERED] / asked if asked else None
    return Overview(messages, counts, days, share, _median_first_reply(connection, channel))


def _count_states(connection: Connection, channel: int | None) -> dict[State, int]:
    query = "SELECT state, sum(threads) FROM tally WHERE ?1 IS NULL OR channel = ?1 GROUP BY state"
    counts = dict(connection.execute(query, (channel,)))
    return {state: counts.get(state, 0) for state in State}


def _median_first_reply(connection: Connection, channel: int | None) -> float | None:
    replied = (
        "FROM threads INDEXED BY threads_by_reply "
        "WHERE first_reply IS NOT NULL AND (?1 IS NULL OR channel = ?1)"
    )
    [count] = connection.execute(f"SELECT count(*) {replied}", (channel,)).fetchone()
    median: float | None = connection.execute(
        "SELECT avg(first_reply) "
        f"FROM (SELECT first_reply {replied} ORDER BY first_reply LIMIT ?2 OFFSET ?3)",
        (channel, 2 - count % 2, (count - 1) // 2),
    ).fetchone()[0]
    return median

"""Figures over all of a store's conversations."""

import datetime as dt
from collections import Counter, defaultdict
from dataclasses import dataclass
from sqlite3 import Connection

from unbraid.store.clock import UNDATED_BELOW
from unbraid.store.queue import count_states
from unbraid.triage import State
from unbraid.triage.ranking import DAY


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


def overview(connection: Connection, channel: int | None) -> Overview:
    by_date: defaultdict[dt.date | None, Counter[str]] = defaultdict(Counter)
    chosen = "1" if channel is None else f"channel = {channel}"
    rows = connection.execute(
        f"SELECT day, state, sum(conversations) FROM tally WHERE conversations AND {chosen} "
        "GROUP BY day, state ORDER BY day"
    ).fetchall()
    # Chatter that was marked done is still chatter here, so that closing it changes no share.
    for day, closed in connection.execute(
        f"SELECT day, count(*) FROM conversations WHERE key IN (SELECT key FROM conversations "
        f"WHERE state = 'done' AND NOT asked AND {chosen}) GROUP BY day"
    ):
        rows += (day, State.CHATTER, closed), (day, State.DONE, -closed)
    for day, state, threads in rows:
        undated = day * DAY < UNDATED_BELOW
        by_date[None if undated else dt.date(1970, 1, 1) + dt.timedelta(day)][state] += threads
    days = [
        Day(date, tally.total(), tally.total() - tally[State.CHATTER], tally[State.UNANSWERED])
        for date, tally in by_date.items()
    ]
    counts = count_states(connection, chosen)
    asked = sum(day.asked for day in days)
    [messages] = connection.execute(
        "SELECT coalesce(sum(messages), 0) FROM channels WHERE ?1 IS NULL OR number = ?1",
        (channel,),
    ).fetchone()
    share = counts[State.UNANSWERED] / asked if asked else None
    return Overview(messages, counts, days, share, _median_first_reply(connection, channel))


def _median_first_reply(connection: Connection, channel: int | None) -> float | None:
    replied = (
        "FROM conversations INDEXED BY conversations_by_reply "
        "WHERE first_reply IS NOT NULL AND (?1 IS NULL OR channel = ?1)"
    )
    [count] = connection.execute(f"SELECT count(*) {replied}", (channel,)).fetchone()
    median: float | None = connection.execute(
        "SELECT avg(first_reply) "
        f"FROM (SELECT first_reply {replied} ORDER BY first_reply LIMIT ?2 OFFSET ?3)",
        (channel, 2 - count % 2, (count - 1) // 2),
    ).fetchone()[0]
    return median

"""Figures for a stretch of time, from the derived tables and without reading the messages."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto
from sqlite3 import Connection

from unbraid.triage import State

QUARTER = 900  # Seconds. Every time zone is a whole number of these from UTC.
# In a log whose clock jumps back, a message's position can be this far from its time.
_SECONDS_OUT_OF_PLACE = 2 * 3600


class Timing(Enum):
    """What a channel's clocks count."""

    INSTANTS = auto()
    WALL_CLOCK = auto()  # The time where the chat was saved, which no zone may shift.
    TIME_OF_DAY = auto()
    NONE = auto()


@dataclass(frozen=True, slots=True)
class Span:
    """Channels of one timing, from the clock `start` up to but not including `end`."""

    channels: tuple[int, ...]
    timing: Timing
    start: float = -math.inf
    end: float = math.inf

    @property
    def begun(self) -> str:
        """SQL for the conversations that began in the span. ?1 is `start` and ?2 is `end`."""
        return (
            "FROM conversations INDEXED BY conversations_by_start "
            f"WHERE started >= ?1 AND started < ?2 AND {among(self.channels)}"
        )


def among(channels: Collection[int], column: str = "channel") -> str:
    """An SQL condition on channels. The unary plus stops SQLite from using an index for it."""
    return f"+{column} IN ({', '.join(map(str, channels))})"


def spans(connection: Connection, names: Collection[str] | None) -> list[Span]:
    """An unbounded span for each `Timing` among these channels, or among all with None.

    A channel's timing is that of its latest message with a time.
    """
    by_timing = defaultdict(list)
    chosen = None if names is None else set(names)
    for number, name, time in connection.execute("""
        SELECT number, name, (
            SELECT time FROM (
                SELECT time FROM messages WHERE channel = channels.number
                ORDER BY instant DESC, rank DESC LIMIT 100
            ) WHERE time IS NOT NULL LIMIT 1
        ) FROM channels WHERE messages
    """):
        if chosen is None or name in chosen:
            by_timing[_timing(time)].append(number)
    return [Span(tuple(numbers), timing) for timing, numbers in by_timing.items()]


def extent(connection: Connection, span: Span) -> tuple[float, float] | None:
    """The clocks of the first and the last message that a person wrote in its channels."""
    chosen = f"WHERE {among(span.channels)}"
    first, last = connection.execute(
        f"SELECT (SELECT started FROM conversations {chosen} ORDER BY started LIMIT 1), "
        f"(SELECT last FROM conversations {chosen} ORDER BY last DESC LIMIT 1)"
    ).fetchone()
    return None if first is None else (first, last)


def activity(connection: Connection, span: Span) -> list[tuple[int, int]]:
    """(quarter of an hour, message count) for each quarter with messages. Events do not count."""
    low, high = span.start / QUARTER, span.end / QUARTER
    whole = connection.execute(
        "SELECT quarter, sum(messages) FROM activity WHERE quarter >= ? AND quarter <= ? "
        f"AND messages AND {among(span.channels)} GROUP BY quarter",
        (low, high - 1),
    ).fetchall()
    cut = {math.floor(edge) for edge in (low, high) if math.isfinite(edge) and edge % 1}
    return whole + [(q, count) for q in cut if (count := _in_part_of(connection, span, q))]


def states(connection: Connection, span: Span) -> Counter[str]:
    """Count the conversations that began in the span, by state. "asked" counts questions."""
    names = [State.UNANSWERED, State.WAITING, State.ANSWERED, State.DONE]
    counts = ", ".join(f"count(*) FILTER (WHERE state = '{state}')" for state in names)
    total, asked, *others = connection.execute(
        f"SELECT count(*), count(*) FILTER (WHERE asked), {counts} {span.begun}",
        (span.start, span.end),
    ).fetchone()
    found: dict[str, int] = dict(zip(names, others, strict=True))
    return Counter(found | {State.CHATTER: total - sum(others), "asked": asked})


def first_replies(connection: Connection, span: Span) -> list[float]:
    """The seconds that each question waited, if it got a reply."""
    query = f"SELECT first_reply {span.begun} AND first_reply IS NOT NULL"
    return [seconds for (seconds,) in connection.execute(query, (span.start, span.end))]


def answerers(connection: Connection, span: Span) -> list[tuple[str, int, int]]:
    """Each person with best answers, how many, and the key of the latest such conversation."""
    query = (
        f"SELECT answerer, count(*), key, max(started) {span.begun} "
        "AND answerer IS NOT NULL GROUP BY answerer"
    )
    return [row[:3] for row in connection.execute(query, (span.start, span.end))]


def busiest(connection: Connection, span: Span, limit: int) -> list[tuple[int, float, int]]:
    """(message count, start clock, key) of the conversations with most messages in the span."""
    counted = """(
        SELECT count(*) FROM conversations AS whole CROSS JOIN messages USING (channel, thread)
        WHERE whole.key = conversations.key AND clock >= ?1 AND clock < ?2 AND NOT system
    )"""
    return connection.execute(
        f"SELECT iif(started >= ?1 AND last < ?2, size, {counted}) AS messages, started, key "
        "FROM conversations INDEXED BY conversations_by_start "
        f"WHERE started < ?2 AND last >= ?1 AND {among(span.channels)} "
        "ORDER BY messages DESC, started DESC LIMIT ?3",
        (span.start, span.end, limit),
    ).fetchall()


def left_open(connection: Connection, span: Span) -> list[tuple[float, int]]:
    """(start clock, key) of each conversation that began in the span and is still open."""
    query = f"SELECT started, key {span.begun} AND state IN ('unanswered', 'waiting')"
    return connection.execute(query, (span.start, span.end)).fetchall()


def _timing(time: str | None) -> Timing:
    if time is None:
        return Timing.NONE
    if time[2] == ":":
        return Timing.TIME_OF_DAY
    return Timing.INSTANTS if time.endswith("+00:00") else Timing.WALL_CLOCK


def _in_part_of(connection: Connection, span: Span, quarter: int) -> int:
    """Count the span's messages in a quarter of an hour that it covers only in part."""
    start, end = max(span.start, quarter * QUARTER), min(span.end, (quarter + 1) * QUARTER)
    near = f"AND instant BETWEEN (?2 - {_SECONDS_OUT_OF_PLACE}) * 1e6 "
    near += f"AND (?3 + {_SECONDS_OUT_OF_PLACE}) * 1e6"
    count: int = connection.execute(
        "SELECT count(*) FROM activity CROSS JOIN messages USING (channel) "
        f"WHERE quarter = ?1 AND {among(span.channels)} AND clock >= ?2 AND clock < ?3 "
        f"AND NOT system {'' if span.timing is Timing.TIME_OF_DAY else near}",
        (quarter, start, end),
    ).fetchone()[0]
    return count

"""Conversations with their triage rows: one at a time, or as the queue."""

import heapq
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from sqlite3 import Connection

from unbraid.chat import Thread
from unbraid.chat.timeline import position_of
from unbraid.store import channels, conversations
from unbraid.store.clock import UNDATED_BELOW
from unbraid.store.messages import IN_ORDER, ChannelTable
from unbraid.triage import OPEN_STATES, Row, State
from unbraid.triage.ranking import DAY, ORDERS, priority
from unbraid.triage.rows import describe

_EXCERPT = 20


@dataclass(frozen=True, slots=True)
class Conversation:
    key: int | None  # It stays when the first message changes. None if no person wrote in it.
    excerpt: Thread  # Its first messages, its question and its answer. `Store.thread` has all.
    size: int
    row: Row | None  # None if no person wrote in it.
    answer: str | None  # The id of the message that a person pointed to as the answer.


@dataclass(frozen=True, slots=True)
class Queue:
    """A page of conversations, highest priority first and then the most recent."""

    conversations: list[Conversation]
    total: int  # On all pages.
    counts: dict[State, int]  # In the chosen channel, whichever states were chosen.


def conversation(table: ChannelTable, thread: str, now: float) -> Conversation:
    connection = table.connection
    query = "SELECT key, size, standing FROM conversations WHERE channel = ? AND thread = ?"
    found = connection.execute(query, (table.number, thread)).fetchone()
    if found is None:
        messages = [stored.message for stored in table.thread(thread)]
        return Conversation(None, Thread(thread, table.name, messages), len(messages), None, None)

    key, size, packed = found
    standing = conversations.unpack(packed)
    members = table.thread(thread, limit=_EXCERPT)
    ids = [stored.message.id for stored in members]
    if len(members) == _EXCERPT:
        wanted = {standing.question, standing.answer} - {None, *ids}
        members += sorted(table.having("id", wanted), key=position_of)
        query = f"SELECT id FROM messages WHERE channel = ? AND thread = ? {IN_ORDER}"
        ids = [id for (id,) in connection.execute(query, (table.number, thread))]
    excerpt = Thread(thread, table.name, [stored.message for stored in members])
    clock = now if standing.last >= UNDATED_BELOW else _own_clock(connection, table.number)
    row = describe(excerpt, standing, clock, conversations.stored_settings(connection))
    row.messages = ids
    answer = next((message.id for message in excerpt.messages if message.accepted), None)
    return Conversation(key, excerpt, size, row, answer)


def queue(
    connection: Connection,
    channel: int | None,
    states: Collection[State],
    limit: int,
    offset: int,
    now: float,
    order: str,
) -> Queue:
    counts = count_states(connection, channel)
    total = sum(counts[state] for state in states)
    limit = max(min(limit, total - offset), 0)
    if not limit:
        return Queue([], total, counts)
    chosen = "(?1 IS NULL OR channel = ?1)"
    chosen += f" AND state IN ({', '.join(repr(state.value) for state in states)})"

    has_open = not set(states).isdisjoint(OPEN_STATES)
    ranked = _ranked(connection, chosen, channel, now, order) if has_open else []
    keys = [key for *_, key in heapq.nsmallest(offset + limit, ranked)][offset:]
    if len(keys) < limit:
        queued = {key for *_, key in ranked}
        by_last = connection.execute(
            f"SELECT key FROM conversations INDEXED BY conversations_by_last WHERE {chosen} "
            "ORDER BY last DESC LIMIT ?2",
            (channel, offset + limit),
        )
        rest = [key for (key,) in by_last if key not in queued]
        keys += rest[max(offset - len(ranked), 0) :][: limit - len(keys)]
    return Queue([with_key(connection, key, now) for key in keys], total, counts)


def with_key(connection: Connection, key: int, now: float) -> Conversation:
    query = "SELECT channel, thread FROM conversations WHERE key = ?"
    channel, thread = connection.execute(query, (key,)).fetchone()
    return conversation(channels.numbered(connection, channel), thread, now)


def count_states(connection: Connection, channel: int | None) -> dict[State, int]:
    query = (
        "SELECT state, sum(conversations) FROM tally WHERE ?1 IS NULL OR channel = ?1 GROUP BY 1"
    )
    counts = dict(connection.execute(query, (channel,)))
    return {state: counts.get(state, 0) for state in State}


def _ranked(
    connection: Connection, chosen: str, channel: int | None, now: float, order: str
) -> list[tuple[tuple[float, ...], int]]:
    """The keys of the open conversations that have not lapsed, each with what it sorts by."""
    settings = conversations.stored_settings(connection)
    own_clock = cache(lambda number: _own_clock(connection, number))
    select = (
        "SELECT key, channel, points, owed_since, last FROM conversations "
        f"INDEXED BY conversations_open WHERE state IN ('unanswered', 'waiting') AND {chosen}"
    )
    rows = connection.execute(
        f"{select} AND last < ?2 UNION ALL {select} AND last >= max(?2, ?3)",
        (channel, UNDATED_BELOW, now - settings.lapse_days * DAY),
    )
    ranked = []
    for key, number, points, owed_since, last in rows:
        clock = now if last >= UNDATED_BELOW else own_clock(number)
        if urgency := priority(points, owed_since, last, clock, settings):
            ranked.append((ORDERS[order](urgency, owed_since, last), key))
    return ranked


def _own_clock(connection: Connection, channel: int) -> float:
    """In a log without dates, it is always the time of its last message."""
    last = channels.numbered(connection, channel).last()
    return last.clock if last else 0.0

"""Conversations with their triage rows: one at a time, or as the queue."""

import heapq
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from sqlite3 import Connection
from typing import Literal

from unbraid.chat import Message, Thread
from unbraid.chat.timeline import position_of
from unbraid.store import channels, conversations, marks
from unbraid.store.clock import UNDATED_BELOW
from unbraid.store.marks import Marks
from unbraid.store.messages import BACKWARDS, IN_ORDER, ChannelTable, select_among
from unbraid.triage import OPEN_STATES, Row, State
from unbraid.triage.ranking import DAY, ORDERS, priority
from unbraid.triage.rows import describe

_EXCERPT = 20

# Every open conversation is one of these.
Pile = Literal["due", "snoozed", "lapsed"]
# A key, a state, and then what a priority is worked out from: points, owed since, last and now.
_Open = tuple[int, str, float, float | None, float, float]


@dataclass(frozen=True, slots=True)
class Conversation:
    key: int | None  # It stays when the first message changes. None if no person wrote in it.
    excerpt: Thread  # Its first messages, its question and its answer. `Store.thread` has all.
    size: int
    row: Row | None  # None if no person wrote in it.
    answer: str | None  # The id of the message that a person pointed to as the answer.
    last: Message
    marks: Marks  # What the team has put on it.

    @property
    def title(self) -> str:
        return self.row.topic if self.row else self.excerpt.topic


@dataclass(frozen=True, slots=True)
class Queue:
    """A page of conversations. The counts are those of the chosen channels, whatever else was."""

    conversations: list[Conversation]
    total: int  # On all pages.
    counts: dict[State, int]
    due: dict[State, int]  # The open ones that are neither snoozed nor lapsed.
    snoozed: int

    @property
    def lapsed(self) -> int:
        return sum(self.counts[state] - self.due[state] for state in OPEN_STATES) - self.snoozed


@dataclass(frozen=True, slots=True)
class Choice:
    """Which conversations a queue has."""

    channels: Collection[int] | None
    states: Collection[State]
    only: Pile | None = None
    assignee: str | None = None

    @property
    def in_channels(self) -> str:
        if self.channels is None:
            return "1"
        return f"channel IN ({', '.join(str(int(number)) for number in self.channels)})"


def conversation(
    table: ChannelTable, thread: str, now: float, *, brief: bool = False
) -> Conversation:
    """If `brief`, the row lists only the excerpt's messages, so that size costs nothing."""
    connection, values = table.connection, (table.number, thread)
    members = table.thread(thread, limit=_EXCERPT)
    is_whole = len(members) < _EXCERPT
    [last] = (
        members[-1:] if is_whole else table.select(f"AND thread = ? {BACKWARDS} LIMIT 1", thread)
    )
    among = "WHERE channel = ? AND thread = ?"
    found = connection.execute(f"SELECT key, size, standing FROM conversations {among}", values)
    key, size, packed = found.fetchone() or (None, None, None)
    if key is None:
        [size] = connection.execute(f"SELECT count(*) FROM messages {among}", values).fetchone()
        excerpt = Thread(thread, table.name, [stored.message for stored in members])
        return Conversation(None, excerpt, size, None, None, last.message, Marks())

    standing = conversations.unpack(packed)
    if not is_whole:
        wanted = {standing.question, standing.answer} - {None, *(s.message.id for s in members)}
        members += sorted(table.having("id", wanted), key=position_of)
    excerpt = Thread(thread, table.name, [stored.message for stored in members])
    clock = now if standing.last >= UNDATED_BELOW else _own_clock(connection, table.number)
    row = describe(excerpt, standing, clock, conversations.stored_settings(connection))
    if not is_whole and not brief:
        ids = connection.execute(f"SELECT id FROM messages {among} {IN_ORDER}", values)
        row.messages = [id for (id,) in ids]
    answer = next((message.id for message in excerpt.messages if message.accepted), None)
    team = marks.of(table, thread, size)
    return Conversation(key, excerpt, size, row, answer, last.message, team)


def with_key(connection: Connection, key: int, now: float, *, brief: bool = False) -> Conversation:
    query = "SELECT channel, thread FROM conversations WHERE key = ?"
    channel, thread = connection.execute(query, (key,)).fetchone()
    return conversation(channels.numbered(connection, channel), thread, now, brief=brief)


def queue(
    connection: Connection,
    choice: Choice,
    page: slice,
    now: float,
    order: str,
    *,
    brief: bool,
) -> Queue:
    counts = count_states(connection, choice.in_channels)
    settings = conversations.stored_settings(connection)
    asleep, woken = marks.snoozes(connection, choice.in_channels, settings.lapse_days * DAY)
    current = _not_lapsed(connection, choice, now, woken)
    due = [each for each in current if each[0] not in asleep]
    due_counts = Counter(each[1] for each in due)

    # Those with a priority come first. The rest follow by their last message.
    allowed: set[int] | None = None
    if choice.assignee is not None:
        allowed = marks.assigned_to(connection, choice.assignee, choice.in_channels)
    if choice.only == "snoozed":
        allowed = set(asleep) if allowed is None else allowed & asleep.keys()
    states = set(choice.states) & set(OPEN_STATES) if choice.only else set(choice.states)
    leading = [] if choice.only == "lapsed" else due if choice.only == "due" else current
    leading = [e for e in leading if e[1] in states and (allowed is None or e[0] in allowed)]
    sort_key = ORDERS[order]
    first = heapq.nsmallest(
        page.stop,
        leading,
        key=lambda e: (e[0] not in woken, sort_key(priority(*e[2:], settings), e[3], e[4]), e[0]),
    )
    keys, total = [each[0] for each in first][page], len(leading)
    if choice.only != "due":
        passed = {e[0]: e[1] for e in current} | (asleep if choice.only == "lapsed" else {})
        left_out = {key for key, state in passed.items() if state in states}
        wanted = page.stop - len(leading)
        rest, size = _by_last(connection, choice, states, allowed, left_out, wanted)
        if size is None:
            size = sum(counts[state] for state in states) - len(left_out)
        keys += rest[max(page.start - len(leading), 0) : max(wanted, 0)]
        total += size
    found = [with_key(connection, key, now, brief=brief) for key in keys]
    return Queue(found, total, counts, {s: due_counts[s] for s in OPEN_STATES}, len(asleep))


def count_states(connection: Connection, in_channels: str) -> dict[State, int]:
    query = f"SELECT state, sum(conversations) FROM tally WHERE {in_channels} GROUP BY 1"
    counts = dict(connection.execute(query))
    return {state: counts.get(state, 0) for state in State}


def _not_lapsed(connection: Connection, choice: Choice, now: float, woken: set[int]) -> list[_Open]:
    """The open conversations that have not lapsed. One that is back from a snooze has not."""
    lapse = conversations.stored_settings(connection).lapse_days * DAY
    columns = "key, state, points, owed_since, last"
    where = f"WHERE state IN ('unanswered', 'waiting') AND {choice.in_channels}"
    in_index = f"FROM conversations INDEXED BY conversations_open {where}"
    since = max(UNDATED_BELOW, now - lapse)
    rows = connection.execute(f"SELECT {columns}, ? {in_index} AND last >= ?", (now, since))
    found: list[_Open] = rows.fetchall()
    own_clock = cache(lambda number: _own_clock(connection, number))
    query = f"SELECT {columns}, channel {in_index} AND last < ?"
    for *row, channel in connection.execute(query, (UNDATED_BELOW,)):
        if own_clock(channel) - row[4] <= lapse or row[0] in woken:
            found.append((*row, own_clock(channel)))
    query = (
        f"SELECT {columns}, ? FROM conversations WHERE +last >= ? AND +last < ? AND key IN ({{}})"
    )
    return found + list(select_among(connection, query, woken, now, UNDATED_BELOW, since))


def _by_last(
    connection: Connection,
    choice: Choice,
    states: Collection[State],
    allowed: set[int] | None,
    left_out: set[int],
    wanted: int,
) -> tuple[list[int], int | None]:
    """The latest `wanted` keys, and how many there are in all if that came at no cost."""
    if allowed is not None:
        query = "SELECT last, key, state FROM conversations WHERE key IN ({})"
        rows = sorted(select_among(connection, query, allowed - left_out), reverse=True)
        keys = [key for _, key, state in rows if state in states]
        return keys, len(keys)
    if wanted <= 0:
        return [], None
    listed = ", ".join(repr(state.value) for state in states)
    latest = connection.execute(
        "SELECT key FROM conversations INDEXED BY conversations_by_last "
        f"WHERE {choice.in_channels} AND state IN ({listed}) ORDER BY last DESC LIMIT ?",
        (wanted + len(left_out),),
    )
    return [key for (key,) in latest if key not in left_out], None


def _own_clock(connection: Connection, channel: int) -> float:
    """In a log without dates, it is always the time of its last message."""
    last = channels.numbered(connection, channel).last()
    return last.clock if last else 0.0

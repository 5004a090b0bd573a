"""Conversations with their triage rows: one at a time, or as the queue."""

import heapq
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from sqlite3 import Connection
from typing import Literal, NamedTuple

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


class _Open(NamedTuple):
    key: int
    channel: int
    state: str
    points: float
    owed_since: float | None
    last: float
    now: float  # On its channel's clock.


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
    """A page of conversations. `counts` and `due` are filtered by channel and by nothing else."""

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
        # No channel has the number 0. With an empty list, SQLite could not use the index named.
        return f"channel IN ({', '.join(str(int(number)) for number in self.channels or [0])})"


def conversation(
    table: ChannelTable, thread: str, now: float, *, brief: bool = False
) -> Conversation:
    """With `brief`, the row lists only the excerpt's messages, so a long one costs no more."""
    connection, values = table.connection, (table.number, thread)
    members = table.thread(thread, limit=_EXCERPT)
    is_whole = len(members) < _EXCERPT
    [last] = (
        members[-1:] if is_whole else table.select(f"AND thread = ? {BACKWARDS} LIMIT 1", thread)
    )
    among = "WHERE channel = ? AND thread = ?"
    found = connection.execute(f"SELECT key, size, standing FROM conversations {among}", values)
    key, size, packed = found.fetchone() or (None, 0, b"")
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
    current, asleep, woken = _not_lapsed(connection, choice.in_channels, now)
    due = [each for each in current if each.key not in asleep]
    due_counts = Counter(each.state for each in due)

    # Those with a priority come first. The rest follow by their last message.
    allowed: set[int] | None = None
    if choice.assignee is not None:
        allowed = marks.assigned_to(connection, choice.assignee, choice.in_channels)
    if choice.only == "snoozed":
        allowed = set(asleep) if allowed is None else allowed & asleep.keys()
    states = set(choice.states) & set(OPEN_STATES) if choice.only else set(choice.states)
    leading = [] if choice.only == "lapsed" else due if choice.only == "due" else current
    leading = [e for e in leading if e.state in states and (allowed is None or e.key in allowed)]

    def place(each: _Open) -> tuple[bool, tuple[float, ...], int]:
        key, _, _, points, owed_since, last, clock = each
        urgency = priority(points, owed_since, last, clock, settings)
        return key not in woken, ORDERS[order](urgency, owed_since, last), key

    first = heapq.nsmallest(page.stop, leading, key=place)
    keys, total = [each.key for each in first][page], len(leading)
    if choice.only != "due":
        passed = {e.key: e.state for e in current} | (asleep if choice.only == "lapsed" else {})
        left_out = {key for key, state in passed.items() if state in states}
        wanted = page.stop - len(leading)
        rest, size = _by_last(connection, choice, states, allowed, left_out, wanted)
        if size is None:
            size = sum(counts[state] for state in states) - len(left_out)
        keys += rest[max(page.start - len(leading), 0) : max(wanted, 0)]
        total += size
    found = [with_key(connection, key, now, brief=brief) for key in keys]
    return Queue(found, total, counts, {s: due_counts[s] for s in OPEN_STATES}, len(asleep))


def due_by_channel(connection: Connection, now: float) -> Counter[str]:
    current, asleep, _ = _not_lapsed(connection, "1", now)
    names = dict(connection.execute("SELECT number, name FROM channels"))
    return Counter(names[each.channel] for each in current if each.key not in asleep)


def count_states(connection: Connection, in_channels: str) -> dict[State, int]:
    query = f"SELECT state, sum(conversations) FROM tally WHERE {in_channels} GROUP BY 1"
    counts = dict(connection.execute(query))
    return {state: counts.get(state, 0) for state in State}


def _not_lapsed(
    connection: Connection, in_channels: str, now: float
) -> tuple[list[_Open], dict[int, str], set[int]]:
    """The open conversations that have not lapsed, and what `marks.snoozes` says.

    One that is back from a snooze has not lapsed, however long it has been silent.
    """
    lapse = conversations.stored_settings(connection).lapse_days * DAY
    asleep, woken = marks.snoozes(connection, in_channels, lapse)
    select = "SELECT key, channel, state, points, owed_since, last, ? FROM conversations"
    in_index = (
        f"{select} INDEXED BY conversations_open "
        f"WHERE state IN ('unanswered', 'waiting') AND {in_channels}"
    )
    since = max(UNDATED_BELOW, now - lapse)
    found = list(map(_Open._make, connection.execute(f"{in_index} AND last >= ?", (now, since))))
    older = f"{select} WHERE +last >= ? AND +last < ? AND key IN ({{}})"
    found += map(_Open._make, select_among(connection, older, woken, now, UNDATED_BELOW, since))
    own_clock = cache(lambda number: _own_clock(connection, number))
    for row in connection.execute(f"{in_index} AND last < ?", (now, UNDATED_BELOW)):
        undated = _Open(*row[:-1], own_clock(row[1]))  # type: ignore[call-arg]
        if undated.now - undated.last <= lapse or undated.key in woken:
            found.append(undated)
    return found, asleep, woken


def _by_last(
    connection: Connection,
    choice: Choice,
    states: Collection[State],
    allowed: set[int] | None,
    left_out: set[int],
    wanted: int,
) -> tuple[list[int], int | None]:
    """The keys of the `wanted` most recently active, and the total if it needs no extra query."""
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
    """The present time for an undated log: that of its last message."""
    last = channels.numbered(connection, channel).last()
    return last.clock if last else 0.0

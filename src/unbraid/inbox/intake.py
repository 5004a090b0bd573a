"""Plan what incoming messages add to and change in one stored channel. Nothing is written here."""

import datetime as dt
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import takewhile

from unbraid.chat import Message
from unbraid.chat.naming import unused_id
from unbraid.chat.overlap import is_dated, lacks_dates, match, reconciled, with_dates_from
from unbraid.chat.timeline import (
    MICROSECONDS,
    Position,
    find_known,
    instant_of,
    interleave,
    keeps_order,
    position_of,
)
from unbraid.store import clock
from unbraid.store.erasure import Forgotten, erased_among
from unbraid.store.imports import Span, joined
from unbraid.store.messages import IN_ORDER, ChannelTable, Stored, select_among

# How far a log's clock is taken to jump back at most, in microseconds.
_LONGEST_JUMP = 86_400 * MICROSECONDS
_ROWS_TRIED_FIRST = 1000


class Way(Enum):
    """How messages arrive."""

    IMPORTED = auto()  # An unbroken excerpt of the channel, from a file.
    FOLLOWED = auto()  # The same, as it is written.
    POSTED = auto()  # Any messages. A known id is an edit, whatever else it says.


@dataclass(frozen=True, slots=True)
class Run:
    """Messages of one channel, in their source's order."""

    channel: int
    messages: Sequence[Message]
    way: Way
    as_of: float
    after: int | None = None  # The number of the stored message that they follow in their source.


@dataclass(slots=True)
class Plan:
    """What a run changes."""

    run: Run
    # For each message of the run, what it is stored as. None if it was erased.
    outcomes: list[Stored | None] = field(default_factory=list)
    inserted: list[Stored] = field(default_factory=list)
    appended: list[Stored] = field(default_factory=list)
    edits: dict[Stored, Message] = field(default_factory=dict)  # With the earlier version.
    confirmed: list[Stored] = field(default_factory=list)  # Unchanged in a later export.
    shifted: dict[Stored, Position] = field(default_factory=dict)  # With the earlier position.
    reordered: bool = False
    source_ids: dict[Stored, str] = field(default_factory=dict)  # For those known by content only.

    def known_spans(self) -> list[Span]:
        """The numbers of the run's messages that were stored before it."""
        new = {*self.inserted, *self.appended}
        return joined((s.number, s.number) for s in self.outcomes if s and s not in new)


def span_of(messages: Sequence[Message]) -> tuple[int, int]:
    """The instants between which a channel would hold these dated messages."""
    times = {message.time for message in messages}
    instants = [instant_of(time) for time in times if isinstance(time, dt.datetime)]
    return min(instants), max(instants) + (_LONGEST_JUMP if keeps_order(messages[-1]) else 0)


def make_plan(table: ChannelTable, run: Run, forgotten: Forgotten, present: float) -> Plan:
    incoming = [_as_fact(message, table, forgotten) for message in run.messages]
    last = table.last()
    cursor = next(iter(table.having("number", [run.after])), None) if run.after else None
    if run.after and not cursor and not is_dated(incoming):
        cursor = last  # The message that the run followed has been erased.
    if cursor and last and cursor.number == last.number:
        cursor = last
    if last and not cursor and lacks_dates(incoming) and last.clock >= clock.UNDATED_BELOW:
        incoming = with_dates_from(table.messages(IN_ORDER), incoming)
    known, found, erased = _recognise(table, run, incoming, cursor, last)

    plan = Plan(run)
    in_window, ordered = set(known), []
    renamed: dict[str | None, str] = {}
    taken = _taken_ids(table, incoming, found) if last or erased else set()
    for index, message in enumerate(incoming):
        if message.reply_to in renamed:
            message.reply_to = renamed[message.reply_to]
        stored = found.get(index)
        if stored:
            _reconcile(plan, stored, message)
            renamed[message.id] = stored.message.id
        elif id(message) not in erased and not forgotten.wrote(message):
            if message.id in taken:
                own = message.id
                message.id = renamed[own] = unused_id(own, lambda id: _is_taken(table, taken, id))
            taken.add(message.id)
            stored = Stored(message, run.as_of)
        plan.outcomes.append(stored)
        if stored and (not stored.number or (stored in in_window and run.way is not Way.POSTED)):
            ordered.append(stored)
    if any(not stored.number for stored in ordered) or len(ordered) > 1:
        _arrange(plan, known, _anchored(ordered, run, cursor, last, known), present)
    return plan


def _as_fact(given: Message, table: ChannelTable, forgotten: Forgotten) -> Message:
    """A copy to store, cleared of its place and of any decisions from another store."""
    message = given.copy()
    message.channel, message.channel_info = table.name, given.channel_info or table.info
    message.thread, message.parent = message.id, None
    message.confidence = 1.0 if message.system else None
    if message.tie is not None:
        message.tie, message.closed, message.accepted, message.reopened = None, False, False, False
    forgotten.withhold(message)
    return message


def _recognise(
    table: ChannelTable,
    run: Run,
    incoming: list[Message],
    cursor: Stored | None,
    last: Stored | None,
) -> tuple[list[Stored], dict[int, Stored], set[int]]:
    """Match a run against the store.

    Returns the stored messages around it, its known messages by index, and the `id`s of its erased
    ones.
    """
    posted = run.way is Way.POSTED
    # In an export nearly all known messages are in the window, and need no second look.
    by_id_first = posted or cursor is not None
    for limit in len(incoming) + _ROWS_TRIED_FIRST, -1:
        known = _window(table, incoming, cursor, last, limit, posted=posted) if last else []
        found = _by_id(table, incoming, known, {}, posted=posted) if last and by_id_first else {}
        rest = [index for index in range(len(incoming)) if index not in found]
        taken = set(found.values())
        candidates = [s for s in known if s not in taken and not _consumed(s, cursor, incoming)]
        unmatched = [incoming[index] for index in rest]
        if not posted:
            pairs = find_known(candidates, unmatched)
        elif is_dated(unmatched):
            pairs = match([stored.message for stored in candidates], unmatched, excerpt=False)
        else:
            pairs = {}
        found |= {rest[new]: candidates[old] for new, old in pairs.items()}
        if last and not by_id_first:
            found |= _by_id(table, incoming, known, found, posted=False)
        unknown = [message for index, message in enumerate(incoming) if index not in found]
        erased = erased_among(table, unknown, posted=posted, continuing=cursor is not None)
        is_partial = cursor and not is_dated(incoming) and len(known) >= limit
        if not is_partial or len(erased) == len(unknown):
            break
    return known, found, set(map(id, erased))


def _window(
    table: ChannelTable,
    incoming: list[Message],
    cursor: Stored | None,
    last: Stored,
    limit: int,
    *,
    posted: bool,
) -> list[Stored]:
    """The stored messages among which the incoming ones may be or go, and the channel's last."""
    from_cursor = "AND (instant, rank) >= (?, ?)"
    if not is_dated(incoming):
        if cursor:
            known = table.select(f"{from_cursor} {IN_ORDER} LIMIT ?", *position_of(cursor), limit)
        else:
            known = [] if posted else table.select(IN_ORDER)
    elif keeps_order(incoming[-1]) and not posted:
        first, end = span_of(incoming)
        start = position_of(cursor) if cursor else (first, -(2**62))
        known = table.select(f"{from_cursor} AND instant <= ?", *start, max(end, start[0]))
    else:
        times = {message.time for message in incoming}
        instants = [instant_of(time) for time in times if isinstance(time, dt.datetime)]
        known = table.having("instant", instants + ([cursor.instant] if cursor else []))
    by_number = {stored.number: stored for stored in (*known, last, cursor or last)}
    return sorted(by_number.values(), key=position_of)


def _consumed(stored: Stored, cursor: Stored | None, incoming: list[Message]) -> bool:
    """Whether the source has already read past this message, so an equal one is a new repeat."""
    if cursor is None or position_of(stored) > position_of(cursor):
        return False
    return stored.instant == cursor.instant or keeps_order(incoming[-1])


def _by_id(
    table: ChannelTable,
    incoming: list[Message],
    known: list[Stored],
    found: dict[int, Stored],
    *,
    posted: bool,
) -> dict[int, Stored]:
    unfound = ((index, message) for index, message in enumerate(incoming) if index not in found)
    wanted = {index: message for index, message in unfound if posted or not message.numbered}
    loaded = {stored.number: stored for stored in known}
    holders = {
        stored.message.id: loaded.get(stored.number, stored)
        for stored in table.having("id", (message.id for message in wanted.values()))
    }
    return {
        index: holder
        for index, message in wanted.items()
        if (holder := holders.get(message.id))
        and (posted or match([holder.message], [message], excerpt=False))
    }


def _taken_ids(table: ChannelTable, incoming: list[Message], found: dict[int, Stored]) -> set[str]:
    ids = [message.id for index, message in enumerate(incoming) if index not in found]
    query = "SELECT id FROM messages WHERE channel = ? AND id IN ({})"
    return {id for (id,) in select_among(table.connection, query, ids, table.number)}


def _is_taken(table: ChannelTable, taken: set[str], id: str) -> bool:
    return id in taken or table.find(id) is not None


def _reconcile(plan: Plan, stored: Stored, message: Message) -> None:
    run, known = plan.run, stored.message
    as_of = run.as_of
    if run.way is Way.POSTED:
        # What a program posts is the latest there is.
        as_of, message.solved = time.time(), message.solved or known.solved
        is_edit = message.text != known.text
        message.edited = dt.datetime.now(dt.UTC) if is_edit else known.edited
    merged = reconciled(known, stored.as_of, message, as_of)
    if known.numbered and not message.numbered and run.way is not Way.POSTED:
        plan.source_ids[stored] = message.id
    if merged != known or merged.person != known.person:
        plan.edits.setdefault(stored, known)
        stored.message, stored.as_of = merged, max(as_of, stored.as_of)
    elif run.way is not Way.POSTED and as_of > stored.as_of:
        stored.as_of = as_of
        plan.confirmed.append(stored)


def _anchored(
    ordered: list[Stored], run: Run, cursor: Stored | None, last: Stored | None, known: list[Stored]
) -> list[Stored]:
    """Prefix the run with the stored message that it is known to follow, if there is one."""
    if last and not is_dated(s.message for s in ordered) and not any(s.number for s in ordered):
        # Without a date, what arrives live goes at the end.
        return [last, *ordered] if cursor or run.way is Way.POSTED else ordered
    if cursor and cursor in known and cursor not in ordered:
        return [cursor, *ordered]
    return ordered


def _arrange(plan: Plan, known: list[Stored], run: list[Stored], present: float) -> None:
    before = {stored: position_of(stored) for stored in known}
    merged = interleave(known, run, next_piece=known[-1].instant + 1 if known else 0)
    rewound = set(clock.wind(merged, present))
    plan.shifted = {s: at for s, at in before.items() if position_of(s) != at or s in rewound}
    plan.reordered = bool(plan.shifted) and [s for s in merged if s.number] != known
    plan.appended = list(takewhile(lambda stored: not stored.number, reversed(merged)))[::-1]
    plan.inserted = [s for s in merged[: len(merged) - len(plan.appended)] if not s.number]

"""Keep the stored places equal to what `split` gives for the stored messages.

New messages at a channel's end are placed as a live splitter would. Any other change is placed
again from just before it, until the results agree with what was stored.
"""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from unbraid.chat import Message, by_channel
from unbraid.chat.timeline import Position, position_of
from unbraid.engine.live import Splitter
from unbraid.engine.past import LaneKey
from unbraid.inbox.granularity import FittedMethods
from unbraid.methods.base import Method
from unbraid.store.conversations import Touched
from unbraid.store.messages import (
    BACKWARDS,
    IN_ORDER,
    LAST,
    ChannelTable,
    Place,
    Stored,
    place_of,
    select_among,
)

# The identity of any method whose results are costly or impossible to repeat, such as an LLM.
OTHER_METHOD = "other"
_MOST_PLACED_AT_ONCE = 16_384


@dataclass(slots=True)
class StoredPast:
    """The engine's memory: a store's messages before some position."""

    ignore_replies: bool
    tables: Mapping[str, ChannelTable] = field(default_factory=dict)
    before: Position = LAST

    def recent(self, lane: LaneKey, count: int) -> list[Message]:
        found = self._select(lane, f"AND NOT system {BACKWARDS} LIMIT ?", count, narrow=True)
        if self.ignore_replies:
            for message in found:
                # The engine would take these as links that it had honoured.
                message.reply_to = message.topic = None
        return found[::-1]

    def find(self, lane: LaneKey, id: str) -> Message | None:
        target = self.tables[lane[0]].find(id)
        in_lane = target and (self.ignore_replies or target.message.section == lane[1])
        # An event's place never changes, and events are not fed to the engine again.
        if target and in_lane and (target.message.system or position_of(target) < self.before):
            return target.message
        replies = self._select(lane, f"AND reply_to = ? AND NOT system {IN_ORDER} LIMIT 1", id)
        return next(iter(replies), None)

    def find_topic(self, lane: LaneKey, topic: str) -> Message | None:
        found = self._select(lane, f"AND topic = ? AND NOT system {BACKWARDS} LIMIT 1", topic)
        return next(iter(found), None)

    def keep(self, lane: LaneKey, messages: Iterable[Message]) -> None:
        """Nothing to do: the store already has these messages."""

    def in_lane(self, section: str | None, *, narrow: bool) -> tuple[str, tuple[str, ...]]:
        """SQL for a lane's messages. Only `narrow` lets SQLite use the section's index."""
        if self.ignore_replies:
            return "", ()
        if section is None:
            return "AND section IS NULL", ()
        return f"AND {'' if narrow else '+'}section = ?", (section,)

    def _select(
        self, lane: LaneKey, clause: str, value: str | int, *, narrow: bool = False
    ) -> list[Message]:
        condition, values = self.in_lane(lane[1], narrow=narrow)
        clause = f"{condition} AND (instant, rank) < (?, ?) {clause}"
        return self.tables[lane[0]].messages(clause, *values, *self.before, value)


class Placer:
    """Places messages with one method. It keeps a window on the end of each channel."""

    def __init__(self, method: Method, *, ignore_replies: bool) -> None:
        self.method = method
        self.identity = method.identity if method.identity and not ignore_replies else OTHER_METHOD
        self._ignore_replies = ignore_replies
        self._methods = FittedMethods(method)
        self._past = StoredPast(ignore_replies)
        self.start_over()

    def start_over(self) -> None:
        """Drop the windows, because the store has changed under them."""
        self._splitters: dict[Method, Splitter] = {}
        self._numbers: dict[str, int] = {}

    def append(self, tables: Iterable[ChannelTable], new: list[Message]) -> list[Message]:
        """Place messages after their channels' last. Returns the stored ones that this moves."""
        self._past.tables = {table.name: table for table in tables}
        numbers = {name: table.number for name, table in self._past.tables.items()}
        # A window is kept under its channel's name, which another channel can take over.
        if any(self._numbers.get(name, number) != number for name, number in numbers.items()):
            self.start_over()
        self._numbers |= numbers
        shares: dict[Method, list[Message]] = {}
        for channel, messages in by_channel(new).items():
            shares.setdefault(self._methods.of(self._past.tables[channel]), []).extend(messages)
        moved = []
        for method, messages in shares.items():
            if method not in self._splitters:
                self._splitters[method] = self._new_splitter(method, self._past)
            moved += self._splitters[method].place(messages)
        return moved

    def finish(self, tables: Iterable[ChannelTable]) -> list[Message]:
        self._past.tables = {table.name: table for table in tables}
        return [message for splitter in self._splitters.values() for message in splitter.finish()]

    def save(self, touched: Touched, moved: list[Message], new: list[Stored]) -> list[Message]:
        """Save what `append` decided for one channel. Returns the messages that did move."""
        saved, overruled = _save_places(touched, _with_stored_places(touched.table, moved), new)
        touched.table.insert(new)
        touched.note_appended(new)
        if overruled:
            self.start_over()
        return [stored.message for stored in saved]

    def redo(self, touched: Touched, changes: Iterable[Stored]) -> list[Message]:
        """Place again whatever these inserted, edited or deleted messages can affect."""
        changed = [stored for stored in changes if not stored.message.system]
        lanes: dict[str | None, list[Position]] = {}
        for stored in (*changed, *self._linked_to(touched.table, changed)):
            section = None if self._ignore_replies else stored.message.section
            lanes.setdefault(section, []).append(position_of(stored))
        return [m for section, due in lanes.items() for m in self._redo(touched, section, due)]

    def redo_all(self, touched: Touched) -> None:
        table = touched.table
        lanes: dict[str | None, list[Position]] = {}
        query = "SELECT section, instant, rank FROM messages WHERE channel = ? AND NOT system"
        for section, instant, rank in table.connection.execute(query, (table.number,)):
            lanes.setdefault(None if self._ignore_replies else section, []).append((instant, rank))
        for section, due in lanes.items():
            self._redo(touched, section, due)

    def _linked_to(self, table: ChannelTable, changed: list[Stored]) -> list[Stored]:
        """The messages that the source ties to these, at any distance."""
        if self._ignore_replies:
            return []
        messages = [stored.message for stored in changed]
        targets = {message.reply_to for message in messages if message.reply_to is not None}
        missing = targets - {stored.message.id for stored in table.having("id", targets)}
        linked = table.having("reply_to", missing | {message.id for message in messages})
        for stored in changed:
            if stored.message.topic is not None:
                clause = f"AND topic = ? AND NOT system AND (instant, rank) > (?, ?) {IN_ORDER}"
                values = stored.message.topic, *position_of(stored)
                linked += table.select(f"{clause} LIMIT 1", *values)
        return [stored for stored in linked if not stored.message.system]

    def _redo(self, touched: Touched, section: str | None, due: list[Position]) -> list[Message]:
        table, method = touched.table, self._methods.of(touched.table)
        history, look_ahead = method.history, method.look_ahead
        heapq.heapify(due)
        moved: list[Message] = []
        extra = 0
        while due:
            past = StoredPast(self._ignore_replies, {table.name: table}, due[0])
            size = min(len(due) + extra, _MOST_PLACED_AT_ONCE) + history + look_ahead
            lane, values = past.in_lane(section, narrow=True)
            clause = f"{lane} AND NOT system AND (instant, rank) >= (?, ?) {IN_ORDER} LIMIT ?"
            rows = table.select(clause, *values, *due[0], size + 1)
            # The last rows lack their look-ahead, unless the channel ends there.
            final = rows if len(rows) <= size else rows[: size - look_ahead]
            former = [(stored, place_of(stored.message)) for stored in final]
            earlier = self._new_splitter(method, past).place([stored.message for stored in rows])
            saved, _ = _save_places(touched, _with_stored_places(table, earlier) + former, [])
            moved += [stored.message for stored in saved]
            if final is rows:
                break

            end, disturbed = position_of(final[-1]), due[0]
            while due and due[0] <= end:
                disturbed = heapq.heappop(due)
            rethreaded = {s: left for s, left in saved.items() if left != s.message.thread}
            disturbed = max([disturbed, *map(position_of, rethreaded)])
            for position in _children_after(table, end, rethreaded):
                heapq.heappush(due, position)
            goes_on = sum(position_of(stored) > disturbed for stored in final) < history
            if goes_on:
                heapq.heappush(due, position_of(rows[len(final)]))
            extra = 2 * extra + history if goes_on and rethreaded else 0
        return moved

    def _new_splitter(self, method: Method, past: StoredPast) -> Splitter:
        return Splitter(method, ignore_replies=self._ignore_replies, past=past)


def _children_after(
    table: ChannelTable, end: Position, parents: Mapping[Stored, str]
) -> list[Position]:
    """The positions of later messages whose parents have moved to another conversation."""
    ids = {stored.message.id for stored in parents}
    query = (
        "SELECT instant, rank, parent FROM messages INDEXED BY messages_by_thread "
        "WHERE channel = ? AND (instant, rank) > (?, ?) AND thread IN ({})"
    )
    rows = select_among(table.connection, query, parents.values(), table.number, *end)
    return [(instant, rank) for instant, rank, parent in rows if parent in ids]


def _with_stored_places(table: ChannelTable, placed: list[Message]) -> list[tuple[Stored, Place]]:
    known = {stored.message.id: stored for stored in table.having("id", (m.id for m in placed))}
    former = [(known[message.id], place_of(known[message.id].message)) for message in placed]
    for message in placed:
        # The window's copy may be older than an edit.
        own = known[message.id].message
        own.thread, own.parent, own.confidence = place_of(message)
    return former


def _save_places(
    touched: Touched, placed: list[tuple[Stored, Place]], new: Sequence[Stored]
) -> tuple[dict[Stored, str], bool]:
    """Save places that differ from the stored ones, as far as people's decisions allow.

    A held message stays, and one that a decision left outside a conversation stays outside.
    Returns the moved messages with their former conversations, and whether any was overruled.
    """
    joined = {s.message.thread for s, (thread, *_) in placed if s.message.thread != thread}
    fences = {s.message.id: s.hold.newest for s in touched.table.having("id", joined) if s.hold}
    overruled: dict[str | None, str] = {}
    moved = {}
    for stored, place in placed:
        message, (thread, _, confidence) = stored.message, place
        if stored.hold:
            continue
        if message.parent in overruled:
            message.thread = overruled[message.id] = overruled[message.parent]
        elif message.thread != thread and stored.number <= fences.get(message.thread, 0):
            message.thread = overruled[message.id] = message.id
            message.parent, message.confidence = None, confidence
        if place_of(message) != place:
            moved[stored] = thread
            if message.thread != thread:
                touched.note_move(stored, thread)
    for stored in new if overruled else ():
        if stored.message.parent in overruled:
            stored.message.thread = overruled[stored.message.id] = overruled[stored.message.parent]
    touched.table.save_places(moved)
    return moved, bool(overruled)

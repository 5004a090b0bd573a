"""People's corrections and done marks, with undo and redo.

A decision *holds* (pins) every message of the conversations that it touches, so that neither later
messages nor a better model can undo it.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

import orjson

from unbraid.chat.timeline import position_of
from unbraid.errors import UnbraidError
from unbraid.store import channels, conversations
from unbraid.store.conversations import Touched
from unbraid.store.messages import ChannelTable, Hold, NotFound, Stored, newest_number

# Stands for the message in the row of an undone action's snapshot that lists the actions under it.
_BASIS = 0


@dataclass(frozen=True, slots=True)
class Action:
    """Something that a person did, and that can be undone."""

    number: int
    kind: str  # move, merge, split, done, reopen, assign, snooze, wake or note
    channel: str
    message: str | None  # The id of the message that it was done to, unless that is erased.
    thread: str | None  # That message's conversation now.
    who: str
    time: float | None
    detail: str | None  # The assignee, or the note.
    until: float | None  # When a snooze ends.
    count: int  # How many actions are in its batch. A batch is undone as a whole.
    undone: bool


def move(table: ChannelTable, id: str, thread: str | None, who: str) -> Action:
    source = _conversation_to_correct(table, id)
    target = [] if thread is None else _conversation_to_join(table, thread, source)
    if target and target[0].number == source[0].number:
        source, target = [], source
    moved = next(stored for stored in (*source, *target) if stored.message.id == id)
    action = _begin(table, "move", id, who, [*source, *target], corrected=True)
    moved.message.confidence = 1.0
    if source:
        _set([moved], closed=_is_done(target), accepted=False)
        target.append(moved)
    regroup(Touched(table), [[stored for stored in source if stored is not moved], target])
    return numbered(table.connection, action)


def merge(table: ChannelTable, thread: str, into: str, who: str) -> Action:
    source = _conversation_to_correct(table, thread)
    target = _conversation_to_join(table, into, source)
    if target[0].number == source[0].number:
        raise UnbraidError(f'"{thread}" and "{into}" are in one conversation already.')
    action = _begin(table, "merge", thread, who, source + target, corrected=True)
    if not (_is_done(source) and _is_done(target)):
        _set(source + target, closed=False)
    max(source[0], target[0], key=position_of).message.confidence = 1.0
    regroup(Touched(table), [source + target])
    return numbered(table.connection, action)


def split(table: ChannelTable, id: str, who: str) -> Action:
    source = _conversation_to_correct(table, id)
    cut = [stored.message.id for stored in source].index(id)
    if cut == 0:
        raise UnbraidError(f'"{id}" starts its conversation already. Split at a later message.')
    action = _begin(table, "split", id, who, source, corrected=True)
    source[cut].message.confidence = 1.0
    regroup(Touched(table), [source[:cut], source[cut:]])
    return numbered(table.connection, action)


def mark_done(
    table: ChannelTable, thread: str, answer: str | None, seen: str | None, who: str
) -> Action:
    """Close a conversation, unless a person has written in it after the message `seen`."""
    members = table.thread_around(thread)
    ids = [stored.message.id for stored in members]
    if answer is not None and answer not in ids:
        raise UnbraidError(f'The answer "{answer}" is not in this conversation. Move it in first.')
    action = _begin(table, "done", thread, who, members, corrected=False)
    if not _has_unseen(table, members, seen):
        _set(members, closed=True, reopened=False)
    if answer is not None:
        _set(members, accepted=False)
        _set([members[ids.index(answer)]], accepted=True)
    regroup(Touched(table), [members])
    return numbered(table.connection, action)


def reopen(table: ChannelTable, thread: str, who: str) -> Action:
    members = table.thread_around(thread)
    action = _begin(table, "reopen", thread, who, members, corrected=False)
    _set(members[-1:], reopened=_is_done(members))
    _set(members, closed=False)
    regroup(Touched(table), [members])
    return numbered(table.connection, action)


def as_one(connection: Connection, done: Sequence[Action]) -> Action:
    """Make actions a batch, and return the first."""
    query = "UPDATE actions SET batch = ?1 WHERE number BETWEEN ?1 AND ?2"
    connection.execute(query, (done[0].number, done[-1].number))
    return numbered(connection, done[0].number)


def record(table: ChannelTable, kind: str, message: int, who: str, **columns: Any) -> int:
    """Note an action, and return its number."""
    row = {"kind": kind, "channel": table.number, "message": message, "who": who}
    row |= {"time": time.time(), "snapshot": "[]"} | columns
    marks = ", ".join("?" * len(row))
    query = f"INSERT INTO actions ({', '.join(row)}) VALUES ({marks}) RETURNING number"
    [(number,)] = table.connection.execute(query, list(row.values())).fetchall()
    return int(number)


def actions(
    connection: Connection, condition: str = "1", *values: Any, limit: int, offset: int = 0
) -> list[Action]:
    """The latest actions that meet a condition, latest first."""
    rows = connection.execute(
        "SELECT actions.number, kind, name, id, thread, who, actions.time, detail, until, "
        "max(1, (SELECT count(*) FROM actions AS other WHERE other.batch = actions.batch)), "
        "undone FROM actions "
        "JOIN channels ON channels.number = actions.channel "
        "LEFT JOIN messages ON messages.number = actions.message "
        f"WHERE {condition} ORDER BY actions.number DESC LIMIT ? OFFSET ?",
        (*values, limit, offset),
    )
    return [Action(*row[:-1], bool(row[-1])) for row in rows]  # type: ignore[call-arg]


def latest(connection: Connection, who: str | None) -> Action | None:
    condition = ("NOT undone",) if who is None else ("NOT undone AND who = ?", who)
    return next(iter(actions(connection, *condition, limit=1)), None)


def reverse(connection: Connection, number: int, *, undo: bool, who: str | None = None) -> Action:
    """Undo an action with the rest of its batch, or redo them. With `who`, only if it is theirs."""
    action = numbered(connection, number)
    if who is not None and action.who != who:
        raise UnbraidError(f"That was done by {action.who or 'someone else'}, so it stays.")
    if action.undone == undo:
        raise UnbraidError(f"That has been {'undone' if undo else 'done again'} already.")
    batch = connection.execute(
        "SELECT number FROM actions WHERE batch = (SELECT batch FROM actions WHERE number = ?)",
        (number,),
    )
    numbers = sorted([each for (each,) in batch] or [number], reverse=undo)
    earlier = _in_force_before(connection, min(numbers))
    for each in numbers:
        _reverse(connection, each, earlier, undo=undo)
    return numbered(connection, number)


def _reverse(
    connection: Connection, number: int, earlier: dict[int, list[int]], *, undo: bool
) -> None:
    """Undo or redo one action by restoring its snapshot. Newer messages follow their parents."""
    query = "SELECT channel, snapshot FROM actions WHERE number = ?"
    channel, packed = connection.execute(query, (number,)).fetchone()
    saved = {message: rest for message, *rest in orjson.loads(packed)}
    basis = saved.pop(_BASIS, None)
    table = channels.numbered(connection, channel)
    threads = {stored.message.thread for stored in table.having("number", saved)}
    members = sorted(table.having("thread", threads), key=position_of)
    _refuse_if_built_on(table, number, {stored.number for stored in members})
    if basis is not None:
        _refuse_if_basis_differs(connection, set(basis), _basis(earlier, saved))
    # What redo restores includes the work of the earlier actions that are in force now.
    more = [(_BASIS, *_basis(earlier, (stored.number for stored in members)))] if undo else []
    connection.execute(
        "UPDATE actions SET undone = ?, snapshot = ? WHERE number = ?",
        (undo, _snapshot(members, more), number),
    )

    ids = {stored.number: stored.message.id for stored in members}
    groups = defaultdict(list)
    group_of: dict[str | None, str] = {}
    for stored in members:
        message = stored.message
        if stored.number in saved:
            group, parent, message.confidence, hold = saved[stored.number]
            message.parent, stored.hold = ids.get(parent), hold and Hold(*hold)
        else:
            group = group_of.get(message.parent, message.id)
        group_of[message.id] = group
        groups[group].append(stored)
    regroup(Touched(table), list(groups.values()))


def regroup(touched: Touched, groups: Sequence[list[Stored]]) -> None:
    """Make each group a conversation: its id is its first message's, and no parent is outside."""
    for group in groups:
        group.sort(key=position_of)
        earlier: dict[str | None, int] = {}
        last_held = previous = None
        for stored in group:
            message, former = stored.message, stored.message.thread
            message.thread = group[0].message.id
            if message.parent not in earlier:
                message.parent = previous
            if stored.hold:
                # Only a held parent is sure to stay in the conversation.
                parent = earlier.get(message.parent, last_held)
                stored.hold = stored.hold._replace(parent=parent)
                last_held = stored.number
            earlier[message.id] = stored.number if stored.hold else last_held or stored.number
            previous = message.id
            touched.note_move(stored, former)
        touched.table.save_places(group)
        touched.table.save_holds(group)
    conversations.update(touched.table.connection, [touched])
    touched.table.touch()


def numbered(connection: Connection, number: int) -> Action:
    for action in actions(connection, "actions.number = ?", number, limit=1):
        return action
    raise NotFound(f"There is no action {number}.")


def _conversation_to_correct(table: ChannelTable, id: str) -> list[Stored]:
    message = table.get(id).message
    if message.system:
        raise UnbraidError(f'"{id}" is a system event, which is always a conversation of its own.')
    return table.thread(message.thread)


def _conversation_to_join(table: ChannelTable, id: str, source: list[Stored]) -> list[Stored]:
    target = _conversation_to_correct(table, id)
    if target[0].message.section != source[0].message.section:
        raise UnbraidError("A conversation cannot span two forum topics of a channel.")
    return target


def _begin(
    table: ChannelTable, kind: str, id: str, who: str, members: list[Stored], *, corrected: bool
) -> int:
    """Record the action with a snapshot for undo, and hold its messages. Returns its number."""
    number = record(table, kind, table.get(id).number, who, snapshot=_snapshot(members))
    _set(members, newest=newest_number(table.connection))
    if corrected:
        _set(members, corrected=True)
    return number


def _snapshot(members: list[Stored], more: Sequence[tuple[int, ...]] = ()) -> str:
    numbers: dict[str | None, int] = {stored.message.id: stored.number for stored in members}
    places = [
        (s.number, s.message.thread, numbers.get(s.message.parent), s.message.confidence, s.hold)
        for s in members
    ]
    return orjson.dumps([*places, *more], default=tuple).decode()


def _refuse_if_built_on(table: ChannelTable, number: int, members: set[int]) -> None:
    query = (
        "SELECT kind, who, snapshot FROM actions WHERE number > ? AND channel = ? AND NOT undone"
    )
    for kind, who, packed in table.connection.execute(query, (number, table.number)):
        if any(message in members for message, *_ in orjson.loads(packed)):
            raise UnbraidError(
                f'That conversation has been changed since ("{kind}" by {who or "someone"}). '
                "Undo that first."
            )


def _in_force_before(connection: Connection, number: int) -> dict[int, list[int]]:
    """For each message, the earlier actions that hold it and are not undone."""
    query = (
        "SELECT number, snapshot FROM actions WHERE number < ?1 AND NOT undone AND channel IN "
        "(SELECT channel FROM actions WHERE number = ?1 OR batch = ?1)"
    )
    earlier = defaultdict(list)
    for action, packed in connection.execute(query, (number,)):
        for message, *_ in orjson.loads(packed):
            earlier[message].append(action)
    return earlier


def _basis(earlier: dict[int, list[int]], messages: Iterable[int]) -> set[int]:
    return {action for message in messages for action in earlier.get(message, ())}


def _refuse_if_basis_differs(connection: Connection, then: set[int], now: set[int]) -> None:
    if then != now:
        other = numbered(connection, max(now - then) if now - then else min(then - now))
        raise UnbraidError(
            f'An earlier change to that conversation ("{other.kind}" by {other.who or "someone"}) '
            + ("has been undone. Redo" if other.undone else "has been done again. Undo")
            + " that first."
        )


def _has_unseen(table: ChannelTable, members: list[Stored], seen: str | None) -> bool:
    # The message that was seen may have been placed elsewhere since.
    last = None if seen is None else table.find(seen)
    said = (stored for stored in members if not stored.message.bot)
    return last is not None and any(position_of(stored) > position_of(last) for stored in said)


def _is_done(members: list[Stored]) -> bool:
    return bool(members) and all(stored.message.closed for stored in members)


def _set(members: list[Stored], **fields: Any) -> None:
    for stored in members:
        stored.hold = (stored.hold or Hold())._replace(**fields)

"""What a person changes: where messages belong, what is done, and what is erased.

A correction holds every message of the conversations that it touches, so that neither later
messages nor a new split can undo it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from sqlite3 import Connection

import orjson

from unbraid.errors import UnbraidError
from unbraid.store import fulltext, standings
from unbraid.store.tables import (
    CORRECTED,
    MARKED_DONE,
    ChannelTable,
    Stored,
    format_time,
    place_of,
)


@dataclass(frozen=True, slots=True)
class Correction:
    """Something that can be undone."""

    kind: str  # move, merge, split, done or reopen
    channel: str
    message: str  # The id of the message, or of the conversation, that it was done to.


def move(table: ChannelTable, id: str, thread: str | None) -> str:
    source = _conversation_to_correct(table, id)
    target = [] if thread is None else _conversation_to_join(table, thread, source)
    if target and target[0].seq == source[0].seq:
        source, target = [], source
    moved = next(stored for stored in (*source, *target) if stored.message.id == id)
    _begin(table, "move", id, [*source, *target], CORRECTED)
    moved.message.confidence = 1.0
    if source:
        moved.message.closed, moved.message.accepted = _is_done(target), False
        target.append(moved)
    _regroup(table, [[stored for stored in source if stored is not moved], target])
    return moved.message.thread


def merge(table: ChannelTable, thread: str, into: str) -> str:
    source = _conversation_to_correct(table, thread)
    target = _conversation_to_join(table, into, source)
    if target[0].seq == source[0].seq:
        raise UnbraidError(f'"{thread}" and "{into}" are in one conversation already.')
    _begin(table, "merge", thread, source + target, CORRECTED)
    if not (_is_done(source) and _is_done(target)):
        _set_done(source + target, False)
    max(source[0], target[0], key=lambda stored: stored.seq).message.confidence = 1.0
    _regroup(table, [source + target])
    return target[0].message.thread


def split(table: ChannelTable, id: str) -> str:
    source = _conversation_to_correct(table, id)
    cut = [stored.message.id for stored in source].index(id)
    if cut == 0:
        raise UnbraidError(f'"{id}" starts its conversation already. Split at a later message.')
    _begin(table, "split", id, source, CORRECTED)
    source[cut].message.confidence = 1.0
    _regroup(table, [source[:cut], source[cut:]])
    return id


def mark(table: ChannelTable, thread: str, *, done: bool, answer: str | None = None) -> str:
    members = table.thread_around(thread)
    if answer is not None and answer not in (stored.message.id for stored in members):
        raise UnbraidError(f'The answer "{answer}" is not in this conversation. Move it in first.')
    _begin(table, "done" if done else "reopen", thread, members, MARKED_DONE)
    _set_done(members, done, answer)
    _regroup(table, [members])
    return members[0].message.thread


def last(connection: Connection) -> Correction | None:
    row = connection.execute(
        "SELECT kind, name, message FROM corrections "
        "JOIN channels ON channels.number = channel ORDER BY corrections.number DESC LIMIT 1"
    ).fetchone()
    return Correction(*row) if row else None


def undo(connection: Connection) -> Correction | None:
    """Put messages back where they were. One that came later follows the message it replied to."""
    correction = last(connection)
    if correction is None:
        return None
    [(packed,)] = connection.execute(
        "DELETE FROM corrections WHERE number = (SELECT max(number) FROM corrections) "
        "RETURNING before"
    ).fetchall()
    before = orjson.loads(packed)
    table = ChannelTable.open(connection, correction.channel)
    threads = {m.thread for id in before for m in table.messages("AND id = ?", id)}

    groups = defaultdict(list)
    group_of: dict[str | None, str] = {}
    for thread in threads:
        for stored in table.thread(thread):
            m = stored.message
            if m.id in before:
                group, m.parent, m.confidence, stored.held, m.closed, m.accepted = before[m.id]
            else:
                group = group_of.get(m.parent, m.id)
            group_of[m.id] = group
            groups[group].append(stored)
    _regroup(table, list(groups.values()))
    return correction


def erase(table: ChannelTable, messages: Sequence[Stored], *, forgotten: bool) -> None:
    """Delete messages, and close the gaps that they leave in their conversations."""
    fulltext.remove(table, messages)
    table.connection.executemany(
        "DELETE FROM messages WHERE seq = ?", [(stored.seq,) for stored in messages]
    )
    table.connection.executemany(
        "INSERT OR REPLACE INTO erased VALUES (?, ?, ?, ?)",
        [(table.number, s.message.id, format_time(s.message.time), forgotten) for s in messages],
    )
    table.touch(added=-len(messages))
    threads = {stored.message.thread for stored in messages}
    _regroup(table, [table.thread(thread) for thread in threads], emptied=threads)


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


def _begin(table: ChannelTable, kind: str, id: str, touched: list[Stored], held: int) -> None:
    before = {stored.message.id: place_of(stored) for stored in touched}
    table.connection.execute(
        "INSERT INTO corrections (kind, channel, message, before) VALUES (?, ?, ?, ?)",
        (kind, table.number, id, orjson.dumps(before).decode()),
    )
    for stored in touched:
        stored.held = max(stored.held, held)


def _is_done(members: list[Stored]) -> bool:
    return bool(members) and all(stored.message.closed for stored in members)


def _set_done(members: list[Stored], done: bool, answer: str | None = None) -> None:
    for stored in members:
        stored.message.closed, stored.message.accepted = done, stored.message.id == answer


def _regroup(table: ChannelTable, groups: list[list[Stored]], emptied: Iterable[str] = ()) -> None:
    """Make each group a conversation: named for its first message, with every parent inside it."""
    threads = set(emptied)
    for group in groups:
        group.sort(key=lambda stored: stored.seq)
        earlier: set[str] = set()
        previous = None
        for stored in group:
            message = stored.message
            threads.update((message.thread, group[0].message.id))
            message.thread = group[0].message.id
            if message.parent not in earlier:
                message.parent = previous
            earlier.add(previous := message.id)
        table.save_places(group)
    standings.update(table, threads)
    table.touch()

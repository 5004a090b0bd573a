"""Write what a plan changes: first the facts, then all that is derived from them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count
from operator import attrgetter
from sqlite3 import Connection

from unbraid.chat import Message, by_channel
from unbraid.chat.timeline import position_of
from unbraid.inbox.intake import Plan
from unbraid.inbox.placing import Placer
from unbraid.store import channels, clock, conversations, erasure, fulltext
from unbraid.store.conversations import Touched
from unbraid.store.messages import UNDATED_INSTANTS, ChannelTable, Stored

_what_a_method_reads = attrgetter("text", "author", "who", "bot", "reply_to", "topic", "section")


def save(
    connection: Connection, plans: Sequence[Plan], moved: list[Message], placer: Placer
) -> list[Message]:
    """Store plans whose appended messages are placed. Returns the known messages that moved."""
    moved_in = by_channel(moved)
    all_moved: list[Message] = []
    all_touched, removed, added = [], [], []
    for plan in plans:
        table = channels.numbered(connection, plan.run.channel)
        touched = Touched(table)
        old = [replace(stored, message=message) for stored, message in plan.edits.items()]
        _save_facts(touched, plan)
        all_moved += placer.save(touched, moved_in.get(table.name, []), plan.appended)
        if changes := _disturbances(plan, old, placer):
            all_moved += placer.redo(touched, changes)
        new = plan.inserted + plan.appended
        removed += fulltext.entries(table.number, old)
        added += fulltext.entries(table.number, [*plan.edits, *new])
        if new or old or plan.shifted or plan.source_ids:
            table.touch(added=len(new))
        all_touched.append(touched)
    fulltext.remove(connection, removed)
    fulltext.add(connection, added)
    conversations.update(connection, all_touched)
    clock.note_newest(connection, (s.clock for p in plans for s in (*p.inserted, *p.appended)))
    for plan, touched in zip(plans, all_touched, strict=True):
        if plan.source_ids:
            _adopt_source_ids(touched.table, plan.source_ids)
    if any(plan.inserted or plan.edits or plan.shifted or plan.source_ids for plan in plans):
        placer.start_over()
    return all_moved


def absorb(table: ChannelTable, other: ChannelTable, placer: Placer) -> None:
    """Make two channels one, because a file has turned out to overlap both."""
    connection, moving, last = table.connection, other.select(""), table.last()
    suffixes = chain([""], (f"~{number}" for number in count(2)))
    suffix = next(s for s in suffixes if not table.having("id", (m.message.id + s for m in moving)))
    [highest] = connection.execute(
        "SELECT coalesce(max(rank), 0) FROM messages WHERE channel = ?", (table.number,)
    ).fetchone()
    ranks = highest + 1 - min((stored.rank for stored in moving), default=0)
    fulltext.remove(connection, fulltext.entries(other.number, moving))
    fulltext.add(connection, fulltext.entries(table.number, moving))
    # Its undated pieces stay pieces of their own, until the file says how they join.
    connection.execute(
        "UPDATE messages SET channel = ?1, id = id || ?3, thread = thread || ?3, "
        "parent = parent || ?3, reply_to = reply_to || ?3, rank = rank + ?4, "
        f"instant = instant + iif(instant < {UNDATED_INSTANTS}, ?5, 0) WHERE channel = ?2",
        (table.number, other.number, suffix, ranks, last.instant + 1 if last else 0),
    )
    connection.execute(
        "UPDATE conversations SET channel = ?, thread = thread || ?, checkpoint = NULL "
        "WHERE channel = ?",
        (table.number, suffix, other.number),
    )
    for name in ("actions", "erased", "replies"):
        query = f"UPDATE {name} SET channel = ? WHERE channel = ?"
        connection.execute(query, (table.number, other.number))
    connection.execute("DELETE FROM tally WHERE channel = ?", (other.number,))
    connection.execute("DELETE FROM channels WHERE number = ?", (other.number,))
    channels.relabel(connection, other.info.name)
    table = channels.numbered(connection, table.number)
    table.touch(added=len(moving))
    touched = Touched(table)
    for stored in moving:
        touched.note(stored.message.thread + suffix)
    placer.redo_all(touched)
    conversations.update(connection, [touched])


def _save_facts(touched: Touched, plan: Plan) -> None:
    table = touched.table
    table.save_facts({*plan.edits, *plan.shifted})
    table.connection.executemany(
        "UPDATE messages SET as_of = ? WHERE number = ?",
        [(stored.as_of, stored.number) for stored in plan.confirmed],
    )
    for stored in plan.inserted:
        stored.message.thread = stored.message.id
    table.insert(plan.inserted)
    for stored in (*plan.edits, *plan.shifted, *plan.inserted):
        position = position_of(stored)
        touched.note(stored.message.thread, min(position, plan.shifted.get(stored, position)))
    erasure.bury_former_texts(table, plan.edits)


def _disturbances(plan: Plan, old: list[Stored], placer: Placer) -> list[Stored]:
    """The changes after which messages in the middle of a channel must be placed again."""
    changes = plan.inserted + (list(plan.shifted) if plan.reordered else [])
    # Asking an LLM again about hundreds of messages is too much for an edit.
    if placer.method.identity is not None:
        for now, was in zip(plan.edits, old, strict=True):
            if _what_a_method_reads(now.message) != _what_a_method_reads(was.message):
                changes += now, was
    return changes


def _adopt_source_ids(table: ChannelTable, source_ids: dict[Stored, str]) -> None:
    """Messages first read without ids get the source's, so that its later changes find them."""
    connection = table.connection
    for stored, id in source_ids.items():
        own = stored.message.id
        if id != own and table.find(id):
            continue
        query = "UPDATE messages SET id = ?, numbered = 0 WHERE number = ? RETURNING thread"
        [(thread,)] = connection.execute(query, (id, stored.number)).fetchall()
        if id != own:
            values = {"channel": table.number, "old": own, "new": id, "thread": thread}
            for statement in (
                "messages SET parent = :new WHERE thread = :thread AND parent = :old",
                "messages SET reply_to = :new WHERE reply_to = :old",
                "messages SET thread = :new WHERE thread = :old",
                "conversations SET thread = :new WHERE thread = :old",
            ):
                connection.execute(f"UPDATE {statement} AND channel = :channel", values)
            stored.message.id = id
    renamed = table.having("number", (stored.number for stored in source_ids))
    touched = Touched(table)
    for stored in renamed:
        touched.note(stored.message.thread)
    conversations.update(connection, [touched])

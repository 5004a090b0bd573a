"""New, repeated and edited messages on their way into the store."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from sqlite3 import Connection

import orjson

from unbraid.chat import Message, Time, by_channel
from unbraid.store import clock, fulltext, standings
from unbraid.store.tables import ChannelTable, Stored, parse_time

_IN_LIST = "AND id IN (SELECT value FROM json_each(?))"


@dataclass(slots=True)
class Intake:
    """What some messages mean for the store."""

    new: list[Message] = field(default_factory=list)
    edits: list[Message] = field(default_factory=list)


def sort_out(connection: Connection, messages: Sequence[Message], *, posted: bool) -> Intake:
    """Tell new messages from known ones.

    A posted id names one message, so it edits. In a file an id may be a line number that another
    log has too: there, a different message under a known id is new, and gets a suffix.
    """
    intake = Intake()
    for channel, incoming in by_channel(messages).items():
        known = _Known(ChannelTable.find(connection, channel), [m.id for m in incoming])
        renamed: dict[str, str] = {}
        for message in incoming:
            if not posted and known.clashes_with(message):
                renamed[message.id] = f"{message.id}~{digest(message)[:6]}"
                message = replace(message, id=renamed[message.id])
                known.look_up([message.id])
            if message.reply_to in renamed:
                message = replace(message, reply_to=renamed[message.reply_to])
            _sort(message, known, intake, posted=posted)
    return intake


def digest(message: Message) -> str:
    """A name for a message, made from what it says."""
    said = f"{message.time}\n{message.author}\n{message.text}"
    return blake2b(said.encode(errors="replace"), digest_size=6).hexdigest()


def save(
    connection: Connection, intake: Intake, placed: list[Message], *, posted: bool
) -> list[Message]:
    """Store what a splitter returned for `intake.new`, and the edits. Returns the changed rows."""
    first_new = len(placed) - len(intake.new)
    # A message that a person placed keeps its confidence, which the engine would set to 1.
    moved = [message for message in placed[:first_new] if message.tie is None]
    added, edited = placed[first_new:], []
    [last_seq] = connection.execute("SELECT coalesce(max(seq), 0) FROM messages").fetchone()
    seqs = {id(message): seq for seq, message in enumerate(added, last_seq + 1)}
    added_to, moved_in, edits_in = by_channel(added), by_channel(moved), by_channel(intake.edits)
    for channel in {**added_to, **moved_in, **edits_in}:
        table = ChannelTable.create(connection, channel)
        messages = added_to.get(channel, [])
        clocks = clock.wind(table, messages)
        new = [Stored(m, seqs[id(m)], at) for m, at in zip(messages, clocks, strict=True)]
        table.insert(new)
        fulltext.add(table, new)
        reshaped = _move(table, moved_in.get(channel, []))
        for edit in edits_in.get(channel, []):
            edited.append(_edit(table, edit, posted=posted))
            reshaped.append(edited[-1].thread)
        grown = defaultdict(list)
        for stored in new:
            if not stored.message.system:
                grown[stored.message.thread].append(stored)
        standings.update(table, reshaped, grown)
        table.touch(added=len(new))
    return moved + added + edited


def revisions(connection: Connection, channels: Iterable[str]) -> dict[str, int]:
    """How often each channel has changed."""
    query = "SELECT coalesce(max(revision), 0) FROM channels WHERE name = ?"
    return {name: connection.execute(query, (name,)).fetchone()[0] for name in channels}


class _Known:
    """What a channel holds, or once held, under some ids."""

    def __init__(self, table: ChannelTable | None, ids: list[str]) -> None:
        self._table = table
        self.messages: dict[str, Message] = {}
        self.edited: set[str] = set()
        self.erased: dict[str, tuple[Time | None, bool]] = {}
        self.look_up(ids)

    def look_up(self, ids: list[str]) -> None:
        if self._table is None:
            return
        if "\0" in "".join(ids):
            # SQLite's JSON functions cut a string at NUL.
            batches: list[tuple[str, str]] = [("AND id = ?", id) for id in ids]
        else:
            batches = [(_IN_LIST, orjson.dumps(ids).decode())]
        for clause, value in batches:
            for stored in self._table.select(clause, value):
                self.messages.setdefault(stored.message.id, stored.message)
                if stored.edited:
                    self.edited.add(stored.message.id)
            for id, time, forgotten in self._table.connection.execute(
                f"SELECT id, time, forgotten FROM erased WHERE channel = ? {clause}",
                (self._table.number, value),
            ):
                self.erased[id] = parse_time(time), forgotten

    def clashes_with(self, message: Message) -> bool:
        """Whether this id is, or was, another message's."""
        other = self.messages.get(message.id)
        if other is None:
            return message.id in self.erased and self.erased[message.id][0] != message.time
        if other.time != message.time:
            return True
        if message.id in self.edited or (other.author, other.text) == (
            message.author,
            message.text,
        ):
            return False
        # Only an instant is exact enough to show that different words are an edit.
        is_instant = isinstance(message.time, dt.datetime) and message.time.tzinfo is not None
        return not (is_instant and other.author == message.author)


def _sort(message: Message, known: _Known, intake: Intake, *, posted: bool) -> None:
    other = known.messages.get(message.id)
    if other is None:
        erased = known.erased.get(message.id)
        # Posting brings back what was deleted, but not what was forgotten.
        if erased is None or (posted and not erased[1]):
            known.messages[message.id] = message
            intake.new.append(message)
    elif posted or message.id not in known.edited:
        edit = other.copy()
        edit.text, edit.author = message.text, message.author or other.author
        edit.url, edit.bot = message.url or other.url, message.bot or other.bot
        if edit != other:
            known.messages[message.id] = edit
            intake.edits.append(edit)


def _move(table: ChannelTable, moved: list[Message]) -> list[str]:
    """Save new places, and return the conversations that gained or lost a message."""
    reshaped: list[str] = []
    for message in moved:
        query = "SELECT seq, thread FROM messages WHERE channel = ? AND id = ?"
        seq, thread = table.connection.execute(query, (table.number, message.id)).fetchone()
        if thread == message.thread:
            # Leaving `thread` out of the statement spares its index.
            query = "UPDATE messages SET parent = ?2, confidence = ?3 WHERE seq = ?4"
        else:
            query = "UPDATE messages SET thread = ?1, parent = ?2, confidence = ?3 WHERE seq = ?4"
            reshaped += thread, message.thread
        table.connection.execute(query, (message.thread, message.parent, message.confidence, seq))
    return reshaped


def _edit(table: ChannelTable, edit: Message, *, posted: bool) -> Message:
    """Save new words, and return the message as it is now stored."""
    stored = table.get(edit.id)
    fulltext.remove(table, [stored])
    table.connection.execute(
        "UPDATE messages SET text = ?, author = ?, url = ?, bot = ?, edited = ? WHERE seq = ?",
        (edit.text, edit.author, edit.url, edit.bot, posted, stored.seq),
    )
    fulltext.add(table, [Stored(edit, stored.seq, stored.clock)])
    return table.get(edit.id).message

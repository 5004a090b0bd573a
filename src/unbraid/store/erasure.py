"""Erase messages and people, and recognise them if a source sends them again."""

import datetime as dt
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from sqlite3 import Connection
from zlib import crc32

from unbraid.chat import ChannelInfo, Message, Reaction, Visibility, seconds
from unbraid.chat.timeline import position_of
from unbraid.errors import UnbraidError
from unbraid.store import channels, clock, fulltext, marks, watching
from unbraid.store.channels import digest
from unbraid.store.conversations import Touched
from unbraid.store.decisions import regroup
from unbraid.store.messages import ChannelTable, Stored, format_time, select_among

# With a message's number, this is the id on the tombstone of its text before an edit.
FORMER_TEXT = "before the edit of "


def erase(table: ChannelTable, messages: Sequence[Stored], *, forgotten: bool) -> None:
    """Delete messages for good."""
    bury(table, [stored.message for stored in messages], forgotten=forgotten)
    remove(table, messages)


def remove(table: ChannelTable, messages: Sequence[Stored]) -> None:
    """Delete messages, and close the gaps that they leave in their conversations."""
    connection = table.connection
    marks.hand_over(table, messages)
    fulltext.remove(connection, fulltext.entries(table.number, messages))
    numbers = [(stored.number,) for stored in messages]
    connection.executemany("DELETE FROM messages WHERE number = ?", numbers)
    connection.executemany("DELETE FROM holds WHERE message = ?", numbers)
    table.touch(added=-len(messages))
    touched = Touched(table)
    threads = {stored.message.thread for stored in messages}
    for stored in messages:
        touched.note(stored.message.thread, position_of(stored))
    regroup(touched, list(map(table.thread, threads)))


def bury(table: ChannelTable, messages: Iterable[Message], *, forgotten: bool = False) -> None:
    """Leave a tombstone for each message, so that it is refused if it comes again."""
    table.connection.executemany(
        "INSERT INTO erased VALUES (?, ?, ?, ?, ?, ?)",
        [
            (table.number, m.id, m.numbered, format_time(m.time), _checksum(m), forgotten)
            for m in messages
        ],
    )


def bury_former_texts(table: ChannelTable, edits: Mapping[Stored, Message]) -> None:
    """With no source id, an older export would add the text before an edit as a new message."""
    rewritten = ((now, was) for now, was in edits.items() if was.text != now.message.text)
    bury(table, (replace(was, id=_former_id(now)) for now, was in rewritten if was.numbered))


def readmit_former_texts(table: ChannelTable, messages: Iterable[Stored]) -> None:
    """Let any version of these messages be imported again."""
    query = "DELETE FROM erased WHERE channel = ? AND id = ?"
    table.connection.executemany(query, ((table.number, _former_id(each)) for each in messages))


def bury_id(table: ChannelTable, id: str) -> None:
    """Leave a tombstone for a message that its source deleted before the store ever had it."""
    table.connection.execute(
        "INSERT INTO erased SELECT ?1, ?2, 0, NULL, NULL, 0 "
        "WHERE NOT EXISTS (SELECT 1 FROM erased WHERE channel = ?1 AND id = ?2)",
        (table.number, id),
    )


def erased_among(
    table: ChannelTable, messages: Sequence[Message], *, posted: bool, continuing: bool
) -> list[Message]:
    """The incoming messages that match a tombstone.

    With `posted`, only those of forgotten people count, so posting restores a deleted message.
    """
    connection, number = table.connection, table.number
    if not connection.execute("SELECT 1 FROM erased WHERE channel = ?", (number,)).fetchone():
        return []
    select = "SELECT rowid, id, numbered, time, checksum FROM erased WHERE channel = ?"
    select += " AND forgotten" if posted else ""
    times = {format_time(message.time) for message in messages}
    graves = {
        *select_among(connection, select + " AND id IN ({})", (m.id for m in messages), number),
        *select_among(connection, select + " AND time IN ({})", times, number),
        *(connection.execute(f"{select} AND time IS NULL", (number,)) if None in times else ()),
    }
    by_id, by_content = defaultdict(list), defaultdict(list)
    for rowid, own_id, numbered, at, checksum in sorted(graves):
        by_id[own_id].append((rowid, numbered, at, checksum))
        by_content[at, checksum].append((rowid, numbered))
    used: set[int] = set()

    def take(rowids: Iterable[int]) -> bool:
        rowid = next((rowid for rowid in rowids if rowid not in used), None)
        used.update([rowid] if rowid else [])
        return rowid is not None

    def same_id(message: Message) -> Iterable[int]:
        for rowid, numbered, at, checksum in by_id.get(message.id, ()):
            same_time = at == format_time(message.time)
            if message.numbered or (numbered and not posted):
                # Format 1 kept no checksum.
                if same_time and checksum in (None, _checksum(message)):
                    yield rowid
            elif posted or same_time or (at is None and checksum is None):
                yield rowid

    def same_content(message: Message) -> Iterable[int]:
        at = format_time(message.time)
        # In a followed log without times, the same text is probably a new message.
        if at is not None or not continuing:
            for checksum in (_checksum(message), None) if at else (_checksum(message),):
                for rowid, numbered in by_content.get((at, checksum), ()):
                    if numbered or message.numbered:
                        yield rowid

    found = {id(m): m for m in messages if take(same_id(m))}
    found |= {id(m): m for m in messages if id(m) not in found and take(same_content(m))}
    return list(found.values())


class Forgotten:
    """The people who were forgotten, to keep out what they wrote until then."""

    def __init__(self, connection: Connection, *, live: bool) -> None:
        # What arrives live was written just now, whatever its source's clock and zone.
        query = f"SELECT digest, {'chat_clock' if live else 'wall_clock'} FROM forgotten"
        self._until: dict[str, float] = dict(connection.execute(query))

    def wrote(self, message: Message) -> bool:
        if not self._until or not isinstance(message.time, dt.datetime):
            return False
        until = self._until.get(digest(f"person {message.who}"))
        return until is not None and seconds(message.time) <= until

    def withhold(self, message: Message) -> None:
        """Take a forgotten person's topic and reactions off someone else's message."""
        if self._until:
            message.topic = message.topic and self._label(message.topic)
            people = {who for reaction in message.reactions for who in reaction.people}
            gone = {who for who in people if digest(f"person {who}") in self._until}
            message.reactions = _without(message.reactions, gone)

    def withheld(self, info: ChannelInfo) -> ChannelInfo:
        return info._replace(name=self._label(info.name), home=self._label(info.home))

    def _label(self, label: str) -> str:
        return _stand_in(label) if digest(f"label {label}") in self._until else label


@dataclass(slots=True)
class _Person:
    ids: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)  # Those that nobody else has.
    aliases: set[str] = field(default_factory=set)
    is_an_author: bool = True


def forget(connection: Connection, authors: Iterable[str]) -> dict[str, list[Message]]:
    """Erase people's messages and what else gives them away. Returns each one's messages."""
    query = """
        SELECT DISTINCT app, author, person, coalesce(aliases, '')
        FROM messages JOIN channels ON channels.number = channel
    """
    everyone = connection.execute(query).fetchall()
    people = {author: _identify(author, everyone) for author in authors}
    erased = {author: _forget(connection, person) for author, person in people.items()}
    fulltext.purge(connection)
    return erased


def _identify(author: str, everyone: list[tuple[str, str, str | None, str]]) -> _Person:
    if not author.strip():
        raise UnbraidError("The name is empty, so nothing was erased.")
    rows = [row for row in everyone if row[2] == author]
    by_id = bool(rows)
    rows = rows or [row for row in everyone if row[1] == author]
    if not rows:
        rows = [row for row in everyone if row[1].casefold() == author.casefold()]
        rows = rows if len({row[1] for row in rows}) == 1 else []
    if not rows:  # It may be a former name, or a full one.
        rows = [row for row in everyone if author.casefold() in row[3].casefold().split("\n")]
    ids = {(app, id) for app, _, id, _ in rows if id}
    if len(ids) > len({app for app, _ in ids}):
        listed = ", ".join(sorted(id for _, id in ids))
        raise UnbraidError(
            f'{len(ids)} people are called "{author}", so nothing was erased. '
            f"Give the id of the one that you mean instead: {listed}."
        )
    person = _Person({id for _, id in ids}, set() if by_id else {row[1] for row in rows})
    others = {name for _, name, id, _ in everyone if id and id not in person.ids}
    for _, name, id, aliases in everyone:
        if id in person.ids:
            person.aliases |= {name, *aliases.split("\n")} - others - {""}
    # Someone who only joined and left has events, though no messages.
    person.is_an_author = bool(rows)
    person.names = person.names or (set() if by_id else {author})
    return person


def _forget(connection: Connection, person: _Person) -> list[Message]:
    names = sorted(person.names | person.aliases, key=len, reverse=True)
    names_them = re.compile(
        rf"(?<![\w-])(?:{'|'.join(map(re.escape, names)) or '(?!)'})(?![\w-])", re.IGNORECASE
    )
    selves = person.ids | person.names
    remembered = {f"person {who}" for who in selves}
    tables = channels.select(connection)
    numbers = [_numbers_of(table, person, names_them) for table in tables]
    reacted = [_remove_reactions(table, selves) for table in tables]
    query = "SELECT 1 FROM forgotten WHERE digest IN ({})"
    is_present = any(numbers) or any(reacted)
    # A mistyped name can be an ordinary word, which topics and notes must keep.
    if not is_present and not any(select_among(connection, query, map(digest, remembered))):
        return []
    erased, labels = [], set()
    for table, among in zip(tables, numbers, strict=True):
        theirs = table.having("number", among)
        labels |= {f"label {label}" for label in _relabel(table, theirs, names_them)}
        if theirs:
            erase(table, theirs, forgotten=True)
            erased += [stored.message for stored in theirs]
    marks.forget(connection, erased, names_them)
    watching.forget(connection, names_them)
    connection.executemany(
        "REPLACE INTO forgotten VALUES (?, ?, ?)",
        [(digest(each), clock.now(connection), time.time()) for each in remembered | labels],
    )
    return erased


def _numbers_of(table: ChannelTable, person: _Person, names_them: re.Pattern[str]) -> list[int]:
    """A person's messages, and the events that name them."""
    query = (
        "SELECT number, coalesce(person, author), iif(system, text, '') FROM messages "
        "WHERE channel = ?"
    )
    selves = person.ids | person.names
    if not person.is_an_author:  # Then "has joined #help" does not show that "help" is a person.
        names_them = re.compile(f"(?<!#){names_them.pattern}", names_them.flags)
    return [
        number
        for number, who, event in table.connection.execute(query, (table.number,))
        if who in selves or (event and names_them.search(event))
    ]


def _relabel(table: ChannelTable, theirs: list[Stored], names_them: re.Pattern[str]) -> list[str]:
    """Replace the topics and channel names that would reveal the person. Returns the old ones."""
    connection = table.connection
    numbers = {stored.number for stored in theirs}
    openers = connection.execute(
        "SELECT topic, number, min(instant) FROM messages WHERE channel = ? AND topic IS NOT NULL "
        "GROUP BY topic",
        (table.number,),
    ).fetchall()
    labels = [topic for topic, first, _ in openers if first in numbers or names_them.search(topic)]
    connection.executemany(
        "UPDATE messages SET topic = ? WHERE channel = ? AND topic = ?",
        [(_stand_in(topic), table.number, topic) for topic in labels],
    )
    info = table.info
    if theirs and info.visibility != Visibility.PUBLIC:
        naming = {label for label in (info.name, info.home) if names_them.search(label)}
        name, home = (_stand_in(x) if x in naming else x for x in (info.name, info.home))
        channels.rewrite(table, info._replace(name=name, home=home))
        labels += naming
    return labels


def _remove_reactions(table: ChannelTable, selves: Collection[str]) -> bool:
    """Returns whether there were any."""
    found = False
    for who in selves:
        reacted = table.select("AND instr(reactions, json_quote(?))", who)
        # The name of an emoji matches too.
        reacted = [s for s in reacted if any(who in each.people for each in s.message.reactions)]
        for stored in reacted:
            stored.message.reactions = _without(stored.message.reactions, selves)
        table.save_facts(reacted)
        found |= bool(reacted)
    return found


def _without(reactions: tuple[Reaction, ...], people: Collection[str]) -> tuple[Reaction, ...]:
    return tuple(
        reaction._replace(people=tuple(who for who in reaction.people if who not in people))
        for reaction in reactions
    )


def _former_id(stored: Stored) -> str:
    return f"{FORMER_TEXT}{stored.number}"


def _stand_in(label: str) -> str:
    return f"withheld-{digest(label)[:6]}"


def _checksum(message: Message) -> int:
    # With a date, the time and the words are enough, and a name may change.
    author = "" if isinstance(message.time, dt.datetime) else message.author
    return crc32(f"{author}\n{message.text}".encode(errors="replace"))

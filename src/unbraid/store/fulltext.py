"""The search index. What a person types is only ever words, never query syntax."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import closing
from functools import lru_cache
from itertools import islice
from sqlite3 import Connection

import Stemmer

from unbraid.search.keywords import indexed, parse
from unbraid.store import channels
from unbraid.store.clock import UNDATED_BELOW
from unbraid.store.messages import Stored, to_stored
from unbraid.text.words import fold

# FTS5 needs the exact indexed text to delete an entry. Change this whenever that text changes.
VERSION = f"3/{Stemmer.version()}/{unicodedata.unidata_version}"

# An entry's rowid is the message's second, then its number. FTS5 walks rowids in order, so the
# newest matches come first at no cost, in whatever order the messages arrived.
_NUMBER_BITS = 29
_LAST_SECOND = 2**34 - 1

Entry = tuple[int, str, str, str]
_name = lru_cache(maxsize=4096)(indexed)


def entries(channel: int, messages: Iterable[Stored]) -> list[Entry]:
    """What the index has, or is to have, for these messages as they now are."""
    label = f"c{channel}"
    return [
        (_rowid(stored), indexed(stored.message.text), _name(stored.message.author), label)
        for stored in messages
        if not stored.message.system
    ]


def add(connection: Connection, new: list[Entry]) -> None:
    if new:
        # Sorted, because FTS5 flushes its buffer whenever a rowid goes down.
        query = "INSERT INTO search (rowid, text, author, channel) VALUES (?, ?, ?, ?)"
        connection.executemany(query, sorted(new))
        # Merge a few pages on each write. FTS5's automerge batches its work, and stalls one write
        # in 64.
        pages = 2 + min(len(new), 4096) // 16
        connection.execute("INSERT INTO search (search, rank) VALUES ('merge', ?)", [pages])


def remove(connection: Connection, old: list[Entry]) -> None:
    connection.executemany(
        "INSERT INTO search (search, rowid, text, author, channel) VALUES ('delete', ?, ?, ?, ?)",
        sorted(old),
    )


def rebuild(connection: Connection) -> None:
    connection.execute("INSERT INTO search (search) VALUES ('delete-all')")
    for table in channels.select(connection):
        messages = (to_stored(row, table.name, table.info) for row in table.rows(""))
        while block := list(islice(messages, 50_000)):
            add(connection, entries(table.number, block))


def purge(connection: Connection) -> None:
    """Drop the words of removed entries, which FTS5 otherwise keeps until it merges."""
    connection.execute("INSERT INTO search (search) VALUES ('optimize')")


def newest(
    connection: Connection, text: str, among: list[int] | None, limit: int, offset: int
) -> list[int]:
    """The numbers of the messages that have every term, in some channels or all, newest first."""
    terms = parse(text)
    if not terms or among == []:
        return []
    phrases = [phrase for term in terms for phrase in (" ".join(term.stems), *term.symbols)]
    query = "{text author}: (" + " ".join(f'"{phrase}"' for phrase in phrases if phrase) + ")"
    if among is not None:
        query += f" AND channel: ({' OR '.join(f'c{number}' for number in among)})"
    rows = connection.execute(
        "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid DESC", [query]
    )
    numbers = (_number(rowid) for (rowid,) in rows)
    if exact := [term.exact for term in terms if term.exact]:
        numbers = (number for number in numbers if _has_all(connection, number, exact))
    with closing(rows):
        return list(islice(numbers, offset, offset + limit))


def _has_all(connection: Connection, number: int, patterns: list[re.Pattern[str]]) -> bool:
    query = "SELECT text, author FROM messages WHERE number = ?"
    text, author = map(fold, connection.execute(query, [number]).fetchone())
    return all(pattern.search(text) or pattern.search(author) for pattern in patterns)


def _rowid(stored: Stored) -> int:
    # An undated log's clocks can change, and a rowid must not.
    second = min(int(stored.clock), _LAST_SECOND) if stored.clock >= UNDATED_BELOW else 0
    return second << _NUMBER_BITS | stored.number


def _number(rowid: int) -> int:
    return rowid & ((1 << _NUMBER_BITS) - 1)

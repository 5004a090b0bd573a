"""The search index. What a person types is only ever words, never query syntax."""

import re
from collections.abc import Iterable
from itertools import islice
from sqlite3 import Connection

from unbraid.store import channels
from unbraid.store.clock import UNDATED_BELOW
from unbraid.store.messages import Stored, to_stored

# Removing an entry needs the very text that was indexed, so change this with how that is made.
VERSION = "1"

# Scripts without spaces are indexed a character at a time, and searched as phrases.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_TERM = re.compile(r'"([^"]*)"|([^\s"]+)')
_MOST_TERMS = 32
# Ranking costs about a microsecond a match, so past this many only the newest are ranked.
_MOST_RANKED = 10_000
# An entry's rowid is the message's second, then its number. FTS5 walks rowids in order, so the
# newest matches come first at no cost, in whatever order the messages arrived.
_NUMBER_BITS = 29
_LAST_SECOND = 2**34 - 1

Entry = tuple[int, str, str, str]


def entries(channel: int, messages: Iterable[Stored]) -> list[Entry]:
    """What the index has, or is to have, for these messages as they now are."""
    label = f"c{channel}"
    return [
        (_rowid(stored), _spaced(stored.message.text), _spaced(stored.message.author), label)
        for stored in messages
        if not stored.message.system
    ]


def add(connection: Connection, new: list[Entry]) -> None:
    if new:
        # Sorted, because FTS5 writes out what it has gathered whenever a rowid goes down.
        query = "INSERT INTO search (rowid, text, author, channel) VALUES (?, ?, ?, ?)"
        connection.executemany(query, sorted(new))
        # A few pages each time. FTS5's own merging saves its work up, and stalls one line in 64.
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
    connection: Connection, text: str, channel: int | None, limit: int, offset: int
) -> list[int]:
    """The numbers of the messages that have every word and "quoted phrase", newest first."""
    terms = _quoted(phrase or word for phrase, word in _TERM.findall(text))
    if not terms:
        return []
    query = f"{{text author}}: ({' '.join(terms)})"
    if channel is not None:
        query += f" AND channel: c{channel}"
    return list(map(_number, _newest(connection, query, limit, offset)))


def best(connection: Connection, words: Iterable[str], limit: int) -> list[int]:
    """The numbers of the messages that have any of the words, best first by BM25."""
    terms = _quoted(words)
    if not terms:
        return []
    rare = [term for term in terms if not _newest(connection, term, 1, _MOST_RANKED)]
    query = f"text: ({' OR '.join(rare or terms[:3])})"
    oldest = _newest(connection, query, 1, 3 * _MOST_RANKED) or [0]
    rows = connection.execute(
        "SELECT rowid FROM search WHERE search MATCH ? AND rowid > ? ORDER BY bm25(search) LIMIT ?",
        (query, oldest[0], limit),
    )
    return [_number(rowid) for (rowid,) in rows]


def _newest(connection: Connection, query: str, limit: int, offset: int) -> list[int]:
    rows = connection.execute(
        "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid DESC LIMIT ? OFFSET ?",
        (query, limit, offset),
    )
    return [rowid for (rowid,) in rows]


def _quoted(terms: Iterable[str]) -> list[str]:
    phrases = (re.sub(r'["\0]', " ", _spaced(term)) for term in dict.fromkeys(terms))
    with_words = (phrase for phrase in phrases if any(map(str.isalnum, phrase)))
    return [f'"{phrase}"' for phrase in islice(with_words, _MOST_TERMS)]


def _rowid(stored: Stored) -> int:
    # An undated log's clocks can change, and a rowid must not.
    second = min(int(stored.clock), _LAST_SECOND) if stored.clock >= UNDATED_BELOW else 0
    return second << _NUMBER_BITS | stored.number


def _number(rowid: int) -> int:
    return rowid & ((1 << _NUMBER_BITS) - 1)


def _spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", text)

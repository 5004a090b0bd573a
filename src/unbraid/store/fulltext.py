"""The search index. What a person types is only ever words, never query syntax."""

import re
from collections.abc import Iterable
from itertools import islice
from sqlite3 import Connection

from unbraid.store.tables import ChannelTable, Stored

# Scripts without spaces are indexed a character at a time, and searched as phrases. Removing an
# entry needs the text that was indexed, so changing this needs a schema step that indexes anew.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_TERM = re.compile(r'"([^"]*)"|([^\s"]+)')
_MOST_TERMS = 32
# Ranking costs about a microsecond a match, so past this many only the newest are ranked.
_MOST_RANKED = 10_000


def add(table: ChannelTable, messages: Iterable[Stored]) -> None:
    added = table.connection.executemany(
        "INSERT INTO search (rowid, text, author, channel) VALUES (?, ?, ?, ?)",
        _entries(table, messages),
    )
    # A few pages each time. FTS5's own merging saves its work up, and stalls one line in 64.
    pages = 2 + added.rowcount // 16
    table.connection.execute("INSERT INTO search (search, rank) VALUES ('merge', ?)", [pages])


def remove(table: ChannelTable, messages: Iterable[Stored]) -> None:
    table.connection.executemany(
        "INSERT INTO search (search, rowid, text, author, channel) VALUES ('delete', ?, ?, ?, ?)",
        _entries(table, messages),
    )


def purge(connection: Connection) -> None:
    """Drop the words of removed entries, which FTS5 otherwise keeps until it merges."""
    connection.execute("INSERT INTO search (search) VALUES ('optimize')")


def newest(
    connection: Connection, text: str, channel: int | None, limit: int, offset: int
) -> list[int]:
    """The `seq` of the messages that have every word and "quoted phrase", newest first."""
    terms = _quoted(phrase or word for phrase, word in _TERM.findall(text))
    if not terms:
        return []
    query = f"{{text author}}: ({' '.join(terms)})"
    if channel is not None:
        query += f" AND channel: c{channel}"
    return _newest(connection, query, limit, offset)


def best(connection: Connection, words: Iterable[str], limit: int) -> list[int]:
    """The `seq` of the messages that have any of the words, best first by BM25."""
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
    return [seq for (seq,) in rows]


def _newest(connection: Connection, query: str, limit: int, offset: int) -> list[int]:
    rows = connection.execute(
        "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid DESC LIMIT ? OFFSET ?",
        (query, limit, offset),
    )
    return [seq for (seq,) in rows]


def _quoted(terms: Iterable[str]) -> list[str]:
    phrases = (re.sub(r'["\0]', " ", _spaced(term)) for term in dict.fromkeys(terms))
    with_words = (phrase for phrase in phrases if any(map(str.isalnum, phrase)))
    return [f'"{phrase}"' for phrase in islice(with_words, _MOST_TERMS)]


def _entries(table: ChannelTable, messages: Iterable[Stored]) -> list[tuple[int, str, str, str]]:
    channel = f"c{table.number}"
    return [
        (stored.seq, _spaced(stored.message.text), _spaced(stored.message.author), channel)
        for stored in messages
        if not stored.message.system
    ]


def _spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", text)

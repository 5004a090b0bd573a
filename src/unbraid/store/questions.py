"""The entries that `ask` and `faq` search, kept beside the conversations that they come from."""

from collections import defaultdict
from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple

from unbraid.chat import Message
from unbraid.chat.timeline import position_of
from unbraid.search.entries import NO_ANSWER, Asked, Entry, entries
from unbraid.search.terms import MESSAGES_READ, from_question
from unbraid.store import channels
from unbraid.store.messages import ChannelTable, select_among
from unbraid.triage.standing import Standing

_COLUMNS = ", ".join(Entry._fields)
_NEXT_STAMP = "stamp = (SELECT max(stamp) + 1 FROM questions)"
# The row stays, empty, to tell every process that has the entry in memory to drop it.
_EMPTY = f"""UPDATE questions SET {_NEXT_STAMP}, asked_at = 0, tiebreak = 0, asker = 0,
    worth = 0, magnitude = 0, question_terms = 0, terms = x'', counts = x'', meaning = x''"""

TABLES = f"""
    CREATE TABLE questions (  -- See `Entry` in search/entries.py.
        stamp          INTEGER PRIMARY KEY AUTOINCREMENT,  -- It goes up whenever the row changes.
        key            INTEGER NOT NULL UNIQUE,
        channel        INTEGER NOT NULL,
        asked_at       REAL NOT NULL,
        tiebreak       INTEGER NOT NULL,
        asker          INTEGER NOT NULL,
        worth          REAL NOT NULL,
        magnitude      REAL NOT NULL,
        question_terms INTEGER NOT NULL,
        terms          BLOB NOT NULL,
        counts         BLOB NOT NULL,
        meaning        BLOB NOT NULL
    );
    CREATE TRIGGER questions_delete AFTER DELETE ON conversations BEGIN
        {_EMPTY} WHERE key = old.key;
    END;
    CREATE TRIGGER questions_move AFTER UPDATE OF channel ON conversations BEGIN
        UPDATE questions SET {_NEXT_STAMP}, channel = new.channel WHERE key = old.key;
    END;
"""


class Changed(NamedTuple):
    """A conversation whose standing has just been saved."""

    channel: int
    thread: str
    standing: Standing
    messages: list[Message] | None  # All of them, if they are at hand.


def update(connection: Connection, changed: Iterable[Changed]) -> None:
    by_channel = defaultdict(list)
    for each in changed:
        by_channel[each.channel].append(each)
    for number, its in by_channel.items():
        table = channels.numbered(connection, number)
        query = """SELECT thread, key, stamp FROM conversations LEFT JOIN questions USING (key)
            WHERE conversations.channel = ? AND thread IN ({})"""
        found = list(select_among(connection, query, (each.thread for each in its), number))
        keys = {thread: key for thread, key, _ in found}
        new = list(entries(_asked(table, keys[c.thread], c) for c in its if c.standing.question))
        gone = {key for _, key, stamp in found if stamp} - {entry.key for entry in new}
        connection.executemany(f"{_EMPTY} WHERE key = ?", ([key] for key in gone))
        marks = ", ".join("?" * len(Entry._fields))
        connection.executemany(f"REPLACE INTO questions ({_COLUMNS}) VALUES ({marks})", new)


def changed_since(connection: Connection, stamp: int) -> tuple[list[Entry], int]:
    """The entries that have changed since a stamp, and the newest stamp."""
    [newest] = connection.execute("SELECT coalesce(max(stamp), 0) FROM questions").fetchone()
    rows = connection.execute(f"SELECT {_COLUMNS} FROM questions WHERE stamp > ?", [stamp])
    return rows.fetchall(), newest


def _asked(table: ChannelTable, key: int, changed: Changed) -> Asked:
    standing, messages = changed.standing, changed.messages
    assert standing.question is not None
    if messages is None:
        instant, rank = position_of(table.get(standing.question))
        onwards = table.thread(changed.thread, after=(instant, rank - 1), limit=MESSAGES_READ)
        messages = [stored.message for stored in onwards]
        if standing.answer is not None and all(m.id != standing.answer for m in messages):
            messages.append(table.get(standing.answer).message)
    confidence = NO_ANSWER if standing.answer is None else standing.answer_confidence
    searched = from_question(messages, standing.question, standing.answer)
    return Asked(key, table.number, searched, confidence)

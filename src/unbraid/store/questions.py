"""The entries that `ask` and `faq` search, kept beside the conversations that they come from."""

from collections import defaultdict
from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple

from unbraid.chat import Message
from unbraid.chat.timeline import position_of
from unbraid.search.entries import Asked, Entry, asked_in, entries
from unbraid.search.terms import MESSAGES_READ
from unbraid.store import channels
from unbraid.store.messages import ChannelTable, select_among
from unbraid.triage.requests import Request
from unbraid.triage.standing import Standing

_COLUMNS = ", ".join(Entry._fields)
_MOVED = ", ".join("new.channel" if name == "channel" else name for name in Entry._fields)

TABLES = f"""
    -- See `Entry` in search/entries.py. A conversation's rows are always replaced together. One
    -- that is gone leaves a row with only its key, which tells other processes to drop it too.
    CREATE TABLE questions (
        stamp          INTEGER PRIMARY KEY AUTOINCREMENT,
        key            INTEGER NOT NULL,
        number         INTEGER,
        channel        INTEGER,
        asked_at       REAL,
        tiebreak       INTEGER,
        asker          INTEGER,
        worth          REAL,
        magnitude      REAL,
        question_terms INTEGER,
        terms          BLOB,
        counts         BLOB,
        meaning        BLOB
    );
    CREATE INDEX questions_by_key ON questions (key);
    CREATE TRIGGER questions_delete AFTER DELETE ON conversations
    WHEN EXISTS (SELECT 1 FROM questions WHERE key = old.key) BEGIN
        DELETE FROM questions WHERE key = old.key;
        INSERT INTO questions (key) VALUES (old.key);
    END;
    CREATE TRIGGER questions_move AFTER UPDATE OF channel ON conversations
    WHEN new.channel != old.channel BEGIN
        INSERT INTO questions ({_COLUMNS}) SELECT {_MOVED} FROM questions WHERE key = old.key;
        DELETE FROM questions WHERE key = old.key AND channel IS NOT new.channel;
    END;
"""


class Changed(NamedTuple):
    """A conversation whose standing has just been saved."""

    channel: int
    thread: str
    standing: Standing
    messages: list[Message] | None  # All of them, if they are at hand.


def update(connection: Connection, changed: Iterable[Changed]) -> None:
    by_channel: defaultdict[int, dict[str, Changed]] = defaultdict(dict)
    for each in changed:
        by_channel[each.channel][each.thread] = each
    asked: list[Asked] = []
    outdated = set()
    query = """SELECT thread, key, EXISTS (SELECT 1 FROM questions WHERE key = conversations.key)
        FROM conversations WHERE channel = ? AND thread IN ({})"""
    for number, by_thread in by_channel.items():
        table = channels.numbered(connection, number)
        for thread, key, is_indexed in list(select_among(connection, query, by_thread, number)):
            _, _, standing, messages = by_thread[thread]
            if is_indexed:
                outdated.add(key)
            if standing.asked:
                messages = messages or _searched(table, thread, standing.requests)
                asked += asked_in(key, number, standing.requests, messages)
    new = list(entries(asked))
    gone = outdated - {entry.key for entry in new}
    marks = ", ".join("?" * len(Entry._fields))
    connection.executemany("DELETE FROM questions WHERE key = ?", zip(outdated))
    connection.executemany("INSERT INTO questions (key) VALUES (?)", zip(gone))
    connection.executemany(f"INSERT INTO questions ({_COLUMNS}) VALUES ({marks})", new)


def changed_since(connection: Connection, stamp: int) -> tuple[list[Entry], int]:
    """The entries that have changed since a stamp, and the newest stamp."""
    [newest] = connection.execute("SELECT coalesce(max(stamp), 0) FROM questions").fetchone()
    rows = connection.execute(f"SELECT {_COLUMNS} FROM questions WHERE stamp > ?", [stamp])
    return rows.fetchall(), newest


def _searched(table: ChannelTable, thread: str, requests: list[Request]) -> list[Message]:
    """Of a long conversation, only each question, what follows it, and its answer."""
    found = table.having("id", {request.answer for request in requests} - {None})
    for instant, rank in map(position_of, table.having("id", {r.question for r in requests})):
        found += table.thread(thread, after=(instant, rank - 1), limit=MESSAGES_READ)
    distinct = {stored.number: stored for stored in found}.values()
    return [stored.message for stored in sorted(distinct, key=position_of)]

"""The tables that `watch` keeps beside the chat, and how a person is forgotten in them."""

import re
from sqlite3 import Connection

TABLES = """
    CREATE TABLE sources (  -- The health of each source of the latest `watch`.
        name        TEXT NOT NULL,
        state       TEXT NOT NULL,
        detail      TEXT NOT NULL,
        since       REAL NOT NULL,
        problems    TEXT NOT NULL,  -- A JSON list.
        app         TEXT NOT NULL,
        channels    TEXT NOT NULL,  -- A JSON list of the source's ids.
        reply_limit INTEGER         -- In characters, or NULL where it may not post.
    );

    CREATE TABLE replies (  -- What people have sent from the inbox.
        key     TEXT PRIMARY KEY,
        channel INTEGER NOT NULL REFERENCES channels,
        message INTEGER NOT NULL,  -- The one that it answers.
        text    TEXT,              -- Until it is posted.
        words   TEXT NOT NULL,     -- A digest of that.
        who     TEXT NOT NULL,
        time    REAL NOT NULL,
        state   TEXT NOT NULL,
        error   TEXT NOT NULL,
        tried   REAL,              -- When an attempt began that may have posted it.
        id      TEXT               -- Of the message that it became.
    );
    CREATE INDEX replies_by_state ON replies (state);

    CREATE TABLE alerts (  -- Messages that came live, and the alerts sent for their conversations.
        message INTEGER PRIMARY KEY,
        heard   REAL,  -- When it came, for as long as its conversation is under watch.
        urgent  INTEGER NOT NULL DEFAULT 0,
        overdue INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX alerts_under_watch ON alerts (heard) WHERE heard IS NOT NULL;

    CREATE TABLE relations (  -- The ids of Matrix's edits and reactions, and of what they change.
        id     TEXT PRIMARY KEY,
        target TEXT NOT NULL
    ) WITHOUT ROWID;
"""


def forget(connection: Connection, names_them: re.Pattern[str]) -> None:
    """Run it once the person's messages are erased."""
    unsent = "text IS NOT NULL AND message NOT IN (SELECT number FROM messages)"
    connection.execute(f"DELETE FROM replies WHERE {unsent}")
    for table, columns in (
        ("replies", ("who", "error")),
        ("sources", ("name", "detail", "problems")),
    ):
        for column in columns:
            rows = connection.execute(f"SELECT rowid, {column} FROM {table}").fetchall()
            connection.executemany(
                f"UPDATE {table} SET {column} = ? WHERE rowid = ?",
                [(names_them.sub("withheld", text), row) for row, text in rows if text],
            )

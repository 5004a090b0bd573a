"""The store's tables: facts from the sources, people's decisions, and what is derived from both."""

import sqlite3

from unbraid.store import questions, watching

FORMAT = 2  # A store's `user_version`. `migrations.py` brings the earlier ones up to it.

_FACTS = """
    CREATE TABLE store (
        revision INTEGER NOT NULL,  -- Goes up with every write.
        settings TEXT NOT NULL,     -- Triage settings, as JSON.
        clock    REAL,              -- The newest dated message's clock,
        arrived  REAL               -- and when it was stored.
    );
    INSERT INTO store VALUES (0, '{}', NULL, NULL);

    CREATE TABLE channels (
        number      INTEGER PRIMARY KEY AUTOINCREMENT,
        name        TEXT NOT NULL,     -- Only a label, which no other channel has.
        app         TEXT NOT NULL,
        source_id   TEXT,
        own_name    TEXT NOT NULL,
        plain_name  TEXT NOT NULL,     -- Its own name, however a person types it.
        workspace   TEXT NOT NULL,
        home        TEXT NOT NULL,
        visibility  TEXT NOT NULL,
        folder      TEXT,              -- A digest of its files' folder, or empty if unknown.
        keeps_order INTEGER NOT NULL,
        as_of       REAL NOT NULL DEFAULT 0,     -- The time of the export that said all this.
        messages    INTEGER NOT NULL DEFAULT 0,
        revision    INTEGER NOT NULL DEFAULT 0,  -- Goes up when its messages change.
        placed_by   TEXT NOT NULL DEFAULT ''     -- The model that its places come from.
    );
    CREATE INDEX channels_by_name ON channels (name);
    CREATE INDEX channels_by_plain_name ON channels (plain_name);
    CREATE INDEX channels_by_id ON channels (source_id);

    CREATE TABLE messages (
        number     INTEGER PRIMARY KEY AUTOINCREMENT,  -- In order of arrival, and never reused.
        channel    INTEGER NOT NULL REFERENCES channels,
        instant    INTEGER NOT NULL,  -- With `rank`, its position. See chat/timeline.py.
        rank       INTEGER NOT NULL,
        clock      REAL NOT NULL,     -- Seconds, which run on past midnight in an undated log.
        as_of      REAL NOT NULL,     -- The time of the export that this version came from.
        id         TEXT NOT NULL,
        numbered   INTEGER NOT NULL,  -- The id is not the source's, so it identifies nothing.
        author     TEXT NOT NULL,
        person     TEXT,              -- The source's id for the author,
        aliases    TEXT,              -- and their other names, one a line.
        time       TEXT,
        edited     TEXT,
        system     INTEGER NOT NULL,
        bot        INTEGER NOT NULL,
        solved     INTEGER NOT NULL,
        reply_to   TEXT,
        topic      TEXT,
        section    TEXT,
        thread     TEXT NOT NULL,     -- Derived, like the next two: its place.
        parent     TEXT,
        confidence REAL,
        reactions  TEXT,
        url        TEXT,
        text       TEXT NOT NULL
    );
    CREATE UNIQUE INDEX messages_by_id ON messages (channel, id);
    CREATE INDEX messages_in_order ON messages (channel, instant, rank);
    CREATE INDEX messages_by_thread ON messages (channel, thread, instant, rank);
    CREATE INDEX messages_by_reply ON messages (channel, reply_to, instant, rank)
        WHERE reply_to IS NOT NULL;
    CREATE INDEX messages_by_topic ON messages (channel, topic, instant, rank)
        WHERE topic IS NOT NULL;
    CREATE INDEX messages_by_section ON messages (channel, section, instant, rank)
        WHERE section IS NOT NULL;

    CREATE TABLE bookmarks (  -- How far each live source has been read.
        source   TEXT PRIMARY KEY,  -- A digest, since a path can hold a person's name.
        position TEXT NOT NULL
    );
"""

_DECISIONS = """
    CREATE TABLE holds (  -- Messages that a person's decision keeps where they are.
        message   INTEGER PRIMARY KEY REFERENCES messages,
        parent    INTEGER REFERENCES messages,
        corrected INTEGER NOT NULL,  -- Only a correction is a label. A done mark holds too.
        closed    INTEGER NOT NULL,
        accepted  INTEGER NOT NULL,
        reopened  INTEGER NOT NULL,
        newest    INTEGER NOT NULL   -- Messages up to this number were there, and left outside.
    );

    CREATE TABLE actions (  -- What people did, for undo.
        number   INTEGER PRIMARY KEY AUTOINCREMENT,
        kind     TEXT NOT NULL,
        channel  INTEGER NOT NULL REFERENCES channels,
        message  INTEGER NOT NULL,
        who      TEXT NOT NULL,
        time     REAL,
        undone   INTEGER NOT NULL DEFAULT 0,
        snapshot TEXT NOT NULL,  -- JSON: the places and holds that undo, or redo, brings back.
        batch    INTEGER,        -- The first of several actions that are undone together.
        detail   TEXT,           -- An assignee, or a note.
        until    REAL,           -- A snooze ends at this time,
        seen     INTEGER         -- or with a message whose number is higher than this.
    );
    CREATE INDEX actions_by_message ON actions (message);
    CREATE INDEX actions_by_kind ON actions (kind);
    CREATE INDEX actions_by_person ON actions (who);
    CREATE INDEX actions_by_batch ON actions (batch) WHERE batch IS NOT NULL;

    CREATE TABLE drafts (  -- Replies that people have begun.
        number     INTEGER PRIMARY KEY,
        message    INTEGER NOT NULL REFERENCES messages,
        who        TEXT NOT NULL,
        text       TEXT NOT NULL,
        origin     TEXT NOT NULL,
        redactions INTEGER NOT NULL
    );

    CREATE TABLE imports (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        who    TEXT NOT NULL,
        time   REAL NOT NULL,
        added  BLOB NOT NULL  -- JSON: runs of messages, as channel, first and last. See imports.py.
    );

    CREATE TABLE erased (  -- So that reading a file again does not bring a message back.
        channel   INTEGER NOT NULL REFERENCES channels,
        id        TEXT,
        numbered  INTEGER NOT NULL,
        time      TEXT,
        checksum  INTEGER,
        forgotten INTEGER NOT NULL
    );
    CREATE INDEX erased_by_id ON erased (channel, id);
    CREATE INDEX erased_by_time ON erased (channel, time);

    CREATE TABLE forgotten (  -- Digests of people and of the labels that gave them away.
        digest     TEXT PRIMARY KEY,
        chat_clock REAL NOT NULL,  -- When: by the store's clock,
        wall_clock REAL NOT NULL   -- and by the machine's.
    ) WITHOUT ROWID;
"""

_DERIVED = """
    CREATE TABLE versions (  -- Of the code that each derived table comes from.
        name    TEXT PRIMARY KEY,
        version TEXT NOT NULL
    ) WITHOUT ROWID;

    CREATE TABLE conversations (  -- Those that have a person's message.
        key         INTEGER PRIMARY KEY AUTOINCREMENT,  -- It outlives the first message.
        channel     INTEGER NOT NULL REFERENCES channels,
        thread      TEXT NOT NULL,
        size        INTEGER NOT NULL,
        state       TEXT NOT NULL,
        day         INTEGER NOT NULL,
        started     REAL NOT NULL,
        asked       INTEGER NOT NULL,  -- It has a question, whatever its state.
        answerer    TEXT,              -- Who gave its best answer, as in `Message.who`.
        points      REAL NOT NULL,
        owed_since  REAL,
        last        REAL NOT NULL,
        first_reply REAL,
        standing    BLOB NOT NULL,
        checkpoint  BLOB,  -- In a long one: its standing a little before the end, to resume from.
        UNIQUE (channel, thread)
    );
    CREATE INDEX conversations_by_last ON conversations (last, channel, state);
    CREATE INDEX conversations_open ON conversations (last, channel, state, points, owed_since)
        WHERE state IN ('unanswered', 'waiting');
    CREATE INDEX conversations_by_start  -- All that a report counts.
        ON conversations (started, channel, last, size, state, asked, first_reply, answerer);
    CREATE INDEX conversations_by_reply ON conversations (first_reply, channel)
        WHERE first_reply IS NOT NULL;

    CREATE TABLE tally (  -- How many conversations began each day, by state.
        channel       INTEGER NOT NULL REFERENCES channels,
        day           INTEGER NOT NULL,
        state         TEXT NOT NULL,
        conversations INTEGER NOT NULL,
        PRIMARY KEY (channel, day, state)
    ) WITHOUT ROWID;
    CREATE TRIGGER tally_insert AFTER INSERT ON conversations BEGIN
        INSERT INTO tally VALUES (new.channel, new.day, new.state, 1)
            ON CONFLICT DO UPDATE SET conversations = conversations + 1;
    END;
    CREATE TRIGGER tally_delete AFTER DELETE ON conversations BEGIN
        UPDATE tally SET conversations = conversations - 1
            WHERE (channel, day, state) = (old.channel, old.day, old.state);
    END;
    CREATE TRIGGER tally_update AFTER UPDATE OF channel, day, state ON conversations BEGIN
        UPDATE tally SET conversations = conversations - 1
            WHERE (channel, day, state) = (old.channel, old.day, old.state);
        INSERT INTO tally VALUES (new.channel, new.day, new.state, 1)
            ON CONFLICT DO UPDATE SET conversations = conversations + 1;
    END;

    CREATE TABLE activity (  -- How many messages each quarter of an hour has, without events.
        quarter  INTEGER NOT NULL,
        channel  INTEGER NOT NULL,
        messages INTEGER NOT NULL,
        PRIMARY KEY (quarter, channel)
    ) WITHOUT ROWID;
    CREATE TRIGGER activity_insert AFTER INSERT ON messages WHEN NOT new.system BEGIN
        INSERT INTO activity VALUES (CAST(new.clock / 900 AS INTEGER), new.channel, 1)
            ON CONFLICT DO UPDATE SET messages = messages + 1;
    END;
    CREATE TRIGGER activity_delete AFTER DELETE ON messages WHEN NOT old.system BEGIN
        UPDATE activity SET messages = messages - 1
            WHERE (quarter, channel) = (CAST(old.clock / 900 AS INTEGER), old.channel);
    END;
    CREATE TRIGGER activity_update AFTER UPDATE OF channel, clock, system ON messages BEGIN
        UPDATE activity SET messages = messages - (NOT old.system)
            WHERE (quarter, channel) = (CAST(old.clock / 900 AS INTEGER), old.channel);
        INSERT INTO activity VALUES (CAST(new.clock / 900 AS INTEGER), new.channel, NOT new.system)
            ON CONFLICT DO UPDATE SET messages = messages + (NOT new.system);
    END;

    CREATE VIRTUAL TABLE search USING fts5 (  -- It is given stems. See fulltext.py.
        text, author, channel, content = '', columnsize = 0, tokenize = 'ascii'
    );
    INSERT INTO search (search, rank) VALUES ('automerge', 0);
"""


def create_tables(connection: sqlite3.Connection) -> None:
    # One statement at a time, because `executescript` would end the transaction.
    statement = ""
    for line in (_FACTS + _DECISIONS + _DERIVED + questions.TABLES + watching.TABLES).splitlines(
        keepends=True
    ):
        statement += line
        if sqlite3.complete_statement(statement):
            connection.execute(statement)
            statement = ""

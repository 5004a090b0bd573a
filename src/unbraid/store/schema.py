"""The store's tables. Released steps never change: a new version of the format adds a step."""

APPLICATION_ID = int.from_bytes(b"unbr")

_FIRST_RELEASE = """
    CREATE TABLE store (
        revision INTEGER NOT NULL,  -- Goes up with every write.
        settings TEXT NOT NULL,     -- Triage settings, as JSON.
        rules    TEXT NOT NULL,     -- The triage rules that `threads` and `tally` come from.
        clock    REAL,              -- The newest dated message's clock,
        arrived  REAL               -- and when it was stored.
    );
    INSERT INTO store VALUES (0, '{}', '', NULL, NULL);

    CREATE TABLE channels (
        number   INTEGER PRIMARY KEY,
        name     TEXT NOT NULL UNIQUE,
        messages INTEGER NOT NULL DEFAULT 0,
        revision INTEGER NOT NULL DEFAULT 0,  -- Goes up when its messages change.
        time     TEXT,                        -- The last time that a message gave,
        clock    REAL NOT NULL DEFAULT 0,     -- and the last message's clock.
        shuffled INTEGER NOT NULL DEFAULT 0   -- Whether a message arrived after a later one.
    );

    CREATE TABLE messages (
        seq        INTEGER PRIMARY KEY,  -- The order of arrival.
        channel    INTEGER NOT NULL REFERENCES channels,
        id         TEXT NOT NULL,
        author     TEXT NOT NULL,
        time       TEXT,
        clock      REAL NOT NULL,        -- Seconds, which run on past midnight in an undated log.
        system     INTEGER NOT NULL,
        bot        INTEGER NOT NULL,
        thread     TEXT NOT NULL,
        parent     TEXT,
        confidence REAL,
        held       INTEGER NOT NULL DEFAULT 0,  -- By a person: 1 marked done, 2 corrected.
        closed     INTEGER NOT NULL DEFAULT 0,
        accepted   INTEGER NOT NULL DEFAULT 0,
        edited     INTEGER NOT NULL DEFAULT 0,
        reply_to   TEXT,
        topic      TEXT,
        section    TEXT,
        url        TEXT,
        text       TEXT NOT NULL
    );
    CREATE UNIQUE INDEX messages_by_id ON messages (channel, id);
    CREATE INDEX messages_by_channel ON messages (channel);
    CREATE INDEX messages_by_thread ON messages (channel, thread);
    CREATE INDEX messages_by_reply ON messages (channel, reply_to) WHERE reply_to IS NOT NULL;
    CREATE INDEX messages_by_topic ON messages (channel, topic) WHERE topic IS NOT NULL;
    CREATE INDEX messages_by_section ON messages (channel, section) WHERE section IS NOT NULL;

    CREATE VIRTUAL TABLE search USING fts5 (
        text, author, channel, content = '', tokenize = 'porter unicode61 remove_diacritics 2'
    );
    INSERT INTO search (search, rank) VALUES ('automerge', 0);

    CREATE TABLE erased (  -- So that reading a file again does not bring a message back.
        channel   INTEGER NOT NULL REFERENCES channels,
        id        TEXT NOT NULL,
        time      TEXT,
        forgotten INTEGER NOT NULL,
        PRIMARY KEY (channel, id)
    ) WITHOUT ROWID;

    CREATE TABLE corrections (
        number  INTEGER PRIMARY KEY,
        kind    TEXT NOT NULL,
        channel INTEGER NOT NULL REFERENCES channels,
        message TEXT NOT NULL,
        before  TEXT NOT NULL  -- JSON: where each message was, for undo.
    );

    CREATE TABLE bookmarks (  -- How far each watched file has been read.
        source   TEXT PRIMARY KEY,
        position TEXT NOT NULL
    );

    CREATE TABLE threads (  -- Derived: the conversations that have a person's message.
        channel     INTEGER NOT NULL REFERENCES channels,
        id          TEXT NOT NULL,
        state       TEXT NOT NULL,
        day         INTEGER NOT NULL,
        points      REAL NOT NULL,
        owed_since  REAL,
        last        REAL NOT NULL,
        first_reply REAL,
        standing    BLOB NOT NULL,
        UNIQUE (channel, id)
    );
    CREATE INDEX threads_by_last ON threads (last, channel, state);
    CREATE INDEX threads_open ON threads (last, channel, state, points, owed_since)
        WHERE points > 0;
    CREATE INDEX threads_by_reply ON threads (first_reply, channel) WHERE first_reply IS NOT NULL;

    CREATE TABLE tally (  -- Derived: how many conversations began each day, by state.
        channel INTEGER NOT NULL REFERENCES channels,
        day     INTEGER NOT NULL,
        state   TEXT NOT NULL,
        threads INTEGER NOT NULL,
        PRIMARY KEY (channel, day, state)
    ) WITHOUT ROWID;
"""

# A store's `user_version` is the number of steps that it has taken.
STEPS = (_FIRST_RELEASE,)

"""The replies that people send. Each is kept here first, and `watch` then posts it."""

import time
from dataclasses import asdict, dataclass
from enum import StrEnum
from sqlite3 import Connection
from typing import Any

from unbraid.errors import UnbraidError
from unbraid.store import channels
from unbraid.store.channels import digest
from unbraid.store.database import Database

# After this long its writer has moved on, and would be surprised to see it posted.
SECONDS_TO_SEND = 3600
# The same words to the same message within this time are one click, even from two tabs.
_SECONDS_OF_A_DOUBLE_CLICK = 60
_LONGEST_KEY = 200

NEVER_POSTED = "It was not posted, because the service could not be reached for an hour."
MAYBE_POSTED = "It may have been posted. Look in the channel before you send it again."


class RepliesOff(UnbraidError):
    """Nothing can be posted to this channel."""


class ReplyState(StrEnum):
    SENDING = "sending"
    SENT = "sent"
    FAILED = "failed"  # It was certainly not posted.
    UNSURE = "unsure"


@dataclass(frozen=True, slots=True)
class Reply:
    key: str
    channel: str
    to: str | None  # The id of the message that it answers, unless that has been deleted.
    text: str
    who: str
    time: float
    state: ReplyState
    error: str
    id: str | None  # Of the message that it became.
    tried: float | None  # When an attempt began that may have posted it.

    def to_dict(self) -> dict[str, Any]:
        row = asdict(self) | {"state": self.state.value}
        del row["tried"]
        return row


def select(connection: Connection, condition: str, *values: Any) -> list[Reply]:
    """Oldest first. `condition` is SQL, which can name `replies`, `channels` and `target`."""
    query = f"""
        SELECT key, channels.name, target.id, coalesce(replies.text, posted.text, ''), who,
               replies.time, state, error, replies.id, tried
        FROM replies
        JOIN channels ON channels.number = replies.channel
        LEFT JOIN messages AS target ON target.number = replies.message
        LEFT JOIN messages AS posted ON (posted.channel, posted.id) = (replies.channel, replies.id)
        WHERE {condition} ORDER BY replies.time
    """
    replies = []
    for key, channel, to, text, who, at, state, error, id, tried in connection.execute(
        query, values
    ):
        if state == ReplyState.SENDING and time.time() - at > SECONDS_TO_SEND:
            state, error = ("unsure", MAYBE_POSTED) if tried else ("failed", NEVER_POSTED)
        replies.append(Reply(key, channel, to, text, who, at, ReplyState(state), error, id, tried))
    return replies


def with_key(connection: Connection, key: str) -> Reply | None:
    return next(iter(select(connection, "key = ?", key)), None)


def unsent(database: Database, channel: str | None, thread: str | None) -> list[Reply]:
    with database.reading() as connection:
        chosen = "(?1 IS NULL OR channels.name = ?1) AND (?2 IS NULL OR target.thread = ?2)"
        return select(connection, f"state != 'sent' AND {chosen}", channel, thread)


def enqueue(
    database: Database, channel: str, id: str, text: str, *, key: str, who: str, limit: int | None
) -> Reply:
    """Keep a reply to be posted, unless it is one that is kept already."""
    text = text.replace("\r\n", "\n").strip()
    if not 0 < len(key) <= _LONGEST_KEY:
        raise UnbraidError(f"A reply needs a key of 1 to {_LONGEST_KEY} characters.")
    with database.writing(durable=True) as connection:
        known = with_key(connection, key)
        if known and known.state is not ReplyState.FAILED:
            return known
        table = channels.named(connection, channel)
        target, words = table.get(id).number, digest(text)
        _check(text, channel, limit)
        twin = "message = ? AND words = ? AND state IN ('sending', 'sent') AND replies.time > ?"
        twins = select(connection, twin, target, words, time.time() - _SECONDS_OF_A_DOUBLE_CLICK)
        if twins:
            connection.execute("DELETE FROM replies WHERE key = ?", (key,))
            return twins[0]
        connection.execute(
            "REPLACE INTO replies VALUES (?, ?, ?, ?, ?, ?, ?, 'sending', '', NULL, NULL)",
            (key, table.number, target, text, words, who, time.time()),
        )
        return select(connection, "key = ?", key)[0]


def _check(text: str, channel: str, limit: int | None) -> None:
    if limit is None:
        raise RepliesOff(f'No `unbraid watch` with --allow-replies is following "{channel}".')
    if not text:
        raise UnbraidError("The reply is empty.")
    if len(text) > limit:
        raise UnbraidError(f"The reply has {len(text):,} characters, and {limit:,} is the most.")


def outcome(database: Database, reply: Reply, wait: float) -> Reply:
    """The reply once it is no longer being sent, or as it is after `wait` seconds."""
    deadline = time.monotonic() + wait
    while reply.state is ReplyState.SENDING and time.monotonic() < deadline:
        time.sleep(0.02)
        with database.reading() as connection:
            reply = with_key(connection, reply.key) or reply
    return reply


def discard(database: Database, key: str) -> None:
    with database.writing(durable=True) as connection:
        reply = with_key(connection, key)
        if reply and reply.state is ReplyState.SENDING:
            raise UnbraidError("That reply is being sent, and cannot be taken back.")
        connection.execute("DELETE FROM replies WHERE key = ? AND state != 'sent'", (key,))


def note_attempt(database: Database, reply: Reply, tried: float | None) -> bool:
    """False if the reply has been held back, discarded or replaced since it was read."""
    query = "UPDATE replies SET tried = ? WHERE key = ? AND time = ? AND state = 'sending'"
    with database.writing(durable=True) as connection:
        return bool(connection.execute(query, (tried, reply.key, reply.time)).rowcount)


def note_failure(database: Database, key: str, state: ReplyState, error: str) -> None:
    with database.writing(durable=True) as connection:
        connection.execute(
            "UPDATE replies SET state = ?1, error = ?2, tried = iif(?1 = 'failed', NULL, tried) "
            "WHERE key = ?3 AND state = 'sending'",
            (state.value, error, key),
        )


def note_sent(database: Database, key: str, id: str) -> None:
    """Its text is now a message's, so that deleting the message leaves no copy here."""
    with database.writing(durable=True) as connection:
        connection.execute(
            "UPDATE replies SET state = 'sent', error = '', text = NULL, id = ? WHERE key = ?",
            (id, key),
        )

"""What a team has put on conversations: an assignee, a snooze, notes and drafts.

Each is attached to a message, so it follows that message between conversations. The first three are
stored as actions. The latest assignment and snooze that are not undone apply.
"""

import re
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any, NamedTuple

from unbraid.chat import Message
from unbraid.store.messages import BACKWARDS, IN_ORDER, ChannelTable, Stored, select_among

IS_A_MARK = "kind IN ('assign', 'snooze', 'wake', 'note')"
ERASED = "[erased]"

# Nobody wrote a reply as it reads after an erasure, so it must not be posted like that.
_HELD_BACK = """
    state = iif(state = 'sending', iif(tried IS NULL, 'failed', 'unsure'), state),
    error = iif(state = 'sending', 'It was stopped, because a person in it was erased.', error)
"""
_WALKED_UP_TO = 500  # Messages. For a longer conversation, scanning the actions is quicker.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+")
_WORDS_IN_A_QUOTE = 4
_LETTERS_IN_A_SHORT_QUOTE = 10  # A shorter whole message, such as "thanks", identifies nobody.


class Note(NamedTuple):
    number: int  # Of its action. Undoing that removes it.
    who: str
    time: float
    text: str


@dataclass(frozen=True, slots=True)
class Marks:
    assignee: str | None = None
    snoozed: bool = False
    # When the snooze ends, or ended. None if only a message ends it, or if one has.
    snoozed_until: float | None = None
    notes: tuple[Note, ...] = ()


def of(table: ChannelTable, thread: str, size: int) -> Marks:
    rows = table.connection.execute(
        "SELECT actions.number, kind, who, actions.time, detail, until, seen "
        f"FROM {joined(size)} WHERE messages.channel = ? AND thread = ? AND {IS_A_MARK} "
        "AND NOT undone ORDER BY actions.number",
        (table.number, thread),
    )
    assignee, snooze, notes = None, None, []
    for number, kind, who, at, detail, until, seen in rows:
        if kind == "assign":
            assignee = detail
        elif kind == "note":
            notes.append(Note(number, who, at, detail))
        else:
            snooze = (until, seen) if kind == "snooze" else None
    if snooze is None or last_said(table.connection, table.number, thread) > snooze[1]:
        return Marks(assignee, notes=tuple(notes))
    until = snooze[0]
    return Marks(assignee, until is None or until > time.time(), until, tuple(notes))


def joined(size: int) -> str:
    """SQL that joins actions to their messages, the quicker way for a conversation's size."""
    order = (
        "messages CROSS JOIN actions" if size <= _WALKED_UP_TO else "actions CROSS JOIN messages"
    )
    return f"{order} ON messages.number = actions.message"


def last_said(connection: Connection, channel: int, thread: str) -> int:
    """The number of the last message in a conversation that no bot wrote."""
    query = f"SELECT number FROM messages WHERE channel = ? AND thread = ? AND NOT bot {BACKWARDS}"
    row = connection.execute(f"{query} LIMIT 1", (channel, thread)).fetchone()
    return row[0] if row else 0


def snoozes(
    connection: Connection, in_channels: str, lately: float
) -> tuple[dict[int, str], set[int]]:
    """The snoozed open conversations (key to state), and the keys whose snooze ended lately."""
    asleep, woken, now = {}, set(), time.time()
    rows = _latest(connection, "kind IN ('snooze', 'wake')", in_channels)
    for key, state, channel, thread, kind, _, until, seen in rows:
        if kind == "wake" or state not in ("unanswered", "waiting"):
            continue
        if (until is not None and until < now - lately) or (
            last_said(connection, channel, thread) > seen
        ):
            continue
        if until is None or until > now:
            asleep[key] = state
        else:
            woken.add(key)
    return asleep, woken


def assigned_to(connection: Connection, assignee: str, in_channels: str) -> set[int]:
    wanted = assignee.casefold()
    rows = _latest(connection, "kind = 'assign'", in_channels)
    return {row[0] for row in rows if row[5] and row[5].casefold() == wanted}


def hand_over(table: ChannelTable, leaving: Sequence[Stored]) -> None:
    """Move marks and drafts from messages about to be deleted to others of their conversation."""
    connection = table.connection
    threads = {stored.number: stored.message.thread for stored in leaving}
    for name, only in ("actions", IS_A_MARK), ("drafts", "1"):
        query = f"SELECT DISTINCT message FROM {name} WHERE {only} AND message IN ({{}})"
        for (number,) in list(select_among(connection, query, threads)):
            members = connection.execute(
                f"SELECT number FROM messages WHERE channel = ? AND thread = ? {IN_ORDER}",
                (table.number, threads[number]),
            )
            heir = next((member for (member,) in members if member not in threads), None)
            change = f"UPDATE {name} SET message = {heir}" if heir else f"DELETE FROM {name}"
            connection.execute(f"{change} WHERE {only} AND message = ?", (number,))


def forget(connection: Connection, said: Iterable[Message], names: re.Pattern[str]) -> None:
    """Take a person's name and words out of what the team wrote. They may have been on it."""
    notes = connection.execute("SELECT number, who, detail FROM actions WHERE kind = 'note'")
    drafts = connection.execute("SELECT number, who, text FROM drafts")
    unsent = connection.execute("SELECT rowid, who, text FROM replies WHERE text IS NOT NULL")
    texts = [
        *(("actions SET detail = ?", *row) for row in notes),
        *(("drafts SET redactions = redactions + 1, text = ?", *row) for row in drafts),
        *((f"replies SET {_HELD_BACK}, text = ?", *row) for row in unsent),
    ]
    quotes = _quotes(message.text for message in said if not message.system) if texts else set()
    for change, number, who, text in texts:
        kept = ERASED if who and names.fullmatch(who) else names.sub(ERASED, _without(text, quotes))
        if kept != text:
            connection.execute(f"UPDATE {change} WHERE rowid = ?", (kept, number))
    for name, column, only in (
        ("actions", "who", "1"),
        ("actions", "detail", "kind = 'assign'"),
        ("drafts", "who", "1"),
        ("imports", "who", "1"),
    ):
        people = connection.execute(f"SELECT DISTINCT {column} FROM {name} WHERE {only}")
        connection.executemany(
            f"UPDATE {name} SET {column} = '' WHERE {only} AND {column} = ?",
            [(who,) for (who,) in people if who and names.fullmatch(who)],
        )


def _latest(connection: Connection, kinds: str, in_channels: str) -> list[Any]:
    """For each conversation, the latest action of these kinds that is not undone."""
    rows = connection.execute(
        f"""SELECT key, state, channel, thread, kind, detail, until, seen FROM (
                SELECT messages.channel, thread, kind, detail, until, seen, max(actions.number)
                FROM actions CROSS JOIN messages ON messages.number = actions.message
                WHERE {kinds} AND NOT undone GROUP BY messages.channel, thread
            ) CROSS JOIN conversations USING (channel, thread) WHERE {in_channels}"""
    )
    return rows.fetchall()


def _quotes(texts: Iterable[str]) -> set[tuple[str, ...]]:
    """The word n-grams by which a quotation of these texts is recognised."""
    quotes: set[tuple[str, ...]] = set()
    for text in texts:
        words = [word.casefold() for word in _WORD.findall(text)]
        quotes.update(zip(*(words[i:] for i in range(_WORDS_IN_A_QUOTE)), strict=False))
        if len(words) < _WORDS_IN_A_QUOTE and sum(map(len, words)) >= _LETTERS_IN_A_SHORT_QUOTE:
            quotes.add(tuple(words))
    return quotes


def _without(text: str, quotes: Collection[tuple[str, ...]]) -> str:
    found = list(_WORD.finditer(text))
    words = [word[0].casefold() for word in found]
    runs: list[list[int]] = []  # Of quoted words: the first, and one past the last.
    for start in range(len(words)):
        for end in range(start + 1, min(start + _WORDS_IN_A_QUOTE, len(words)) + 1):
            if tuple(words[start:end]) not in quotes:
                continue
            if runs and start <= runs[-1][1]:
                runs[-1][1] = max(end, runs[-1][1])
            else:
                runs.append([start, end])
    for start, end in reversed(runs):
        text = text[: found[start].start()] + ERASED + text[found[end - 1].end() :]
    return text

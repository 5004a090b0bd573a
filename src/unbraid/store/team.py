"""Sharing the work: who has a conversation, what can wait, and what each person has written."""

import datetime as dt
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from unbraid.errors import UnbraidError
from unbraid.store import channels, clock, conversations, decisions, marks, queue
from unbraid.store.database import Database
from unbraid.store.decisions import Action
from unbraid.store.messages import ChannelTable

MAX_NAME_CHARS = 60
MAX_TEXT_CHARS = 100_000
_LONGEST_SNOOZE = 3653 * 86_400


class Taken(UnbraidError):
    """Someone else has the conversation."""


@dataclass(frozen=True, slots=True)
class KeptDraft:
    text: str
    origin: str  # What it began as: "", "llm" or "llm-cut-off".
    redactions: int  # How often `forget` has taken words out of it.


@dataclass(frozen=True, slots=True)
class _Target:
    table: ChannelTable
    thread: str
    size: int
    anchor: int  # The number of the message that marks attach to: the question, or else the first.

    def mark(self, kind: str, who: str, **columns: object) -> Action:
        number = decisions.record(self.table, kind, self.anchor, who, **columns)
        return decisions.numbered(self.table.connection, number)

    def drafts_of(self, who: str) -> list[tuple[int, str, str, int]]:
        """Oldest first. There are several after a merge."""
        rows = self.table.connection.execute(
            "SELECT drafts.number, drafts.text, origin, redactions "
            "FROM drafts CROSS JOIN messages ON messages.number = message "
            "WHERE who = ? AND channel = ? AND thread = ? ORDER BY drafts.number",
            (who, self.table.number, self.thread),
        )
        return rows.fetchall()


class Team:
    """A store's `team`. A conversation is given by its channel and any of its messages.

    `who` is the person who acts. Whatever returns an `Action` can be undone with `Store.undo`.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def claim(self, channel: str, id: str, *, who: str) -> Action:
        """Assign a conversation to `who`. Raises `Taken` if someone else has it."""
        if not (name := _name(who)):
            raise UnbraidError("Give your name to claim a conversation.")
        with self._changing(channel, id) as target:
            holder = marks.of(target.table, target.thread, target.size).assignee
            if holder and holder.casefold() != name.casefold():
                raise Taken(f"{holder} has this conversation. Assign it to take it over.")
            return target.mark("assign", who, detail=name)

    def assign(self, channel: str, id: str, to: str | None, *, who: str = "") -> Action:
        """Give a conversation to someone, or to nobody."""
        with self._changing(channel, id) as target:
            return target.mark("assign", who, detail=_name(to or "") or None)

    def snooze(
        self,
        channel: str,
        id: str,
        until: dt.datetime | None = None,
        *,
        seen: str | None = None,
        who: str = "",
    ) -> Action:
        """Set a conversation aside until a person writes after `seen`, or else until a time."""
        if until is not None and until.timestamp() <= time.time():
            raise UnbraidError("That time has passed. Choose a later one.")
        if until is not None and until.timestamp() > time.time() + _LONGEST_SNOOZE:
            raise UnbraidError("A snooze can last ten years. Choose an earlier time.")
        with self._changing(channel, id) as target:
            table = target.table
            last = marks.last_said(table.connection, table.number, target.thread)
            if seen is not None and (stored := table.find(seen)):
                last = min(last, stored.number)
            return target.mark("snooze", who, until=until and until.timestamp(), seen=last)

    def wake(self, channel: str, id: str, *, who: str = "") -> Action:
        with self._changing(channel, id) as target:
            return target.mark("wake", who)

    def note(self, channel: str, id: str, text: str, *, who: str = "") -> Action:
        """Leave a note for the team. It is never posted, exported or shown to an LLM."""
        if not text.strip():
            raise UnbraidError("The note is empty.")
        with self._changing(channel, id) as target:
            return target.mark("note", who, detail=_text(text.strip()))

    def draft(self, channel: str, id: str, *, who: str = "") -> KeptDraft | None:
        """The reply that a person has begun."""
        with self._database.reading() as connection:
            return _as_one(_target(channels.named(connection, channel), id).drafts_of(who))

    def keep_draft(
        self, channel: str, id: str, draft: KeptDraft | str | None, *, who: str = ""
    ) -> KeptDraft | None:
        """Save a draft, or delete it with None. Returns the draft that is now stored.

        A `KeptDraft` that was read before a `forget` redacted it is ignored, since saving it would
        bring the erased words back.
        """
        with self._database.writing() as connection:
            target = _target(channels.named(connection, channel), id)
            rows = target.drafts_of(who)
            known = _as_one(rows)
            if isinstance(draft, str):
                draft = KeptDraft(draft, "", known.redactions if known else 0)
            if draft and known and draft.redactions < known.redactions:
                return known
            connection.executemany("DELETE FROM drafts WHERE number = ?", [r[:1] for r in rows])
            if draft:
                connection.execute(
                    "INSERT INTO drafts VALUES (NULL, ?, ?, ?, ?, ?)",
                    (target.anchor, who, _text(draft.text), draft.origin, draft.redactions),
                )
            return draft

    def history(
        self, channel: str | None = None, id: str | None = None, limit: int = 50, offset: int = 0
    ) -> list[Action]:
        """Who did what, latest first: everywhere, in a channel, or in one conversation."""
        with self._database.reading() as connection:
            condition, values = "1", []
            if channel is not None:
                table = channels.named(connection, channel)
                condition, values = "actions.channel = ?", [table.number]
                if id is not None:
                    target = _target(table, id)
                    condition = (
                        f"actions.number IN (SELECT actions.number FROM {marks.joined(target.size)}"
                        " WHERE messages.channel = ? AND thread = ?)"
                    )
                    values = [table.number, target.thread]  # type: ignore[list-item]
            return decisions.actions(connection, condition, *values, limit=limit, offset=offset)

    def count_due(self) -> Counter[str]:
        """How many conversations need a reply in each channel."""
        with self._database.reading() as connection:
            return queue.due_by_channel(connection, clock.now(connection))

    def count_assigned(self, name: str, channel: str | None = None) -> int:
        """How many conversations a person has that are not done."""
        with self._database.reading() as connection:
            table = None if channel is None else channels.find(connection, channel)
            where = "1" if channel is None else f"channel = {table.number if table else 0}"
            return len(marks.assigned_to(connection, name, f"{where} AND state != 'done'"))

    def people(self) -> list[str]:
        """Everyone who has done something, or has been given something to do."""
        with self._database.reading() as connection:
            rows = connection.execute(
                "SELECT DISTINCT who FROM actions "
                "UNION SELECT detail FROM actions WHERE kind = 'assign' AND NOT undone"
            )
            return sorted((name for (name,) in rows if name), key=str.casefold)

    def rename(self, old: str, new: str) -> None:
        """Change a person's name on their actions, assignments, drafts and replies."""
        if not (new := _name(new)):
            raise UnbraidError("The name is empty.")
        with self._database.writing(durable=True) as connection:
            for statement in (
                "actions SET who = ?2 WHERE who = ?1",
                "actions SET detail = ?2 WHERE kind = 'assign' AND detail = ?1",
                "drafts SET who = ?2 WHERE who = ?1",
                "replies SET who = ?2 WHERE who = ?1",
                "imports SET who = ?2 WHERE who = ?1",
            ):
                connection.execute(f"UPDATE {statement}", (old, new))

    @contextmanager
    def _changing(self, channel: str, id: str) -> Iterator[_Target]:
        with self._database.writing(durable=True) as connection:
            yield _target(channels.named(connection, channel), id)


def _target(table: ChannelTable, id: str) -> _Target:
    thread = table.get(id).message.thread
    query = "SELECT size, standing FROM conversations WHERE channel = ? AND thread = ?"
    size, packed = table.connection.execute(query, (table.number, thread)).fetchone() or (1, None)
    question = conversations.unpack(packed).question if packed else None
    return _Target(table, thread, size, table.get(question or thread).number)


def _as_one(drafts: list[tuple[int, str, str, int]]) -> KeptDraft | None:
    if not drafts:
        return None
    _, texts, origins, redactions = zip(*drafts, strict=True)
    return KeptDraft("\n\n".join(filter(None, texts)), max(origins), sum(redactions))


def _name(name: str) -> str:
    if len(name) > MAX_NAME_CHARS:
        raise UnbraidError(f"A name can have {MAX_NAME_CHARS} characters.")
    return " ".join(name.split())


def _text(text: str) -> str:
    if len(text) > MAX_TEXT_CHARS:
        raise UnbraidError(f"A note or a draft can have {MAX_TEXT_CHARS:,} characters.")
    return text

"""Tell a webhook of a conversation that is urgent, or that has waited too long.

Only a message that arrives live puts its conversation under watch. An alert is noted in the store
before it is sent, so that no restart can send it again.
"""

import datetime as dt
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from threading import Event, Thread
from typing import Self

from unbraid.chat import Message, seconds
from unbraid.errors import UnbraidError
from unbraid.inbox.sources import SourceState
from unbraid.live.health import Health
from unbraid.live.service import Unanswered
from unbraid.live.webhook import Alert, Webhook
from unbraid.retrying import Transient, retrying
from unbraid.store import NotFound, Store, channels, conversations
from unbraid.triage import OPEN_STATES
from unbraid.triage.ranking import HOUR

_POLL_SECONDS = 0.25
_SECONDS_AFTER_A_REFUSAL = 300
_SECONDS_TO_FINISH = 3
_SECONDS_BETWEEN_LOOKS_AT_A_SNOOZE = 60
# A bouncer or a pipe can deliver old messages as if they were new.
_SECONDS_FRESH = 15 * 60
_WIDEST_TIME_ZONE = 14 * HOUR
_BEHIND = (SourceState.CONNECTING, SourceState.READING, SourceState.RETRYING)


class _Stopped(Exception):
    pass


class Alerts:
    """A context manager that sends alerts from a background thread."""

    def __init__(self, store: Store, webhook: Webhook, sources: Sequence[Health]) -> None:
        self.health = Health("Alerts")
        self.health.enter(SourceState.LIVE)
        self._store, self._webhook, self._sources = store, webhook, sources
        self._stopping = Event()
        self._thread = Thread(target=self._run, daemon=True, name="alerts")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._thread.join(_SECONDS_TO_FINISH)

    def heard(self, messages: Iterable[Message]) -> None:
        """Put the conversations of these stored messages under watch."""
        is_person = self._store.settings.is_person
        rows = [(time.time(), m.channel, m.id) for m in messages if _is_fresh(m) and is_person(m)]
        if rows:
            with self._store.database.writing() as connection:
                connection.executemany(
                    "INSERT OR IGNORE INTO alerts (message, heard) SELECT messages.number, ? "
                    "FROM channels JOIN messages ON channel = channels.number "
                    "WHERE name = ? AND id = ?",
                    rows,
                )

    def _run(self) -> None:
        seen, due = None, 0.0
        while True:
            is_last_round = self._stopping.wait(_POLL_SECONDS)
            try:
                if (revision := self._store.revision()) != seen or time.time() >= due:
                    seen, due = revision, self._send_what_is_due()
            except _Stopped:
                return
            except (UnbraidError, Transient) as error:
                self._announce(error, _SECONDS_AFTER_A_REFUSAL)
                seen = None
                if self._stopping.wait(_SECONDS_AFTER_A_REFUSAL):
                    return
            if is_last_round:
                return

    def _send_what_is_due(self) -> float:
        """Returns when to look again, unless the store changes before then."""
        with self._store.database.reading() as connection:
            watched: dict[int | None, list[tuple[int, float]]] = defaultdict(list)
            for key, number, heard in connection.execute(
                "SELECT key, message, heard FROM alerts LEFT JOIN messages ON number = message "
                "LEFT JOIN conversations USING (channel, thread) WHERE heard IS NOT NULL"
            ):
                watched[key].append((number, heard))
        next_look, finished = float("inf"), []
        for key, rows in watched.items():
            numbers, overdue_at = [n for n, _ in rows], min(t for _, t in rows) + self._webhook.wait
            with self._store.database.reading() as connection:
                kinds, app = _kinds_unsent(connection, key)
            if kinds is None:
                finished += numbers
                continue
            assert key
            if "urgent" in kinds:
                self._send("urgent", key, numbers)
            if "overdue" not in kinds:
                finished += numbers
            elif time.time() < overdue_at:
                next_look = min(next_look, overdue_at)
            elif any(s.now.state in _BEHIND and s.now.app in (app, "") for s in self._sources):
                next_look = time.time() + 1  # Its answer may be among what is not yet read.
            else:
                self._send("overdue", key, numbers)
                next_look = min(next_look, time.time() + _SECONDS_BETWEEN_LOOKS_AT_A_SNOOZE)
        if finished:
            with self._store.database.writing() as connection:
                for statement in (
                    "DELETE FROM alerts WHERE message = ? AND NOT (urgent OR overdue)",
                    "UPDATE alerts SET heard = NULL WHERE message = ?",
                ):
                    connection.executemany(statement, zip(finished))
        return next_look

    def _send(self, kind: str, key: int, numbers: list[int]) -> None:
        def mark(sent: bool) -> None:
            with self._store.database.writing(durable=True) as connection:
                query = f"UPDATE alerts SET {kind} = ? WHERE message = ?"
                connection.executemany(query, [(sent, number) for number in numbers])

        def attempt() -> None:
            try:
                conversation = self._store.conversation_with_key(key)
            except NotFound:
                return
            if not conversation.row or conversation.row.state not in OPEN_STATES:
                return
            if conversation.marks.snoozed:
                return
            mark(True)
            try:
                self._webhook.post(Alert.of(kind, conversation))
            except Unanswered as error:
                self.health.report("unsure", f"An alert may not have arrived: {error}.")
            except (Transient, UnbraidError):
                mark(False)
                raise
            else:
                self.health.clear("unsure")

        retrying(None, announce=self._announce, sleep=self._pause)(attempt)
        self.health.enter(SourceState.LIVE)

    def _announce(self, fault: Exception, pause: float) -> None:
        news = f"The webhook failed: {fault}. Trying again in {max(pause, 1):.0f} s."
        self.health.warn(news)
        self.health.enter(SourceState.RETRYING, news)

    def _pause(self, seconds: float) -> None:
        if self._stopping.wait(seconds):
            raise _Stopped


def _kinds_unsent(connection: Connection, key: int | None) -> tuple[set[str] | None, str]:
    """The kinds of alert not yet sent for a conversation (None if it is not open), and its app."""
    query = "SELECT channel, thread, state, standing FROM conversations WHERE key = ?"
    found = connection.execute(query, (key,)).fetchone()
    if not found or found[2] not in OPEN_STATES:
        return None, ""
    channel, thread, _, packed = found
    urgent, overdue = connection.execute(
        "SELECT max(urgent), max(overdue) FROM messages JOIN alerts ON message = number "
        "WHERE channel = ? AND thread = ?",
        (channel, thread),
    ).fetchone()
    kinds = {"urgent"} if not urgent and conversations.unpack(packed).urgent else set()
    return kinds | (set() if overdue else {"overdue"}), channels.numbered(
        connection, channel
    ).info.app


def _is_fresh(message: Message) -> bool:
    if not isinstance(message.time, dt.datetime):
        return True
    margin = _SECONDS_FRESH + (0 if message.time.tzinfo else _WIDEST_TIME_ZONE)
    return time.time() - seconds(message.time) < margin

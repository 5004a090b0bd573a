"""Place messages as they come and store them, beside any other writer of the same store."""

import datetime as dt
import secrets
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from sqlite3 import Connection
from typing import Any

from unbraid.chat import Message, seconds
from unbraid.engine.live import Splitter
from unbraid.methods.base import Method
from unbraid.methods.choose import as_method
from unbraid.readers.records import to_message
from unbraid.store import Store, intake
from unbraid.store.bookmarks import Bookmark
from unbraid.store.past import StoredPast
from unbraid.store.tables import ChannelTable


@dataclass(frozen=True, slots=True)
class Receipt:
    """What became of posted messages."""

    added: int
    edited: int
    unchanged: int
    messages: list[Message]  # Each as it is stored, except those of a forgotten person.
    changed: list[Message]  # The earlier messages that moved, the new ones and the edited ones.


class Feed:
    """The way into a store. Each call is stored whole or not at all, from any thread."""

    def __init__(
        self, store: Store, method: str | Method = "model", *, ignore_replies: bool = False
    ) -> None:
        self.store = store
        self._method = as_method(method)
        self._ignore_replies = ignore_replies
        self._lock = threading.Lock()
        self._start_over()

    @property
    def batch_size(self) -> int:
        """How many messages are best handed to `add` at once."""
        return self._method.batch_size

    def post(self, records: Iterable[Message | Mapping[str, Any]]) -> Receipt:
        """Store messages that another program sends. A known id is an edit."""
        messages = self._prepare(records)
        in_order = messages
        if all(isinstance(message.time, dt.datetime) for message in messages):
            in_order = sorted(messages, key=lambda message: seconds(message.time or dt.time()))
        sorted_out, changed = self._ingest(in_order, None, posted=True)
        latest = {(message.channel, message.id): message for message in changed}
        with self.store.database.reading() as connection:
            stored = [
                found for m in messages for found in _as_stored(connection, latest, m.channel, m.id)
            ]
        added, edited = len(sorted_out.new), len(sorted_out.edits)
        return Receipt(added, edited, len(messages) - added - edited, stored, changed)

    def add(self, messages: Iterable[Message], bookmark: Bookmark | None = None) -> list[Message]:
        """Store the next messages of a log, and how far it has been read.

        Returns the earlier messages that moved, then the new ones. Known messages are skipped.
        """
        return self._ingest(self._prepare(messages), bookmark, posted=False)[1]

    def load(self, messages: Iterable[Message]) -> int:
        """Store a whole file's messages, a block at a time. Returns how many were new."""
        remaining, added = iter(messages), 0
        while block := self._prepare(islice(remaining, self.batch_size)):
            added += len(self._ingest(block, None, posted=False)[0].new)
        return added

    def finish(self) -> list[Message]:
        """End the input, for a method that waits for later messages. Returns those that moved."""

        def place(connection: Connection) -> tuple[intake.Intake, list[Message]]:
            self._catch_up(intake.revisions(connection, channels))
            return intake.Intake(), self._splitter.finish()

        channels = set(self._seen)
        return self._commit(place, channels, None, posted=False)[1]

    def _prepare(self, records: Iterable[Message | Mapping[str, Any]]) -> list[Message]:
        """Copies that have an id, and nothing that another store's users decided."""
        messages = map(to_message, records)
        prepared = [message.copy() for message in self.store.settings.mark_bots(messages)]
        repeats: Counter[tuple[str, str]] = Counter()
        for message in prepared:
            message.tie, message.closed, message.accepted = None, False, False
            if not message.id:
                # With a time, the same words are the same message. Without, they may be said twice.
                name = secrets.token_hex(6) if message.time is None else intake.digest(message)
                repeats[message.channel, name] += 1
                count = repeats[message.channel, name]
                message.id = name if count == 1 else f"{name}-{count}"
        return prepared

    def _ingest(
        self, messages: list[Message], bookmark: Bookmark | None, *, posted: bool
    ) -> tuple[intake.Intake, list[Message]]:
        channels = {message.channel for message in messages}

        def place(connection: Connection) -> tuple[intake.Intake, list[Message]]:
            self._catch_up(intake.revisions(connection, channels))
            sorted_out = intake.sort_out(connection, messages, posted=posted)
            return sorted_out, self._splitter.extend(sorted_out.new)

        return self._commit(place, channels, bookmark, posted=posted)

    def _commit(
        self,
        place: Callable[[Connection], tuple[intake.Intake, list[Message]]],
        channels: set[str],
        bookmark: Bookmark | None,
        *,
        posted: bool,
    ) -> tuple[intake.Intake, list[Message]]:
        with self._lock:
            try:
                # Placing can take an LLM seconds, so it is tried without keeping others waiting.
                with self.store.database.connection() as connection:
                    sorted_out, placed = place(connection)
                with self.store.writing() as connection:
                    if not intake.revisions(connection, channels).items() <= self._seen.items():
                        sorted_out, placed = place(connection)
                    changed = intake.save(connection, sorted_out, placed, posted=posted)
                    if bookmark:
                        bookmark.save(connection)
                    self._seen |= intake.revisions(connection, channels)
            except BaseException:
                self._start_over()
                raise
            if sorted_out.edits:
                self._start_over()
        return sorted_out, changed

    def _catch_up(self, revisions: dict[str, int]) -> None:
        """Drop the splitter's window if someone else has changed a channel under it."""
        if any(self._seen.get(name, revision) != revision for name, revision in revisions.items()):
            self._start_over()
        self._seen |= revisions

    def _start_over(self) -> None:
        ignore_replies = self._ignore_replies
        past = StoredPast(self.store.database, ignore_replies=ignore_replies)
        self._splitter = Splitter(self._method, ignore_replies=ignore_replies, past=past)
        self._seen: dict[str, int] = {}


def _as_stored(
    connection: Connection, changed: dict[tuple[str, str], Message], channel: str, id: str
) -> list[Message]:
    if message := changed.get((channel, id)):
        return [message]
    return ChannelTable.open(connection, channel).messages("AND id = ?", id)

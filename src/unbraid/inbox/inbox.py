"""One object for everything that a person can do with their chat."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, Unpack

from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.inbox import replies as outbox
from unbraid.inbox.default_store import forget_in_copies
from unbraid.inbox.feed import Feed, Progress
from unbraid.inbox.receipt import Receipt
from unbraid.inbox.replies import RepliesOff, Reply
from unbraid.inbox.sources import SourceHealth, load_sources, reply_limit
from unbraid.inbox.spool import Spool
from unbraid.logs import collected
from unbraid.methods.base import Method
from unbraid.readers import Source, read
from unbraid.readers.options import ReadOptions
from unbraid.store import Import, NotFound, Store, imports
from unbraid.triage import Settings

if TYPE_CHECKING:
    from unbraid.llm.client import LLM
    from unbraid.reports import Report
    from unbraid.reports.gather import ReportOptions


class AmbiguousId(UnbraidError):
    """Several channels have a message with that id."""


@dataclass(frozen=True, slots=True)
class Imported:
    """What an export added."""

    new: int
    changed: int
    known: int  # Stored already, or erased earlier.
    warnings: list[str]  # What was skipped, and why.
    number: int | None = field(default=None, compare=False)  # For `take_back`, if any were new.

    @property
    def messages(self) -> int:
        return self.new + self.changed + self.known


class Inbox(Store):
    """A store, with the ways in which chat comes in and replies go out.

    `method` places new messages. Drafts use `llm`, and may quote the channels in `answers_from`
    besides a question's own.
    """

    def __init__(
        self,
        path: str | Path | Store | None = None,
        method: str | Method | None = None,
        *,
        settings: Settings | None = None,
        ignore_replies: bool = False,
        llm: "LLM | None" = None,
        answers_from: Iterable[str] = (),
        allow_replies: bool = False,
        create: bool = True,
        read_only: bool = False,
    ) -> None:
        super().__init__(path, settings=settings, create=create, read_only=read_only)
        self.llm, self.allow_replies = llm, allow_replies
        self.answers_from = tuple(answers_from)
        self._method, self._ignore_replies = method, ignore_replies
        self._feed: Feed | None = None
        self._making_feed = Lock()

    @property
    def feed(self) -> Feed:
        """Made on first use, so that an inbox that is only read never loads a model."""
        with self._making_feed:
            self._feed = self._feed or Feed(self, self._method, ignore_replies=self._ignore_replies)
            return self._feed

    def add(self, source: Source, **options: Unpack[ReadOptions]) -> Imported:
        """Import anything that `unbraid.read` takes. What is known already counts once."""
        return self.load(read(source, **options))

    def load(
        self, messages: Iterable[Message] | Spool, progress: Progress = iter, *, who: str = ""
    ) -> Imported:
        """Import messages that are being read."""
        with collected("unbraid.readers", logging.WARNING) as notes:
            receipt = self.feed.load(messages, progress, who)
        warnings = [text for _, text in notes]
        return Imported(
            receipt.added, receipt.edited, receipt.unchanged, warnings, receipt.import_number
        )

    def imports(self, limit: int = 20) -> list[Import]:
        """The latest imports that added messages."""
        with self.database.reading() as connection:
            return imports.latest(connection, limit)

    def take_back(self, number: int) -> int:
        """Remove the messages that only this import held, and say how many. They can come again."""
        return self.feed.take_back(number)

    def post(self, records: Iterable[Message | Mapping[str, Any]]) -> Receipt:
        """Store messages that another program sends. A known id is an edit."""
        return self.feed.post(records)

    def delete(self, channel: str, id: str) -> None:
        """Erase a message. Importing it again does not bring it back."""
        self.feed.delete(channel, id)

    def forget(self, *authors: str) -> dict[str, list[Message]]:
        """Erase people here, and in the inboxes that `serve` has kept of the same chat."""
        erased = self._erase(authors)
        # Before the scrub, which can fail. A second try has no messages to find the copies by.
        forget_in_copies(authors, chain.from_iterable(erased.values()))
        self.database.scrub()
        return erased

    def report(self, **options: "Unpack[ReportOptions]") -> "Report":
        """What a period held, beside the period before. `ReportOptions` explains the options."""
        from unbraid.reports.gather import make_report

        return make_report(self, **options)

    def sources(self) -> list[SourceHealth]:
        """How each source of the latest `watch` is doing, in this process or another."""
        return load_sources(self.database)

    def reply_limit(self, channel: str) -> int | None:
        """The most characters that a reply can have there, or None if none can be posted."""
        return reply_limit(self.database, channel) if self.allow_replies else None

    def send_reply(
        self, channel: str, id: str, text: str, *, key: str, who: str = "", wait: float = 5.0
    ) -> Reply:
        """Have a person's reply to a message posted, and wait a while to see how that went.

        One `key` never posts twice. It does try again if the reply has failed.
        """
        if not self.allow_replies:
            raise RepliesOff("Replies are off. Start unbraid with --allow-replies.")
        limit = self.reply_limit(channel)
        reply = outbox.enqueue(self.database, channel, id, text, key=key, who=who, limit=limit)
        return outbox.outcome(self.database, reply, wait)

    def replies(self, channel: str | None = None, thread: str | None = None) -> list[Reply]:
        """The replies that are still being sent or have failed, oldest first."""
        return outbox.unsent(self.database, channel, thread)

    def discard_reply(self, key: str) -> None:
        outbox.discard(self.database, key)

    def channel_of(self, id: str, channel: str | None = None) -> str:
        """A caller may leave the channel out where only one has the id."""
        if channel is not None:
            return channel
        channels = self.channels_with(id)
        if not channels:
            raise NotFound(f'There is no message "{id}".')
        if len(channels) > 1:
            raise AmbiguousId(f'{len(channels)} channels have "{id}". Add "channel".')
        return channels[0]

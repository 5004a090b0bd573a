"""The two types that travel through unbraid: a message, and a conversation."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

from unbraid.chat.identity import ChannelInfo, Person, Reaction
from unbraid.chat.times import Time


@dataclass(slots=True)
class Message:
    """One message or event, as a reader of the chat saw it."""

    text: str
    author: str = ""
    time: Time | None = None
    id: str = ""
    channel: str = ""
    system: bool = False
    bot: bool = False
    url: str | None = None

    # What the source says about structure. Splitting honours it unless told to ignore replies.
    reply_to: str | None = None
    topic: str | None = None  # A conversation that the writers named, as in Zulip.
    section: str | None = None  # A part of a channel that no conversation leaves: a forum topic.

    # The `thread` field of labelled input. Only eval, train and mix read it.
    label: str | None = None

    # What splitting decides.
    thread: str = ""
    parent: str | None = None
    confidence: float | None = None

    # What a person decided in the inbox, for messages read from a store.
    tie: str | None = None  # An earlier message of its conversation, or itself if it starts one.
    closed: bool = False  # Its conversation was marked done after it was written.
    accepted: bool = False  # It was marked as the answer.
    reopened: bool = False  # It was the last of its conversation when a done mark was taken off.

    # What else the source knows. Messages share their `person` and `channel_info`.
    person: Person | None = field(default=None, compare=False)
    channel_info: ChannelInfo | None = field(default=None, compare=False)
    # The id is only a position in a file, not the source's own.
    numbered: bool = field(default=False, compare=False)
    edited: Time | None = None  # When the text was last changed.
    reactions: tuple[Reaction, ...] = ()
    solved: bool = False  # The source marks its conversation as solved: a ✔ topic, a forum tag.

    @property
    def who(self) -> str:
        """The author's identity: the source's id, or else the name."""
        return (self.person and self.person.id) or self.author

    def copy(self) -> "Message":
        return Message(*field_values(self))

    def to_dict(self) -> dict[str, Any]:
        """The row that `split --to jsonl` prints."""
        return self.fields() | {"time": self.time and self.time.isoformat()}

    def fields(self) -> dict[str, Any]:
        """That row with the time left as an object, for writers that print it faster."""
        row: dict[str, Any] = {
            "id": self.id,
            "channel": self.channel,
            "author": self.author,
            "text": self.text,
            "time": self.time,
            "system": self.system,
            "bot": self.bot,
            "url": self.url,
            "reply_to": self.reply_to,
            "thread": self.thread,
            "parent": self.parent,
            "confidence": self.confidence,
        }
        if self.topic is not None:
            row["source_topic"] = self.topic
        if self.section is not None:
            row["source_section"] = self.section
        if self.person and self.person.id:
            row["author_id"] = self.person.id
        if self.reactions:
            row["reactions"] = [
                {"emoji": emoji, "count": total, "users": list(people)}
                for emoji, total, people in self.reactions
            ]
        if self.solved:
            row["source_solved"] = True
        return row


# All that a row can have, in the order of a table's columns.
ROW_FIELDS = (
    *Message("", topic="", section="").fields(),
    *("author_id", "reactions", "source_solved"),
)


# Several times quicker than dataclasses.replace, which matters at one call a message.
field_values = attrgetter(*(each.name for each in fields(Message)))


@dataclass(slots=True)
class Thread:
    """One conversation. Its id is the id of its first message."""

    id: str
    channel: str
    messages: list[Message]

    @property
    def topic(self) -> str:
        """One line that says what the conversation is about."""
        from unbraid.text.titles import title  # Its patterns take a while to compile.

        return self.messages[0].topic or title(message.text for message in self.messages)

    @property
    def participants(self) -> list[str]:
        """The authors, in the order in which they first wrote."""
        return list(dict.fromkeys(message.author for message in self.messages if message.author))

    @property
    def system(self) -> bool:
        """Whether this is only a join, a pin or another event."""
        return all(message.system for message in self.messages)


def by_channel(messages: Iterable[Message]) -> dict[str, list[Message]]:
    channels: dict[str, list[Message]] = {}
    for message in messages:
        channels.setdefault(message.channel, []).append(message)
    return channels


def group_threads(placed: Iterable[Message]) -> list[Thread]:
    """Gather placed messages into conversations, channel by channel, in order of their start."""
    channels: dict[str, dict[str, Thread]] = {}
    for message in placed:
        threads = channels.setdefault(message.channel, {})
        if thread := threads.get(message.thread):
            thread.messages.append(message)
        else:
            threads[message.thread] = Thread(message.thread, message.channel, [message])
    return [thread for threads in channels.values() for thread in threads.values()]

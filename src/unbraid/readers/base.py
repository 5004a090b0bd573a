"""What every reader takes and gives, and the limits that all of them keep."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

from unbraid.chat import ChannelInfo, Message, Visibility
from unbraid.errors import UnbraidError

FORMATS = (
    "irc",
    "jsonl",
    "json",
    "csv",
    "tsv",
    "parquet",
    "slack",
    "discord",
    "telegram",
    "whatsapp",
    "matrix",
    "zulip",
    "teams",
    "google-chat",
    "messenger",
    "mattermost",
    "zoom",
    "telegram-html",
    "discord-txt",
    "reddit",
    "movie",
)
DATE_ORDERS = ("dmy", "mdy", "ymd")

MAX_MESSAGE_CHARS = 1_000_000
MAX_LINE_BYTES = 16 << 20
MAX_JSON_BYTES = 2 << 30
MAX_JSON_DEPTH = 1024
MAX_UNPACKED_BYTES = 8 << 30
# Limits against zip bombs. Chat compresses 5 to 30 times, and a small archive is harmless anyway.
MAX_PACKING_RATIO = 200
HARMLESS_UNPACKED_BYTES = 128 << 20

TOO_LONG = f"the message is longer than the limit of {MAX_MESSAGE_CHARS:,} characters"


class NotChat(UnbraidError):
    """A file of some other kind: an error if it was named, and skipped if found in a folder."""


@dataclass(frozen=True)
class Hints:
    """The user's options that override detection."""

    format: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: str | None = None
    pattern: str | None = None

    def __post_init__(self) -> None:
        if self.pattern is not None and self.format:
            raise UnbraidError("Give --pattern or --from, not both.")
        for value, known in (self.format, FORMATS), (self.date_order, DATE_ORDERS):
            if value is not None and value not in known:
                raise UnbraidError(f'"{value}" is not one of {", ".join(known)}.')


class Origin(NamedTuple):
    """What a file's name and folders say about its channel and its day."""

    channel: str = ""
    key: tuple[str, str] = ("", "")  # Equal for the daily files of one channel.
    day: date | None = None
    home: str = ""  # The server or folder, which tells channels of one name apart.
    network: str = ""  # Where the name starts with one, as in irc.libera.#help.
    discord_id: str | None = None

    def info(
        self, app: str = "", visibility: Visibility = Visibility.UNKNOWN, *, is_log: bool = False
    ) -> ChannelInfo:
        """The channel of a file whose content does not name it."""
        if self.discord_id and app in ("", "discord"):
            return ChannelInfo("discord", self.discord_id, self.channel, "", self.home, visibility)
        folder = self.key[0] or None
        return ChannelInfo(
            app, None, self.channel, self.network, self.home, visibility, folder, is_log
        )


@dataclass(eq=False)
class Export:
    """One channel's messages in one file. If `key` is None, each message names its own channel."""

    file: str
    # Can be called again, so that a large file is read twice rather than kept.
    messages: Callable[[], Iterable[Message]]
    # Exports with the same key are of the same channel, whatever it was called at the time.
    key: Hashable = None
    named_after_file: bool = False
    # The ids are only positions in this file.
    numbered: bool = False
    # What tells the channel from another of the same name, such as its server.
    home: str = ""

    @classmethod
    def of_file(
        cls, file: str, origin: Origin, messages: Callable[[], Iterable[Message]], *, numbered: bool
    ) -> "Export":
        """An export of a channel that only the file's name identifies."""
        return cls(file, messages, origin.key, True, numbered, origin.home)

    def through(self, step: Callable[[Iterable[Message]], Iterable[Message]]) -> "Export":
        """The same export, with a step that each reading of its messages passes through."""
        return replace(self, messages=lambda: step(self.messages()))

"""Who wrote a message and where, by the source's own ids. Names are only labels."""

from enum import StrEnum
from typing import NamedTuple


class Person(NamedTuple):
    """An author as the source knows them."""

    id: str | None = None
    names: tuple[str, ...] = ()  # Their other names, such as Slack's `real_name`.


class Visibility(StrEnum):
    PUBLIC = "public"  # The source says that everyone in the workspace can read it.
    PRIVATE = "private"  # A private channel or a direct message.
    UNKNOWN = "unknown"


class ChannelInfo(NamedTuple):
    """A channel as the source knows it."""

    app: str = ""  # "slack", "irc" and so on. Empty for a table.
    id: str | None = None  # Unique in the app, and the same in an export as in the live service.
    name: str = ""  # Without the prefix that tells it from another channel of the same name.
    workspace: str = ""  # The id of its server, team or network.
    home: str = ""  # What a person calls that workspace, or else the folder of its files.
    visibility: Visibility = Visibility.UNKNOWN
    # Where only a file's name says which channel this is: the folder that its daily files share.
    folder: str | None = None
    # Keep the file's order instead of sorting by time, because its clock can jump back.
    keeps_order: bool = False


class Reaction(NamedTuple):
    """One emoji on a message."""

    emoji: str  # The character itself where it has one, or else the source's name for it.
    total: int = 1
    people: tuple[str, ...] = ()  # As in `Message.who`, as far as the source lists them.

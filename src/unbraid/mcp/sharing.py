"""Which channels an assistant may read. Only whoever starts the server decides that."""

import logging
from collections.abc import Iterable

from unbraid.chat import Visibility
from unbraid.chat.naming import named
from unbraid.errors import UnbraidError
from unbraid.inbox import Inbox
from unbraid.inbox.opening import channels_named
from unbraid.mcp.results import as_data
from unbraid.store import Channel

_log = logging.getLogger(__name__)

_ALL_PRIVATE = (
    "Every channel here is private, so none is shared. "
    "To share one, start the server with --private CHANNEL."
)


class Sharing:
    """Shares the channels in `only`, or else all that are not private, plus those in `private`."""

    def __init__(self, inbox: Inbox, only: Iterable[str], private: Iterable[str]) -> None:
        self._inbox, self._only = inbox, tuple(only)
        self._named = (*self._only, *private)
        everything = inbox.channels()
        channels_named(everything, self._named)
        left_out = [each.name for each in everything if not self._only and not self._shares(each)]
        if left_out:
            names = ", ".join(left_out[:5]) + ", ..." * (len(left_out) > 5)
            _log.warning(f"Left out as private: {names}. --private CHANNEL shares one.")

    def channels(self) -> list[Channel]:
        """Asked for each call, because a live store gains channels, and they can turn private."""
        everything = self._inbox.channels()
        shared = list(filter(self._shares, everything))
        if everything and not shared:
            raise UnbraidError(_ALL_PRIVATE)
        return shared

    def names(self, asked_for: str | None) -> list[str]:
        """The channels to read. A private one gives the same error as one that does not exist."""
        shared = self.channels()
        if not asked_for:
            return [channel.name for channel in shared]
        as_shown = [channel.name for channel in shared if as_data(channel.name) == asked_for]
        return as_shown or channels_named(shared, [asked_for])

    def _shares(self, channel: Channel) -> bool:
        if named(self._named, [channel.name]):
            return True
        return not self._only and channel.info.visibility != Visibility.PRIVATE

"""What every source yields."""

from dataclasses import dataclass, field

from unbraid.chat import Message
from unbraid.inbox.feed import Cursors
from unbraid.store.bookmarks import Bookmark

# A quiet source yields an empty arrival this often, so that its reader can redraw or stop.
TICK_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class Arrival:
    """The messages that have come since the last arrival, and where to resume after them."""

    messages: list[Message] = field(default_factory=list)
    bookmark: Bookmark | None = None
    # Where the source's earlier messages were stored. The source keeps this, the feed fills it.
    cursors: Cursors = field(default_factory=dict)

"""What every source is, and what it yields."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

from unbraid.chat import Message
from unbraid.chat.changes import Change
from unbraid.inbox.feed import Cursors
from unbraid.live.health import Health
from unbraid.store.bookmarks import Bookmark

# While every source is quiet, `Watch` yields this often, so that its reader can redraw or stop.
TICK_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class Lines:
    """The next messages of a log, and where to resume after them."""

    messages: list[Message]
    # Where the log's earlier messages were stored. The source keeps this, the feed fills it.
    cursors: Cursors
    bookmark: Bookmark | None = None
    live: bool = False  # They were written just now, and are no backlog.


@dataclass(frozen=True, slots=True)
class Changes:
    """What a service says has happened, and where to resume after that."""

    changes: Sequence[Change]
    bookmark: Bookmark | None = None
    live: bool = False


Arrival = Lines | Changes
# It never waits, but yields None while nothing has come. It is resumed once an arrival is stored.
Arrivals = Generator[Arrival | None, None, None]


@dataclass(frozen=True, slots=True)
class Source:
    """A file, a pipe or a service, as `Watch` sees it."""

    arrivals: Arrivals
    health: Health
    # How soon to ask again. A source with a thread of its own wakes the watch instead.
    poll_seconds: float = TICK_SECONDS

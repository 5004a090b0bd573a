"""The live queue in a terminal."""

import time
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.text import Text

from unbraid.store import Store
from unbraid.triage import OPEN_STATES, State
from unbraid.triage.text import HEADING, NOTHING_WAITS, row_lines, summary

_SECONDS_BETWEEN_FRAMES = 0.5
_LINES_AROUND_THE_ROWS = 5
_STYLES = {State.UNANSWERED: "bold", State.WAITING: ""}


class QueueView:
    """Draws the head of a store's queue in place, with notes scrolling past above it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._live = Live(console=Console(), auto_refresh=False)
        self._next_frame = 0.0

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        try:
            if failure is None:
                self._live.update(self._frame())
        finally:
            self._live.stop()
            if not self._live.console.is_terminal:
                self._live.console.line()

    def refresh(self) -> None:
        """Draw the queue, unless that was done a moment ago."""
        if time.monotonic() >= self._next_frame:
            self._live.update(self._frame(), refresh=True)
            self._next_frame = time.monotonic() + _SECONDS_BETWEEN_FRAMES

    def _frame(self) -> Text:
        room = max((self._live.console.height - _LINES_AROUND_THE_ROWS) // 2, 1)
        queue = self._store.queue(states=OPEN_STATES, limit=room)
        channels = self._store.channels()
        rows = [found.row for found in queue.conversations if found.row and found.row.priority]
        lines = [Text(HEADING if rows else NOTHING_WAITS, "dim")]
        for row in rows:
            what, why = row_lines(row, with_channel=len(channels) > 1)
            lines += Text(what, _STYLES[row.state]), Text(why, "dim")
        messages = f"{sum(channel.messages for channel in channels):,} messages"
        lines += Text(), Text(" · ".join(filter(None, [messages, summary(queue.counts)])))
        return Text("\n", no_wrap=True, overflow="ellipsis").join(lines)

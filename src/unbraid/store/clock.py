"""What time it is in a store: a live feed's clock runs, and an old export's stands still."""

import datetime as dt
import time
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from unbraid.store.messages import Stored
from unbraid.triage.ranking import DAY
from unbraid.triage.rows import advance

# A log without dates counts seconds from its first midnight, and keeps a clock of its own.
UNDATED_BELOW = 1000 * DAY


def now(connection: Connection) -> float:
    """The store's present time: its newest message's, plus the time since if that arrived live."""
    clock, arrived = connection.execute("SELECT clock, arrived FROM store").fetchone()
    if clock is None:
        return time.time()
    # A day's margin, because a wall-clock time can be in any zone.
    return float(clock + max(time.time() - arrived, 0) if abs(arrived - clock) < DAY else clock)


def wind(in_order: Sequence[Stored], present: float) -> list[Stored]:
    """Set each new message's clock, and return the stored messages whose clocks changed.

    A message without a time takes that of the one before it. If it is the only new message, it is
    taken to be live and gets the present time.
    """
    alone = sum(not stored.number for stored in in_order) == 1
    previous, clock, changed = None, 0.0, []
    anchored = bool(in_order and in_order[0].number and in_order[0].message.time is None)
    for index, stored in enumerate(in_order):
        if stored.number and (index == 0 or stored.clock >= UNDATED_BELOW):
            previous, clock = stored.message.time or previous, stored.clock
            continue
        previous, clock = advance(previous, clock, stored.message.time)
        if stored.message.time is None and not stored.number:
            on_own_clock = isinstance(previous, dt.time) or (anchored and clock < UNDATED_BELOW)
            if not on_own_clock and (alone or previous is None):
                clock = _next_clock(in_order, index, present)
        if stored.number and stored.clock != clock:
            changed.append(stored)
        stored.clock = clock
    return changed


def note_newest(connection: Connection, clocks: Iterable[float]) -> None:
    dated = [clock for clock in clocks if clock >= UNDATED_BELOW]
    newest = connection.execute("SELECT clock FROM store").fetchone()[0]
    tomorrow = time.time() + DAY
    if dated and (newest or dated[0]) <= tomorrow:
        # One message dated next year must not make every question lapse.
        dated = [clock for clock in dated if clock <= tomorrow]
    if dated and (newest is None or max(dated) > newest):
        connection.execute("UPDATE store SET clock = ?, arrived = ?", (max(dated), time.time()))


def _next_clock(in_order: Sequence[Stored], index: int, present: float) -> float:
    """A log can open with events that have no time. They are as old as its first message."""
    times = (stored.message.time for stored in in_order[index : index + 100])
    first = next(filter(None, times), None)
    return present if first is None else advance(None, 0.0, first)[1]

"""What time it is in a store: a live feed's clock runs, and an old export's stands still."""

import datetime as dt
import time
from collections.abc import Sequence
from sqlite3 import Connection

from unbraid.chat import Message
from unbraid.store.tables import ChannelTable, format_time, parse_time
from unbraid.triage.rows import DAY, advance

# A log without dates counts seconds from its first midnight, and keeps a clock of its own.
UNDATED_BELOW = 1000 * DAY


def now(connection: Connection) -> float:
    """The newest dated message's clock, plus the time since then if it came as it was written."""
    clock, arrived = connection.execute("SELECT clock, arrived FROM store").fetchone()
    if clock is None:
        return time.time()
    # A day's margin, because a wall-clock time can be in any zone.
    return float(clock + max(time.time() - arrived, 0) if abs(arrived - clock) < DAY else clock)


def wind(table: ChannelTable, messages: Sequence[Message]) -> list[float]:
    """Run the clocks forward over a channel's new messages, and return each message's clock."""
    connection = table.connection
    last_time, clock, shuffled = connection.execute(
        "SELECT time, clock, shuffled FROM channels WHERE number = ?", (table.number,)
    ).fetchone()
    previous, present = parse_time(last_time), now(connection)
    clocks = []
    for message in messages:
        before = clock
        previous, clock = advance(previous, clock, message.time)
        if previous is None or (message.time is None and len(messages) == 1):
            clock = clock if isinstance(previous, dt.time) else present
        # Wall clocks jump back in autumn, so only an instant can prove a message late.
        if clock < before and isinstance(message.time, dt.datetime) and message.time.tzinfo:
            shuffled = True
        clocks.append(clock)
    connection.execute(
        "UPDATE channels SET time = ?, clock = ?, shuffled = ? WHERE number = ?",
        (format_time(previous), clock, shuffled, table.number),
    )
    if isinstance(previous, dt.datetime):
        _note_newest(connection, [clock for clock in clocks if clock >= UNDATED_BELOW])
    elif previous is None:
        _note_newest(connection, clocks)
    return clocks


def _note_newest(connection: Connection, clocks: list[float]) -> None:
    newest = connection.execute("SELECT clock FROM store").fetchone()[0]
    tomorrow = time.time() + DAY
    if clocks and (newest or clocks[0]) <= tomorrow:
        # One message dated next year must not make every question lapse.
        clocks = [clock for clock in clocks if clock <= tomorrow]
    if clocks and (newest is None or max(clocks) > newest):
        connection.execute("UPDATE store SET clock = ?, arrived = ?", (max(clocks), time.time()))

"""Times as chat gives them, and as numbers."""

import datetime as dt

# An instant (in UTC), a wall-clock time (naive), or a time of day from a log without dates.
Time = dt.datetime | dt.time

WALL_EPOCH = dt.datetime(1970, 1, 1)
_EPOCH = WALL_EPOCH.replace(tzinfo=dt.UTC)


def seconds(time: Time) -> float:
    """A time as a number: since 1970 where it has a date, else since midnight."""
    if isinstance(time, dt.time):
        return time.hour * 3600 + time.minute * 60 + time.second
    # timestamp() is slower, and would read a wall-clock time in this machine's zone.
    return (time - (_EPOCH if time.tzinfo else WALL_EPOCH)).total_seconds()


def seconds_between(earlier: Time | None, later: Time | None) -> float:
    """The pause between two neighbouring messages: 0 where it is unknown, and never negative."""
    if earlier is None or later is None or earlier is later:
        return 0.0
    if isinstance(earlier, dt.time) != isinstance(later, dt.time):
        return 0.0
    pause = seconds(later) - seconds(earlier)
    if pause < -600 and isinstance(later, dt.time):
        # A clock without dates wrapped around, at midnight or from 12:59 to 01:00.
        return pause % (12 * 3600)
    return max(pause, 0.0)

"""The user's time zone, and the report's period in it."""

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from unbraid.chat import Time, seconds
from unbraid.chat.times import WALL_EPOCH
from unbraid.errors import UnbraidError
from unbraid.readers.times import parse_moment
from unbraid.store.figures import Span, Timing

Moment = str | Time | dt.date

DAY = dt.timedelta(days=1)
DATED = (Timing.INSTANTS, Timing.WALL_CLOCK)
_TICK = dt.timedelta(microseconds=1)
# No chat lies outside these, and between them no system's conversions overflow.
_EARLIEST, _LATEST = dt.datetime(1970, 1, 3), dt.datetime(3000, 1, 1)


class ReadersClock:
    """Converts between a store's clocks and the wall-clock time in a zone, or on this machine."""

    def __init__(self, zone: str | dt.tzinfo | None) -> None:
        try:
            self.zone = ZoneInfo(zone) if isinstance(zone, str) else zone
        except (KeyError, ValueError, OSError):
            raise UnbraidError(f'"{zone}" is no time zone. Write it like Europe/Berlin.') from None

    def name_at(self, time: dt.datetime) -> str:
        return str(self.zone or _within_range(time).astimezone().tzname())

    def wall(self, clock: float, timing: Timing = Timing.INSTANTS) -> dt.datetime:
        if timing is not Timing.INSTANTS:
            return WALL_EPOCH + dt.timedelta(seconds=min(clock, seconds(_LATEST)))
        clock = min(max(clock, seconds(_EARLIEST)), seconds(_LATEST))
        return dt.datetime.fromtimestamp(clock, self.zone).replace(tzinfo=None)

    def clock(self, wall: dt.datetime, timing: Timing) -> float:
        if timing is not Timing.INSTANTS:
            return seconds(wall)
        return _within_range(wall).replace(tzinfo=self.zone).timestamp()

    def shown(self, time: Time) -> Time:
        is_instant = isinstance(time, dt.datetime) and time.tzinfo is not None
        return self.wall(seconds(time)) if is_instant else time


@dataclass(frozen=True, slots=True)
class Period:
    """From `start` up to but not including `end`, on the reader's wall clock. None is open."""

    start: dt.datetime | None = None
    end: dt.datetime | None = None

    @property
    def last_moment(self) -> dt.datetime | None:
        return self.end and self.end - _TICK

    def of(self, spans: Sequence[Span], reader: ReadersClock) -> list[Span]:
        return [
            replace(
                span,
                start=reader.clock(self.start, span.timing) if self.start else -math.inf,
                end=reader.clock(self.end, span.timing) if self.end else math.inf,
            )
            for span in spans
        ]

    def before(self, latest: dt.datetime) -> "Period | None":
        """The preceding period of the same length, rounded up to whole days if it is over a day."""
        if self.start is None or (length := (self.end or latest) - self.start) <= dt.timedelta():
            return None
        if length > DAY:
            # Rounded first, since "7d" comes to a moment over seven days and must not become eight.
            length = math.ceil(round(length / DAY, 2)) * DAY
        return Period(self.start - length, self.start)


def chosen_period(
    since: Moment | dt.timedelta | None,
    until: Moment | None,
    reader: ReadersClock,
    chat: tuple[dt.datetime, dt.datetime],
    now: dt.datetime,
    *,
    dated: bool,
) -> Period:
    """`chat` is the chat's first and last time. A time of day means its latest occurrence."""

    def resolved(moment: Time) -> dt.datetime:
        if isinstance(moment, dt.time):
            first, last = chat
            today = dt.datetime.combine(last, moment.replace(tzinfo=None))
            return today - DAY if today > last and today - DAY >= first else today
        if not dated:
            raise UnbraidError(
                "The chat has no dates. Give --since and --until as times of day: 09:30."
            )
        return reader.wall(seconds(moment)) if moment.tzinfo else _within_range(moment)

    start = end = None
    if isinstance(since, dt.timedelta):
        start = now - min(since, now - WALL_EPOCH)
    elif since is not None:
        start = resolved(parse_moment(since))
    if until is not None:
        moment = parse_moment(until, end_of_day=True)
        end = resolved(moment) + _TICK
        if start and end <= start and isinstance(moment, dt.time):
            end += DAY  # From 23:00 to 01:00.
    if start and end and end <= start:
        raise UnbraidError(f"--since {since} is later than --until {until}.")
    return Period(start, end)


def _within_range(time: dt.datetime) -> dt.datetime:
    return min(max(time, _EARLIEST), _LATEST)


def check_period(since: Moment | None, until: Moment | None, zone: str | None) -> None:
    """Refuse a mistyped time or zone before the chat is read, which can take long."""
    ReadersClock(zone)
    for moment in filter(None, (since, until)):
        parse_moment(moment)

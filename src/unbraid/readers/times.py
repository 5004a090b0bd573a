"""Read times as programs, spreadsheets and phones write them."""

import datetime as dt
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import repeat
from typing import Any

from unbraid.chat import Time
from unbraid.errors import UnbraidError
from unbraid.readers.dates import NUMERIC_DATE, AmbiguousDate, parse_date
from unbraid.readers.zones import WINTER_NAMES, zone_named

_HALF_OF_DAY = r"[AaPp]\.?\s?[Mm]\.?"
_NAMED_DATE = r"\d\d?\.?[- ]?{0}[- ,]+\d{{2,4}}|{0} +\d\d?(?:st|nd|rd|th)?,? +\d{{4}}".format(
    r"[^\W\d]{3,9}\.?"
)
_CLOCK = (
    rf"(?:({_HALF_OF_DAY})\s?)?(\d\d?)[:.](\d\d)(?:[:.](\d\d)(?:[.,](\d+))?)?\s?({_HALF_OF_DAY})?"
    r"\s?(Z|UTC|GMT)?(?:([-+]\d\d?):?(\d\d)?)?"
    r"(?: Uhr)?(?: [(\[]?([A-Z][A-Za-z /_.]{1,40})[)\]]?)?"
)
_WRITTEN = rf"(?:[^\W\d]{{2,9}}\.?,? )??({NUMERIC_DATE}|{_NAMED_DATE})(?:(?:T|,? at |[-,\s]+)(.+))?"
# As `date` and Java print it: Tue Mar  5 18:00:00 CET 2024.
_YEAR_LAST = r"\w{3} (\w{3} +\d\d?) (\d\d?:.+) (\d{4})"
_MONGO_WRAPPERS = {"$date", "$numberLong"}
_SPREADSHEET_EPOCH = dt.datetime(1899, 12, 30)
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


class Zones:
    """Checks that the times of one file can be put on one clock.

    An ambiguous zone such as IST is harmless if it is the only one: the times stay as written.
    """

    def __init__(self) -> None:
        self._doubtful: str | None = None
        self._other: str | None = None

    def check(self, cells: Sequence[Any], times: Sequence[Any]) -> None:
        """Take a block's cells and their times. Raises ValueError with the cause."""
        if self._other is None and any(getattr(time, "tzinfo", None) for time in times):
            self._other = "times in a known zone"
        for cell in cells:
            if type(cell) is str and (name := _zone_name(cell.strip())):
                self._note(name)
        if self._doubtful and self._other:
            raise ValueError(
                f'the zone "{self._doubtful}" has several meanings or is unknown, and the file '
                f"also has {self._other}. Replace it with its offset, such as +05:30"
            )

    def _note(self, name: str) -> None:
        if zone_named(name):
            self._other = f'"{name}"'
        elif self._doubtful is None:
            self._doubtful = name
        elif WINTER_NAMES.get(name, name) != WINTER_NAMES.get(self._doubtful, self._doubtful):
            self._other = f'"{name}"'


def parse_time(value: Any, date_order: str | None = None) -> Time:
    """A time from ISO 8601, an epoch number, a written date or a time of day.

    Instants come out in UTC. Raises ValueError with the cause.
    """
    while isinstance(value, dict) and len(value) == 1 and value.keys() <= _MONGO_WRAPPERS:
        [value] = value.values()
    if isinstance(value, list | dict):
        raise ValueError(f"holds a {type(value).__name__} where a time should be")
    try:
        time = _parse(value.strip() if isinstance(value, str) else value, date_order)
        if isinstance(time, dt.time):
            offset = time.utcoffset() or dt.timedelta()
            return (dt.datetime.combine(_EPOCH, time) - offset).time().replace(microsecond=0)
        return time.astimezone(dt.UTC) if time.tzinfo else time
    except AmbiguousDate:
        raise
    except (ValueError, OverflowError, TypeError, OSError):
        raise ValueError(
            f'"{str(value)[:60]}" is not a time. Write it like 2024-03-05T09:19:00Z'
        ) from None


def parse_instant(value: Any) -> Time:
    """`parse_time`, but several times quicker for what the apps' exports have."""
    try:
        if type(value) is str and value[4:5] == "-":
            time = dt.datetime.fromisoformat(value)
            return time.astimezone(dt.UTC) if time.tzinfo else time
        if 1e8 < (number := float(value)) < 1e13:
            return dt.datetime.fromtimestamp(number if number < 1e11 else number / 1000, dt.UTC)
    except (ValueError, TypeError, OverflowError):
        pass
    return parse_time(value)


def parse_moment(value: str | Time | dt.date, *, end_of_day: bool = False) -> Time:
    """A TIME that a user gives: what `parse_time` reads, or an age such as 90m, 12h, 7d or 2w."""
    if age := re.fullmatch(r"(\d{1,4}) ?([mhdw])", str(value)):
        unit = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}[age[2]]
        return dt.datetime.now(dt.UTC) - dt.timedelta(**{unit: int(age[1])})
    try:
        if re.fullmatch(r"\d{1,7}", str(value)):  # A year, or an age without its unit.
            raise ValueError(f'"{value}" is not a time. Write it like 2024-03-05 or 7d')
        time = parse_time(value)
    except AmbiguousDate:
        raise UnbraidError(f'"{value}" can be two dates. Write it like 2024-03-05.') from None
    except ValueError as error:
        raise UnbraidError(f"{error}.") from None
    if end_of_day and isinstance(time, dt.datetime) and not time.tzinfo and ":" not in str(value):
        return dt.datetime.combine(time, dt.time.max)
    return time


def parse_times_quickly(cells: Sequence[Any]) -> list[Any] | None:
    """A whole column at once if it has one of the commonest forms, else None."""
    with suppress(ValueError, TypeError, OverflowError, OSError, LookupError):
        if isinstance(cells[0], str) and {cell[4] for cell in cells} == {"-"}:
            times = list(map(dt.datetime.fromisoformat, cells))
            if {time.tzinfo for time in times} <= {None, dt.UTC}:
                return times
            return [time.astimezone(dt.UTC) if time.tzinfo else time for time in times]
        kinds = set(map(type, cells))
        if kinds == {dt.datetime}:
            return [time.astimezone(dt.UTC) if time.tzinfo else time for time in cells]
        if not kinds <= {str, int, float}:
            return None
        numbers = list(map(float, cells))
        least, most = min(numbers), max(numbers)
        if 30_000 < least <= most < 70_000 and not all(map(float.is_integer, numbers)):
            # Days since 1900, from a spreadsheet's date cell that lost its format.
            return [_SPREADSHEET_EPOCH + dt.timedelta(0, round(days * 86400)) for days in numbers]
        for unit in 1, 1000:
            if 1e8 * unit <= least <= most < 1e10 * unit:
                seconds = [number / unit for number in numbers]
                return list(map(dt.datetime.fromtimestamp, seconds, repeat(dt.UTC)))
    return None


@lru_cache(maxsize=4096)
def parse_clock(text: str) -> dt.time:
    if not (match := _compiled(_CLOCK).fullmatch(text)):
        raise ValueError(f"{text} is not a time of day")
    before, hours, minutes, seconds, fraction, after = match.groups()[:6]
    utc, zone_hours, zone_minutes, name = match.groups()[6:]
    hour, zone = int(hours), dt.UTC if utc else zone_named(name) if name else None
    if name and not (zone or before or after) and hour <= 12 and not _looks_like_a_zone(name):
        raise ValueError(f"{name} may be a part of the day")
    if (half := before or after) and hour <= 12:
        hour = hour % 12 + (12 if half[0] in "Pp" else 0)
    if zone_hours:
        offset = dt.timedelta(hours=abs(int(zone_hours)), minutes=int(zone_minutes or 0))
        zone = dt.timezone(-offset if zone_hours[0] == "-" else offset)
    microseconds = int(fraction[:6].ljust(6, "0")) if fraction else 0
    return dt.time(hour, int(minutes), int(seconds or 0), microseconds, zone)


def _parse(value: Any, date_order: str | None) -> Time:
    if isinstance(value, dt.datetime):  # Rebuilt, because pandas gives a subclass.
        return dt.datetime.combine(value.date(), value.timetz())
    if isinstance(value, dt.date):
        return dt.datetime.combine(value, dt.time())
    if isinstance(value, dt.time):
        return value
    text = str(value)
    if text[4:5] == "-" or _compiled(r"(19|20)\d{6}(T.+)?").fullmatch(text):
        with suppress(ValueError):
            return dt.datetime.fromisoformat(text)
    if _compiled(r"-?\d+([.,]\d+)?").fullmatch(text):
        return _from_number(text.replace(",", "."))
    try:
        if match := _compiled(_WRITTEN).fullmatch(_with_year_in_date(text)):
            clock = parse_clock(match[2]) if match[2] else dt.time()
            return dt.datetime.combine(parse_date(match[1], date_order), clock)
        return parse_clock(text)
    except AmbiguousDate:
        raise
    except ValueError:
        from unbraid.readers.stamps import parse_in_any_language

        return parse_in_any_language(text, date_order)


def _looks_like_a_zone(name: str) -> bool:
    return (len(name) > 2 and name.endswith("T")) or name.endswith(("Time", "Uhr"))


def _with_year_in_date(text: str) -> str:
    match = _compiled(_YEAR_LAST).fullmatch(text)
    return f"{match[1]} {match[3]} {match[2]}" if match else text


def _zone_name(text: str) -> str | None:
    """The name that a time gives for its zone, unless it also gives an offset."""
    if " " not in text or (text[-1].isdigit() and not text[0].isalpha()):
        return None
    written = _compiled(_WRITTEN).fullmatch(_with_year_in_date(text))
    clock = _compiled(_CLOCK).fullmatch((written[2] or "") if written else text)
    name = clock[10] if clock and not clock[7] and not clock[8] else None
    return name if name and (zone_named(name) or _looks_like_a_zone(name)) else None


def _from_number(text: str) -> dt.datetime:
    if len(text) == 14 and text.isdigit() and text.startswith(("19", "20")):
        return dt.datetime.fromisoformat(f"{text[:8]}T{text[8:]}")
    number = float(text) if "." in text else int(text)
    # Seconds, milliseconds, microseconds or nanoseconds, told apart by size.
    unit = next((unit for unit in (1, 10**3, 10**6) if abs(number) < 1e11 * unit), 10**9)
    return _EPOCH + dt.timedelta(seconds=number / unit)


# These patterns take milliseconds to compile, and most runs need none of them.
_compiled = lru_cache(re.compile)

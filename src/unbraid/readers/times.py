"""Read times as programs, spreadsheets and phones write them."""

import datetime as dt
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

from unbraid.chat import Time
from unbraid.errors import UnbraidError

_MONTH_NAMES = (
    "jan ene gen jän",
    "feb fév fev",
    "mar mär mrz mrt maa",
    "apr avr abr",
    "may mai mag mei maj",
    "jun juin giu",
    "jul juil lug",
    "aug aoû ago",
    "sep set",
    "oct okt ott out",
    "nov",
    "dec dez déc dic",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

# Hours ahead of UTC. A name that two places share, such as IST or CST, is left out.
_ZONE_NAMES = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "MDT",
    -5: "EST COT",
    -4: "EDT",
    -3.5: "NST",
    -3: "BRT ART",
    -2.5: "NDT",
    0: "WET UT",
    1: "CET MEZ WEST BST WAT",
    2: "CEST MESZ EET SAST CAT",
    3: "EEST MSK EAT IDT TRT",
    5: "PKT",
    5.75: "NPT",
    7: "WIB ICT",
    8: "HKT SGT AWST WITA PHT MYT",
    9: "JST KST WIT",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_OFFSETS = {name: hours for hours, names in _ZONE_NAMES.items() for name in names.split()}
# Windows says "Standard Time" all the year round, so these follow a place's clock.
_PLACES = {
    "ET": "America/New_York",
    "CT": "America/Chicago",
    "MT": "America/Denver",
    "PT": "America/Los_Angeles",
    "Eastern": "America/New_York",
    "Mountain": "America/Denver",
    "Pacific": "America/Los_Angeles",
    "Central European": "Europe/Berlin",
    "W. Europe": "Europe/Berlin",
    "British": "Europe/London",
    "India": "Asia/Kolkata",
    "China": "Asia/Shanghai",
    "Japan": "Asia/Tokyo",
}
_WINTER_NAMES = {"CDT": "CST", "ADT": "AST"}

_MORNING = r"a\.?\s?m\.?|vorm\.|f\.?m\.?|ÖÖ|SA|ص|오전|午前|上午|早上|凌晨|清晨"
_AFTERNOON = r"p\.?\s?m\.?|nachm\.|e\.?m\.?|ÖS|CH|م|오후|午後|下午|中午|傍晚|晚上"
HALF_OF_DAY = f"(?i:{_MORNING}|{_AFTERNOON})"
NUMERIC_DATE = r"\d{1,4}\u200f?[-/.] ?\d\d?\u200f?[-/.] ?\d{1,4}\.?"

_NAMED_DATE = r"\d\d?\.?[- ]?{0}[- ,]+\d{{2,4}}|{0} +\d\d?(?:st|nd|rd|th)?,? +\d{{4}}".format(
    r"[^\W\d]{3,9}\.?"
)
_CLOCK = (
    rf"(?:({HALF_OF_DAY})\s?)?(\d\d?)[:.](\d\d)(?:[:.](\d\d)(?:[.,](\d+))?)?\s?({HALF_OF_DAY})?"
    r"\s?(Z|UTC|GMT)?(?:([-+]\d\d?):?(\d\d)?)?"
    r"(?: Uhr)?(?: [(\[]?([A-Z][A-Za-z /_.]{1,40})[)\]]?)?"
)
_WRITTEN = rf"(?:[^\W\d]{{2,9}}\.?,? )??({NUMERIC_DATE}|{_NAMED_DATE})(?:(?:T|,? at |[-,\s]+)(.+))?"
# As `date` and Java print it: Tue Mar  5 18:00:00 CET 2024.
_YEAR_LAST = r"\w{3} (\w{3} +\d\d?) (\d\d?:.+) (\d{4})"
_SPREADSHEET_EPOCH = dt.datetime(1899, 12, 30)
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


class AmbiguousDate(ValueError):
    """A date whose order of day and month only the rest of the file, or the user, can settle."""


class Zones:
    """Checks that the times of one file can be put on one clock.

    A name that is in doubt does no harm while it is the only zone: the times stay as written.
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
        if _zone(name):
            self._other = f'"{name}"'
        elif self._doubtful is None:
            self._doubtful = name
        elif _WINTER_NAMES.get(name, name) != _WINTER_NAMES.get(self._doubtful, self._doubtful):
            self._other = f'"{name}"'


def parse_time(value: Any, date_order: str | None = None) -> Time:
    """A time from ISO 8601, an epoch number, a written date or a time of day.

    Instants come out in UTC. Raises ValueError with the cause.
    """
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
        if not set(map(type, cells)) <= {str, int, float}:
            return None
        numbers = list(map(float, cells))
        least, most = min(numbers), max(numbers)
        if 30_000 < least <= most < 70_000 and not all(map(float.is_integer, numbers)):
            # Days since 1900, from a spreadsheet's date cell that lost its format.
            return [_SPREADSHEET_EPOCH + dt.timedelta(0, round(days * 86400)) for days in numbers]
        for unit in 1, 1000:
            if 1e8 * unit <= least <= most < 1e10 * unit:
                return [dt.datetime.fromtimestamp(number / unit, dt.UTC) for number in numbers]
    return None


def month_number(name: str) -> int:
    name = name.lower()
    if month := _MONTHS.get(name[:3]) or _MONTHS.get(name[:4]):
        return month
    raise ValueError(f"no month is called {name}")


@lru_cache(maxsize=4096)
def parse_date(text: str, order: str | None) -> dt.date:
    parts = re.findall(r"\d+", text)
    if named := re.search(r"[^\W\d]{3,}", text):
        day, month, year = parts[0], str(month_number(named[0])), parts[1]
    else:
        order = "ymd" if len(parts[0]) > 2 else order or settle_date_order([text])
        day, month, year = (parts[order.index(letter)] for letter in "dmy")
    century = 0 if len(year) > 2 else 1900 if int(year) >= 70 else 2000
    # Phones in Thailand count years from 543 BC.
    era = 543 if 2500 < int(year) < 2650 else 0
    return dt.date(int(year) + century - era, int(month), int(day))


@lru_cache(maxsize=4096)
def parse_clock(text: str) -> dt.time:
    if not (match := _compiled(_CLOCK).fullmatch(text)):
        raise ValueError(f"{text} is not a time of day")
    before, hours, minutes, seconds, fraction, after = match.groups()[:6]
    utc, zone_hours, zone_minutes, name = match.groups()[6:]
    hour, zone = int(hours), dt.UTC if utc else _zone(name) if name else None
    if (half := before or after) and hour <= 12:
        hour = hour % 12 + (0 if _compiled(f"(?i:{_MORNING})").fullmatch(half) else 12)
    if zone_hours:
        offset = dt.timedelta(hours=abs(int(zone_hours)), minutes=int(zone_minutes or 0))
        zone = dt.timezone(-offset if zone_hours[0] == "-" else offset)
    microseconds = int(fraction[:6].ljust(6, "0")) if fraction else 0
    return dt.time(hour, int(minutes), int(seconds or 0), microseconds, zone)


def settle_date_order(texts: Iterable[Any]) -> str:
    """The one order of day, month and year that fits the numeric dates in these times."""
    dates: list[str] = []
    find = _compiled(r"(?<![\d:./-])\d\d?\u200f?[-/.] ?\d\d?\u200f?[-/.] ?\d{2,4}").search
    for text in texts:
        if isinstance(text, str) and (found := find(text)) and [found[0]] != dates[-1:]:
            dates.append(found[0])
    if not dates:
        return "ymd"
    # A year of two digits is last, unless it would then change more often than the day.
    firsts, _, lasts = map(set, zip(*(re.findall(r"\d+", date) for date in dates), strict=True))
    if len(firsts) < len(lasts) > 2 and all(_read_all(dates, "ymd")) and max(map(len, lasts)) == 2:
        return "ymd"
    if "." in dates[0]:
        return "dmy"
    readings = {order: _read_all(dates, order) for order in ("dmy", "mdy")}
    # An impossible date is reported where it stands, so it does not decide the order.
    fewest = min(days.count(None) for days in readings.values())
    fitting = {
        order: list(filter(None, days))
        for order, days in readings.items()
        if days.count(None) == fewest
    }
    if len(fitting) == 1 or fitting["dmy"] == fitting["mdy"]:
        return next(iter(fitting))
    forward = [order for order, days in fitting.items() if days == sorted(days)]
    backward = [order for order, days in fitting.items() if all(a >= b for a, b in pairwise(days))]
    if len(forward or backward) == 1:
        return (forward or backward)[0]
    text, one, other = next(
        found
        for found in zip(dates, readings["dmy"], readings["mdy"], strict=True)
        if found[1] != found[2]
    )
    ways = " or ".join(f"{day.day} {day:%B}" for day in (one, other) if day)
    raise AmbiguousDate(f"{text} can be {ways}; pass --date-order dmy or mdy")


def _read_all(dates: list[str], order: str) -> list[dt.date | None]:
    def read(text: str) -> dt.date | None:
        try:
            return parse_date(text, order)
        except ValueError:
            return None

    return list(map(read, dates))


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
    if match := _compiled(_WRITTEN).fullmatch(_with_year_in_date(text)):
        clock = parse_clock(match[2]) if match[2] else dt.time()
        return dt.datetime.combine(parse_date(match[1], date_order), clock)
    return parse_clock(text)


def _with_year_in_date(text: str) -> str:
    match = _compiled(_YEAR_LAST).fullmatch(text)
    return f"{match[1]} {match[3]} {match[2]}" if match else text


def _zone_name(text: str) -> str | None:
    """The name that a time gives for its zone, unless it also gives an offset."""
    if " " not in text or (text[-1].isdigit() and not text[0].isalpha()):
        return None
    written = _compiled(_WRITTEN).fullmatch(_with_year_in_date(text))
    clock = _compiled(_CLOCK).fullmatch((written[2] or "") if written else text)
    return clock[10] if clock and not clock[7] and not clock[8] else None


@lru_cache(maxsize=256)
def _zone(name: str) -> dt.tzinfo | None:
    if name in ("UTC", "GMT"):
        return dt.UTC
    if name in _OFFSETS:
        return dt.timezone(dt.timedelta(hours=_OFFSETS[name]))
    place = _PLACES.get(re.sub(r"( Standard| Daylight| Summer)? Time$", "", name), name)
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(place) if "/" in place else None
    return None


def _from_number(text: str) -> dt.datetime:
    if len(text) == 14 and text.isdigit() and text.startswith(("19", "20")):
        return dt.datetime.fromisoformat(f"{text[:8]}T{text[8:]}")
    number = float(text) if "." in text else int(text)
    # Seconds, milliseconds, microseconds or nanoseconds, told apart by size.
    unit = next((unit for unit in (1, 10**3, 10**6) if abs(number) < 1e11 * unit), 10**9)
    return _EPOCH + dt.timedelta(seconds=number / unit)


# These patterns take milliseconds to compile, and most runs need none of them.
_compiled = lru_cache(re.compile)

"""Read dates: their order, their months' names and their calendars."""

import datetime as dt
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import Any

from unbraid.readers.choices import DateOrderNeeded

_ENGLISH = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
# Spreadsheets and loggers shorten a name in ways of their own. Whole names come from CLDR.
_SHORT_NAMES = (
    "jan ene gen jän janv",
    "feb fév fev févr",
    "mar mär mrz mrt maa",
    "apr avr abr",
    "may mai mag mei maj",
    "jun juin giu",
    "jul juil lug",
    "aug aoû ago",
    "sep set sept",
    "oct okt ott out",
    "nov",
    "dec dez déc dic",
)
_MONTHS = {name: month for month, names in enumerate(_SHORT_NAMES, 1) for name in names.split()}
_MONTHS |= {name: month for month, name in enumerate(_ENGLISH, 1)}
_BETWEEN = r"\u200f?[-/.] ?"
NUMERIC_DATE = rf"\d{{1,4}}{_BETWEEN}\d\d?{_BETWEEN}\d{{1,4}}\.?"
# The year before the first of each Japanese era.
_ERAS = {"R": 2018, "令和": 2018, "H": 1988, "平成": 1988}


class AmbiguousDate(ValueError):
    """A date whose order of day and month only the rest of the file, or the user, can settle."""

    def __init__(self, sample: str, readings: dict[str, dt.date]) -> None:
        self.sample, self.readings = sample, readings

    def __str__(self) -> str:
        ways = " or ".join(f"{day.day} {day:%B}" for day in self.readings.values())
        return f"{self.sample} can be {ways}"

    def in_file(self, file: str, place: str = "") -> DateOrderNeeded:
        orders = "dmy or ymd" if "ymd" in self.readings else "dmy or mdy"
        return DateOrderNeeded(
            f"{place or file}: {self}; pass --date-order {orders}.",
            file=file,
            cause=f"{self}.",
            sample=self.sample,
            readings=self.readings,
        )


def month_number(name: str) -> int:
    """The month that is named in this text, in any language."""
    words = re.findall(r"[^\W\d]{3,}", name.lower())
    if len(words) == 1 and words[0] in _MONTHS:
        return _MONTHS[words[0]]
    if english := [word for word in words if word in _ENGLISH]:
        return _MONTHS[english[0]]
    from unbraid.readers.locales import month_in, words_in

    return month_in(words_in(name))[0]


@lru_cache(maxsize=4096)
def parse_date(text: str, order: str | None, *, recent: bool = False) -> dt.date:
    """A date in numbers or in words. A `recent` one is from after 2008, in a phone's calendar."""
    parts = re.findall(r"\d+", text)
    era = re.match(r"\s*(R|令和|H|平成) ?\d", text)
    if len(parts) == 2:
        day, year = parts[::-1] if len(parts[0]) > 2 else parts
        month = month_number(text)
    elif len(parts) == 3:
        if era or len(parts[0]) > 2:
            order = "ymd"
        elif not re.search(NUMERIC_DATE, text):  # With words or spaces between the numbers.
            order = order or "dmy"
        order = order or settle_date_order([text])
        day, number, year = (parts[order.index(letter)] for letter in "dmy")
        month = int(number)
    else:
        raise ValueError(f"{text} is not a date")
    if era:
        return dt.date(_ERAS[era[1]] + int(year), month, int(day))
    if len(year) > 2:
        return _from_its_calendar(int(year), month, int(day))
    # 67 is short for the Buddhist year 2567.
    century = 2500 if recent and int(year) >= 52 else 1900 if int(year) >= 70 else 2000
    return _from_its_calendar(century + int(year), month, int(day))


def _from_its_calendar(year: int, month: int, day: int) -> dt.date:
    """Each calendar's recent years lie in a range of their own."""
    try:
        if 1380 <= year < 1425:
            from persiantools.jdatetime import JalaliDate

            date: dt.date = JalaliDate(year, month, day).to_gregorian()
            return date
        if 1425 <= year < 1500:
            from hijridate import Hijri

            return dt.date(*Hijri(year, month, day).to_gregorian().datetuple())
    except OverflowError as error:
        raise ValueError(error) from None
    buddhist, taiwanese = 2500 < year < 2650, 100 <= year < 150
    return dt.date(year - 543 * buddhist + 1911 * taiwanese, month, day)


def settle_date_order(texts: Iterable[Any]) -> str:
    """The one order of day, month and year that fits the numeric dates in these times."""
    dates: list[str] = []
    find = re.compile(rf"(?<![\d:./-])\d\d?{_BETWEEN}\d\d?{_BETWEEN}\d{{2,4}}").search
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
    raise AmbiguousDate(text, {o: day for o, day in (("dmy", one), ("mdy", other)) if day})


def settle_place_of_year(dates: list[str]) -> str:
    """The order of dates with a short year that can be at either end."""
    readings = {order: _read_all(dates, order) for order in ("dmy", "ymd")}
    # Prefer the order that gives no impossible or future day, and then the one with fewer years.
    tomorrow = dt.date.today() + dt.timedelta(1)
    doubts = {
        order: (any(not day or day > tomorrow for day in days), len({d.year for d in days if d}))
        for order, days in readings.items()
    }
    if doubts["dmy"] != doubts["ymd"] or readings["dmy"] == readings["ymd"]:
        return min(doubts, key=doubts.__getitem__)
    raise AmbiguousDate(dates[0], {order: days[0] for order, days in readings.items() if days[0]})


def _read_all(dates: list[str], order: str) -> list[dt.date | None]:
    def read(text: str) -> dt.date | None:
        try:
            return parse_date(text, order)
        except ValueError:
            return None

    return list(map(read, dates))

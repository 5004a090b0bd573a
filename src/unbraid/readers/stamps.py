"""Time stamps as phones and apps write them for people: in any language, and in either order."""

import datetime as dt
import re
from collections.abc import Iterable
from functools import lru_cache

from unbraid.chat import Time
from unbraid.readers.dates import parse_date, settle_date_order, settle_place_of_year
from unbraid.readers.locales import hour_of_day, languages_of_periods, month_in, words_in
from unbraid.readers.zones import zone_named

# Invisible marks of writing direction, which can stand anywhere.
MARKS = "\u200e\u200f\u061c\ufeff\u202a-\u202e\u2066-\u2069"
_MARKS = re.compile(f"[{MARKS}]")
_WORDS = r"[^\d:\[\]\n]{0,40}"
_CLOCK = r"(\d\d?)(?:[:.]| ?h ?|[時时시] ?| སྐར་མ་ )(\d\d?)(?:(?:[:.]| min |[分분] ?)(\d\d?))?(?!\d)"
_NUMERIC = r"\d{1,4}(?: ?[-/.年년] ?| | \D{2,6} )\d\d?(?: ?[-/.月월] ?|,? | năm )\d{1,4}"
_MONTH_BETWEEN = r"\d{1,4}(?=\W{0,2}[^\W\d])[^\d:\[\]\n]{3,30}\d{1,4}"
_AFTER_MONTH = r"(?<=[^\s\d,] )\d\d?(?:st|nd|rd|th)?,? \d{4}"
_DATE = rf"(?:{_NUMERIC}|{_MONTH_BETWEEN}|{_AFTER_MONTH})(?!\d)"
_ZONE = r"\(?(?:UTC|GMT)(?:([-+−]\d\d?)(?::?(\d\d))?)?\)?|\b(?:[A-Z]{2,4}T|MES?Z|MSK|WIB|WITA)\b"


def without_marks(text: str) -> str:
    return text if text.isascii() else _MARKS.sub("", text)


def split_stamp(stamp: str) -> re.Match[str] | None:
    """The stamp's `date` and `clock`, each with the words around it."""
    stamp = re.sub(r"\s", " ", without_marks(stamp))
    return re.fullmatch(
        rf"(?P<date>{_WORDS}?{_DATE})(?P<clock>{_WORDS}{_CLOCK}{_WORDS})", stamp
    ) or re.fullmatch(
        # The oldest phones leave out the year while it is the current one.
        rf"(?P<clock>{_WORDS}{_CLOCK}[^\d:,\n]{{0,40}})"
        rf"(?P<date>{_WORDS}?(?:{_DATE}{_WORDS}|\d\d? \w{{3,9}}\.?|\w{{3,9}}\.? \d\d?))",
        stamp,
    )


def parse_in_any_language(text: str, date_order: str | None) -> dt.datetime:
    """A date and a time such as "2024. március 5., kedd 14:00:00 UTC". Raises ValueError."""
    zone: dt.tzinfo | None = None
    if named := re.search(_ZONE, text[:200]):
        zone = dt.UTC if "UTC" in named[0] or "GMT" in named[0] else zone_named(named[0])
        if zone is None:
            raise ValueError(f"{named[0]} is no known zone")
        if named[1]:
            offset = dt.timedelta(hours=int(named[1][1:]), minutes=int(named[2] or 0))
            zone = dt.timezone(offset if named[1][0] == "+" else -offset)
        text = text.replace(named[0], " ")
    if len(text) > 200 or not (parts := split_stamp(text.strip())):
        raise ValueError(f"{text} is not a date and a time")
    date, languages = parts["date"], frozenset[str]()
    hour, minute, second, words = _clock_parts(parts["clock"])
    if len(re.findall(r"\d+", date)) == 2 and not re.search(r"^\w+day, [\w ,]+$", date, re.ASCII):
        # The weekday can stand after the date, and helps to tell the language.
        date += " " + " ".join(words)
        languages = month_in(words_in(date))[1]
    if hour <= 12 and words not in ((), ("at",)):
        found = hour_of_day(hour, words, languages)
        hour = hour if found is None else found
    return dt.datetime.combine(parse_date(date, date_order), dt.time(hour, minute, second, 0, zone))


class Stamps:
    """The stamps of one file, which are all written like its first.

    `pattern` finds them, with the groups `date` and `clock`.
    """

    def __init__(self, first: re.Match[str]) -> None:
        """`first` comes from `split_stamp`."""
        date, clock = first["date"], first["clock"]
        self._is_numeric = len(re.findall(r"\d+", date)) == 3
        self._first_words = _clock_parts(clock)[3]
        self._may_start_with_day = bool(re.match(r"[\s,]*\d\d?[-/.]", date))
        # "24. 3. 15." is Korean or Croatian, and "24/3/15 下午" is from Beijing or Hong Kong.
        korean = r"^\d\d\. [1-9]\d?\. [1-9]\d?\."
        is_short = not re.search(r"\d{4}", date)
        self._year_may_lead = is_short and bool(re.search(f"{korean}|[\u3040-\ud7a3]", first[0]))
        self._fillers = {(), *([self._first_words] if _clock_parts(clock)[0] > 12 else ())}
        self.order: str | None = None
        self._languages = frozenset[str]()
        self._last_year: int | None = None
        date = _like(date) if self._is_numeric else r"[^:\[\]\n]{5,40}?"
        clock = _like(clock) + (r"(?:\s?[AaPp]\.?\s?[Mm]\.?)?" if not self._first_words else "")
        parts = [f"(?P<date>{date})", f"(?P<clock>{clock})"]
        if first.start("clock") < first.start("date"):
            parts = parts[::-1] if self._is_numeric else [parts[1], "(?=,)", parts[0]]
        elif not self._is_numeric:
            parts.insert(1, rf"(?<=[\d{MARKS}])(?!\d)")
        self.pattern = "".join(parts)
        self.clock = lru_cache(1 << 17)(self._clock)
        self._date = lru_cache(4096)(self._parse_date)

    def settle(self, dates: Iterable[str], clocks: Iterable[str]) -> None:
        """Learn the language and the order of dates from the whole file. Raises AmbiguousDate."""
        if self._first_words not in self._fillers:
            around = {re.sub(r"\d+", "0", without_marks(clock)) for clock in clocks}
            found = {words_in(re.sub(_CLOCK, " ", re.sub(r"\s", " ", text))) for text in around}
            self._languages = languages_of_periods(found)
        if self._is_numeric and self.order is None and self._may_start_with_day:
            plain = list(map(without_marks, dates))
            self.order = self._order_of(plain)

    def _order_of(self, dates: list[str]) -> str:
        if not self._year_may_lead:
            return settle_date_order(dates)
        is_korean = any("가" <= word <= "힣" for word in self._first_words)
        return "ymd" if is_korean else settle_place_of_year(dates)

    def time(self, date: str, clock: dt.time) -> Time:
        """Raises ValueError if there is no such day."""
        day = self._date(date)
        return dt.datetime.combine(day, clock) if day else clock

    def _parse_date(self, text: str) -> dt.date | None:
        text = re.sub(r"\s", " ", without_marks(text)).strip(", ")
        if len(re.findall(r"\d+", text)) > 1:
            day = parse_date(text, self.order, recent=True)
            self._last_year = day.year
            return day
        # Only the year of the export is left out, which is later than any that is written.
        return parse_date(f"{text} {self._last_year + 1}", None) if self._last_year else None

    def _clock(self, text: str) -> dt.time | None:
        """None for words that no stamp of this file has. Raises ValueError for no such time."""
        hour, minute, second, words = _clock_parts(re.sub(r"\s", " ", without_marks(text)))
        if words not in self._fillers:
            found = hour_of_day(min(hour, 12), words, self._languages)
            if found is None and words != self._first_words:
                if self._first_words not in self._fillers and not self._names_a_period():
                    raise ValueError(f"its words for the parts of the day are unknown: {text}")
                return None
            hour = hour if found is None or hour > 12 else found
        return dt.time(hour, minute, second)

    def _names_a_period(self) -> bool:
        return hour_of_day(1, self._first_words, self._languages) is not None


def _clock_parts(text: str) -> tuple[int, int, int, tuple[str, ...]]:
    if not (clock := re.search(_CLOCK, text)):
        raise ValueError(f"{text} is not a time of day")
    words = words_in(f"{text[: clock.start()]} {text[clock.end() :]}")
    return int(clock[1]), int(clock[2]), int(clock[3] or 0), words


def _like(sample: str) -> str:
    """A pattern for the same punctuation, with any numbers, any words and any marks."""
    marks = f"[{MARKS}]*+"
    pieces = []
    for piece in re.findall(r"\d+|\D+", sample):
        if piece.isdigit():
            pieces.append(r"\d{1,4}+")
        elif words_in(piece):
            pieces.append(r"[^\d:\[\]\n]{0,40}?")
        else:
            pieces += (
                r"[^\S\n]+" if sign == " " else re.escape(sign) for sign in re.sub(" +", " ", piece)
            )
    return marks + marks.join(pieces) + marks

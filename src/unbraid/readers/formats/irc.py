"""IRC logs of irssi, WeeChat, ZNC, HexChat, Supybot and others: a time stamp, then the line."""

import datetime as dt
import logging
import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import Any

from unbraid.chat import ChannelInfo, Message, Time
from unbraid.errors import UnbraidError
from unbraid.readers.base import MAX_MESSAGE_CHARS, TOO_LONG, Export, Hints, NotChat, Origin
from unbraid.readers.dates import AmbiguousDate, month_number, parse_date, settle_date_order
from unbraid.readers.decoding import blocks, head, line_blocks
from unbraid.readers.files import File
from unbraid.readers.irc_events import ACTION_MARK, EGGDROP_EVENT, EVENT_WORDING, unspoken
from unbraid.readers.times import parse_clock, parse_instant, parse_time
from unbraid.text.memo import memoized

log = logging.getLogger(__name__)

# (?:x|) matches what (?:x)? does, in less time.
_CLOCK = r"\d\d?:\d\d(?::\d\d|)"
_DAY = r"\d{4}-\d\d-\d\d"
_DAY_AND_CLOCK = rf"{_DAY}[T ]{_CLOCK}(?:[.,]\d+)?(?:Z| ?[-+]\d\d:?\d\d)?"
# Each has one group. The kind of stamp can change within a file, as when logs are joined.
_STAMPS = {
    "clock": rf"[\[(]?({_CLOCK}(?: ?[AaPp][Mm]|))[\])]?",
    "weechat": rf"({_DAY_AND_CLOCK})(?=\t(?!<[^-]))",
    "dated": rf"\[?({_DAY_AND_CLOCK})\]?",
    "written": rf"\[?(\d{{1,4}}[-/.]\d\d?[-/.]\d{{2,4}},? {_CLOCK}(?: ?[AaPp][Mm])?)\]?",
    "yearless": rf"((?:[^\W\d]{{3,5}}\.?| ?\d\d?[月월]) [ \d]?\d {_CLOCK})",
    "channel": rf"(\S+ {_DAY}(?: \[{_CLOCK}\])?)",
    "none": "()",
}
_SPEECH = r"[ \t]*<[ ~&@%+]?([^<>\t]{1,64})>(?:\t ?| |$)(.*)"
_WEECHAT_SPEECH = r"\t[~&@%+]?(?!-+>?\t|<--|=!=)([^\s*<][^\t]{0,63})(?:\t|$)(.*)"
# Bots and Twitch clients write no brackets around a nick.
_BARE_SPEECH = (
    r" +(?!Action: )[~&@%+]?([^\W\d][\w\[\]\\`^{}|.-]{0,63}|[\[\\`^{|\d]\S{1,63}?):(?: |$)(.*)"
)
_BARE_KINDS = ("clock", "dated", "written")
_HEADER = re.compile(
    r"--- (?:Log (?:opened|closed)|Day changed)|\*{4} \w+ |Session (?:Start|Close|Time|Ident)"
    r"|[\d: -]+\t+\*{4}  \w|\[[\d:]+\] --- \w{3} \w{3} +\d\d? \d{4}$"
)
_HEADER_DAY = re.compile(r"([^\W\d]{3,5})\.? +(\d\d?) (?:[\d:]+ )?(\d{4})")
_STYLES = re.compile(
    r"[\x02\x0f\x11\x16\x1d-\x1f]|\x03(?:[0-9]{1,2}(?:,[0-9]{1,2})?)?"
    r"|\x04(?:[0-9a-fA-F]{6}(?:,[0-9a-fA-F]{6})?)?|\x1b\[[0-9;]{0,20}m"
)
_STYLE_STARTS = "\x02\x03\x04\x0f\x11\x16\x1b\x1d\x1e\x1f"
# Services, and the bots of large public channels. Nothing in a log marks a bot.
_BOTS = frozenset(
    "ChanServ NickServ ubottu ubotu ubot2 ubot3 ubot5 FloodBot1 FloodBot2 FloodBot3 FloodBot4 "  # noqa: SIM905
    "FloodBotK1 MootBot meetingology wikibugs gerrit-wm grrrit-wm wm-bot logmsgbot dpkg".split()
)


def strip_styles(text: str) -> str:
    """The text without IRC's codes for colour, bold and the like."""
    return _STYLES.sub("", text)


def is_irc_line(line: str) -> bool:
    """Whether this line could only be from an IRC log."""
    line = strip_styles(line).replace("\xa0", " ")
    if _HEADER.match(line) and _HEADER_DAY.search(line):
        return True
    for kind in _STAMPS:
        if stamped := _pattern(kind, r"\s*(.*)").match(line):
            body = stamped[2]
            if kind == "none":
                marked = body.startswith("=== ") and EVENT_WORDING.match(body[4:])
                return bool(marked or re.match(r"<[ ~&@%+]?[\w\[\]\\`^{}|-]+> [^<]", body))
            marked = rf"(\*+|-!-|-->|<--|--|===)\s|{EGGDROP_EVENT}"
            if kind == "written":  # WhatsApp's stamps are the same.
                return bool(re.match(r"<[~&@%+]?[\w\[\]\\`^{}|-]+>\s|\*\*\* |-!- ", body))
            if _speech(kind).match(line) or re.match(marked, body):
                return True
    return False


def has_bare_nick(line: str) -> bool:
    """Whether the line is like `[09:19] nick: text`, as other logs than IRC's are too."""
    return line.startswith("[") and any(
        _speech(kind, True).match(line) for kind in ("clock", "dated")
    )


def read(file: File, hints: Hints) -> list[Export]:
    with file.open() as stream:
        lines = head(stream).split("\n", 1000)[:1000]
    if hints.format and not any(is_irc_line(line) or has_bare_nick(line) for line in lines):
        raise NotChat(f"{file.name}: has no line like `[09:19] <nick> text`, so is no IRC log.")
    order = hints.date_order or _date_order(file, lines)
    reported = ""

    def parsed() -> Iterator[list[Message]]:
        nonlocal reported
        parser = IrcParser(file.name, file.origin, order)
        with file.open() as stream:
            for first, lines in line_blocks(stream, file.name):
                yield parser.parse(lines, first)
        if not reported and (reported := parser.take_report()):
            log.warning(reported)

    def messages() -> Iterator[Message]:
        return chain.from_iterable(parsed())

    stamped = _pattern("channel", " ").match
    if any(stamped(line) and is_irc_line(line) for line in lines[:3]):
        return [Export(file.name, messages, numbered=True)]
    return [Export.of_file(file.name, file.origin, messages, numbered=True)]


def _date_order(file: File, first_lines: list[str]) -> str | None:
    stamp = re.compile(r"^\[?(\d\d?[-/.]\d\d?[-/.]\d{2,4}),? \d\d?:", re.MULTILINE)
    if not any(map(stamp.match, first_lines)):
        return None
    with file.open() as stream:
        found = (dict.fromkeys(stamp.findall(block)) for block in blocks(stream, file.name))
        try:
            return settle_date_order(chain.from_iterable(found))
        except AmbiguousDate as error:
            raise error.in_file(file.name) from None


class IrcParser:
    """Parses a log in blocks of any size, remembering the day and the kind of time stamp."""

    def __init__(self, name: str, origin: Origin, date_order: str | None = None) -> None:
        self._date_order = date_order
        self._bare: bool | None = None  # Whether nicks have no brackets. The first speaker shows.
        self._skipped = self._first_skipped = 0
        self._name = name
        self._channel = origin.info("irc", is_log=True)
        self._day = origin.day
        self._kind = "clock"
        self._hour = 0

    def parse(self, lines: list[str], first: int) -> list[Message]:
        """The messages in these lines, of which the first has the zero-based number `first`."""
        whole = "\n".join(lines)
        if len(whole) > MAX_MESSAGE_CHARS:
            for number, line in enumerate(lines, first + 1):
                if len(line) > MAX_MESSAGE_CHARS + 100:
                    raise UnbraidError(f"{self._name}, line {number}: {TOO_LONG}.")
        if any(code in whole for code in _STYLE_STARTS):
            lines = strip_styles(whole).split("\n")
        messages = []
        speech, last_stamp, time = _speech(self._kind, bool(self._bare)).match, None, None
        for number, line in enumerate(lines, first):
            try:
                if match := speech(line):
                    stamp, nick, text = match.groups()
                    if stamp != last_stamp:
                        time, last_stamp = self._time(stamp), stamp
                        self._bare = bool(self._bare)
                    nick, bot = _speaker(nick)
                    text, channel = text.rstrip(" \t\r"), self._channel
                    said = Message(text, nick, time, str(number), channel.name, False, bot)
                    said.channel_info, said.numbered = channel, True
                    messages.append(said)
                    continue
                if line.startswith("=== ") and line[4:].strip():
                    messages.append(self._unspoken(line.rstrip(), None, number))
                    continue
                if message := self._other(line.rstrip(), number):
                    messages.append(message)
            except (ValueError, OverflowError):
                self._skipped += 1
                self._first_skipped = self._first_skipped or number + 1
            speech, last_stamp = _speech(self._kind, bool(self._bare)).match, None
        return messages

    @property
    def calendar(self) -> list[Any]:
        """The day and the hour that the log has reached, as JSON can hold them."""
        return [self._day and self._day.isoformat(), self._hour]

    @calendar.setter
    def calendar(self, reached: Sequence[Any]) -> None:
        day, self._hour = reached
        self._day = dt.date.fromisoformat(day) if day else None

    def take_report(self) -> str:
        """A note on the lines that were not understood since the last call, if there were any."""
        count, first = self._skipped, self._first_skipped
        self._skipped = self._first_skipped = 0
        if not count:
            return ""
        return f"{self._name}: skipped {count:,} line(s) that are not IRC, from line {first} on."

    def _other(self, line: str, number: int) -> Message | None:
        """Any line but speech with the usual stamp. Raises ValueError if it is not understood."""
        if "\xa0" in line:  # Copied from a web page.
            return next(iter(self.parse([line.replace("\xa0", " ")], number)), None)
        if not line or _HEADER.match(line):
            if dated := _HEADER_DAY.search(line):
                self._day = dt.date(int(dated[3]), month_number(dated[1]), int(dated[2]))
                self._hour = 0
            return None
        for kind in _STAMPS:
            if not (stamped := _pattern(kind, r"\s*(.*)").match(line)):
                continue
            usual, self._kind = self._kind, kind
            for bare in (False,) if self._bare is False else (False, True):
                if (kind, bare) != (usual, bool(self._bare)) and _speech(kind, bare).match(line):
                    self._bare = bare
                    return next(iter(self.parse([line], number)), None)
            if kind == "none" and not (ACTION_MARK.match(line) or line.startswith(("*** ", "-!-"))):
                self._kind = usual
                break
            return self._unspoken(stamped[2], self._time(stamped[1]), number)
        raise ValueError(line)

    def _unspoken(self, body: str, time: Time | None, number: int) -> Message:
        """An action, a notice or an event."""
        author, text, system = unspoken(body)
        bot, channel = author in _BOTS, self._channel
        message = Message(text, author, time, str(number), channel.name, system, bot)
        message.channel_info, message.numbered = channel, True
        return message

    def _time(self, stamp: str) -> Time | None:
        if self._kind == "clock":
            return self._on_the_day(_clock(stamp))
        if self._kind in ("dated", "weechat"):
            return parse_instant(stamp)
        if self._kind == "written":
            return parse_time(stamp, self._date_order)
        if self._kind == "channel":
            name, day, *clock = stamp.split(" ")
            self._channel = _named_channel(name)
            if not clock:
                return None
            return dt.datetime.combine(parse_date(day, "ymd"), _clock(clock[0][1:-1]))
        if self._kind == "yearless":
            name, day, time_of_day = stamp.split()
            if self._day is None:  # Only the header has the year.
                return _clock(time_of_day)
            self._day = _next_such_day(self._day, name, int(day))
            return dt.datetime.combine(self._day, _clock(time_of_day))
        return None

    def _on_the_day(self, clock: dt.time) -> Time:
        if self._day is None:
            return clock
        if clock.hour < self._hour - 12:
            self._day += dt.timedelta(days=1)
        self._hour = clock.hour
        return dt.datetime.combine(self._day, clock)


@memoized
def _speaker(nick: str) -> tuple[str, bool]:
    """The author, as one string that all their messages share, and whether it is a bot."""
    if " " in nick:  # Old Ubuntu logs have a space after each "]".
        nick = nick.replace("] ", "]").strip().lstrip("~&@%+")
    return nick, nick in _BOTS


@lru_cache(maxsize=1024)
def _named_channel(name: str) -> ChannelInfo:
    return ChannelInfo("irc", name=name, keeps_order=True)


@lru_cache(maxsize=64)
def _next_such_day(last: dt.date, month_name: str, day: int) -> dt.date:
    try:
        month = month_number(month_name)
    except ValueError:  # In a language that is not known, the day shows when the month changes.
        month = last.month if day >= last.day - 1 else last.month % 12 + 1
    return dt.date(last.year + (month < last.month - 1), month, day)


@lru_cache(maxsize=2048)
def _clock(text: str) -> dt.time:
    try:
        return dt.time.fromisoformat(text)
    except ValueError:
        return parse_clock(text)


@cache
def _pattern(kind: str, rest: str) -> re.Pattern[str]:
    return re.compile(_STAMPS[kind] + rest, re.DOTALL)  # So that .* need not look at the text.


@cache
def _speech(kind: str, bare: bool = False) -> re.Pattern[str]:
    if bare and kind in _BARE_KINDS:
        return _pattern(kind, _BARE_SPEECH)
    return _pattern(kind, _WEECHAT_SPEECH if kind == "weechat" else _SPEECH)

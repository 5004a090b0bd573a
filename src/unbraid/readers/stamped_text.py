"""Text in which each message starts at a line with a time stamp, and runs until the next."""

import re
from collections.abc import Iterator
from operator import itemgetter

from unbraid.chat import Time
from unbraid.errors import UnbraidError
from unbraid.readers.base import MAX_MESSAGE_CHARS, TOO_LONG, NotChat
from unbraid.readers.dates import AmbiguousDate
from unbraid.readers.decoding import blocks, line_blocks
from unbraid.readers.files import File
from unbraid.readers.stamps import Stamps

# A header's zero-based line, its match and its time, and the lines that continue it.
Entry = tuple[int, re.Match[str], Time, list[str]]


class StampedText:
    def __init__(self, file: File, stamps: Stamps, header: str, date_order: str | None) -> None:
        """`header` is the pattern of a message's first line, with `stamps.pattern` in it."""
        self._file, self._stamps = file, stamps
        self.header = re.compile(f"^{header}", re.MULTILINE)
        stamps.order = date_order
        try:
            stamps.settle(*self._survey())
        except AmbiguousDate as error:
            raise error.in_file(file.name) from None

    def entries(self) -> Iterator[Entry]:
        entry: Entry | None = None
        match, clock_of, time_of = self.header.match, self._stamps.clock, self._stamps.time
        with self._file.open() as stream:
            for first, lines in line_blocks(stream, self._file.name):
                for number, line in enumerate(lines, first):
                    found = match(line)
                    try:
                        clock = found and clock_of(found["clock"])
                        time = found and clock and time_of(found["date"], clock)
                    except ValueError as error:
                        raise self._no_such_time(number, found, error) from None
                    if found and time:
                        if entry:
                            yield self._checked(entry)
                        entry = number, found, time, []
                    elif entry:
                        entry[3].append(line.rstrip())
                if entry and len(entry[3]) > MAX_MESSAGE_CHARS:
                    self._checked(entry)
        if entry:
            yield self._checked(entry)

    def _survey(self) -> tuple[list[str], set[str]]:
        """The file's dates in turn, and its different clocks."""
        date, clock = (itemgetter(self.header.groupindex[name] - 1) for name in ("date", "clock"))
        dates: list[str] = []
        clocks: set[str] = set()
        with self._file.open() as stream:
            for block in blocks(stream, self._file.name):
                found = self.header.findall(block)
                dates += dict.fromkeys(map(date, found))
                clocks.update(map(clock, found))
        if not dates:
            raise NotChat(f"{self._file.name}: its times are written in an unknown way.")
        return dates, clocks

    def _checked(self, entry: Entry) -> Entry:
        number, header, _, more = entry
        if header.end() + (sum(map(len, more), len(more)) if more else 0) > MAX_MESSAGE_CHARS + 200:
            raise UnbraidError(f"{self._file.name}, line {number + 1}: {TOO_LONG}.")
        return entry

    def _no_such_time(
        self, number: int, found: re.Match[str] | None, error: Exception
    ) -> Exception:
        stamp = found and f"{found['date'].strip(', ')} {found['clock'].strip(', ')}"
        order = self._stamps.order
        return UnbraidError(
            f"{self._file.name}, line {number + 1}: {stamp} is not a time"
            f"{f' when read as {order}' if order else ''} ({error}). Mend it, or pass --date-order."
        )

"""Read a log that is still being written, as its lines arrive."""

import logging
from collections.abc import Mapping
from os import PathLike, fspath
from os.path import abspath
from pathlib import Path
from typing import Any

from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.readers.base import Hints, Origin
from unbraid.readers.columns import Rows, parse_columns
from unbraid.readers.decoding import decode
from unbraid.readers.formats.irc import IrcParser, has_bare_nick, is_irc_line
from unbraid.readers.formats.jsonl import parse_lines
from unbraid.readers.formats.pattern import LinePattern
from unbraid.readers.naming import origin_of
from unbraid.readers.records import Converter
from unbraid.readers.selection import Selection

log = logging.getLogger(__name__)


class LineReader:
    """Gives the messages and ids that `read` would give for an IRC log or JSON Lines in order.

    It takes the options of `read`. A line that cannot be understood is reported and skipped.
    """

    def __init__(
        self,
        source: str | PathLike[str] = "-",
        *,
        format: str | None = None,
        columns: str | Mapping[str, str] | None = None,
        date_order: str | None = None,
        pattern: str | None = None,
        **selection: Any,
    ) -> None:
        piped = fspath(source) == "-"
        self._name = "standard input" if piped else fspath(source)
        if format not in (None, "irc", "jsonl", "reddit"):
            raise UnbraidError(f"{self._name}: only IRC logs and JSON Lines can be followed.")
        origin = Origin() if piped else origin_of(Path(abspath(source)))  # noqa: PTH100
        hints = Hints(format, parse_columns(columns), date_order, pattern)
        self._pattern = LinePattern(pattern) if pattern else None
        self._format = "pattern" if pattern else format
        self._irc = IrcParser(self._name, origin, date_order)
        self._converter = Converter(f"{self._name}, line", hints, origin)
        self._selection = Selection(**selection)
        # What the next ids will be. Set them to go on after a log has been rotated.
        self.lines_read = 0
        self.positions = self._converter.positions

    @property
    def calendar(self) -> list[Any]:
        """An IRC log's day and hour so far, as JSON. Set it to go on after a rotation."""
        return self._irc.calendar

    @calendar.setter
    def calendar(self, reached: list[Any]) -> None:
        self._irc.calendar = reached

    def feed(self, data: bytes) -> list[Message]:
        """The messages in the next whole lines: one, or a backlog of any number."""
        lines = decode(data).removesuffix("\n").split("\n") if data else []
        first, self.lines_read = self.lines_read, self.lines_read + len(lines)
        self._format = self._format or next(filter(None, map(_format_of, lines)), None)
        messages = self._parse(lines, first)
        return list(filter(self._selection.keeps, messages))

    def _parse(self, lines: list[str], first: int) -> list[Message]:
        try:
            if self._format in (None, "irc"):
                return self._parse_irc(lines, first)
            if self._pattern:
                rows = self._matched(self._pattern, lines, first)
            else:
                rows = parse_lines(lines, first, self._name)
            return self._converter.messages(rows) if rows.numbers else []
        except UnbraidError as error:
            if len(lines) == 1:
                log.warning(f"{error} The line is skipped.")
                return []
        return [m for at, line in enumerate(lines, first) for m in self._parse([line], at)]

    def _matched(self, pattern: LinePattern, lines: list[str], first: int) -> Rows:
        found = {n: pattern.record(line) for n, line in enumerate(lines, first + 1) if line.strip()}
        records = {number: record for number, record in found.items() if record}
        # The message that such a line would continue has been given out already.
        for number in sorted(found.keys() - records.keys())[:1]:
            raise UnbraidError(f"{self._name}, line {number}: does not start as --pattern says.")
        return Rows.of_dicts(list(records.values()), list(records))

    def _parse_irc(self, lines: list[str], first: int) -> list[Message]:
        messages = self._irc.parse(lines, first)
        if report := self._irc.take_report():
            log.warning(report)
        return messages


def _format_of(line: str) -> str | None:
    if line.lstrip().startswith("{"):
        return "jsonl"
    return "irc" if is_irc_line(line[:1000]) or has_bare_nick(line[:1000]) else None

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
from unbraid.readers.columns import parse_columns
from unbraid.readers.decoding import decode
from unbraid.readers.formats.irc import IrcParser, is_irc_line
from unbraid.readers.formats.jsonl import parse_lines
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
        **selection: Any,
    ) -> None:
        piped = fspath(source) == "-"
        self._name = "standard input" if piped else fspath(source)
        if format not in (None, "irc", "jsonl", "reddit"):
            raise UnbraidError(f"{self._name}: only IRC logs and JSON Lines can be followed.")
        origin = Origin() if piped else origin_of(Path(abspath(source)))  # noqa: PTH100
        hints = Hints(format, parse_columns(columns), date_order)
        self._format = format
        self._irc = IrcParser(self._name, origin)
        self._converter = Converter(f"{self._name}, line", hints, origin)
        self._selection = Selection(**selection)
        # What the next ids will be. Set them to go on after a log has been rotated.
        self.lines_read = 0
        self.positions = self._converter.positions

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
            rows = parse_lines(lines, first, self._name)
            return self._converter.messages(rows) if rows.numbers else []
        except UnbraidError as error:
            if len(lines) == 1:
                log.warning(f"{error} The line is skipped.")
                return []
        return [m for at, line in enumerate(lines, first) for m in self._parse([line], at)]

    def _parse_irc(self, lines: list[str], first: int) -> list[Message]:
        messages = self._irc.parse(lines, first)
        if report := self._irc.take_report():
            log.warning(report)
        return messages


def _format_of(line: str) -> str | None:
    return "jsonl" if line.lstrip().startswith("{") else "irc" if is_irc_line(line[:1000]) else None

"""Bytes as they come, in pieces of any size, to the messages in their whole lines."""

import codecs
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.readers import line_reader
from unbraid.readers.base import MAX_LINE_BYTES

logger = logging.getLogger(__name__)

BLOCK_BYTES = 1 << 18
_LINES_THAT_PROVE_A_FORMAT_WRONG = 3
_HINTS = ("format", "columns", "date_order", "pattern")
_WHAT_CAN_BE_FOLLOWED = (
    'Only an IRC log, or JSON Lines with a "text" field, can be followed. '
    "Load any other export with `unbraid import FILE --db PATH`."
)


class LineBuffer:
    """Holds a half-written line back until its end arrives."""

    def __init__(self, source: str, reading: Mapping[str, Any]) -> None:
        self.reader = line_reader.LineReader(source, **reading)
        self._source = source
        self._name = "standard input" if source == "-" else source
        self._hints = {name: reading.get(name) for name in _HINTS}
        self._unfinished = bytearray()
        self._too_long = False
        self._checked = False

    @property
    def half_written(self) -> bool:
        return bool(self._unfinished.strip())

    def feed(self, data: bytes) -> list[Message]:
        if not self._checked:
            self._check_format(data)
        if not self._unfinished:
            # A program that keeps its place in a truncated file leaves a hole of zeros.
            data = data.lstrip(b"\0")
        if self._too_long:
            _, end, rest = data.partition(b"\n")
            data, self._too_long = end + rest, not end
        whole, end, rest = data.rpartition(b"\n")
        if not end:
            self._hold(rest)
            return []
        whole, self._unfinished = bytes(self._unfinished) + whole + end, bytearray(rest)
        return self.reader.feed(whole)

    def finish(self) -> list[Message]:
        """The last line of an input that has ended without ending it."""
        return self.feed(b"\n") if self._unfinished or self._too_long else []

    def drop_unfinished(self) -> None:
        self._unfinished, self._too_long = bytearray(), False

    def _hold(self, data: bytes) -> None:
        self._unfinished += data
        if len(self._unfinished) > MAX_LINE_BYTES:
            line, limit = self.reader.lines_read + 1, MAX_LINE_BYTES >> 20
            logger.warning(f"{self._name}, line {line}: is over {limit} MiB long, and is skipped.")
            self._unfinished, self._too_long = bytearray(), True

    def _check_format(self, start: bytes) -> None:
        """Refuse another kind of file at once, rather than skip its every line for ever."""
        self._checked = True
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise UnbraidError(f"{self._name}: is UTF-16. Only UTF-8 text can be followed.")
        if b"\0" in start.lstrip(b"\0")[:32]:
            raise UnbraidError(f"{self._name}: is not text. {_WHAT_CAN_BE_FOLLOWED}")
        head = start[: 1 << 15].rpartition(b"\n")[0]
        with quietly():
            if line_reader.LineReader(self._source, **self._hints).feed(head):
                return
        # A logger can write several header lines before anyone speaks.
        unknown = [line for line in head.split(b"\n") if line.strip() and line[:1] not in b"-*#S"]
        if len(unknown) >= _LINES_THAT_PROVE_A_FORMAT_WRONG:
            raise UnbraidError(f"{self._name}: is in another format. {_WHAT_CAN_BE_FOLLOWED}")


@contextmanager
def quietly() -> Iterator[None]:
    """Leave out the notes on bad lines, for lines that are read twice."""
    line_reader.log.disabled = True
    try:
        yield
    finally:
        line_reader.log.disabled = False

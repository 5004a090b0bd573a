"""Follow a growing file through rotation and truncation, whether or not we were running."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any
from zlib import crc32

from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.inbox.feed import Cursors
from unbraid.inbox.sources import SourceState
from unbraid.live.arrival import Arrivals, Lines, Source
from unbraid.live.health import Health
from unbraid.live.line_buffer import BLOCK_BYTES, LineBuffer, quietly
from unbraid.live.log_file import LogFile, rotated_file
from unbraid.store.bookmarks import Bookmark
from unbraid.store.channels import digest
from unbraid.store.database import Database

logger = logging.getLogger(__name__)

# Polling works on every system and on network drives. This often, it takes under 1% of a core.
_POLL_SECONDS = 0.002
_BYTES_COMPARED = 1024
_FILTERS = ("channels", "since", "until")


@dataclass(frozen=True, slots=True)
class _Position:
    """The end of the last whole line read. Ids run on from one file of a rotation to the next."""

    offset: int = 0
    checksum: int = 0  # Of the bytes before `offset`, to know the file under any name.
    first_line: int = 0
    first_records: dict[str, int] = field(default_factory=dict)
    next_line: int = 0
    next_records: dict[str, int] = field(default_factory=dict)
    # A log's day is in a header, which the next file of a rotation may lack.
    first_calendar: list[Any] | None = None
    next_calendar: list[Any] | None = None
    # The log's modification time when we opened it, since an empty file has no checksum to know it
    # by.
    begun: float | None = None
    filters: str = ""
    cursors: Cursors = field(default_factory=dict)


def follow_file(
    source: str, reading: Mapping[str, Any], database: Database, *, once: bool
) -> Source:
    """The file's messages from where the store left off. With `once`, only up to its end."""
    health = Health(Path(source).name)

    def arrivals() -> Arrivals:
        log = _Log(source, reading, database)
        try:
            health.enter(SourceState.READING)
            yield from log.catch_up()
            yield from log.drain()
            if once:
                if log.lines.half_written:
                    logger.warning(
                        f"{source}: its last line has no end yet, and is left for later."
                    )
                return
            health.enter(SourceState.LIVE)
            while True:
                yield from (replace(lines, live=True) for lines in log.poll())
                yield None
        except OSError as error:
            raise UnbraidError(f"{source}: cannot be read: {error.strerror}") from error
        finally:
            log.close()

    return Source(arrivals(), health, _POLL_SECONDS)


class _Log:
    def __init__(self, source: str, reading: Mapping[str, Any], database: Database) -> None:
        self.lines = LineBuffer(source, reading)
        self._source = source
        self._path = Path(os.path.abspath(source))  # noqa: PTH100  A link may be pointed elsewhere.
        # Lines that a filter left out are still unread for a run without that filter.
        filters = [f"{name}={reading[name]}" for name in _FILTERS if reading.get(name)]
        self._filters = digest(" ".join(filters)) if filters else ""
        self._key = self._path.as_uri() + self._filters
        self._file: LogFile | None = None
        # Of all that was read from the present file, a half-written line included.
        self._size = self._checksum = 0
        self._tail = b""
        bookmark = Bookmark.load(database, self._key)
        self._position = _Position(**bookmark.position) if bookmark else self._moved_here(database)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def catch_up(self) -> Iterator[Lines]:
        """Find the position again: in the file itself, or in what it was rotated to."""
        file = LogFile(self._path)
        rotated = self._rotated_files()
        if not self._position.offset:
            # Nothing was read, so whatever has been written and rotated since then is unread.
            begun = self._position.begun
            unread = [path for path in rotated if begun and path.stat().st_mtime > begun]
            if self._file is None:
                self._count_from(self._position)
            self.lines.drop_unfinished()
            following = [*map(rotated_file, reversed(unread)), file]
            self._begin(following[0])
            if not unread:
                yield self._arrival([])
            for later in following[1:]:
                yield from self._move_on(later)
            return
        if _continues(self._position, file):
            self._resume(file)
            return
        for index, path in enumerate(rotated):
            earlier = rotated_file(path)
            if _continues(self._position, earlier):
                self._resume(earlier)
                for newer in rotated[:index][::-1]:
                    yield from self._move_on(rotated_file(newer))
                yield from self._move_on(file)
                return
            earlier.close()
        logger.info(f"{self._source}: was truncated or replaced, so is read from its start.")
        if self._file is None:
            self._count_from(self._position)
        yield Lines(self.lines.finish(), self._position.cursors)
        # The new file may repeat lines that were read, as when only its start was cut off.
        self._position.cursors.clear()
        self._begin(file)

    def poll(self) -> Iterator[Lines]:
        assert self._file
        if has_changed := self._file.has_changed():
            yield from self.drain()
        with suppress(FileNotFoundError):
            named = self._path.stat()
            if self._file.is_at(named):
                if has_changed and not self._is_intact():
                    yield from self.catch_up()
            # Until the new file has something, its writer may still be finishing the old one.
            elif named.st_size:
                yield from self.drain()
                yield from self.catch_up()

    def drain(self) -> Iterator[Lines]:
        """The whole lines up to the end of the present file."""
        assert self._file
        while True:
            data = self._file.read(self._size, BLOCK_BYTES)
            if not data or not self._is_intact():
                return
            if end := data.rfind(b"\n") + 1:
                checksum = crc32(data[:end], self._checksum)
                self._position = replace(self._position, offset=self._size + end, checksum=checksum)
            self._size, self._checksum = self._size + len(data), crc32(data, self._checksum)
            self._tail = (self._tail + data)[-_BYTES_COMPARED:]
            yield self._arrival(self.lines.feed(data))

    def _is_intact(self) -> bool:
        """Whether what we read last is still there. Size alone misses a file that grew back."""
        assert self._file
        return self._file.read(self._size - len(self._tail), len(self._tail)) == self._tail

    def _moved_here(self, database: Database) -> _Position:
        """The position of a log that has been moved or renamed to this path, or else the start."""
        names = {each.name for each in fields(_Position)}
        known = [_Position(**p) for p in Bookmark.positions(database) if p.keys() <= names]
        file = LogFile(self._path)
        for position in known:
            is_telling = position.offset >= _BYTES_COMPARED and position.cursors
            if is_telling and position.filters == self._filters and _continues(position, file):
                return position
        return _Position()

    def _resume(self, file: LogFile) -> None:
        """Go on from the position. After a restart, the parser relearns the day and the ids."""
        if self._file is None:
            self._count_from(self._position, from_start=True)
            with quietly():
                for block in _blocks(file, self._position.offset):
                    self.lines.feed(block)
        self.lines.drop_unfinished()
        self._switch_to(file)

    def _move_on(self, file: LogFile) -> Iterator[Lines]:
        yield from self.drain()
        yield Lines(self.lines.finish(), self._position.cursors)
        self._begin(file)

    def _begin(self, file: LogFile) -> None:
        reader = self.lines.reader
        line, records, calendar = reader.lines_read, dict(reader.positions), reader.calendar
        self._position = _Position(
            first_line=line,
            next_line=line,
            first_records=records,
            next_records=records,
            first_calendar=calendar,
            next_calendar=calendar,
            begun=max(path.stat().st_mtime for path in (self._path, *self._rotated_files())),
            filters=self._filters,
            cursors=self._position.cursors,
        )
        self._switch_to(file)

    def _switch_to(self, file: LogFile) -> None:
        self.close()
        self._file, self._size, self._checksum = (
            file,
            self._position.offset,
            self._position.checksum,
        )
        compared = min(self._size, _BYTES_COMPARED)
        self._tail = file.read(self._size - compared, compared)

    def _count_from(self, position: _Position, *, from_start: bool = False) -> None:
        """Restore the reader's line count, ids and date to the position, or to its file's start."""
        reader = self.lines.reader
        reader.lines_read = position.first_line if from_start else position.next_line
        reader.positions.update(position.first_records if from_start else position.next_records)
        if calendar := position.first_calendar if from_start else position.next_calendar:
            reader.calendar = calendar

    def _arrival(self, messages: list[Message]) -> Lines:
        reader = self.lines.reader
        self._position = position = replace(
            self._position,
            next_line=reader.lines_read,
            next_records=dict(reader.positions),
            next_calendar=reader.calendar,
        )
        saved = {each.name: getattr(position, each.name) for each in fields(position)}
        return Lines(messages, position.cursors, Bookmark(self._key, saved))

    def _rotated_files(self) -> list[Path]:
        """Names such as chat.log.1.gz, chat.log-20260305 and chat.log.old, newest first."""
        name = re.compile(
            rf"{re.escape(self._path.name)}[-._](?:\d[-._\dT]*|old)(?:\.gz|\.bz2|\.xz)?"
        )
        paths = [path for path in self._path.parent.iterdir() if name.fullmatch(path.name)]
        return sorted(filter(Path.is_file, paths), key=lambda path: -path.stat().st_mtime_ns)


def _continues(position: _Position, file: LogFile) -> bool:
    """Whether the file starts with all that was read."""
    checksum = size = 0
    for block in _blocks(file, position.offset):
        checksum, size = crc32(block, checksum), size + len(block)
    return (size, checksum) == (position.offset, position.checksum)


def _blocks(file: LogFile, size: int) -> Iterator[bytes]:
    offset = 0
    while offset < size and (block := file.read(offset, min(size - offset, BLOCK_BYTES))):
        offset += len(block)
        yield block

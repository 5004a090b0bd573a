"""Follow a growing file through rotation and truncation, whether or not we were running."""

import logging
import os
import re
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO
from zlib import crc32

from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.live.arrival import TICK_SECONDS, Arrival
from unbraid.live.lines import BLOCK_BYTES, Lines, quietly
from unbraid.store.bookmarks import Bookmark
from unbraid.store.database import Database

logger = logging.getLogger(__name__)

# Polling works on every system and on network drives. This often, it takes under 1% of a core.
_POLL_SECONDS = 0.002
_BYTES_COMPARED = 1024


@dataclass(frozen=True, slots=True)
class _Position:
    """The end of the last whole line read. Ids run on from one file of a rotation to the next."""

    offset: int = 0
    checksum: int = 0  # Of the bytes before `offset`, to know the file under any name.
    first_line: int = 0
    first_records: dict[str, int] = field(default_factory=dict)
    next_line: int = 0
    next_records: dict[str, int] = field(default_factory=dict)


def follow_file(
    source: str, reading: Mapping[str, Any], database: Database, *, once: bool
) -> Generator[Arrival, None, None]:
    """The file's messages from where the store left off. With `once`, only up to its end."""
    log = _Log(source, reading, database)
    try:
        yield from log.catch_up()
        if once:
            yield from log.drain()
            if log.lines.half_written:
                logger.warning(f"{source}: its last line has no end yet, and is left for later.")
            return
        tick = time.monotonic()
        while True:
            yield from log.poll()
            time.sleep(_POLL_SECONDS)
            if time.monotonic() - tick > TICK_SECONDS:
                tick = time.monotonic()
                yield Arrival()
    except OSError as error:
        raise UnbraidError(f"{source}: cannot be read: {error.strerror}") from error
    finally:
        log.close()


class _Log:
    def __init__(self, source: str, reading: Mapping[str, Any], database: Database) -> None:
        self.lines = Lines(source, reading)
        self._source = source
        self._path = Path(os.path.abspath(source))  # noqa: PTH100  A link may be pointed elsewhere.
        self._key = self._path.as_uri()
        bookmark = Bookmark.load(database, self._key)
        self._position = _Position(**bookmark.position) if bookmark else _Position()
        self._file: BinaryIO | None = None
        # Of all that was read from the open file, a half-written line included.
        self._size = self._checksum = 0
        self._tail = b""

    def close(self) -> None:
        if self._file:
            self._file.close()

    def catch_up(self) -> Iterator[Arrival]:
        """Find the position again: in the file itself, or in what it was rotated to."""
        file = self._path.open("rb", buffering=0)
        if self._continues_in(file):
            self._resume(file)
            return
        rotated = self._rotated_files()
        for index, path in enumerate(rotated):
            earlier = path.open("rb", buffering=0)
            if self._continues_in(earlier):
                self._resume(earlier)
                for later in rotated[:index][::-1]:
                    yield from self._move_on(later.open("rb", buffering=0))
                yield from self._move_on(file)
                return
            earlier.close()
        logger.info(f"{self._source}: was truncated or replaced, so is read from its start.")
        if self._file is None:
            self._count_from(self._position.next_line, self._position.next_records)
        yield Arrival(self.lines.finish())
        self._begin(file)

    def poll(self) -> Iterator[Arrival]:
        yield from self.drain()
        assert self._file
        try:
            named = self._path.stat()
        except FileNotFoundError:
            return
        if os.path.samestat(named, os.fstat(self._file.fileno())):
            if not self._is_intact():
                yield from self.catch_up()
        # Until the new file has something, its writer may still be finishing the old one.
        elif named.st_size:
            yield from self.drain()
            with suppress(FileNotFoundError):
                yield from self.catch_up()

    def drain(self) -> Iterator[Arrival]:
        """The whole lines up to the end of the open file."""
        assert self._file
        while True:
            self._file.seek(self._size)
            data = self._file.read(BLOCK_BYTES)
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
        self._file.seek(self._size - len(self._tail))
        return self._file.read(len(self._tail)) == self._tail

    def _continues_in(self, file: BinaryIO) -> bool:
        if self._file and not self._position.offset:
            return False
        checksum = size = 0
        for block in _blocks(file, self._position.offset):
            checksum, size = crc32(block, checksum), size + len(block)
        return (size, checksum) == (self._position.offset, self._position.checksum)

    def _resume(self, file: BinaryIO) -> None:
        """Go on from the position. After a restart, the parser relearns the day and the ids."""
        if self._file is None:
            self._count_from(self._position.first_line, self._position.first_records)
            with quietly():
                for block in _blocks(file, self._position.offset):
                    self.lines.feed(block)
        self.lines.drop_unfinished()
        self._switch_to(file)

    def _move_on(self, file: BinaryIO) -> Iterator[Arrival]:
        yield from self.drain()
        yield Arrival(self.lines.finish())
        self._begin(file)

    def _begin(self, file: BinaryIO) -> None:
        line, records = self.lines.reader.lines_read, dict(self.lines.reader.positions)
        self._position = _Position(0, 0, line, records, line, records)
        self._switch_to(file)

    def _switch_to(self, file: BinaryIO) -> None:
        self.close()
        self._file, self._size, self._checksum = (
            file,
            self._position.offset,
            self._position.checksum,
        )
        file.seek(max(self._size - _BYTES_COMPARED, 0))
        self._tail = file.read(min(self._size, _BYTES_COMPARED))

    def _count_from(self, line: int, records: dict[str, int]) -> None:
        self.lines.reader.lines_read = line
        self.lines.reader.positions.update(records)

    def _arrival(self, messages: list[Message]) -> Arrival:
        reader = self.lines.reader
        self._position = replace(
            self._position, next_line=reader.lines_read, next_records=dict(reader.positions)
        )
        return Arrival(messages, Bookmark(self._key, asdict(self._position)))

    def _rotated_files(self) -> list[Path]:
        """Names such as chat.log.1, chat.log-20260305 and chat.log.old, newest first."""
        name = re.compile(rf"{re.escape(self._path.name)}[-._](?:\d[-._\dT]*|old)")
        paths = [path for path in self._path.parent.iterdir() if name.fullmatch(path.name)]
        return sorted(filter(Path.is_file, paths), key=lambda path: -path.stat().st_mtime_ns)


def _blocks(file: BinaryIO, size: int) -> Iterator[bytes]:
    file.seek(0)
    while block := file.read(min(size, BLOCK_BYTES)):
        size -= len(block)
        yield block

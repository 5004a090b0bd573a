"""The files of a log. None is held open, since on Windows that would block its rotation."""

import bz2
import gzip
import logging
import lzma
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

logger = logging.getLogger(__name__)

_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


class LogFile:
    """It is found again if it is renamed within its folder. Once it has gone, it reads as empty."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self._identity = self._path.stat()
        self._seen: tuple[int, int, int] | None = None
        self._is_lost = False

    def is_at(self, found: os.stat_result) -> bool:
        return os.path.samestat(found, self._identity)

    def has_changed(self) -> bool:
        """Whether anything may have happened to it since the last call."""
        before, self._seen = self._seen, None
        with suppress(FileNotFoundError):
            found = self._path.stat()
            self._seen = found.st_ino, found.st_size, found.st_mtime_ns
        return self._seen != before

    def read(self, offset: int, size: int) -> bytes:
        for path in self._places():
            with suppress(FileNotFoundError), path.open("rb", buffering=0) as file:
                if self.is_at(os.fstat(file.fileno())):
                    self._path, self._is_lost = path, False
                    file.seek(offset)
                    return file.read(size)
        self._is_lost = True
        return b""

    def close(self) -> None:
        pass

    def _places(self) -> Iterator[Path]:
        yield self._path
        with suppress(FileNotFoundError):
            for path in () if self._is_lost else self._path.parent.iterdir():
                with suppress(OSError):
                    if self.is_at(path.stat()):
                        yield path


class _Unpacked(LogFile):
    """A packed file is unpacked first, since it is read more than once."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._copy = tempfile.TemporaryFile()  # noqa: SIM115  `close` closes it.
        try:
            with _UNPACKERS[path.suffix](path) as packed:
                shutil.copyfileobj(packed, self._copy)
        except (EOFError, lzma.LZMAError, zlib.error) as error:
            logger.warning(f"{path}: is damaged, and only its start is read ({error}).")

    def read(self, offset: int, size: int) -> bytes:
        self._copy.seek(offset)
        return self._copy.read(size)

    def close(self) -> None:
        self._copy.close()


def rotated_file(path: Path) -> LogFile:
    return _Unpacked(path) if path.suffix in _UNPACKERS else LogFile(path)

"""The output folder, on disk or in a bucket, with the notes that record finished work."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from unbraid import remote
from unbraid.errors import UnbraidError
from unbraid.output import open_output
from unbraid.sharding.inputs import version_of

NOTES = ".unbraid"  # Spark, Arrow and a shell's * all pass over a name that starts with a dot.

_SUFFIXES = {"text": "txt", "markdown": "md", "chunks": "jsonl", "finetune": "jsonl"}
# What some system forbids in a name, or passes over at its start. Windows also has CON and such.
_UNSAFE = re.compile(
    r'[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069<>:"/\\|?*%]|^[._ -]'
    r"|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)).",
    re.IGNORECASE,
)
_LONGEST_NAME = 150  # Bytes.

Version = tuple[int, str]


class Folder:
    def __init__(self, location: str) -> None:
        self._is_remote = remote.is_remote(location)
        self.location = location.rstrip("/") if self._is_remote else os.path.realpath(location)

    def path(self, name: str) -> str:
        return f"{self.location}/{name}" if self._is_remote else str(Path(self.location, name))

    def holds(self, name: str) -> bool:
        return self._lies_in(Folder(name).location, self.location)

    def lies_in(self, name: str) -> bool:
        return self._lies_in(self.location, Folder(name).location)

    def create(self) -> None:
        if not self._is_remote:
            try:
                Path(self.location).mkdir(0o700, parents=True, exist_ok=True)
                Path(self.path(NOTES)).mkdir(0o700, exist_ok=True)
            except OSError as error:
                cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
                raise UnbraidError(f"{self.location}: cannot be made a folder: {cause}.") from error

    def versions(self, inside: str = "") -> dict[str, Version]:
        """Each file's size, and a stamp that changes when the file does."""
        place = self.path(inside)
        if self._is_remote:
            listed = remote.files_at(place.rstrip("/"), below=False)
            return {each.name.rpartition("/")[2]: (each.size, each.version) for each in listed}
        return {path.name: version_of(path) for path in Path(place).iterdir() if path.is_file()}

    def write(self, name: str, pieces: Iterable[bytes]) -> Version:
        with open_output(self.path(name)) as stream:
            stream.writelines(pieces)
        if not self._is_remote:
            return version_of(Path(self.path(name)))
        written = remote.file_at(self.path(name))
        return (written.size, written.version) if written else (0, "")

    def note(self, name: str, value: Any) -> None:
        self.write(f"{NOTES}/{name}", [orjson.dumps(value)])

    def noted(self, name: str) -> Any:
        """None if the note is missing or damaged, which only means that the work is done again."""
        path = self.path(f"{NOTES}/{name}")
        with suppress(OSError, UnbraidError, orjson.JSONDecodeError):
            read = remote.read_small(path) if self._is_remote else Path(path).read_bytes()
            return orjson.loads(read)
        return None

    def clear_drafts(self, names: Iterable[str]) -> None:
        """Remove what a killed worker left of these files. An upload leaves nothing."""
        if not self._is_remote:
            starts = {f".{name[:40]}" for name in names}
            for draft in Path(self.location).glob(".*.part"):
                if draft.name.rsplit(".", 2)[0] in starts:
                    draft.unlink(missing_ok=True)

    def _lies_in(self, inner: str, outer: str) -> bool:
        gap = "/" if self._is_remote else os.sep
        return f"{inner}{gap}".startswith(f"{outer.rstrip(gap)}{gap}")


def suffix_of(format: str) -> str:
    return f".{_SUFFIXES.get(format, format)}"


def file_name(channel: str, format: str, taken: set[str]) -> str:
    """A name that no other channel gets, even where letter case is ignored. It joins `taken`."""
    name = _UNSAFE.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), channel)
    encoded = name.encode(errors="backslashreplace")
    if not name or len(encoded) > _LONGEST_NAME or _folded(name) in taken:
        mark = hashlib.sha256(encoded).hexdigest()[:8]
        name = f"{encoded[:_LONGEST_NAME].decode(errors='ignore') or 'chat'}~{mark}"
    taken.add(_folded(name))
    return name + suffix_of(format)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()

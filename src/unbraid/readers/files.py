"""Find the files behind a path: in folders and archives, compressed, or on standard input."""

import io
import os
import re
import sys
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

from unbraid.errors import UnbraidError
from unbraid.readers.base import (
    HARMLESS_UNPACKED_BYTES,
    MAX_PACKING_RATIO,
    MAX_UNPACKED_BYTES,
    NotChat,
    Origin,
)
from unbraid.readers.naming import origin_of
from unbraid.remote import is_remote

if TYPE_CHECKING:
    from zipfile import ZipInfo

    from unbraid.readers.spool import Spool

Opened = TypeVar("Opened")

SQLITE_HEADER = b"SQLite format 3\0"
_UTF8_FLAG = 0x800
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ\0": "lzma"}
# What exports carry beside the chat, and what systems leave in folders.
CLUTTER = re.compile(
    r"(^|/)(__MACOSX/|__uploads/|\.git/|\._|\.DS_Store$|Thumbs\.db$|desktop\.ini$)|\.(jpe?g|png|gif|webp|heic"
    r"|svg|tgs|mp[34]|mov|webm|ogg|opus|m4a|wav|pdf|vcf|docx?|pptx?|apk|css|js|woff2?|ttf)$",
    re.IGNORECASE,
)


@dataclass
class File:
    """A file that can be opened any number of times, wherever it lies."""

    name: str  # As messages to the user give it.
    path: Path  # Absolute, and leading through the archive if it is in one.
    size: int  # In bytes, unpacked.
    opener: Callable[[], AbstractContextManager[IO[bytes]]]
    # Finds another file of the same folder tree or archive by its `path`.
    neighbour: Callable[[Path], "File | None"]
    # Whether it was found in a folder or an archive, and so need not be chat.
    found: bool = False
    # State that readers keep across the files of one input, such as Slack's list of users.
    shared: dict[Hashable, Any] = field(default_factory=dict)
    spool: "Spool" = field(init=False, repr=False)  # Set for each file that `files_of` gives.
    is_last_page: bool | None = None  # Its reader says so, if it is a page of an API's answer.

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with _reporting(self.name), self.opener() as stream:
            yield stream

    def start(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    @cached_property
    def origin(self) -> Origin:
        return origin_of(self.path)


def files_of(
    source: str | os.PathLike[str], cleanup: ExitStack, spool: "Spool", shared: dict[Hashable, Any]
) -> Iterator[File]:
    """The files that a path stands for, unpacked. They can be read until `cleanup` closes."""
    name = os.fspath(source)
    path = Path(os.path.abspath(name))  # noqa: PTH100 (a link keeps its own name)
    with _reporting(name):
        if is_remote(name):
            from unbraid.readers.remote import remote_files

            files = remote_files(name, cleanup)
        elif name == "-":
            files = [_kept("standard input", Path(), sys.stdin.buffer, cleanup)]
        elif name and path.is_dir():
            files = list(walk(name, path))
        elif path.is_file():
            files = [replace(_on_disk(path), name=name)]
        else:  # A pipe, or nothing.
            with open(name, "rb") as stream:  # noqa: PTH123 (Path("") is a folder)
                files = [_kept(name, path, stream, cleanup)]
    for file in files:
        start = file.start(8)
        zipped = start.startswith((b"PK\3\4", b"PK\5\6"))
        for unpacked in _unzip(file, cleanup) if zipped else [_decompressed(file, start)]:
            unpacked.shared, unpacked.spool = shared, spool
            yield unpacked


@contextmanager
def _reporting(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Each decompressor has an error class of its own, and is imported only if it is needed.
        damaged = type(error).__module__ in ("zlib", "gzip", "_lzma", "zipfile")
        if damaged or isinstance(error, EOFError) or "Invalid data stream" in str(error):
            raise UnbraidError(
                f"{name}: the archive is damaged or cut short. Download or export it again."
            ) from error
        if isinstance(error, OSError):
            raise UnbraidError(f"{name}: cannot be read: {error.strerror or error}") from error
        raise


def _on_disk(path: Path) -> File:
    size = path.stat().st_size
    # Closing a plain handle on a store would drop the locks that this process has on it.
    if (store := sys.modules.get("unbraid.store")) and store.is_store(path):
        return File(str(path), path, size, partial(io.BytesIO, SQLITE_HEADER), _neighbour_on_disk)
    return File(str(path), path, size, lambda: path.open("rb"), _neighbour_on_disk)


def _neighbour_on_disk(path: Path) -> File | None:
    return _on_disk(path) if path.is_file() else None


def walk(name: str, folder: Path) -> Iterator[File]:
    def fail(error: OSError) -> None:
        raise UnbraidError(f"{error.filename}: cannot be read: {error.strerror}")

    tree = os.walk(folder, onerror=fail)
    for path in sorted(Path(parent, file) for parent, _, files in tree for file in files):
        inside = path.relative_to(folder)
        if path.is_file() and not CLUTTER.search(inside.as_posix()):
            yield replace(_on_disk(path), name=str(name / inside), found=True)


def _kept(name: str, path: Path, stream: IO[bytes], cleanup: ExitStack) -> File:
    """A copy of a stream that can be read only once, in a file that has no name."""
    import shutil
    import tempfile

    copy = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.flush()

    def rewound() -> IO[bytes]:
        os.lseek(copy.fileno(), 0, os.SEEK_SET)
        return os.fdopen(copy.fileno(), "rb", closefd=False)

    return File(name, path, copy.tell(), rewound, lambda _: None)


def _unzip(file: File, cleanup: ExitStack) -> Iterator[File]:
    import zipfile

    with _reporting(file.name):
        stream = cleanup.enter_context(file.opener())
        archive = _unless_unsupported(file.name, partial(zipfile.ZipFile, stream))
    entries = {_entry_name(entry): entry for entry in archive.infolist()}
    if "[Content_Types].xml" in entries or "mimetype" in entries:
        if file.found:
            yield file
            return
        raise NotChat(f"{file.name}: is an office document. Save it as CSV or as plain text.")
    entries = {
        inside: entry
        for inside, entry in sorted(entries.items())
        if inside and not inside.endswith("/") and not CLUTTER.search(inside)
    }
    # zipfile never unpacks an entry past the size that it declares.
    packed = min(sum(entry.compress_size for entry in entries.values()), stream.seek(0, 2))
    _check_unpacked(file.name, sum(entry.file_size for entry in entries.values()), packed)
    members: dict[Path, File] = {}
    for inside, entry in entries.items():
        name, path = f"{file.name}/{inside}", file.path / inside
        opener = partial(_unless_unsupported, name, partial(archive.open, entry))
        members[path] = File(name, path, entry.file_size, opener, members.get, found=True)
    for member in members.values():
        yield _decompressed(member, member.start(8), packed)


def _entry_name(entry: "ZipInfo") -> str:
    name = entry.filename
    if not entry.flag_bits & _UTF8_FLAG:
        # Slack writes UTF-8 names without the flag, and zipfile reads them as code page 437.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/").lstrip("/")


def _unless_unsupported(name: str, unpack: Callable[[], Opened]) -> Opened:
    try:
        return unpack()
    except (RuntimeError, ValueError) as error:
        cause = "it has a password" if "password" in str(error) else error
        raise UnbraidError(f"{name}: cannot be unpacked: {cause}. Unpack it first.") from error


def _decompressed(file: File, start: bytes, packed_at_most: int = MAX_UNPACKED_BYTES) -> File:
    module = next((name for mark, name in _COMPRESSIONS.items() if start.startswith(mark)), None)
    if module is None:
        return file

    @contextmanager
    def opener() -> Iterator[IO[bytes]]:
        with file.opener() as packed, import_module(module).open(packed) as stream:
            yield stream

    # Only unpacking tells the size. It is quick, and finds damage before any output is written.
    with file.open() as packed, import_module(module).open(packed) as stream:
        size = 0
        while piece := stream.read(1 << 20):
            size += len(piece)
            _check_unpacked(file.name, size, min(packed.tell(), packed_at_most))
    return replace(file, size=size, opener=opener)


def _check_unpacked(name: str, size: int, packed: int) -> None:
    if size > min(MAX_UNPACKED_BYTES, max(HARMLESS_UNPACKED_BYTES, packed * MAX_PACKING_RATIO)):
        raise UnbraidError(
            f"{name}: unpacks past the limit of {MAX_UNPACKED_BYTES >> 30} GiB, or of "
            f"{MAX_PACKING_RATIO} times its size. If you trust it, unpack it first."
        )

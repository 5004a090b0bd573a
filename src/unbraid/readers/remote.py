"""The files behind an address such as s3://bucket/logs, each fetched once and when it is needed."""

import tempfile
from contextlib import ExitStack
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import IO

from unbraid import remote
from unbraid.errors import UnbraidError
from unbraid.readers.files import CLUTTER, File


def remote_files(address: str, cleanup: ExitStack) -> list[File]:
    copies = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="unbraid-")))
    scheme, numbers = address.partition("://")[0], count()

    @cache
    def fetched(name: str) -> Path:
        # Not under its own name, which in a bucket can hold "..".
        remote.download(name, copy := copies / str(next(numbers)))
        return copy

    def opened(name: str) -> IO[bytes]:
        return fetched(name).open("rb")

    def neighbour(path: Path) -> File | None:
        listed = remote.file_at(f"{scheme}://{path.as_posix().removeprefix(f'/{scheme}:/')}")
        return listed and file(listed)

    def file(listed: remote.Listed) -> File:
        # Readers learn a channel and a day from the path, so it has the address's folders.
        path = Path(f"/{listed.name.replace('://', ':/', 1)}")
        opener = partial(opened, listed.name)
        return File(listed.name, path, listed.size, opener, neighbour, listed.name != address)

    return list(map(file, chat_files_at(address)))


def chat_files_at(address: str) -> list[remote.Listed]:
    """In the order, and without the clutter, of a folder on disk."""
    found = remote.files_at(address)
    if not found:
        raise UnbraidError(f"{address}: cannot be read: there is no such file or folder.")
    kept = (each for each in found if not CLUTTER.search(each.name.removeprefix(address)))
    return sorted(kept, key=lambda each: each.name.split("/"))

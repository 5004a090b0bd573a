"""The input's files: listed by the coordinator, and read by the workers."""

import os
from collections.abc import Hashable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from unbraid.errors import UnbraidError
from unbraid.readers.base import Export, Hints, NotChat
from unbraid.readers.detect import read_file
from unbraid.readers.files import files_of, walk
from unbraid.readers.spool import Spool
from unbraid.remote import is_remote


class Input(NamedTuple):
    name: str  # An absolute path or an address, which every worker can open.
    size: int
    version: str
    found: bool  # In a folder, so it need not be chat.


def list_inputs(sources: Iterable[str]) -> list[Input]:
    inputs: dict[str, Input] = {}
    for source in sources:
        for each in _inputs_of(source):
            inputs.setdefault(each.name, each)
    return list(inputs.values())


def version_of(path: Path) -> tuple[int, str]:
    """A file's size, and a stamp that changes when the file does."""
    status = path.stat()
    return status.st_size, str(status.st_mtime_ns)


def exports_of(
    inputs: Iterable[Input], hints: Hints, cleanup: ExitStack, skipped: list[str]
) -> Iterator[list[Export]]:
    """Each input's exports. Why a found file is not chat is added to `skipped`."""
    spool, shared = Spool(cleanup), dict[Hashable, Any]()
    for each in inputs:
        exports = []
        try:
            for file in files_of(each.name, cleanup, spool, shared):
                file.found = file.found or each.found
                try:
                    exports += read_file(file, hints)
                except NotChat as error:
                    if not file.found:
                        raise
                    skipped.append(str(error))
        except NotChat as error:
            if not each.found:
                raise
            skipped.append(str(error))
        yield exports


def _inputs_of(source: str) -> list[Input]:
    if is_remote(source):
        from unbraid.readers.remote import chat_files_at

        return [Input(*each, each.name != source) for each in chat_files_at(source)]
    path = Path(os.path.abspath(source))  # noqa: PTH100 (a link keeps its own name)
    if source and path.is_dir():
        return [_on_disk(file.path, found=True) for file in walk(source, path)]
    if source != "-" and path.is_file():
        return [_on_disk(path, found=False)]
    if source == "-" or path.exists():
        raise UnbraidError(f"{source}: --out-dir reads each file twice, so it cannot take a pipe.")
    raise UnbraidError(f"{source}: cannot be read: there is no such file or folder.")


def _on_disk(path: Path, *, found: bool) -> Input:
    size, version = version_of(path)
    # A store's latest messages can be in its log alone.
    log = Path(f"{path}-wal")
    return Input(str(path), size, f"{version} {log.exists() and version_of(log)}", found)

"""Turn paths, frames or records into one stream of messages."""

import logging
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain
from typing import Any

from unbraid.chat import Message
from unbraid.chat.batching import blocks
from unbraid.errors import UnbraidError
from unbraid.readers.base import Export, Hints, NotChat, Origin
from unbraid.readers.choices import ChoiceNeeded
from unbraid.readers.detect import read_file
from unbraid.readers.files import File, files_of
from unbraid.readers.spool import Spool

log = logging.getLogger(__name__)

_FILES_NAMED = 20


def messages_of(source: Any, hints: Hints, cleanup: ExitStack) -> Iterable[Message]:
    if isinstance(source, str | os.PathLike):
        return _from_paths([source], hints, cleanup)
    if hasattr(source, "to_dicts"):  # Polars
        source = source.to_dicts()
    elif hasattr(source, "columns") and hasattr(source, "to_dict"):  # pandas
        source = (source.reset_index() if _has_useful_index(source) else source).to_dict("records")
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise UnbraidError(
            f"Cannot read a {type(source).__name__}. Give a path, or a list of paths or messages."
        )
    if hasattr(source, "read"):
        raise UnbraidError("Cannot read an open file. Give its path, or - for standard input.")
    rest = iter(source)
    for first in rest:
        items = chain([first], rest)
        if isinstance(first, str | os.PathLike):
            return _from_paths(items, hints, cleanup)
        if isinstance(first, Message):
            from unbraid.readers.order import with_unique_ids

            return with_unique_ids(_numbered_copies(items), "The input")
        from unbraid.readers.tables import read_records

        records = [item.to_dict() if isinstance(item, Message) else item for item in items]
        return read_records("The input", Origin(), records, hints).messages()
    return ()


def _has_useful_index(frame: Any) -> bool:
    return all(name is not None and name not in frame.columns for name in frame.index.names)


def _numbered_copies(messages: Iterator[Any]) -> Iterator[Message]:
    from unbraid.readers.records import sound_messages

    counts: Counter[str] = Counter()
    checked = (sound_messages(block, "The input") for block in blocks(messages, 1000))
    for given in chain.from_iterable(checked):
        message = given.copy()
        if not message.id:
            message.id, message.numbered = str(counts[message.channel]), True
        counts[message.channel] += 1
        yield message


def _from_paths(paths: Iterable[Any], hints: Hints, cleanup: ExitStack) -> Iterable[Message]:
    exports: list[Export] = []
    seen: dict[object, File] = {}
    shared: dict[Hashable, Any] = {}
    spool = Spool(cleanup)
    for path in dict.fromkeys(paths):
        files = list(files_of(path, cleanup, spool, shared))
        new = [file for file in files if file.path not in seen]
        seen.update((file.path, file) for file in new)
        if new or not files:
            exports += _read_files(os.fspath(path), new, hints)
    if not exports:
        raise UnbraidError(f"{next(iter(seen.values())).name}: holds no chat.")
    pages = [file for file in seen.values() if file.is_last_page is not None]
    if pages and not any(file.is_last_page for file in pages):
        log.warning(
            f"{pages[-1].name}: is one page of an API's answer, which says that there are more "
            "messages. Fetch the other pages, and give them together."
        )
    if len(exports) == 1:
        return exports[0].messages()
    from unbraid.readers.joining import join

    return join(exports)


def _read_files(name: str, files: list[File], hints: Hints) -> list[Export]:
    exports: list[Export] = []
    skipped: list[NotChat] = []
    for file in files:
        try:
            exports += read_file(file, hints)
        except NotChat as error:
            if not file.found:
                raise
            skipped.append(error)
    if not exports and (not files or files[0].found):
        # A choice that the user can make is the most useful thing to say.
        if choice := next((error for error in skipped if isinstance(error, ChoiceNeeded)), None):
            choice.args = (f"{name}: holds no chat. {choice}",)
            raise choice
        raise UnbraidError(f"{name}: holds no chat. {skipped[0] if skipped else ''}".strip())
    if skipped:
        log.warning(f"{name}: skipped {files_and_causes(list(map(str, skipped)))}")
    return exports


def files_and_causes(causes: list[str]) -> str:
    """The end of a warning about skipped files: their number, and then a line for each."""
    lines = [f"{len(causes):,} file(s).", *causes[:_FILES_NAMED]]
    if len(causes) > _FILES_NAMED:
        lines.append(f"And {len(causes) - _FILES_NAMED:,} more.")
    return "\n  ".join(lines)

"""Read and split in one call."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Unpack

from unbraid.chat import Message, Thread, group_threads
from unbraid.engine.batch import place
from unbraid.methods.base import Method
from unbraid.methods.choose import as_method
from unbraid.readers import Source, read
from unbraid.readers.options import ReadOptions
from unbraid.sqlite_file import is_store


def stream(
    source: Source,
    method: str | Method | None = None,
    *,
    ignore_replies: bool = False,
    **options: Unpack[ReadOptions],
) -> Iterator[Message]:
    """Yield every message with its `thread`, `parent` and `confidence`, as it is settled.

    With no method, a store gives the places that it has, and other chat gets the bundled model.
    `options` are those of `unbraid.read`.
    """
    return placed_by(method, read(source, **options), source, ignore_replies=ignore_replies)


def placed_by(
    method: str | Method | None,
    messages: Iterable[Message],
    source: Source,
    *,
    ignore_replies: bool,
) -> Iterator[Message]:
    """What `stream` does, for messages that have been read from the source already."""
    if method is None and not ignore_replies and only_store(source):
        return iter(messages)
    return place(messages, as_method(method or "model"), ignore_replies=ignore_replies)


def split(
    source: Source,
    method: str | Method | None = None,
    *,
    ignore_replies: bool = False,
    **options: Unpack[ReadOptions],
) -> list[Thread]:
    """The conversations in a path, several paths, or any iterable of messages or dicts.

    `options` are those of `unbraid.read`.
    """
    return group_threads(stream(source, method, ignore_replies=ignore_replies, **options))


def only_store(source: Source) -> Path | None:
    """The path, if the source is one store and nothing else."""
    only = source[0] if isinstance(source, list | tuple) and len(source) == 1 else source
    return Path(only) if isinstance(only, str | PathLike) and is_store(Path(only)) else None

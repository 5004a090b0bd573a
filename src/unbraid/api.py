"""Read and split in one call."""

from collections.abc import Iterator
from typing import Any

from unbraid.chat import Message, Thread, group_threads
from unbraid.engine.batch import place
from unbraid.methods.base import Method
from unbraid.methods.choose import as_method
from unbraid.readers import Source, read


def stream(
    source: Source, method: str | Method = "model", *, ignore_replies: bool = False, **options: Any
) -> Iterator[Message]:
    """Yield every message with its `thread`, `parent` and `confidence`, as it is settled.

    `options` are those of `unbraid.read`.
    """
    return place(read(source, **options), as_method(method), ignore_replies=ignore_replies)


def split(
    source: Source, method: str | Method = "model", *, ignore_replies: bool = False, **options: Any
) -> list[Thread]:
    """The conversations in a path, several paths, or any iterable of messages or dicts.

    `options` are those of `unbraid.read`.
    """
    return group_threads(stream(source, method, ignore_replies=ignore_replies, **options))

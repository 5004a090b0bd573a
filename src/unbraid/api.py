"""Read and split in one call."""

from collections.abc import Generator, Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from unbraid.chat import Message, Thread, group_threads
from unbraid.chat.people import People
from unbraid.engine.batch import place
from unbraid.methods.base import Method
from unbraid.methods.choose import as_method
from unbraid.readers import Source, read
from unbraid.readers.options import ReadOptions
from unbraid.sqlite_file import is_store

_FILTERS = ("channels", "since", "until")


class Stream(Iterator[Message]):
    """Placed messages. `people` knows those whom a filter left out, for `write` to hide too."""

    def __init__(self, messages: Generator[Message, None, None], people: People | None) -> None:
        self._messages, self.people = messages, people
        self.close = messages.close

    def __iter__(self) -> Iterator[Message]:
        return self._messages  # So that a loop pays nothing for the wrapping.

    def __next__(self) -> Message:
        return next(self._messages)


class Threads(list[Thread]):
    """Conversations, with the `people` of the stream that they came from."""

    people: People | None = None


def stream(
    source: Source,
    method: str | Method | None = None,
    *,
    ignore_replies: bool = False,
    **options: Unpack[ReadOptions],
) -> Stream:
    """Yield every message with its `thread`, `parent` and `confidence`, as it is settled.

    With no method, a store gives the places that it has, and other chat gets the bundled model.
    `options` are those of `unbraid.read`.
    """
    given: dict[str, Any] = dict(options)
    filters = {name: given.pop(name) for name in _FILTERS if given.get(name)}
    people = People() if filters else None
    keeps_places = method is None and not ignore_replies and only_store(source)
    placer = None if keeps_places else as_method(method or "model")

    def placed() -> Generator[Message, None, None]:
        messages: Iterable[Message] = read(source, **given)
        if people:
            from unbraid.readers.selection import Selection

            messages = Selection(**filters).apply(people.noting(messages))
        yield from place(messages, placer, ignore_replies=ignore_replies) if placer else messages

    return Stream(placed(), people)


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
    placed = stream(source, method, ignore_replies=ignore_replies, **options)
    threads = Threads(group_threads(placed))
    threads.people = placed.people
    return threads


def only_store(source: Source) -> Path | None:
    """The path, if the source is one store and nothing else."""
    only = source[0] if isinstance(source, list | tuple) and len(source) == 1 else source
    return Path(only) if isinstance(only, str | PathLike) and is_store(Path(only)) else None

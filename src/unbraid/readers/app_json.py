"""What the readers of the chat apps' JSON have in common."""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any

from unbraid.chat import Message
from unbraid.chat.batching import blocks
from unbraid.errors import UnbraidError
from unbraid.readers.base import Export
from unbraid.readers.columns import as_id
from unbraid.readers.files import File
from unbraid.readers.order import has_repeats, instants, with_unique_ids
from unbraid.readers.records import sound_messages
from unbraid.readers.spool import Run

Record = dict[str, Any]

_MESSAGES_IN_A_BATCH = 10_000

# The exceptions that a missing field, or one of the wrong type, can raise.
_FAULTS = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, RecursionError)


@contextmanager
def expecting(app: str, place: Callable[[], str]) -> Iterator[None]:
    """Report JSON that is not shaped as the app writes it, so that readers need not check it."""
    try:
        yield
    except _FAULTS as error:
        cause = f"no {error} field" if isinstance(error, KeyError) else str(error)[:200]
        raise UnbraidError(f"{place()}: is not as {app} writes it ({cause}).") from None


def converted(
    app: str, name: str, records: Iterable[Any], convert: Callable[[Record], Message | None]
) -> Iterator[Message]:
    number = 1
    with expecting(app, lambda: f"{name}, message {number}"):
        for record in records:
            if message := convert(record):
                yield message
            number += 1


def export_of(file: File, messages: Iterable[Message], key: Hashable, home: str = "") -> Export:
    """One channel's messages, checked, in time order, and each with an id of its own."""
    channel = _Channel(file)
    for batch in blocks(messages, _MESSAGES_IN_A_BATCH):
        channel.add(batch)
    return channel.export(key, home)


def exports_of(
    file: File,
    messages: Iterable[Message],
    channel_of: Callable[[Message], Any] = attrgetter("channel"),
) -> dict[Any, Export]:
    """`export_of` for each channel in a file. The caller gives each its key."""
    channels: dict[Any, _Channel] = defaultdict(lambda: _Channel(file))
    for batch in blocks(messages, _MESSAGES_IN_A_BATCH):
        shares: dict[Any, list[Message]] = defaultdict(list)
        for key, share in groupby(batch, channel_of):
            shares[key] += share
        for key, its_messages in shares.items():
            channels[key].add(its_messages)
    found = {key: channel.export(key) for key, channel in channels.items()}
    return found or {"": export_of(file, [], file.origin.key)}


class _Channel:
    def __init__(self, file: File) -> None:
        self._file = file
        self._runs: list[Run] = []
        self._id_hashes = array("q")
        self._numbered = False
        self._last_instant = -math.inf

    def add(self, batch: list[Message]) -> None:
        batch = sound_messages(batch, self._file.name)
        if not all(map(attrgetter("id"), batch)):
            self._numbered = True
            for position, message in enumerate(batch, len(self._id_hashes)):
                if not message.id:
                    message.id, message.numbered = str(position), True
        self._id_hashes.extend(map(hash, map(attrgetter("id"), batch)))
        keys = instants(batch, self._last_instant)
        self._last_instant = keys[-1]
        self._runs.append(self._file.spool.keep(keys, batch))

    def export(self, key: Hashable, home: str = "") -> Export:
        name, spool = self._file.name, self._file.spool
        messages = partial(spool.in_order, self._runs)
        if has_repeats(self._id_hashes):
            unique = export_of(self._file, with_unique_ids(messages(), name), key)
            return Export(name, unique.messages, key, numbered=self._numbered, home=home)
        return Export(name, messages, key, numbered=self._numbered, home=home)


def lines_of(*parts: Any) -> str:
    """The different parts that are not empty, one a line."""
    return "\n".join(dict.fromkeys(filter(None, parts)))


def id_of(value: Any) -> str:
    return str(value) if type(value) in (str, int) else as_id(value)


def optional_id(value: Any) -> str | None:
    return None if value is None else id_of(value) or None

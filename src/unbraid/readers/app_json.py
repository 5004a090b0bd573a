"""What the readers of the chat apps' JSON have in common."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.readers.base import Export
from unbraid.readers.columns import as_id
from unbraid.readers.files import File
from unbraid.readers.order import in_time_order, with_unique_ids
from unbraid.readers.records import sound_messages

Record = dict[str, Any]

# What a missing field, or one of the wrong type, ends in.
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


def export_of(file: File, found: Iterable[Message], key: Hashable, home: str = "") -> Export:
    """One channel's messages, checked, in time order, and each with an id of its own."""
    messages = sound_messages(list(found), file.name)
    ids = {message.id for message in messages}
    if len(ids) < len(messages) or "" in ids:
        for position, message in enumerate(messages):
            if not message.id:
                message.id, message.numbered = str(position), True
        messages = list(with_unique_ids(messages, file.name))
    ordered = in_time_order(messages)
    return Export(file.name, lambda: map(Message.copy, ordered), key, numbered="" in ids, home=home)


def exports_of(
    file: File,
    messages: Iterable[Message],
    channel_of: Callable[[Message], Any] = attrgetter("channel"),
) -> dict[Any, Export]:
    """`export_of` for each channel in a file. The caller gives each its key."""
    channels = defaultdict(list)
    for message in messages:
        channels[channel_of(message)].append(message)
    found = {channel: export_of(file, its, channel) for channel, its in channels.items()}
    return found or {"": export_of(file, [], file.origin.key)}


def lines_of(*parts: Any) -> str:
    """The different parts that are not empty, one a line."""
    return "\n".join(dict.fromkeys(filter(None, parts)))


def id_of(value: Any) -> str:
    return str(value) if type(value) in (str, int) else as_id(value)


def optional_id(value: Any) -> str | None:
    return None if value is None else id_of(value) or None

"""Put messages in time order, each once and with an id of its own."""

import datetime as dt
import logging
import math
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator

from unbraid.chat import Message, seconds

log = logging.getLogger(__name__)


def instants(messages: Iterable[Message]) -> list[float]:
    """A number to sort each message by. One that has no date stays behind the one before it."""
    last = -math.inf
    return [
        last := seconds(message.time) if isinstance(message.time, dt.datetime) else last
        for message in messages
    ]


def sorted_by(keys: list[float], messages: list[Message]) -> list[Message]:
    return [messages[index] for index in sorted(range(len(keys)), key=keys.__getitem__)]


def in_time_order(messages: list[Message]) -> list[Message]:
    return sorted_by(instants(messages), messages)


def has_repeats(hashes: "array[int]") -> bool:
    if len(hashes) < 10_000:
        return len(set(hashes)) < len(hashes)
    import numpy as np  # A set would take ten times the memory.

    ordered = np.frombuffer(hashes, np.int64)
    ordered.sort()
    return bool((ordered[1:] == ordered[:-1]).any())


def with_unique_ids(messages: Iterable[Message], name: str) -> Iterator[Message]:
    """Drop each second copy of a message, and rename another message that has a used id."""
    holders: dict[tuple[str, str], Message] = {}
    copies: dict[tuple[object, ...], Message] = {}
    uses: Counter[tuple[str, str]] = Counter()
    dropped = 0
    for message in messages:
        key = (message.channel, message.id)
        if uses and message.reply_to is not None:
            # The reply means the last message that came with that id.
            target = holders.get((message.channel, message.reply_to))
            message.reply_to = target.id if target else message.reply_to
        if holder := holders.get(key):
            copies.setdefault(_identity(key, holder), holder)
            if original := copies.get(_identity(key, message)):
                holders[key] = original
                dropped += 1
                continue
            while (message.channel, message.id) in holders:
                uses[key] += 1
                message.id = f"{key[1]}~{uses[key] + 1}"
            holders[message.channel, message.id] = message
        holders[key] = message
        yield message
    if dropped:
        log.info(f"{name}: {dropped:,} message(s) are there twice, id and all, and count once.")
    if uses:
        id = next(iter(uses))[1]
        log.warning(
            f'{name}: different messages share {len(uses):,} id(s), such as "{id[:60]}". '
            f'The later ones get ids like "{id[:60]}~2".'
        )


def _identity(key: tuple[str, str], message: Message) -> tuple[object, ...]:
    return key, message.time, message.author, message.text

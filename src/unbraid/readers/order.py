"""Put messages in time order, each once and with an id of its own."""

import datetime as dt
import logging
import math
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Any

from unbraid.chat import Message, seconds

log = logging.getLogger(__name__)


def instants(messages: list[Message], last: float = -math.inf) -> list[float]:
    """A sort key for each message. One without a date gets the previous key, at first `last`."""
    times: list[Any] = list(map(attrgetter("time"), messages))
    if set(map(type, times)) == {dt.datetime} and all(map(attrgetter("tzinfo"), times)):
        return list(map(dt.datetime.timestamp, times))
    return [last := seconds(time) if isinstance(time, dt.datetime) else last for time in times]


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
    """Drop exact duplicates, and give a different message with a used id a suffix such as "~2"."""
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

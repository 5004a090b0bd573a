"""Braid separate conversations into chat whose true threads are known (Algorithm 1)."""

import datetime as dt
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from typing import TypeVar, Unpack

from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.evaluation.corpus import read_labelled
from unbraid.readers.options import ReadOptions

Item = TypeVar("Item")

# Real times would give each thread away, so the mixed chat has a clock of its own.
_START = dt.datetime(2000, 1, 1, tzinfo=dt.UTC)
_MEAN_PAUSE_SECONDS = 30

_log = logging.getLogger(__name__)


def mix(
    paths: Iterable[str | Path],
    *,
    seed: int = 0,
    most_threads: int = 5,
    **options: Unpack[ReadOptions],
) -> Iterator[list[Message]]:
    """Groups of 1 to `most_threads` threads, each interleaved, that use every thread once.

    One after another the groups are a channel. A message has a new id and time, and its `label`
    and `thread` are the id of its thread's first. `options` are those of `unbraid.read`.
    """
    if most_threads < 1:
        raise UnbraidError("A group must be allowed at least one thread.")
    threads = [thread for path in paths for thread in labelled_threads(path, **options)]
    return _groups(threads, Random(seed), most_threads)


def labelled_threads(path: str | Path, **options: Unpack[ReadOptions]) -> list[list[Message]]:
    """The true conversations of labelled or natively threaded chat, without system events."""
    threads: dict[tuple[int, str], list[Message]] = {}
    left_out = 0
    for number, log in enumerate(read_labelled(path, **options)):
        for message in log.messages:
            if message.label is None or message.system:
                left_out += 1
            else:
                threads.setdefault((number, message.label), []).append(message)
    if not threads:
        raise UnbraidError(f"{path}: only system events are labelled. Give chat with threads.")
    if left_out:
        _log.info("%s: left out %s events and unlabelled messages.", path, f"{left_out:,}")
    return list(threads.values())


def interleave(threads: Iterable[Iterable[Item]], random: Random) -> Iterator[Item]:
    """Take the next item of a randomly chosen thread until none is left."""
    unfinished = [iter(thread) for thread in threads]
    while unfinished:
        chosen = random.randrange(len(unfinished))
        try:
            yield next(unfinished[chosen])
        except StopIteration:
            del unfinished[chosen]


def _groups(
    threads: list[list[Message]], random: Random, most_threads: int
) -> Iterator[list[Message]]:
    random.shuffle(threads)
    count, time = 0, _START
    while threads:
        size = min(random.randint(1, most_threads), len(threads))
        chosen = [[(n, message) for message in threads.pop()] for n in range(size)]
        first_ids: dict[int, str] = {}
        group = []
        for number, source in interleave(chosen, random):
            time += dt.timedelta(seconds=1 + int(random.expovariate(1 / _MEAN_PAUSE_SECONDS)))
            message = Message(source.text, source.author, time, str(count), "mixed", bot=source.bot)
            message.label = message.thread = first_ids.setdefault(number, message.id)
            group.append(message)
            count += 1
        yield group

"""Braid separate conversations into chat whose true threads are known (Algorithm 1)."""

from collections.abc import Iterable, Iterator
from random import Random
from typing import TypeVar

Item = TypeVar("Item")


def interleave(threads: Iterable[Iterable[Item]], random: Random) -> Iterator[Item]:
    """Take the next item of a randomly chosen thread until none is left."""
    unfinished = [iter(thread) for thread in threads]
    while unfinished:
        chosen = random.randrange(len(unfinished))
        try:
            yield next(unfinished[chosen])
        except StopIteration:
            del unfinished[chosen]

"""Work on a stream a block at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def blocks(items: Iterable[Item], size: int = 512) -> Iterator[list[Item]]:
    """Consecutive lists of `size` items, the last one shorter."""
    remaining = iter(items)
    while block := list(islice(remaining, size)):
        yield block

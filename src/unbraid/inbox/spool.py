"""Read an input to its end before any of it is stored, so that a damaged file adds nothing."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice, starmap
from typing import Self

from unbraid.chat import Message, by_channel, field_values
from unbraid.chat.overlap import latest_news

# A block is stored in one transaction, which keeps other writers waiting for a second or two.
BLOCK = 100_000


class Spool:
    """Messages in blocks. The first is in memory, and the rest in a file that has no name."""

    def __init__(self, messages: Iterable[Message]) -> None:
        self.size = 0
        self.as_of: dict[str, float] = {}  # For each channel.
        self._first: list[Message] = []
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  Closed in __exit__.
        self._spooled = 0
        remaining = iter(messages)
        try:
            while block := list(islice(remaining, BLOCK)):
                self._add(block)
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[Message]:
        yield from self._first
        self._file.seek(0)
        for _ in range(self._spooled):
            yield from starmap(Message, pickle.load(self._file))

    def _add(self, block: list[Message]) -> None:
        for name, messages in by_channel(block).items():
            self.as_of[name] = max(latest_news(messages), self.as_of.get(name, 0.0))
        if self.size:
            pickle.dump(list(map(field_values, block)), self._file, pickle.HIGHEST_PROTOCOL)
            self._spooled += 1
        else:
            self._first = block
        self.size += len(block)

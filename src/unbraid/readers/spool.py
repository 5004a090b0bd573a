"""Messages that wait to be given out in time order: in memory while they are few, else on disk."""

import heapq
import math
import pickle
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, pairwise, starmap
from operator import itemgetter
from typing import IO, NamedTuple

from unbraid.chat import Message, field_values
from unbraid.readers.order import sorted_by

# About 200 MB. A message takes a third longer to read by way of the disk.
_MESSAGES_IN_MEMORY = 250_000
_MESSAGES_IN_A_BLOCK = 250


class Run(NamedTuple):
    """Messages in time order, in blocks. A block is a list, or its place in the spool's file."""

    start: float
    end: float
    blocks: list[tuple[list[float], list[Message]] | int]


class Spool:
    """One memory budget for all the files of an input. What exceeds it goes to a temporary file."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._room = _MESSAGES_IN_MEMORY
        self._file: IO[bytes] | None = None

    def keep(self, keys: list[float], messages: list[Message]) -> Run:
        """Sort the messages by `keys`, and store them."""
        if keys != (ordered := sorted(keys)):
            messages = sorted_by(keys, messages)
        start, end = (ordered[0], ordered[-1]) if keys else (-math.inf, -math.inf)
        if len(messages) <= self._room:
            self._room -= len(messages)
            return Run(start, end, [(ordered, messages)])
        parts = (
            slice(at, at + _MESSAGES_IN_A_BLOCK) for at in range(0, len(keys), _MESSAGES_IN_A_BLOCK)
        )
        return Run(start, end, [self._write(ordered[part], messages[part]) for part in parts])

    def in_order(self, runs: list[Run]) -> Iterable[Message]:
        """The runs' messages in time order, and in the order of the runs among equals."""
        if all(one.end <= other.start for one, other in pairwise(runs)):
            blocks = chain.from_iterable(run.blocks for run in runs)
            return chain.from_iterable(messages for _, messages in map(self._read, blocks))
        return map(itemgetter(1), heapq.merge(*map(self._keyed, runs), key=itemgetter(0)))

    def _keyed(self, run: Run) -> Iterator[tuple[float, Message]]:
        for block in run.blocks:
            yield from zip(*self._read(block), strict=True)

    def _opened(self) -> IO[bytes]:
        if self._file is None:
            import tempfile

            # Safe to unpickle: the file has no name, so no other process can open it.
            self._file = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        return self._file

    def _write(self, keys: list[float], messages: list[Message]) -> int:
        file = self._opened()
        place = file.seek(0, 2)
        pickle.dump((keys, list(map(field_values, messages))), file, pickle.HIGHEST_PROTOCOL)
        return place

    def _read(
        self, block: tuple[list[float], list[Message]] | int
    ) -> tuple[list[float], list[Message]]:
        if not isinstance(block, int):
            return block
        file = self._opened()
        file.seek(block)
        keys, rows = pickle.load(file)
        return keys, list(starmap(Message, rows))

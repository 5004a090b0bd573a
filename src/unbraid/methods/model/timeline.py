"""Transcripts laid end to end as arrays: who wrote each row, when, and what it may look at."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import iadd

import numpy as np

from unbraid.methods.model.arrays import NOWHERE, Array, ranks
from unbraid.methods.model.design import Windows
from unbraid.methods.model.tokens import codes_of, tokenize
from unbraid.methods.model.transcript import ID_MARK, NO_TIME, Transcript

_PACE_ROWS = 32
_LONGEST_NAME = 64


class Timeline:
    """Row i may read only rows `floor[i]` to `ceiling[i]`.

    That keeps channels apart, and makes a row's score the same wherever its batch begins.
    """

    def __init__(self, transcripts: Sequence[Transcript], windows: Windows) -> None:
        self.windows = windows
        self._spans: dict[int, tuple[Array, Array]] = {}
        sizes = np.array([len(transcript.texts) for transcript in transcripts])
        ends = sizes.cumsum()
        starts = ends - sizes
        self.rows = rows = np.arange(ends[-1])
        self.floor = np.maximum(rows - windows.memory, starts.repeat(sizes))
        self.ceiling = np.minimum(rows + windows.foresight, ends.repeat(sizes) - 1)

        # The rows that the network gets, and how many of its rows precede each in its transcript.
        wanted = [np.arange(transcript.start, transcript.stop) for transcript in transcripts]
        self.scored = np.concatenate([part + at for part, at in zip(wanted, starts, strict=True)])
        # One transcript's are consecutive, and a slice of them copies nothing.
        first, last = self.scored[[0, -1]]
        self.scored_part = (
            slice(first, last + 1) if last - first < len(self.scored) else self.scored
        )
        self.reach = np.concatenate([np.arange(len(part)) for part in wanted])

        texts = _joined(t.texts for t in transcripts)
        self.words = tokenize(texts)
        first_letters = codes_of("".join([text[:1] or "\0" for text in texts]))
        lowered = self.words.codes[self.words.text_starts[:-1]]
        self.capitalised = (first_letters != lowered) & (first_letters != 0)
        self.links = np.concatenate([t.links for t in transcripts])

        authors = _joined(t.authors for t in transcripts)
        numbers = {name: number for number, name in enumerate(dict.fromkeys(authors))}
        self.author = np.fromiter(map(numbers.__getitem__, authors), np.int64, len(authors))
        self.anonymous = self.author == numbers.get("", NOWHERE)
        self.names = tokenize([name.partition(ID_MARK)[0][:_LONGEST_NAME] for name in numbers])
        self.by_author = order = self.author.astype(
            np.uint16 if len(numbers) <= 1 << 16 else int
        ).argsort(kind="stable")
        self._turns = self.author[order] * len(rows) + order
        follows = np.flatnonzero(np.diff(self.author[order]) == 0)
        earlier, later = order[follows], order[follows + 1]
        self.previous, self.next = np.full((2, len(rows)), NOWHERE)
        self.previous[later] = np.where(earlier >= self.floor[later], earlier, NOWHERE)
        self.next[earlier] = np.where(later <= self.ceiling[earlier], later, NOWHERE)
        # Like `next`, but past the look-ahead, so only for comparing with a later row.
        successor = np.full(len(rows) + 1, NOWHERE)
        successor[self.previous] = rows
        successor[NOWHERE] = NOWHERE
        self.successor = successor[:-1]
        self.second_successor = successor[self.successor]

        pauses = np.concatenate([t.pauses for t in transcripts])
        self.timed = pauses != NO_TIME
        self.pause = pauses.clip(0)
        self.clock = self.pause.cumsum()
        # Whole numbers, because a running sum of floats would depend on where it began.
        self.log_pause = (np.log2(self.pause + 1) * 8).astype(np.int64)
        since = np.maximum(rows - _PACE_ROWS, self.floor)
        total = self.log_pause.cumsum()
        self.pace = ((total - total[since]) / (rows - since).clip(1)).astype(np.float32)

    def own_rows(self, first: Array, last: Array) -> Array:
        """How many rows from `first` to `last` are by each row's author."""
        order, counts = self.by_author, np.empty(len(self.rows), dtype=np.int64)
        base = self._turns - order
        ends = ranks(self._turns, base + last[order] + 1)
        counts[order] = ends - ranks(self._turns, base + first[order])
        return counts

    def mean_lately(self, values: Array, span: int) -> Array:
        """The mean over each row and the `span` before it. Whole numbers only, as for `pace`."""
        if span not in self._spans:
            since = np.maximum(self.rows - span, self.floor)
            self._spans[span] = since, self.rows + 1.0 - since
        since, count = self._spans[span]
        total = np.zeros(len(values) + 1, dtype=np.int32)
        values.cumsum(dtype=np.int32, out=total[1:])
        return (total[1:] - total.take(since)) / count

    def follow(self, pointers: Array, then: Array) -> Array:
        """From each row, follow one pointer and then another, as far as the row may read."""
        reached = np.where(pointers == NOWHERE, NOWHERE, then[pointers])
        return np.where((reached >= self.floor) & (reached <= self.ceiling), reached, NOWHERE)


def _joined(columns: Iterable[list[str]]) -> list[str]:
    return reduce(iadd, columns, [])

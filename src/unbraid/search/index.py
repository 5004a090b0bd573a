"""Entries in memory, as columns that NumPy can scan in milliseconds and that grow cheaply."""

from collections.abc import Collection, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unbraid.search.entries import KEY, Entry
from unbraid.text.vectors import DIMENSIONS, Keys

Rows = NDArray[np.intp]

_FACTS = np.dtype(
    [
        ("key", np.int64),
        ("number", np.int64),
        ("channel", np.int64),
        ("asked_at", np.float64),
        ("tiebreak", np.uint32),
        ("asker", np.uint32),
        ("worth", np.float64),
        ("magnitude", np.float64),
        ("question_terms", np.int64),
        ("start", np.int64),  # Of its terms.
        ("terms", np.int64),
        ("length", np.int64),  # In terms, with repeats.
    ],
    align=True,
)


class Uses(NamedTuple):
    """Postings as parallel arrays: the row, the index of the key that it has, and the count."""

    rows: Rows
    which: Rows
    counts: NDArray[np.uint8]


class Index:
    """A row for each entry. It never changes, so any number of threads can search it."""

    def __init__(self) -> None:
        self.facts = np.empty(0, _FACTS)
        self.meanings = np.empty((0, DIMENSIONS), np.int8)
        self._current = np.empty(0, np.bool_)
        self._terms, self._counts = np.empty(0, KEY), np.empty(0, np.uint8)

    @property
    def is_mostly_outdated(self) -> bool:
        return len(self.facts) > 1000 + 2 * int(self._current.sum())

    def updated(self, entries: Sequence[Entry]) -> "Index":
        """The index in which these replace their conversations' old entries.

        It shares this one's memory, so this one must not be updated a second time.
        """
        if not entries:
            return self
        new = copy(self)
        new._current = self._current & ~np.isin(self.facts["key"], [entry[0] for entry in entries])
        if kept := [entry for entry in entries if entry[-1]]:
            new._append(kept)
        return new

    def within(self, channels: Collection[int] | None) -> NDArray[np.bool_]:
        """Which rows count, given the numbers of the channels that may be searched."""
        if channels is None:
            return self._current
        return self._current & np.isin(self.facts["channel"], list(channels))

    def occurrences(self, keys: Keys, within: NDArray[np.bool_]) -> Uses:
        """Where the sorted `keys` are used, in the rows that count.

        This scans every term, which at this size is quicker than keeping an inverted index.
        """
        terms = self._terms
        wanted = np.zeros(1 << 16, np.bool_)
        wanted[keys & 0xFFFF] = True
        places = np.flatnonzero(wanted[terms.view("<u2")[::2]])
        which = keys.searchsorted(terms[places]).clip(max=len(keys) - 1)
        exact = keys[which] == terms[places]
        places, which = places[exact], which[exact]
        rows = self.facts["start"].searchsorted(places, side="right") - 1
        counted = within[rows]
        return Uses(rows[counted], which[counted], self._counts[places[counted]])

    def terms_of(self, rows: Rows, part: str = "terms") -> tuple[Keys, Rows]:
        """The rows' "terms" or "question_terms" end to end, and how many each row has."""
        starts, lengths = self.facts["start"][rows], self.facts[part][rows]
        places = np.arange(lengths.sum()) + np.repeat(starts - lengths.cumsum() + lengths, lengths)
        return self._terms[places], lengths

    def _append(self, entries: list[Entry]) -> None:
        *columns, terms, counts, meanings = zip(*entries, strict=True)
        facts = np.zeros(len(entries), _FACTS)
        for name, column in zip(Entry._fields, columns, strict=False):
            facts[name] = column
        all_counts = np.frombuffer(b"".join(counts), np.uint8)
        facts["terms"] = list(map(len, counts))
        starts = facts["terms"].cumsum() - facts["terms"]
        facts["start"] = starts + len(self._terms)
        facts["length"] = np.add.reduceat(all_counts, starts, dtype=np.int64)
        directions = np.frombuffer(b"".join(meanings), np.int8).reshape(-1, DIMENSIONS)
        self.facts = _extended(self.facts, facts)
        self.meanings = _extended(self.meanings, directions)
        self._current = _extended(self._current, np.ones(len(entries), np.bool_))
        self._terms = _extended(self._terms, np.frombuffer(b"".join(terms), KEY))
        self._counts = _extended(self._counts, all_counts)


def _extended(values: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
    """Append `new` to `values`, in place if the underlying buffer has spare capacity."""
    room, size = values.base, len(values) + len(new)
    if room is None or len(room) < size:
        room = np.empty((size + size // 4, *values.shape[1:]), values.dtype)
        room[: len(values)] = values
    room[len(values) : size] = new
    return room[:size]

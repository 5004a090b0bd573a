"""Small fixed vectors for the words of some fifty languages, found by hash."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unbraid.methods.model.arrays import Array, hashed
from unbraid.methods.model.tokens import FIRST_BYTES, Tokens

# A vector says first what a word is about, and then what it does: ask, agree, thank or greet.
SUBJECT, MANNER = 40, 24
DIMENSIONS = SUBJECT + MANNER
UNKNOWN = 0

_SLOT_BITS = 21
_PREFIXES = (8, 7, 6, 5, 4, 3)
WORDS_READ = 32


@dataclass(frozen=True, eq=False)
class Lexicon:
    """The first entry is the unknown word, whose vector is zero."""

    keys: Array  # uint32
    vectors: Array  # int8: word, dimension

    @classmethod
    def from_bytes(cls, packed: bytes) -> "Lexicon":
        count = len(packed) // (4 + DIMENSIONS)
        vectors = np.frombuffer(packed, np.int8, offset=4 * count).reshape(count, DIMENSIONS)
        return cls(np.frombuffer(packed, "<u4", count), vectors)

    def to_bytes(self) -> bytes:
        return self.keys.astype("<u4").tobytes() + self.vectors.tobytes()

    def __reduce__(self) -> tuple[type, tuple[Array, Array]]:
        return Lexicon, (self.keys, self.vectors)

    def look_up(self, words: Tokens) -> tuple[Array, Array]:
        """Each word's entry, or else that of its longest known beginning. And which were whole."""
        letter = words.codes[words.start]
        entries = self._find(word_keys(words.key, letter))
        whole = entries != UNKNOWN
        missing = np.flatnonzero(~whole)
        # Of a pair in an unspaced script, the first character takes two bytes.
        attempts = [(2, missing[words.unspaced[missing]])]
        attempts += [(size, missing[words.length[missing] > size]) for size in _PREFIXES]
        for size, chosen in attempts:
            chosen = chosen[entries[chosen] == UNKNOWN]
            beginning = hashed(words.packed[chosen] & FIRST_BYTES[size])
            entries[chosen] = self._find(word_keys(beginning, letter[chosen]))
        return entries, whole

    def summarise(self, entries: Array, start: Array, count: Array) -> Array:
        """For runs of words: the sum of their vectors, and the manner of the first and the last."""
        entries = np.append(entries, UNKNOWN)
        summary = np.empty((len(start), DIMENSIONS + 2 * MANNER), dtype=np.int16)
        # Longest first, so that each step adds the next word to one unbroken block of rows.
        read = np.minimum(count, WORDS_READ).astype(np.int8)
        order = np.argsort(-read, kind="stable")
        starts, sums = start[order], np.zeros((len(start), DIMENSIONS), dtype=np.int16)
        for position, rows in enumerate(len(start) - np.bincount(read).cumsum()[:-1]):
            sums[:rows] += self.vectors.take(entries.take(starts[:rows] + position), axis=0)
        summary[order, :DIMENSIONS] = sums
        ends = entries[np.stack([start, start + count - 1], axis=1)] * (count > 0)[:, None]
        manners = self.vectors.take(ends, axis=0)[:, :, SUBJECT:]
        summary[:, DIMENSIONS:] = manners.reshape(len(start), 2 * MANNER)
        return summary

    @cached_property
    def _slots(self) -> Array:
        slots = np.zeros(1 << _SLOT_BITS, dtype=np.int32)
        slots[slot_of(self.keys)] = np.arange(len(self.keys))
        return slots

    def _find(self, keys: Array) -> Array:
        entries = self._slots.take(slot_of(keys))
        return entries * (self.keys.take(entries) == keys)


def word_keys(hashes: Array, first_letters: Array) -> Array:
    """A word's hash holds only the low byte of each letter, so this adds its alphabet."""
    return hashes.astype(np.uint32) ^ (first_letters >> 8) * np.uint32(0x9E3779B1)


def slot_of(keys: Array) -> Array:
    """No two words of a lexicon may share a slot."""
    return keys >> 32 - _SLOT_BITS

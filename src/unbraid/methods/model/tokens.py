"""Cut many texts into words at once, in any script, without a word list."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from unbraid.methods.model.arrays import Array, eights, hashed

_OTHER, _LETTER, _UNSPACED = 0, 1, 2
_LAST_CODE = 0xFFFF
_PADDING = 16

# Code ranges, not Unicode properties, so that every Python version gives the same words.
_RANGES = (
    (0x30, 0x39, _LETTER),
    (0x61, 0x7A, _LETTER),
    (0xC0, 0x1FFF, _LETTER),
    (0x060C, 0x061F, _OTHER),  # Arabic punctuation
    (0x0E00, 0x0EFF, _UNSPACED),  # Thai and Lao
    (0x3040, 0x9FFF, _UNSPACED),  # Kana and Han
    (0xAC00, 0xD7AF, _UNSPACED),  # Hangul, whose words carry their particles
)

# FIRST_BYTES[n] keeps the first n letters of a packed word.
FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], dtype=np.uint64)


@dataclass
class Tokens:
    """The words of some texts, in order. Scripts without spaces give pairs of characters."""

    codes: Array  # Every character, in lower case, with a line feed after each text.
    text_starts: Array  # Where each text starts in `codes`, and where the last one ends.
    first: Array  # The index of each text's first word, and the number of words.
    row: Array  # For each word: the text that it is in,
    start: Array  # where it starts in `codes`,
    length: Array  # its length,
    packed: Array  # its first eight letters, one to a byte,
    key: Array  # and a hash of all of it.

    @cached_property
    def counts(self) -> Array:
        return np.diff(self.first)

    @cached_property
    def position(self) -> Array:
        return np.arange(len(self.row)) - self.first[self.row]

    def pair_keys(self) -> Array:
        """A hash of each word together with the next."""
        return hashed(self.key * 31 + np.roll(self.key, -1))

    def texts_with(self, characters: str) -> Array:
        """How often each text holds any of these characters."""
        found = self.codes == ord(characters[0])
        for character in characters[1:]:
            found |= self.codes == ord(character)
        return np.diff(np.flatnonzero(found).searchsorted(self.text_starts))


@cache
def _kinds() -> Array:
    kinds = np.zeros(_LAST_CODE + 1, dtype=np.uint8)
    for first, last, kind in _RANGES:
        kinds[first : last + 1] = kind
    return kinds


def tokenize(texts: list[str]) -> Tokens:
    lowered = [text.lower() for text in texts]
    joined = "\n".join(["", *lowered, "\n" * _PADDING])
    codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    text_starts = np.cumsum([0, *map(len, lowered)]) + np.arange(1, len(texts) + 2)

    kinds = _kinds().take(codes, mode="clip")
    letter, unspaced = kinds == _LETTER, kinds == _UNSPACED
    # A run of unspaced script gives each pair in it, or its one character.
    pair = unspaced[1:-1] & (unspaced[2:] | ~unspaced[:-2])
    start = np.flatnonzero(letter[1:-1] & ~letter[:-2] | pair) + 1
    end = np.flatnonzero(letter[1:-1] & ~letter[2:] | pair) + 2
    is_pair = unspaced[start]
    length = end - start + (is_pair & unspaced[end])

    # Within one alphabet, the low byte tells letters apart.
    letters = eights(codes.astype(np.uint8))
    packed = letters[start] & FIRST_BYTES.take(length, mode="clip")
    rest = letters[start + 8] & FIRST_BYTES.take(length - 8, mode="clip")
    pairs = start[is_pair]
    packed[is_pair] = codes[pairs] | (codes[pairs + 1] * unspaced[pairs + 1]) << 16

    first = start.searchsorted(text_starts)
    row = np.repeat(np.arange(len(texts)), np.diff(first))
    return Tokens(codes, text_starts, first, row, start, length, packed, hashed(packed + rest * 31))

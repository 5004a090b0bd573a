"""Cut many texts into words at once, in any script, without a word list."""

from dataclasses import dataclass
from enum import IntFlag, auto
from functools import cache, cached_property

import numpy as np

from unbraid.methods.model.arrays import Array, eights, hashed

# One table gives each character its marks and, in the bits above those, its kind.
_OTHER, _LETTER, _UNSPACED = 0, 1 << 14, 1 << 15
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


class Mark(IntFlag):
    """Kinds of character that say something of a message in any language."""

    QUESTION = auto()
    EXCLAMATION = auto()
    COMMA = auto()
    COLON = auto()
    LINE_FEED = auto()
    CODE = auto()
    SLASH = auto()
    DIGIT = auto()
    EMOJI = auto()
    LAUGH = auto()
    ASSENT = auto()


_MARKS = {
    Mark.QUESTION: "?？؟",
    Mark.EXCLAMATION: "!！",
    Mark.COMMA: ",，、،",
    Mark.COLON: ":：",
    Mark.LINE_FEED: "\n",
    Mark.CODE: "`={",
    Mark.SLASH: "/",
    Mark.DIGIT: "0123456789",
    Mark.LAUGH: "😂🤣😅😆😄😁😹💀ㅋㅎ笑哈",
    Mark.ASSENT: "👍👌🙏❤✅✔💪👏🙌🥰😘😍🫶",
}
_EMOJI = (slice(0x2600, 0x27C0), slice(0x1F300, 0x1FB00))
_LAST_MARK = 0x1FB00


@dataclass
class Tokens:
    """The words of some texts, in order. Scripts without spaces give pairs of characters."""

    codes: Array  # Every character, in lower case, with a line feed after each text.
    kinds: Array  # Each character's kind and marks.
    text_starts: Array  # Where each text starts in `codes`, and where the last one ends.
    first: Array  # The index of each text's first word, and the number of words.
    row: Array  # For each word: the text that it is in,
    start: Array  # where it starts in `codes`,
    length: Array  # its length,
    unspaced: Array  # whether its script has no spaces,
    packed: Array  # its first eight letters, one to a byte,
    key: Array  # and a hash of all of it.

    @cached_property
    def counts(self) -> Array:
        return np.diff(self.first)

    @cached_property
    def position(self) -> Array:
        return np.arange(len(self.row)) - self.first[self.row]

    def pair_keys(self, words: Array) -> Array:
        """A hash of each of these words together with the next."""
        return hashed(self.key[words] * 31 + self.key.take(words + 1, mode="wrap"))

    @cached_property
    def next_code(self) -> Array:
        """The character after each word."""
        return self.codes.take(self.start + self.length)

    def has(self, mark: Mark) -> Array:
        """Whether each text holds such a character."""
        return self._marks_of_texts & mark.value != 0

    def count(self, mark: Mark) -> Array:
        """How many such characters each text holds."""
        marks, starts = self._marks
        return np.diff(np.flatnonzero(marks & mark.value != 0).searchsorted(starts))

    @cached_property
    def _marks(self) -> tuple[Array, Array]:
        """The marks alone, and where each text's begin. Each text has one: its line feed."""
        places = np.flatnonzero(self.kinds & _LETTER - 1 != 0)
        return self.kinds.take(places), places.searchsorted(self.text_starts)

    @cached_property
    def _marks_of_texts(self) -> Array:
        return np.bitwise_or.reduceat(*self._marks)[:-1]


def is_among(codes: Array, characters: str) -> Array:
    found = codes == ord(characters[0])
    for character in characters[1:]:
        found |= codes == ord(character)
    return found


@cache
def _kinds() -> Array:
    table = np.zeros(_LAST_MARK + 1, dtype=np.uint16)
    for first, last, kind in _RANGES:
        table[first : last + 1] = kind
    for block in _EMOJI:
        table[block] = Mark.EMOJI.value
    for mark, characters in _MARKS.items():
        table[list(map(ord, characters))] |= mark.value
    return table


def codes_of(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)


def tokenize(texts: list[str]) -> Tokens:
    lowered = list(map(str.lower, texts))
    codes = codes_of("\n".join(["", *lowered, "\n" * _PADDING]))
    text_starts = (np.fromiter(map(len, ["", *lowered]), np.int64) + 1).cumsum()

    kinds = _kinds().take(codes, mode="clip")
    letter, unspaced = kinds & _LETTER != 0, kinds >= _UNSPACED
    # A run of unspaced script gives each pair in it, or its one character.
    pair = unspaced[1:-1] & (unspaced[2:] | ~unspaced[:-2])
    start = np.flatnonzero(letter[1:-1] & ~letter[:-2] | pair) + 1
    end = np.flatnonzero(letter[1:-1] & ~letter[2:] | pair) + 2
    is_pair = unspaced[start]
    length = end - start + (is_pair & unspaced[end])

    # Within one alphabet, the low byte tells letters apart.
    letters = eights(codes.astype(np.uint8))
    packed = letters[start] & FIRST_BYTES.take(np.minimum(length, 8))
    pairs = start[is_pair]
    packed[is_pair] = codes[pairs] | (codes[pairs + 1] * unspaced[pairs + 1]) << 16

    first = start.searchsorted(text_starts)
    row = np.repeat(np.arange(len(texts)), np.diff(first))
    long, whole = np.flatnonzero(length > 8), packed.copy()
    whole[long] += (letters[start[long] + 8] & FIRST_BYTES.take(length[long] - 8, mode="clip")) * 31
    key = hashed(whole)
    return Tokens(codes, kinds, text_starts, first, row, start, length, is_pair, packed, key)

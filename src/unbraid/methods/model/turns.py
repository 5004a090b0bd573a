"""The rows around each message as bits, so that a question about two people is a few operations."""

import numpy as np

from unbraid.methods.model.arrays import Array
from unbraid.methods.model.mentions import NOBODY

LONGEST_SPAN = 56  # The rows before a message whose turns are read.


class Turns:
    """Bit d of each mask is the row d steps from a scored row, in one direction.

    Masks go by slot and row, for that slot's author. The first slot is the writer's.
    """

    def __init__(
        self, author: Array, named: Array, people: Array, rows: Array, reach: Array, size: int
    ) -> None:
        within = (np.uint64(2) << reach.clip(0, size - 1).astype(np.uint64)) - np.uint64(1)
        kind = np.uint32 if size <= 32 else np.uint64
        self.wrote: Array = (_masks(author, people, rows) & within).astype(kind, copy=False)
        naming = (_masks(named, people, rows) & (within - np.uint64(1))).astype(kind, copy=False)
        self.addressed_other = self.wrote[0] & naming
        self.addressed_writer = self.wrote & naming[0]

    def side_by_side(self) -> Array:
        """Where the two wrote in neighbouring rows."""
        writer = self.wrote[0]
        return (self.wrote & writer << 1) | (writer & self.wrote << 1)

    def out_of_turn(self) -> tuple[Array, Array]:
        """Where the writer, and where the other, wrote again before the partner did."""
        writer = self.wrote[0]
        neither = ~(writer | self.wrote)
        # The carry runs through the rows of third parties, to the next row of either.
        return ((writer << 1) + neither) & writer, ((self.wrote << 1) + neither) & self.wrote


def nearest(masks: Array) -> Array:
    """The lowest bit that is set, or 64."""
    return np.bitwise_count(before_first(masks)) if masks.itemsize == 8 else _nearest_of_32(masks)


def _nearest_of_32(masks: Array) -> Array:
    places = np.bitwise_count(before_first(masks))
    return places + (places & 32)


def before_first(masks: Array) -> Array:
    """A mask of the bits below the lowest one."""
    below = masks - 1
    below |= masks
    below ^= masks
    return below


def _masks(person_of_row: Array, people: Array, rows: Array) -> Array:
    """Cuts 64 bits from two neighbouring words of a table with a bit for every person and row."""
    width = len(person_of_row) // 64 + 2
    table = np.zeros((max(people.max(), person_of_row.max()) + 1) * width + 1, dtype=np.uint64)
    row = np.flatnonzero(person_of_row != NOBODY)
    np.add.at(table, person_of_row[row] * width + (row >> 6), np.uint64(1) << _low_bits(row))
    words, shift = people * np.int64(width) + (rows >> 6), _low_bits(rows)
    masks, rest = table.take(words), table[1:].take(words)
    masks >>= shift
    rest <<= np.uint64(64) - shift  # NumPy gives 0 for a shift by the whole width.
    masks |= rest
    return masks


def _low_bits(rows: Array) -> Array:
    return (rows & 63).astype(np.uint64)

"""The rows around each message as bits, so that a question about two people is a few operations."""

import numpy as np

from unbraid.methods.model.arrays import Array, eights
from unbraid.methods.model.mentions import NOBODY

LONGEST_SPAN = 56  # What eight bytes hold, wherever in the first of them it starts.
_ONE = np.uint64(1)


class Turns:
    """Bit d of each mask is the row d steps from a scored row, in one direction.

    `wrote` and `named` have a mask for the author of each slot. The first slot is the writer's.
    """

    def __init__(
        self, author: Array, named: Array, people: Array, rows: Array, reach: Array, size: int
    ) -> None:
        within = (np.uint64(2) << reach.clip(0, size - 1).astype(np.uint64))[:, None] - _ONE
        self.wrote = _masks(author, people, rows) & within
        self.named = _masks(named, people, rows) & within & ~_ONE

    def addressed_other(self) -> Array:
        return self.wrote[:, :1] & self.named

    def addressed_writer(self) -> Array:
        return self.wrote & self.named[:, :1]

    def side_by_side(self) -> Array:
        """Where the two wrote in neighbouring rows."""
        writer = self.wrote[:, :1]
        return (self.wrote & writer << _ONE) | (writer & self.wrote << _ONE)

    def out_of_turn(self) -> tuple[Array, Array]:
        """Where the writer, and where the other, wrote again before the partner did."""
        writer = self.wrote[:, :1]
        neither = ~(writer | self.wrote)
        # The carry runs through the rows of third parties, to the next row of either.
        return ((writer << _ONE) + neither) & writer, ((self.wrote << _ONE) + neither) & self.wrote


def nearest(masks: Array) -> Array:
    """The lowest bit that is set, or 64."""
    return np.bitwise_count(before_first(masks))


def before_first(masks: Array) -> Array:
    """A mask of the bits below the lowest one."""
    return ~masks & (masks - _ONE)


def _masks(person_of_row: Array, people: Array, rows: Array) -> Array:
    """Reads eight bytes at a time from a table with a bit for every person and row."""
    width = len(person_of_row) // 8 + 8
    table = np.zeros((max(people.max(), person_of_row.max()) + 1) * width, dtype=np.uint8)
    row = np.flatnonzero(person_of_row != NOBODY)
    np.add.at(table, person_of_row[row] * width + row // 8, (1 << row % 8).astype(np.uint8))
    start = rows[:, None]
    return eights(table)[people * width + start // 8] >> (start % 8).astype(np.uint64)

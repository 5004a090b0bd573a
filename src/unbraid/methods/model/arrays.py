"""Array lookups that the features share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Features = Iterator[tuple[str, Array]]  # Each with the name by which a model's file asks for it.

NOWHERE = -1
_ROW_BITS = 24
_ROW_MASK = (1 << _ROW_BITS) - 1
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def hashed(keys: Array, bits: int = 38) -> Array:
    """Spread 64-bit keys evenly over `bits` bits."""
    mixed = keys.astype(np.uint64, copy=False) * _MIXER
    mixed ^= mixed >> np.uint64(32)
    mixed *= _MIXER
    mixed >>= np.uint64(64 - bits)
    return mixed.view(np.int64)


def eights(octets: Array) -> Array:
    """A view whose item n is the eight bytes that start at n."""
    return np.ndarray(len(octets) - 7, dtype="<u8", buffer=octets, strides=(1,))


def log(values: Array) -> Array:
    """log(1 + x), scaled to about 1 for the values that chat gives."""
    logs = values.astype(np.float32)
    logs += 1
    np.log(logs, out=logs)
    logs *= np.float32(0.25)
    return logs


def nearness(distances: Array, known: Array) -> Array:
    """1 for a neighbour, falling slowly with distance, and 0 where there is nothing."""
    return known / np.sqrt(np.abs(distances).astype(np.float32).clip(1))


def ranks(ordered: Array, queries: Array) -> Array:
    """`ordered.searchsorted(queries)` for queries in order. A stable sort merges the two runs."""
    merged = np.concatenate([queries, ordered]).argsort(kind="stable")
    return np.flatnonzero(merged < len(queries)) - np.arange(len(queries))


class Events:
    """Things that happened at rows, by key. Keys have at most 38 bits."""

    def __init__(self, keys: Array, rows: Array) -> None:
        # A sentinel at each end saves bounds checks.
        self._sorted = events = np.empty(len(keys) + 2, dtype=np.int64)
        events[0], events[-1] = -1 << 62, 1 << 62 | 1 << 61
        np.bitwise_or(keys << _ROW_BITS, rows, out=events[1:-1])
        events.sort()

    def around(
        self, keys: Array, rows: Array, floor: Array, ceiling: Array, order: Array | None = None
    ) -> tuple[Array, Array]:
        """The row of each key's last event before `rows` and its first after, or NOWHERE.

        Only rows from `floor` to `ceiling` count. `order` sorts by key and row, if that is known.
        """
        base = keys << _ROW_BITS
        at = self._search(base + rows, order)
        before = self._sorted[at - 1] - base
        after = self._sorted[at + (self._sorted[at] == base + rows)] - base
        return np.where(before >= floor, before, NOWHERE), np.where(
            after <= ceiling, after, NOWHERE
        )

    def repeats(self, floors: Array) -> tuple[Array, Array, Array]:
        """Each event once, by key and then row: key, row, and its key's rows since the floor."""
        steps = np.diff(self._sorted[:-1])
        once = np.flatnonzero(steps != 0)
        events = self._sorted.take(once + 1)
        rows = events & _ROW_MASK
        reach = rows - floors.take(rows)
        earlier = np.zeros(len(events), dtype=np.int64)
        again = np.flatnonzero(steps.take(once) <= reach)
        earlier[again] = again - ranks(events, (events - reach).take(again))
        return events >> _ROW_BITS, rows, earlier

    def _search(self, events: Array, order: Array | None) -> Array:
        order = events.argsort() if order is None else order
        places = np.empty_like(order)
        places[order] = ranks(self._sorted, events.take(order))
        return places

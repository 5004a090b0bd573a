"""A cheap first pass that keeps the likeliest parents in each message's window."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unbraid.methods.model.arrays import NOWHERE, Array
from unbraid.methods.model.exchanges import Exchanges
from unbraid.methods.model.mentions import Mentions
from unbraid.methods.model.overlap import Overlap
from unbraid.methods.model.timeline import Timeline

_DISTANCE_BITS = 7


def choose_candidates(
    timeline: Timeline, mentions: Mentions, exchanges: Exchanges, overlap: Overlap
) -> Array:
    """By slot and scored row, how far back each candidate is. 0 is the row itself, or none."""
    rows = timeline.scored_part
    window, count = timeline.windows.parents, timeline.windows.candidates
    # Arrays go by distance and then row, since NumPy is quickest along a long last axis.
    distance = np.arange(1, window + 1, dtype=np.int16)[:, None]

    def window_of(values: Array) -> Array:
        """result[d - 1, n] is the value of the row that is d before scored row n."""
        padded = np.concatenate([np.zeros(window), values], dtype=np.int16, casting="unsafe")
        return sliding_window_view(padded, len(values))[window - 1 :: -1, rows]

    def own(people: Array) -> Array:
        return people[rows].astype(np.int16)

    def not_yet(pointers: Array) -> Array:
        steps = np.where(pointers == NOWHERE, window, pointers - timeline.rows)
        return window_of(steps) >= distance

    latest = not_yet(timeline.successor)
    latest_two = not_yet(timeline.second_successor)

    author = window_of(timeline.author)
    by_author = author == own(timeline.author)
    by_named = (author == own(mentions.first)) | (author == own(mentions.second))
    by_partner = author == own(exchanges.last_addressee)
    by_partner |= author == own(exchanges.last_addresser)
    by_partner |= author == own(exchanges.next_addressee)
    by_partner |= author == own(exchanges.next_addresser)
    to_author = window_of(mentions.first) == own(timeline.author)

    priority = overlap.shared[1:, rows].clip(0, 24 * 8).astype(np.uint8) // 8
    priority += (70 - 9 * np.log2(distance)).astype(np.uint8)
    for points, holds in (  # All together they stay within a byte.
        (7, latest),
        (8, by_author),
        (30, by_author & latest),
        (10, by_author & latest_two),
        (26, by_named),
        (24, by_named & latest_two),
        (16, by_partner & latest_two),
        (22, to_author),
    ):
        priority += holds.view(np.uint8) * np.uint8(points)
    priority *= distance <= timeline.reach.clip(0, window).astype(np.int16)
    ranked = np.left_shift(priority, _DISTANCE_BITS, dtype=np.uint16)
    ranked |= (window - distance).astype(np.uint16)
    best = _largest(ranked, count)
    distances = np.zeros((count + 1, best.shape[1]), dtype=np.int64)
    distances[1:] = (window - (best & (1 << _DISTANCE_BITS) - 1)) * (best >> _DISTANCE_BITS > 0)
    return distances


def _largest(values: Array, count: int) -> Array:
    """The largest few in each column of distinct, unsigned `values`, which this overwrites.

    Subtracting the largest wraps the others round to the top of the range, in the same order.
    """
    largest = np.zeros((count + 1, values.shape[1]), dtype=values.dtype)
    for rank in range(count):
        values -= (step := values.max(axis=0))
        largest[rank + 1] = largest[rank] + step
    return largest[1:]

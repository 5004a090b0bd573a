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
    """How far back each scored row's candidates are. 0 is the row itself, or no candidate."""
    rows = timeline.scored
    window, count = timeline.windows.parents, timeline.windows.candidates
    distance = np.arange(1, window + 1, dtype=np.int16)

    def window_of(values: Array) -> Array:
        """result[n, d - 1] is values[rows[n] - d]."""
        backwards = np.concatenate(
            [values[::-1], np.zeros(window)], dtype=np.int16, casting="unsafe"
        )
        return sliding_window_view(backwards, window)[::-1][timeline.scored_part]

    def own(people: Array) -> Array:
        return people[rows, None].astype(np.int16)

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

    shared = overlap.shared[rows, 1:]
    shared >>= 3
    priority = np.minimum(shared, 24, out=shared).astype(np.uint8)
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
    ranked = np.left_shift(priority, _DISTANCE_BITS, dtype=np.int32)
    ranked |= (window - distance).astype(np.int32)
    early = np.flatnonzero(timeline.reach < window)
    ranked[early] *= distance <= timeline.reach[early, None]
    ranked.sort(axis=1)
    best = ranked[:, : -count - 1 : -1]
    distances = np.zeros((len(rows), count + 1), dtype=np.int64)
    distances[:, 1:] = (window - (best & (1 << _DISTANCE_BITS) - 1)) * (best > 0)
    return distances

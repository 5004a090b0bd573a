"""The words that each message shares with the messages in its window."""

import numpy as np

from unbraid.methods.model.arrays import Array, Events, hashed
from unbraid.methods.model.timeline import Timeline
from unbraid.methods.model.tokens import FIRST_BYTES

_STEM_LETTERS = 5
_USES_FOLLOWED = 6  # A word that has had more uses than this lately says little.


class Overlap:
    """Rarity is judged by the channel's own recent words, so it holds in any language."""

    def __init__(self, timeline: Timeline, is_name: Array) -> None:
        words, size = timeline.words, len(timeline.rows)
        self._window = window = timeline.windows.parents
        useful = ~is_name & (words.length > 1)
        stems = words.packed[useful] & FIRST_BYTES[_STEM_LETTERS]
        # The key carries the stem's length in its low bits, since longer words tend to be rarer.
        keys = hashed(stems, 35) << 3 | words.length[useful].clip(0, _STEM_LETTERS)
        key, row, earlier_uses = Events(keys, words.row[useful]).repeats(timeline.floor)
        weight = (key & 7) * 48 // (earlier_uses + 2)

        cells, weights = [], []
        repeat = np.flatnonzero((earlier_uses > 0) & (earlier_uses < 4 * _USES_FOLLOWED))
        for back in range(1, _USES_FOLLOWED + 1):
            repeat = repeat[earlier_uses[repeat] >= back]
            distance = row[repeat] - row[repeat - back]
            repeat, distance = repeat[distance <= window], distance[distance <= window]
            cells.append(row[repeat] * (window + 1) + distance)
            weights.append(weight[repeat].astype(np.int16))
        shared = np.zeros(size * (window + 1), dtype=np.int16)
        np.add.at(shared, np.concatenate(cells), np.concatenate(weights))

        # shared[i, d] weighs the words that row i has in common with row i - d.
        self.shared: Array = shared.reshape(size, window + 1)
        self.weight = np.bincount(row, weight, size)
        self.new_words = np.bincount(row[earlier_uses == 0], minlength=size)

    def between(self, later: Array, earlier: Array) -> Array:
        """What two rows share, in either order, or 0 if one is missing or they are far apart."""
        first, last = np.minimum(later, earlier), np.maximum(later, earlier)
        distance = last - first
        distance *= (distance <= self._window) & (first >= 0)
        last *= self._window + 1
        last += distance
        return self.shared.take(last)

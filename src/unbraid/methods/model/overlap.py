"""The words that each message shares with the messages in its window."""

import numpy as np

from unbraid.methods.model.arrays import Array, Events, hashed
from unbraid.methods.model.timeline import Timeline
from unbraid.methods.model.tokens import FIRST_BYTES

_STEM_LETTERS = 5
_USES_FOLLOWED = 6  # A word that has had more uses than this lately says little.
# By earlier uses and then by length.
_WEIGHTS = (np.arange(8) * 48 // (np.arange(256)[:, None] + 2)).astype(np.int16)


class Overlap:
    """Rarity is judged by the channel's own recent words, so it holds in any language."""

    def __init__(self, timeline: Timeline, is_name: Array) -> None:
        words, size = timeline.words, len(timeline.rows)
        self._window = window = timeline.windows.parents
        useful = np.flatnonzero(~is_name & (words.length > 1))
        stems = words.packed.take(useful) & FIRST_BYTES[_STEM_LETTERS]
        # The key carries the stem's length in its low bits, since longer words tend to be rarer.
        keys = hashed(stems, 35) << 3 | np.minimum(words.length.take(useful), _STEM_LETTERS)
        key, row, earlier_uses = Events(keys, words.row.take(useful)).repeats(timeline.floor)
        weight = _WEIGHTS.take(np.minimum(earlier_uses, 255) << 3 | key & 7)

        # shared[d, i] weighs the words that row i has in common with row i - d.
        self.shared: Array = np.zeros((window + 1, size), dtype=np.int16)
        followed = earlier_uses * (earlier_uses < 4 * _USES_FOLLOWED)
        followed, narrow = followed.astype(np.uint8), row.astype(np.int32)
        for back in range(1, _USES_FOLLOWED + 1):
            distance = narrow[back:] - narrow[:-back]
            near = np.flatnonzero((followed[back:] >= back) & (distance <= window))
            cells = row[back:].take(near) + distance.take(near) * np.int64(size)
            np.add.at(self.shared.ravel(), cells, weight[back:].take(near))
        self.weight = np.bincount(row, weight, size)
        self.new_words = np.bincount(row, earlier_uses == 0, size)

    def between(self, later: Array, earlier: Array) -> Array:
        """What two rows share, in either order, or 0 if one is missing or they are far apart."""
        first, last = np.minimum(later, earlier), np.maximum(later, earlier)
        distance = last - first
        distance *= (distance <= self._window) & (first >= 0)
        distance *= self.shared.shape[1]
        last += distance
        return self.shared.take(last)

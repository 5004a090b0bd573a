"""What the network is told about a message together with each of its candidate parents."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from unbraid.methods.model.arrays import NOWHERE, Array, log, nearness
from unbraid.methods.model.candidates import window_of
from unbraid.methods.model.exchanges import Exchanges
from unbraid.methods.model.mentions import NOBODY, Mentions
from unbraid.methods.model.overlap import Overlap
from unbraid.methods.model.timeline import Timeline
from unbraid.methods.model.transcript import WINDOW


class Pairs:
    """Each scored row `i` beside each of its candidates `j`."""

    def __init__(
        self,
        timeline: Timeline,
        mentions: Mentions,
        exchanges: Exchanges,
        overlap: Overlap,
        distances: Array,
    ) -> None:
        self._timeline, self._mentions = timeline, mentions
        self._exchanges, self._overlap = exchanges, overlap
        self._distance = distances
        self._i = timeline.scored[:, None]
        self._j = self._i - distances
        self._writer, self._other = timeline.author[self._i], timeline.author[self._j]

    def features(self) -> Array:
        """One plane for each feature, which is how they are cheapest to make."""
        planes = list(chain(self._place(), self._names(), self._turns(), self._words()))
        features = np.empty((len(planes), *self._distance.shape), dtype=np.float32)
        for index, plane in enumerate(planes):
            features[index] = plane
        return features

    def _place(self) -> Iterator[Array]:
        timeline, i, j, distance = self._timeline, self._i, self._j, self._distance
        yield distance == 0
        yield distance == 1
        yield log(distance)
        elapsed = log(timeline.clock[i] - timeline.clock[j])
        yield elapsed
        yield np.maximum(elapsed - 1.5, 0)
        # The longest silence between the two.
        pauses = window_of(np.roll(timeline.log_pause, -1).astype(np.uint8), timeline.scored)
        longest = np.maximum.accumulate(pauses, axis=1)
        longest = longest.ravel().take(np.arange(len(i))[:, None] * WINDOW + distance - 1)
        yield longest * (distance > 0) * np.float32(1 / 46)

    def _names(self) -> Iterator[Array]:
        timeline, mentions, exchanges = self._timeline, self._mentions, self._exchanges
        i, j, writer, other = self._i, self._j, self._writer, self._other
        i_names, j_names = mentions.first[i], mentions.first[j]
        yield writer == other
        yield i_names == other
        yield mentions.second[i] == other
        yield j_names == writer
        yield mentions.second[j] == writer
        j_names = np.where(j_names == NOBODY, NOBODY - 1, j_names)
        yield j_names == i_names
        for partner in (
            exchanges.last_addressee[i],
            exchanges.last_addresser[i],
            exchanges.next_addressee[i],
            exchanges.next_addresser[i],
        ):
            yield partner == other
            yield partner == j_names
        yield exchanges.last_addressee[j] == writer
        yield (exchanges.last_addresser[j] == i_names) & (i_names != NOBODY)

        floor, ceiling = np.maximum(timeline.floor[i], i - WINDOW), timeline.ceiling[i]
        for speaker, listener in ((writer, other), (other, writer)):
            pair = exchanges.pair(speaker, listener)
            before, after = exchanges.addresses.around(pair, i, floor, ceiling)
            yield nearness(i - before, before != NOWHERE)
            yield nearness(after - i, after != NOWHERE)
            yield before > j

        # Typos and short forms that no alias caught.
        words, names = timeline.words, timeline.names
        opening = np.append(words.packed, np.uint64(0))[words.first[:-1]] * (words.counts > 0)
        name = np.append(names.packed, np.uint64(0))[names.first[:-1]] * (names.counts > 0)
        yield _likeness(_letter_pairs(opening)[i], _letter_pairs(name)[other])

    def _turns(self) -> Iterator[Array]:
        timeline, i, j = self._timeline, self._i, self._j
        previous = timeline.previous
        earlier = timeline.follow(previous, previous)
        successor, second = timeline.successor[j], timeline.second_successor[j]
        spoke_since = (successor != NOWHERE) & (successor < i)
        yield spoke_since
        yield (second != NOWHERE) & (second < i)
        yield previous[i] > j
        yield previous[i] == j
        yield earlier[i] > j
        named_since = self._exchanges.next_named[j]
        yield (named_since != NOWHERE) & (named_since < i)

        # Two people in a dialogue take turns, before this message and after it.
        floor, ceiling = timeline.floor[i], timeline.ceiling[i]
        last, coming = timeline.turns.around(self._other, i, floor, ceiling)
        yield nearness(i - last, last != NOWHERE)
        yield nearness(coming - i, coming != NOWHERE)
        alternating = last > previous[i]
        before_last = previous[last]
        for holds in (
            previous[i] > before_last,
            before_last > earlier[i],
            earlier[i] > earlier[last],
        ):
            alternating = alternating & holds
            yield alternating
        upcoming = timeline.next[i]
        alternating = (coming != NOWHERE) & ((coming < upcoming) | (upcoming == NOWHERE))
        yield alternating
        after_coming = timeline.successor[coming]
        yield alternating & (upcoming != NOWHERE) & ((after_coming > upcoming) | (after_coming < 0))

        both = self._exchanges.either_way(self._writer, self._other)
        yield log(self._exchanges.adjacent.count(both, np.maximum(floor, i - WINDOW), ceiling))
        # How alike the two are in how much they have said.
        turns = timeline.turns.count(timeline.author, timeline.floor, timeline.rows)
        yield np.abs(log(turns)[i] - log(turns)[j])

    def _words(self) -> Iterator[Array]:
        timeline, overlap, i, j = self._timeline, self._overlap, self._i, self._j
        shared = overlap.between(i, j)
        yield log(shared)
        size = np.sqrt(overlap.weight + 50).astype(np.float32)
        yield shared / (size[i] * size[j]) * 3
        yield log(overlap.between(i, timeline.previous[j]) >> 3)
        yield log(overlap.between(timeline.previous[i], j) >> 3)
        yield log(overlap.between(timeline.next[i], j) >> 3)


def _letter_pairs(packed: Array) -> Array:
    """A set of each word's letter pairs, as bits."""
    letters = packed.view(np.uint8).reshape(-1, 8).astype(np.uint64)
    before = np.roll(letters, 1, axis=1)
    before[:, 0] = 0
    bits = (letters > 0).astype(np.uint64) << (before * 11 + letters * 5) % 61
    return np.bitwise_or.reduce(bits, axis=1)  # type: ignore[no-any-return]


def _likeness(one: Array, other: Array) -> Array:
    return np.bitwise_count(one & other) / (np.bitwise_count(one | other) + np.float32(0.5))

"""What the network is told about a message together with each of its candidate parents."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from unbraid.methods.model.arrays import NOWHERE, Array, log, nearness
from unbraid.methods.model.exchanges import Exchanges
from unbraid.methods.model.mentions import NOBODY, Mentions
from unbraid.methods.model.overlap import Overlap
from unbraid.methods.model.timeline import Timeline
from unbraid.methods.model.transcript import FORESIGHT, WINDOW
from unbraid.methods.model.turns import LONGEST_SPAN, Turns, before_first, nearest

PAIR_FEATURES = 53
PAIR_SCALE = 32  # Features are bytes in these steps, since moving them costs more than making them.

_BIT_LENGTHS = np.array([distance.bit_length() for distance in range(WINDOW + 1)])
_BITS = np.arange(65)
_NEARNESS = nearness(_BITS, _BITS < 64)
_LOGS = log(_BITS) * 2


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
        planes = chain(self._place(), self._names(), self._turns(), self._dialogue(), self._words())
        features = np.empty((PAIR_FEATURES, *self._distance.shape), dtype=np.uint8)
        for feature, plane in zip(features, planes, strict=True):
            np.multiply(plane, np.uint8(PAIR_SCALE), out=feature, casting="unsafe")
        return features

    def _place(self) -> Iterator[Array]:
        timeline, i, j, distance = self._timeline, self._i, self._j, self._distance
        yield distance == 0
        yield distance == 1
        yield log(distance)
        elapsed = log(timeline.clock[i] - timeline.clock[j])
        yield elapsed
        yield np.maximum(elapsed - 1.5, 0)
        yield _largest_between(timeline.log_pause, j, i) * np.float32(1 / 46)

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

    def _dialogue(self) -> Iterator[Array]:
        """Two people in one conversation address each other, and take turns."""
        timeline, rows = self._timeline, self._timeline.scored
        author, named, other = timeline.author, self._mentions.first, self._other
        from_the_end = len(author) - 1 - rows
        past = Turns(
            author[::-1],
            named[::-1],
            other,
            from_the_end,
            rows - timeline.floor[rows],
            LONGEST_SPAN,
        )
        future = Turns(author, named, other, rows, timeline.ceiling[rows] - rows, FORESIGHT)
        for turns in (past, future):
            for masks in (turns.wrote, turns.addressed_other(), turns.addressed_writer()):
                yield _NEARNESS.take(nearest(masks))
            yield _count(turns.wrote)
            yield _count(turns.side_by_side())
            writer_twice, other_twice = turns.out_of_turn()
            yield _count(writer_twice)
            yield _count(other_twice)
            yield _count(turns.wrote & before_first(writer_twice | other_twice))
        yield _count(past.addressed_other() | past.addressed_writer())
        yield nearest(past.addressed_other()) < self._distance.clip(0, 64)
        yield nearest(past.addressed_writer()) < self._distance.clip(0, 64)

    def _words(self) -> Iterator[Array]:
        timeline, overlap, i, j = self._timeline, self._overlap, self._i, self._j
        shared = overlap.between(i, j)
        yield log(shared)
        size = np.sqrt(overlap.weight + 50).astype(np.float32)
        yield np.minimum(shared / (size[i] * size[j]) * 3, 255 / PAIR_SCALE)
        yield log(overlap.between(i, timeline.previous[j]) >> 3)
        yield log(overlap.between(timeline.previous[i], j) >> 3)
        yield log(overlap.between(timeline.next[i], j) >> 3)


def _largest_between(values: Array, after: Array, last: Array) -> Array:
    """The largest value in each span of rows, from two overlapping runs of a power of two."""
    runs = np.zeros((WINDOW.bit_length() + 1, len(values)), dtype=np.uint8)
    runs[1] = values  # runs[n, row] covers the 2 ** (n - 1) rows that end at that row.
    for level in range(2, len(runs)):
        runs[level] = np.maximum(runs[level - 1], np.roll(runs[level - 1], 1 << level - 2))
    levels = _BIT_LENGTHS.take(last - after)
    start = levels * len(values)
    return np.maximum(runs.take(start + last), runs.take(start + after + (1 << levels >> 1)))


def _count(masks: Array) -> Array:
    return _LOGS.take(np.bitwise_count(masks))


def _letter_pairs(packed: Array) -> Array:
    """A set of each word's letter pairs, as bits."""
    letters = packed.view(np.uint8).reshape(-1, 8).astype(np.uint64)
    before = np.roll(letters, 1, axis=1)
    before[:, 0] = 0
    bits = (letters > 0).astype(np.uint64) << (before * 11 + letters * 5) % 61
    return np.bitwise_or.reduce(bits, axis=1)


def _likeness(one: Array, other: Array) -> Array:
    return np.bitwise_count(one & other) / (np.bitwise_count(one | other) + np.float32(0.5))

"""What the network is told about a message together with each of its candidate parents."""

import numpy as np

from unbraid.methods.model.arrays import NOWHERE, Array, Features, log, nearness
from unbraid.methods.model.exchanges import Exchanges
from unbraid.methods.model.mentions import NOBODY, Mentions, find_hints
from unbraid.methods.model.overlap import Overlap
from unbraid.methods.model.timeline import Timeline
from unbraid.methods.model.turns import LONGEST_SPAN, Turns, before_first, nearest

PAIR_SCALE = 32  # Features are bytes in these steps, since moving them costs more than making them.

_LEVELS = 7  # Of bits in a distance.
_BIT_LENGTHS = np.array([distance.bit_length() for distance in range(1 << _LEVELS)])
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

    def features(self) -> Features:
        for group in (self._place, self._names, self._turns, self._dialogue, self._words):
            yield from group()
        yield from self._hints()

    def _place(self) -> Features:
        timeline, i, j, distance = self._timeline, self._i, self._j, self._distance
        yield "starts", distance == 0
        yield "adjacent", distance == 1
        yield "distance", log(distance)
        elapsed = log(timeline.clock[i] - timeline.clock[j])
        yield "elapsed", elapsed
        yield "long_elapsed", np.maximum(elapsed - 1.5, 0)
        yield "longest_pause", _largest_between(timeline.log_pause, j, i) * np.float32(1 / 46)

    def _names(self) -> Features:
        timeline, mentions, exchanges = self._timeline, self._mentions, self._exchanges
        i, j, writer, other = self._i, self._j, self._writer, self._other
        i_names, j_names = mentions.first[i], mentions.first[j]
        yield "same_author", writer == other
        yield "names_other", i_names == other
        yield "also_names_other", mentions.second[i] == other
        yield "named_writer", j_names == writer
        yield "also_named_writer", mentions.second[j] == writer
        j_names = np.where(j_names == NOBODY, NOBODY - 1, j_names)
        yield "name_same_person", j_names == i_names
        for name, partners in (
            ("last_addressee", exchanges.last_addressee),
            ("last_addresser", exchanges.last_addresser),
            ("next_addressee", exchanges.next_addressee),
            ("next_addresser", exchanges.next_addresser),
        ):
            yield f"by_{name}", partners[i] == other
            yield f"to_{name}", partners[i] == j_names
        yield "had_addressed_writer", exchanges.last_addressee[j] == writer
        yield "names_its_addresser", (exchanges.last_addresser[j] == i_names) & (i_names != NOBODY)

        # Typos and short forms that no alias caught.
        words, names = timeline.words, timeline.names
        opening = np.append(words.packed, np.uint64(0))[words.first[:-1]] * (words.counts > 0)
        called = np.append(names.packed, np.uint64(0))[names.first[:-1]] * (names.counts > 0)
        yield "opens_like_name", _likeness(_letter_pairs(opening)[i], _letter_pairs(called)[other])

    def _turns(self) -> Features:
        timeline, i, j = self._timeline, self._i, self._j
        previous = timeline.previous
        earlier = timeline.follow(previous, previous)

        def before_reply(pointers: Array) -> Array:
            return np.where(pointers == NOWHERE, len(pointers), pointers)[j] < i

        yield "other_wrote_since", before_reply(timeline.successor)
        yield "other_wrote_twice_since", before_reply(timeline.second_successor)
        yield "writer_wrote_since", previous[i] > j
        yield "writers_previous", previous[i] == j
        yield "writer_wrote_twice_since", earlier[i] > j
        yield "other_named_since", before_reply(self._exchanges.next_named)

    def _dialogue(self) -> Features:
        """Two people in one conversation address each other, and take turns."""
        timeline, rows = self._timeline, self._timeline.scored
        author, named, other = timeline.author, self._mentions.first, self._other
        behind, ahead = rows - timeline.floor[rows], timeline.ceiling[rows] - rows
        past = Turns(author[::-1], named[::-1], other, len(author) - 1 - rows, behind, LONGEST_SPAN)
        future = Turns(author, named, other, rows, ahead, timeline.windows.foresight)
        for when, turns in (("past", past), ("future", future)):
            yield f"{when}_near_other", _NEARNESS.take(nearest(turns.wrote))
            yield f"{when}_near_addressing", _NEARNESS.take(nearest(turns.addressed_other()))
            yield f"{when}_near_addressed", _NEARNESS.take(nearest(turns.addressed_writer()))
            yield f"{when}_by_other", _count(turns.wrote)
            yield f"{when}_side_by_side", _count(turns.side_by_side())
            writer_twice, other_twice = turns.out_of_turn()
            yield f"{when}_writer_out_of_turn", _count(writer_twice)
            yield f"{when}_other_out_of_turn", _count(other_twice)
            yield f"{when}_in_turn", _count(turns.wrote & before_first(writer_twice | other_twice))
        yield "exchanges", _count(past.addressed_other() | past.addressed_writer())
        yield "addressing_since", nearest(past.addressed_other()) < self._distance.clip(0, 64)
        yield "addressed_since", nearest(past.addressed_writer()) < self._distance.clip(0, 64)

    def _words(self) -> Features:
        timeline, overlap, i, j = self._timeline, self._overlap, self._i, self._j
        shared = overlap.between(i, j)
        yield "shared_words", log(shared)
        size = np.sqrt(overlap.weight + 50).astype(np.float32)
        yield "shared_share", np.minimum(shared / (size[i] * size[j]) * 3, 255 / PAIR_SCALE)
        yield "shared_with_others_previous", log(overlap.between(i, timeline.previous[j]) >> 3)
        yield "shared_by_own_previous", log(overlap.between(timeline.previous[i], j) >> 3)
        yield "shared_by_own_next", log(overlap.between(timeline.next[i], j) >> 3)

    def _hints(self) -> Features:
        hints = find_hints(self._timeline)
        yield "hints_at_other", hints[self._i] == self._other
        yield "hinted_at_writer", hints[self._j] == self._writer


def _largest_between(values: Array, after: Array, last: Array) -> Array:
    """The largest value in each span of rows, from two overlapping runs of a power of two."""
    runs = np.zeros((_LEVELS + 1, len(values)), dtype=np.uint8)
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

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


def _table(values: Array) -> bytes:
    return (values * np.uint8(PAIR_SCALE)).astype(np.uint8).tobytes()


_BYTES = np.arange(256)
_NEARNESS = _table(nearness(_BYTES, _BYTES < 64))
_COUNTS = _table(log(_BYTES) * 2)
_DISTANCES = _table(log(_BYTES))


class Pairs:
    """Each scored row `i` beside each of its candidates `j`.

    Arrays go by slot and then row, since NumPy is quickest along a long last axis. A feature is
    bytes in steps of PAIR_SCALE, or booleans, or floats.
    """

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
        self._steps = distances.astype(np.uint8)
        self._i = timeline.scored
        self._j = self._i - distances
        self._writer, self._other = self._own(timeline.author), self._theirs(timeline.author)

    def groups(self) -> list[Features]:
        """No group reads another, so they can be made side by side."""
        groups = self._dialogue, self._words, self._names, self._place, self._turns, self._hints
        return [group() for group in groups]

    def _own(self, values: Array) -> Array:
        return values.take(self._i).astype(np.int32)

    def _theirs(self, values: Array) -> Array:
        return values.astype(np.int32).take(self._j)

    def _place(self) -> Features:
        timeline, i, j, distance = self._timeline, self._i, self._j, self._steps
        yield "starts", distance == 0
        yield "adjacent", distance == 1
        yield "distance", _looked_up(distance, _DISTANCES)
        elapsed = log(timeline.clock[i] - timeline.clock.take(j))
        yield "elapsed", elapsed
        yield "long_elapsed", np.maximum(elapsed - 1.5, 0)
        yield "longest_pause", _largest_between(timeline.log_pause, j, i) * np.float32(1 / 46)

    def _names(self) -> Features:
        timeline, mentions, exchanges = self._timeline, self._mentions, self._exchanges
        own, theirs, writer, other = self._own, self._theirs, self._writer, self._other
        i_names, j_names = own(mentions.first), theirs(mentions.first)
        yield "same_author", writer == other
        yield "names_other", i_names == other
        yield "also_names_other", own(mentions.second) == other
        yield "named_writer", j_names == writer
        yield "also_named_writer", theirs(mentions.second) == writer
        j_names = j_names - (j_names == NOBODY)  # Two messages that name nobody do not match.
        yield "name_same_person", j_names == i_names
        for name, partners in (
            ("last_addressee", exchanges.last_addressee),
            ("last_addresser", exchanges.last_addresser),
            ("next_addressee", exchanges.next_addressee),
            ("next_addresser", exchanges.next_addresser),
        ):
            yield f"by_{name}", own(partners) == other
            yield f"to_{name}", own(partners) == j_names
        yield "had_addressed_writer", theirs(exchanges.last_addressee) == writer
        yield (
            "names_its_addresser",
            (theirs(exchanges.last_addresser) == i_names) & (i_names != NOBODY),
        )

        # Typos and short forms that no alias caught.
        words, names = timeline.words, timeline.names
        opening = np.append(words.packed, np.uint64(0))[words.first[:-1]] * (words.counts > 0)
        called = np.append(names.packed, np.uint64(0))[names.first[:-1]] * (names.counts > 0)
        opening, called = _letter_pairs(opening), _letter_pairs(called)
        yield "opens_like_name", _likeness(opening[self._i], called.take(other))

    def _turns(self) -> Features:
        timeline, i, j = self._timeline, self._i.astype(np.int32), self._j.astype(np.int32)
        previous = self._own(timeline.previous)
        earlier = self._own(timeline.follow(timeline.previous, timeline.previous))

        def before_reply(pointers: Array) -> Array:
            return self._theirs(np.where(pointers == NOWHERE, len(pointers), pointers)) < i

        yield "other_wrote_since", before_reply(timeline.successor)
        yield "other_wrote_twice_since", before_reply(timeline.second_successor)
        yield "writer_wrote_since", previous > j
        yield "writers_previous", previous == j
        yield "writer_wrote_twice_since", earlier > j
        yield "other_named_since", before_reply(self._exchanges.next_named)

    def _dialogue(self) -> Features:
        """Two people in one conversation address each other, and take turns."""
        timeline, rows = self._timeline, self._timeline.scored
        author, named, other = timeline.author, self._mentions.first, self._other
        behind, ahead = rows - timeline.floor[rows], timeline.ceiling[rows] - rows
        past = Turns(author[::-1], named[::-1], other, len(author) - 1 - rows, behind, LONGEST_SPAN)
        future = Turns(author, named, other, rows, ahead, timeline.windows.foresight)
        for when, turns in (("past", past), ("future", future)):
            yield f"{when}_near_other", _near(turns.wrote)
            yield f"{when}_near_addressing", _near(turns.addressed_other)
            yield f"{when}_near_addressed", _near(turns.addressed_writer)
            yield f"{when}_by_other", _count(turns.wrote)
            yield f"{when}_side_by_side", _count(turns.side_by_side())
            writer_twice, other_twice = turns.out_of_turn()
            yield f"{when}_writer_out_of_turn", _count(writer_twice)
            yield f"{when}_other_out_of_turn", _count(other_twice)
            yield f"{when}_in_turn", _count(turns.wrote & before_first(writer_twice | other_twice))
        yield "exchanges", _count(past.addressed_other | past.addressed_writer)
        since = np.minimum(self._steps, 64)
        yield "addressing_since", nearest(past.addressed_other) < since
        yield "addressed_since", nearest(past.addressed_writer) < since

    def _words(self) -> Features:
        timeline, overlap = self._timeline, self._overlap
        i, j = self._i.astype(np.int32), self._j.astype(np.int32)
        shared = overlap.between(i, j)
        yield "shared_words", log(shared)
        size = np.sqrt(overlap.weight + 50).astype(np.float32)
        yield (
            "shared_share",
            np.minimum(shared / (size[i] * size.take(self._j)) * 3, 255 / PAIR_SCALE),
        )
        yield (
            "shared_with_others_previous",
            log(overlap.between(i, self._theirs(timeline.previous)) >> 3),
        )
        yield "shared_by_own_previous", log(overlap.between(self._own(timeline.previous), j) >> 3)
        yield "shared_by_own_next", log(overlap.between(self._own(timeline.next), j) >> 3)

    def _hints(self) -> Features:
        hints = find_hints(self._timeline, self._mentions)
        yield "hints_at_other", self._own(hints) == self._other
        yield "hinted_at_writer", self._theirs(hints) == self._writer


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
    return _looked_up(np.bitwise_count(masks), _COUNTS)


def _near(masks: Array) -> Array:
    return _looked_up(nearest(masks), _NEARNESS)


def _looked_up(octets: Array, table: bytes) -> Array:
    """Several times quicker than `take`, which first widens each byte to an index."""
    return np.frombuffer(octets.tobytes().translate(table), np.uint8).reshape(octets.shape)


def _letter_pairs(packed: Array) -> Array:
    """A set of each word's letter pairs, as bits."""
    letters = np.ascontiguousarray(packed.view(np.uint8).reshape(-1, 8).T, dtype=np.uint16)
    places = letters * 5
    places[1:] += letters[:-1] * 11
    return np.bitwise_or.reduce((letters > 0).astype(np.uint64) << places % 61, axis=0)


def _likeness(one: Array, other: Array) -> Array:
    return np.bitwise_count(one & other) / (np.bitwise_count(one | other) + np.float32(0.5))

"""Which files must be read together, and how their channels are shared out among the workers."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from unbraid.sharding.survey import Piece

# A probe is a message at either end of a piece: if two pieces overlap, one holds a probe of the
# other. These limits must be at least those of `readers.joining`.
_PROBES_AT_EACH_END = 3
_MOST_PIECES_FOR_A_PROBE = 8


class Group(NamedTuple):
    """Files that give the same messages when read alone as they do with all the others."""

    inputs: list[int]
    channels: dict[str, int]  # Each one's key, with its number of messages.


def groups(pieces_of: Sequence[Sequence[Piece]]) -> list[Group]:
    """`pieces_of` has the pieces of each input."""
    leaders = list(range(len(pieces_of)))

    def leader(input: int) -> int:
        while leaders[input] != input:
            leaders[input] = leaders[leaders[input]]
            input = leaders[input]
        return input

    for one, other in (*_sharing_a_label(pieces_of), *_perhaps_overlapping(pieces_of)):
        leaders[leader(one)] = leader(other)
    found: defaultdict[int, Group] = defaultdict(lambda: Group([], Counter()))
    for input, pieces in enumerate(pieces_of):
        if pieces:
            group = found[leader(input)]
            group.inputs.append(input)
            for piece in pieces:
                group.channels[piece.channel] += piece.messages
    return list(found.values())


def shares(channels: dict[str, int], count: int) -> list[list[str]]:
    """The channels in at most `count` lists of about as many messages each."""
    lists: list[tuple[int, list[str]]] = [(0, []) for _ in range(min(count, len(channels)))]
    for channel in sorted(channels, key=channels.__getitem__, reverse=True):
        messages, lightest = lists[0]
        lightest.append(channel)
        heapq.heapreplace(lists, (messages + channels[channel], lightest))
    return [share for _, share in lists]


def _sharing_a_label(pieces_of: Sequence[Sequence[Piece]]) -> Iterator[tuple[int, int]]:
    first_with: dict[str, int] = {}
    for input, pieces in enumerate(pieces_of):
        for label in {label for piece in pieces for label in piece.labels}:
            if first_with.setdefault(label, input) != input:
                yield first_with[label], input


def _perhaps_overlapping(pieces_of: Sequence[Sequence[Piece]]) -> Iterator[tuple[int, int]]:
    """Two exports of one chat can have unrelated file names. The readers decide if they are."""
    pieces = [(input, piece) for input, some in enumerate(pieces_of) for piece in some]
    if not any(piece.named_after_file for _, piece in pieces):
        return
    ending_in = defaultdict(list)
    for input, piece in pieces:
        for probe in {*piece.said[:_PROBES_AT_EACH_END], *piece.said[-_PROBES_AT_EACH_END:]}:
            ending_in[probe].append((input, piece.named_after_file))
    probes = np.array([*sorted(ending_in), np.iinfo(np.int64).max])
    for input, piece in pieces:
        said = np.frombuffer(piece.said, np.int64)
        for probe in set(said[probes[probes.searchsorted(said)] == said].tolist()):
            for other, named_after_file in ending_in[probe][:_MOST_PIECES_FOR_A_PROBE]:
                if other != input and (named_after_file or piece.named_after_file):
                    yield other, input

"""Merge the pieces of a channel into one order, whichever piece arrived first."""

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import TypeVar

from unbraid.chat.message import Message
from unbraid.chat.overlap import Pairs, is_dated, match
from unbraid.chat.times import seconds

MICROSECONDS = 1_000_000

# A sort key: the time in microseconds, then the rank among messages with that same time.
Position = tuple[int, int]


@dataclass(slots=True, eq=False)
class Entry:
    """A message in its channel's order."""

    message: Message
    as_of: float = 0.0  # The time of the export that this version of it came from.
    # In microseconds. The messages of an undated piece all share one value, and `rank` orders them.
    instant: int = 0
    rank: int = 0


E = TypeVar("E", bound=Entry)
position_of = attrgetter("instant", "rank")
_instant_of = attrgetter("instant")


def instant_of(time: dt.datetime) -> int:
    return round(seconds(time) * MICROSECONDS)


def keeps_order(message: Message) -> bool:
    return message.channel_info is not None and message.channel_info.keeps_order


def find_known(known: Sequence[Entry], incoming: Sequence[Message]) -> Pairs:
    """Match an excerpt with what is known. Without dates, each earlier piece is tried alone."""
    if is_dated(incoming):
        return match([entry.message for entry in known], incoming)
    pairs: Pairs = {}
    start = 0
    for _, entries in groupby(known, _instant_of):
        piece = [entry.message for entry in entries]
        pairs = {new: start + old for new, old in match(piece, incoming).items()} | pairs
        start += len(piece)
    return pairs


def interleave(known: list[E], run: list[E], *, next_piece: int) -> list[E]:
    """Give a run's new entries their positions, and return them merged with the known ones.

    `run` is in its source's order, and includes the known entries that it matched. From the run's
    first entry on, `known` must include every entry that shares an instant with the run. An undated
    run that matched nothing gets the instant `next_piece`.
    """
    is_known = set(known)
    if is_dated(entry.message for entry in run if entry not in is_known):
        _set_instants(run, is_known)
    else:
        known = _join_pieces(known, run, is_known, next_piece)
    merged = _in_order(known, run) if known else sorted(run, key=_instant_of)
    _set_ranks(merged, is_known)
    return merged


def _set_instants(run: list[E], is_known: set[E]) -> None:
    times = (entry.message.time for entry in run)
    instant = instant_of(next(time for time in times if isinstance(time, dt.datetime)))
    in_file_order = keeps_order(run[-1].message)
    last_time = None
    for entry in run:
        time = entry.message.time
        if entry in is_known:
            instant, last_time = entry.instant, None
        elif time is not last_time and isinstance(time, dt.datetime):
            own, last_time = instant_of(time), time
            instant = max(own, instant) if in_file_order else own
        entry.instant = instant


def _join_pieces(known: list[E], run: list[E], is_known: set[E], next_piece: int) -> list[E]:
    """An undated run that overlaps several pieces shows their order, and makes them one."""
    shared = [entry for entry in run if entry in is_known]
    turns = {instant: turn for turn, instant in enumerate(dict.fromkeys(map(_instant_of, shared)))}
    instant = shared[0].instant if shared else next_piece
    if len(turns) > 1 and not is_dated(entry.message for entry in shared):
        joined = sorted((e for e in known if e.instant in turns), key=lambda e: turns[e.instant])
        others = [entry for entry in known if entry.instant not in turns]
        instant = min(turns)
        for rank, entry in enumerate(joined):
            entry.instant, entry.rank = instant, rank
        known = sorted(others + joined, key=position_of)
    for entry in run:
        instant = entry.instant = entry.instant if entry in is_known else instant
    return known


def _in_order(known: list[E], run: list[E]) -> list[E]:
    """Among messages of one instant, a new one stays beside its neighbours in the run."""
    slots = {entry: float(slot) for slot, entry in enumerate(known)}
    ties = {instant: list(entries) for instant, entries in groupby(known, _instant_of)}
    new = []
    for instant, entries in groupby(run, _instant_of):
        group = list(entries)
        if shared := [entry for entry in group if entry in slots]:
            # The run knows their order, which may have been a guess until now.
            slots.update(zip(shared, sorted(map(slots.__getitem__, shared)), strict=True))
            slot = slots[shared[0]] - 0.5
        elif instant in ties:
            slot = _guessed_slot(group[0], run, ties[instant], slots)
        else:
            slot = 0.0
        for entry in group:
            if entry in slots:
                slot = slots[entry] + 0.25
            else:
                new.append((entry, slot))
    slots.update(new)
    return sorted(slots, key=lambda entry: (entry.instant, slots[entry]))


def _guessed_slot(entry: E, run: list[E], tie: list[E], slots: dict[E, float]) -> float:
    """Where a run goes among known messages of the same instant, when it shares none of them."""
    if all(each.message.id.isdecimal() and not each.message.numbered for each in (entry, *tie)):
        number = len(entry.message.id), entry.message.id
        earlier = (slots[e] for e in tie if (len(e.message.id), e.message.id) < number)
        return max(earlier, default=-1.0) + 0.25
    ends_here = run[0].instant < entry.instant == run[-1].instant
    return -1.0 if ends_here else math.inf


def _set_ranks(merged: list[E], is_known: set[E]) -> None:
    """Known entries keep their ranks where they can, so that a store has few rows to change."""
    for _, entries in groupby(merged, _instant_of):
        group, rank = list(entries), 0
        if is_known:
            rank = next((e.rank - index for index, e in enumerate(group) if e in is_known), 0)
        for entry in group:
            entry.rank = max(entry.rank, rank) if entry in is_known else rank
            rank = entry.rank + 1

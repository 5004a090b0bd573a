"""Join several exports: one channel's files follow each other, and an overlap counts once."""

import math
import os
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

from unbraid.chat import ChannelInfo, Message, Time, seconds
from unbraid.chat.naming import distinct_names, unused_id
from unbraid.chat.overlap import (
    fingerprint,
    is_same_chat,
    lacks_dates,
    latest_news,
    reconciled,
    with_dates_from,
    without_date,
)
from unbraid.chat.timeline import MICROSECONDS, Entry, find_known, interleave
from unbraid.readers.base import Export
from unbraid.readers.decoding import without_surrogates
from unbraid.readers.order import has_repeats

# A probe is a message at either end of a piece: if two pieces overlap, one holds a probe of the
# other. There are several, in case one was edited between the exports.
_PROBES_AT_EACH_END = 3
# Thousands of logs can open with the same line, and comparing them all would take for ever.
_MOST_PIECES_FOR_A_PROBE = 4


@dataclass(eq=False)
class _Piece:
    """What one export has of one channel, in 16 bytes a message."""

    export: Export
    channel: str
    info: ChannelInfo | None
    start: float = math.inf
    end: float = -math.inf
    said: "array[int]" = field(default_factory=lambda: array("q"))  # A fingerprint a message.
    ids: "array[int]" = field(default_factory=lambda: array("q"))  # Their hashes.
    lacks_dates: bool = False  # Some of its messages have only a time of day.
    may_overlap: bool = False
    # Set once the channels are known, and applied to the messages as they are yielded.
    name: str = ""
    id_prefix: str = ""
    held: list[Message] | None = None

    @property
    def dated(self) -> bool:
        return self.start <= self.end

    @property
    def key(self) -> Hashable:
        return self.channel if self.export.key is None else self.export.key

    def read(self) -> Iterator[Message]:
        return (message for message in self.export.messages() if message.channel == self.channel)


def join(exports: list[Export]) -> Iterable[Message]:
    """Every message once. Only channels whose files overlap or interleave are held in memory."""
    pieces_of = {export: _survey(export) for export in exports}
    logs = [p for export in exports if export.numbered for p in pieces_of[export].values()]
    if any(piece.lacks_dates for piece in logs) and any(piece.dated for piece in logs):
        dated = _with_dates(logs)
        pieces_of = {
            dated.get(export, export): _survey(dated[export]) if export in dated else pieces
            for export, pieces in pieces_of.items()
        }
    return _joined(pieces_of)


def _with_dates(logs: list[_Piece]) -> dict[Export, Export]:
    """A dated stand-in for each log that lacks its date header, and overlaps one that has dates."""
    bare = [replace(piece, said=_said_without_dates(piece)) for piece in logs]
    copies: defaultdict[_Piece, list[_Piece]] = defaultdict(list)
    for one, other in _sharing_a_probe(bare):
        may_be_one = (
            one.key == other.key or one.export.named_after_file or other.export.named_after_file
        )
        lack_dates = one.lacks_dates or other.lacks_dates
        if lack_dates and may_be_one and is_same_chat(one.said, other.said, dated=False):
            copies[one].append(other)
            copies[other].append(one)
    dated: dict[Export, Export] = {}
    sources = [piece for piece in copies if piece.dated]
    for source in sources:  # It grows, since a copy that gets dates can pass them on.
        known = list(replace(source, export=dated.get(source.export, source.export)).read())
        for copy in copies[source]:
            if copy.lacks_dates:
                messages = with_dates_from(known, list(copy.read()))
                if not lacks_dates(messages):
                    step = partial(_retimed, copy.channel, [message.time for message in messages])
                    dated[copy.export] = dated.get(copy.export, copy.export).through(step)
                    copy.lacks_dates = False
                    sources.append(copy)
    return dated


def _said_without_dates(piece: _Piece) -> "array[int]":
    if not piece.dated:
        return piece.said
    return array("q", (fingerprint(without_date(m)) for m in piece.read() if not m.system))


def _retimed(
    channel: str, times: list[Time | None], messages: Iterable[Message]
) -> Iterator[Message]:
    remaining = iter(times)
    for message in messages:
        if message.channel == channel:
            message.time = next(remaining, message.time)
        yield message


def _joined(pieces_of: dict[Export, dict[str, _Piece]]) -> Iterator[Message]:
    channels = _channels([piece for pieces in pieces_of.values() for piece in pieces.values()])
    _name(channels)
    in_turn = dict.fromkeys(piece.export for piece in chain.from_iterable(channels))
    turns = {export: turn for turn, export in enumerate(in_turn)}
    tangled = [pieces for pieces in channels if not _follow_each_other(pieces, turns)]
    for waiting in chain.from_iterable(tangled):
        waiting.held = []
    for export in turns:
        for message in export.messages():
            # A log that is still being written can have gained a channel since the survey.
            if piece := pieces_of[export].get(message.channel):
                message.channel, message.channel_info = piece.name, piece.info
                if prefix := piece.id_prefix:
                    message.id = prefix + message.id
                    message.reply_to = message.reply_to and prefix + message.reply_to
                if piece.held is not None:
                    piece.held.append(message)
                    continue
            yield message
    for pieces in tangled:
        yield from _merged(pieces)


def _survey(export: Export) -> dict[str, _Piece]:
    pieces: dict[str, _Piece] = {}
    for message in export.messages():
        if (piece := pieces.get(message.channel)) is None:
            piece = pieces[message.channel] = _Piece(export, message.channel, message.channel_info)
        if isinstance(message.time, datetime):
            instant = seconds(message.time)
            if instant < piece.start:
                piece.start = instant
            if instant > piece.end:
                piece.end = instant
        elif message.time is not None:
            piece.lacks_dates = True
        if not export.numbered:
            piece.ids.append(hash(message.id))
        if not message.system:  # A quit is in the log of every channel that the person was in.
            piece.said.append(fingerprint(message))
    return pieces


def _channels(pieces: list[_Piece]) -> list[list[_Piece]]:
    """The pieces of each channel, in order."""
    same_as: dict[Hashable, Hashable] = {}

    def root(piece: _Piece) -> Hashable:
        key = piece.key
        while key in same_as:
            key = same_as[key]
        return key

    for one, other in _sharing_a_probe(pieces):
        if root(one) != root(other):
            # Merge two channels only if one's identity was guessed from its file's name.
            guessed = one.export.named_after_file or other.export.named_after_file
            if not (guessed and _are_one_chat(one, other)):
                continue
            same_as[root(other)] = root(one)
        one.may_overlap = True
    channels = defaultdict(list)
    for piece in pieces:
        channels[root(piece)].append(piece)
    return [sorted(group, key=lambda p: (p.start, p.end)) for group in channels.values()]


def _sharing_a_probe(pieces: list[_Piece]) -> Iterator[tuple[_Piece, _Piece]]:
    probed: defaultdict[int, list[_Piece]] = defaultdict(list)
    for piece in pieces:
        for probe in {*piece.said[:_PROBES_AT_EACH_END], *piece.said[-_PROBES_AT_EACH_END:]}:
            if len(probed[probe]) < _MOST_PIECES_FOR_A_PROBE:
                probed[probe].append(piece)
    for piece in pieces:
        hits = (probed[probe] for probe in piece.said if probe in probed)
        for other in dict.fromkeys(chain.from_iterable(hits)):
            if other.export is not piece.export:
                yield piece, other


def _are_one_chat(one: _Piece, other: _Piece) -> bool:
    dated = one.dated and other.dated
    meet_at_an_id = dated and one.end == other.start and one.ids and one.ids[-1:] == other.ids[:1]
    return bool(meet_at_an_id) or is_same_chat(one.said, other.said, dated=dated)


def _name(channels: list[list[_Piece]]) -> None:
    """Give each channel a name of its own, and each of its files a prefix for its line numbers."""
    namers = list(map(_namer, channels))
    names = distinct_names([(piece.channel, piece.export.home) for piece in namers])
    for pieces, namer, name in zip(channels, namers, names, strict=True):
        files = [Path(piece.export.file).name for piece in pieces]
        if len(set(files)) < len(files):
            paths = [Path(piece.export.file).absolute() for piece in pieces]
            shared = os.path.commonpath([path.parent for path in paths])
            files = [path.relative_to(shared).as_posix() for path in paths]
        for piece, file in zip(pieces, files, strict=True):
            piece.name, piece.info = name, namer.info
            if piece.export.numbered and len(pieces) > 1:
                piece.id_prefix = f"{without_surrogates(file)}:"


def _namer(pieces: list[_Piece]) -> _Piece:
    """The latest export that states the channel's name, or else the first file."""
    stating = [piece for piece in pieces if not piece.export.named_after_file]
    return max(stating, key=lambda piece: piece.end) if stating else pieces[0]


def _follow_each_other(pieces: list[_Piece], turns: dict[Export, int]) -> bool:
    return len(pieces) == 1 or (
        not any(piece.may_overlap for piece in pieces)
        and all(
            turns[one.export] < turns[other.export] and one.end < other.start
            for one, other in pairwise(pieces)
        )
        and not has_repeats(array("q", chain.from_iterable(piece.ids for piece in pieces)))
    )


def _merged(pieces: list[_Piece]) -> list[Message]:
    merged: list[Entry] = []
    ids: set[str] = set()
    for piece in pieces:
        messages, piece.held = piece.held or [], None
        # A deleted message can be dated by its deletion, long after it was written.
        is_dated = piece.dated and not any(m.edited and not m.text for m in messages)
        start = piece.start * MICROSECONDS - 1 if is_dated else -math.inf
        first = bisect_left(merged, start, key=lambda entry: entry.instant)
        known = merged[first:]
        run = _run_of(messages, known, ids)
        next_piece = merged[-1].instant + 1 if merged else 0
        merged[first:] = interleave(known, run, next_piece=next_piece)
    return [entry.message for entry in merged]


def _run_of(messages: list[Message], known: list[Entry], ids: set[str]) -> list[Entry]:
    """An entry for each message: the known one brought up to date, or a new one."""
    as_of, pairs = latest_news(messages), find_known(known, messages)
    renamed: dict[str | None, str] = {}
    run = []
    for index, message in enumerate(messages):
        message.reply_to = renamed.get(message.reply_to, message.reply_to)
        if index in pairs:
            entry = known[pairs[index]]
            entry.message = reconciled(entry.message, entry.as_of, message, as_of)
            entry.as_of = max(entry.as_of, as_of)
            renamed[message.id] = entry.message.id
        else:
            entry = Entry(message, as_of)
            id = renamed[message.id] = unused_id(message.id, ids.__contains__)
            message.id = id
            ids.add(id)
        run.append(entry)
    return run

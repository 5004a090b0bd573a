"""Join several exports: one channel's files follow each other, and an overlap counts once."""

import math
import os
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate, chain, islice, pairwise
from pathlib import Path

from unbraid.chat import Message, seconds
from unbraid.readers.base import Export
from unbraid.readers.decoding import without_surrogates
from unbraid.readers.order import has_repeats, instants, sorted_by, with_unique_ids

# Two exports of one chat still differ where a message was edited or deleted between them.
_SHARE_IN_COMMON = 0.8


@dataclass(eq=False)
class _Piece:
    """What one export has of one channel, in 16 bytes a message."""

    export: Export
    channel: str
    start: float = math.inf
    end: float = -math.inf
    said: "array[int]" = field(default_factory=lambda: array("q"))
    ids: "array[int]" = field(default_factory=lambda: array("q"))
    # The piece in which this one starts, and how many of its messages are there too.
    continues: "_Piece | None" = None
    repeated: int = 0
    # What the messages get on their way out.
    name: str = ""
    id_prefix: str = ""
    held: list[Message] | None = None

    @property
    def dated(self) -> bool:
        return self.start <= self.end


def join(exports: list[Export]) -> Iterable[Message]:
    """Every message once. Only channels whose files overlap or interleave are held in memory."""
    return _joined({export: _survey(export) for export in exports})


def _joined(pieces_of: dict[Export, dict[str, _Piece]]) -> Iterator[Message]:
    channels = _channels([piece for pieces in pieces_of.values() for piece in pieces.values()])
    _name(channels)
    turns = {export: turn for turn, export in enumerate(_in_turn(channels))}
    tangled = [pieces for pieces in channels if not _follow_each_other(pieces, turns)]
    for waiting in chain.from_iterable(tangled):
        waiting.held = []
    for export in turns:
        for message in export.messages():
            # A log that is still being written can have gained a channel since the survey.
            if piece := pieces_of[export].get(message.channel):
                message.channel = piece.name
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
            piece = pieces[message.channel] = _Piece(export, message.channel)
        if isinstance(message.time, datetime):
            instant = seconds(message.time)
            if instant < piece.start:
                piece.start = instant
            if instant > piece.end:
                piece.end = instant
        if not export.numbered:
            piece.ids.append(hash(message.id))
        if not message.system:  # A quit is in the log of every channel that the person was in.
            piece.said.append(hash(_content(message)))
    return pieces


def _content(message: Message) -> Hashable:
    return message.time, message.author, message.text


def _channels(pieces: list[_Piece]) -> list[list[_Piece]]:
    """The pieces of each channel, in order."""
    keys = {piece: _key(piece) for piece in pieces}
    same_as: dict[Hashable, Hashable] = {}

    def root(key: Hashable) -> Hashable:
        while key in same_as:
            key = same_as[key]
        return key

    for earlier, later, count in _overlaps(pieces):
        one, other = root(keys[earlier]), root(keys[later])
        # Only a file's name can be wrong about its channel, and one shared line proves little.
        guessed = earlier.export.named_after_file or later.export.named_after_file
        same_id = later.dated and later.ids and later.ids[0] in earlier.ids
        if one != other and not (guessed and (count > 1 or same_id)):
            continue
        if count > later.repeated and later not in _ancestry(earlier):
            later.continues, later.repeated = earlier, count
        if one != other:
            same_as[other] = one
    channels = defaultdict(list)
    for piece in pieces:
        channels[root(keys[piece])].append(piece)
    return [
        sorted(group, key=lambda piece: (piece.start, piece.end, len(_ancestry(piece))))
        for group in channels.values()
    ]


def _key(piece: _Piece) -> Hashable:
    return piece.channel if piece.export.key is None else piece.export.key


def _ancestry(piece: _Piece) -> list[_Piece]:
    line = [piece]
    while line[-1].continues:
        line.append(line[-1].continues)
    return line


def _overlaps(pieces: list[_Piece]) -> Iterator[tuple[_Piece, _Piece, int]]:
    """Each pair in which the later starts inside the earlier, with the length of the shared run."""
    starting_with = defaultdict(list)
    for piece in pieces:
        if piece.said:
            starting_with[piece.said[0]].append(piece)
    for earlier in pieces:
        for first in starting_with.keys() & earlier.said:
            for later in starting_with[first]:
                if later.export is not earlier.export and (count := _shared_run(earlier, later)):
                    yield earlier, later, count


def _shared_run(earlier: _Piece, later: _Piece) -> int:
    position = -1
    # Without times the opening words can recur, so more than one place is tried.
    for _ in range(min(earlier.said.count(later.said[0]), 20)):
        position = earlier.said.index(later.said[0], position + 1)
        count = min(len(earlier.said) - position, len(later.said))
        ours, theirs = earlier.said[position : position + count], later.said[:count]
        if later.dated and len(set(ours) & set(theirs)) >= _SHARE_IN_COMMON * len(set(theirs)):
            return count
        if ours == theirs and count > 1:
            return count
    return 0


def _name(channels: list[list[_Piece]]) -> None:
    """Give each channel a name of its own, and each of its files a prefix for its line numbers."""
    firsts = [min(pieces, key=lambda piece: piece.export.named_after_file) for pieces in channels]
    wanted = Counter(piece.channel for piece in firsts)
    uses: Counter[str] = Counter()
    for pieces, first in zip(channels, firsts, strict=True):
        name = first.channel
        if wanted[name] > 1 and first.export.home:
            name = f"{first.export.home}/{name}"
        base = name
        while uses[name] or (name != first.channel and name in wanted):
            uses[base] += 1
            name = f"{base} ({max(uses[base], 2)})"
        uses[name] += 1
        files = [Path(piece.export.file).name for piece in pieces]
        if len(set(files)) < len(files):
            paths = [Path(piece.export.file).absolute() for piece in pieces]
            shared = os.path.commonpath([path.parent for path in paths])
            files = [path.relative_to(shared).as_posix() for path in paths]
        for piece, file in zip(pieces, files, strict=True):
            piece.name = name
            if piece.export.numbered and len(pieces) > 1:
                piece.id_prefix = f"{without_surrogates(file)}:"


def _in_turn(channels: list[list[_Piece]]) -> Iterable[Export]:
    return dict.fromkeys(piece.export for piece in chain.from_iterable(channels))


def _follow_each_other(pieces: list[_Piece], turns: dict[Export, int]) -> bool:
    return len(pieces) == 1 or (
        not any(piece.continues for piece in pieces)
        and all(
            turns[one.export] < turns[other.export] and one.end < other.start
            for one, other in pairwise(pieces)
        )
        and not has_repeats(array("q", chain.from_iterable(piece.ids for piece in pieces)))
    )


def _merged(pieces: list[_Piece]) -> list[Message]:
    known: Counter[Hashable] = Counter()
    merged: list[Message] = []
    keys: dict[int, float] = {}
    by_content = any(piece.export.numbered for piece in pieces)
    for piece in pieces:
        messages, piece.held = piece.held or [], None
        # The latest time so far, so that a log keeps its own order where its clock jumps back.
        latest = accumulate(instants(messages), max, initial=piece.start)
        keys.update(zip(map(id, messages), islice(latest, 1, None), strict=True))
        merged += _new_content(piece, messages, known) if by_content else messages
    merged = list(with_unique_ids(merged, pieces[0].name, edits=True))
    if all(piece.dated for piece in pieces):
        return sorted_by([keys[id(message)] for message in merged], merged)
    return merged


def _new_content(piece: _Piece, messages: list[Message], known: Counter[Hashable]) -> list[Message]:
    """The messages beyond those that earlier files had. A repeat within one file stays."""
    here: Counter[Hashable] = Counter()
    new, said = [], 0
    for message in messages:
        content = _content(message)
        here[content] += 1
        said += not message.system
        # Without a date, equal words at an equal time are the same message only in the shared run.
        in_run = piece.repeated and said <= piece.repeated
        if here[content] > known[content] or not (in_run or isinstance(message.time, datetime)):
            new.append(message)
    for content, count in here.items():
        known[content] = max(known[content], count)
    return new

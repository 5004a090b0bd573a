"""The workers' first pass: which channels each file has, and what could tie it to another file."""

import hashlib
import zlib
from array import array
from contextlib import ExitStack
from dataclasses import dataclass, field

from unbraid.chat import Message, seconds
from unbraid.chat.naming import plain_name
from unbraid.chat.people import People
from unbraid.readers.base import Export, Hints
from unbraid.sharding.inputs import Input, exports_of


@dataclass(slots=True)
class Piece:
    """What one export has of one channel."""

    channel: str  # As `channel_key` gives it.
    labels: tuple[str, ...]  # Pieces with a label in common must be read together.
    named_after_file: bool
    messages: int = 0
    said: "array[int]" = field(default_factory=lambda: array("q"))  # A fingerprint a message.


@dataclass(slots=True)
class Survey:
    pieces: list[list[Piece]]  # For each input.
    skipped: list[str]
    people: People


def survey(inputs: list[Input], hints: Hints, salt: str, with_people: bool) -> Survey:
    found = Survey([], [], People())
    with ExitStack() as cleanup:
        for exports in exports_of(inputs, hints, cleanup, found.skipped):
            if with_people:
                exports = [export.through(found.people.noting) for export in exports]
            found.pieces.append([piece for export in exports for piece in _pieces(export, salt)])
    return found


def channel_key(message: Message, salt: str) -> str:
    """A digest of the channel's own name, ignoring any prefix that the readers add to it."""
    info = message.channel_info
    return digest(salt, plain_name(info.name if info and info.name else message.channel))


def digest(*values: object) -> str:
    """A hash to store in place of names and paths, which the output folder must not reveal."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:24]


def _pieces(export: Export, salt: str) -> list[Piece]:
    pieces: dict[str, Piece] = {}
    for message in export.messages():
        if (piece := pieces.get(message.channel)) is None:
            key, name = channel_key(message, salt), digest(salt, plain_name(message.channel))
            labels = (key, name, digest(salt, export.key)) if export.key else (key, name)
            piece = pieces[message.channel] = Piece(key, labels, export.named_after_file)
        piece.messages += 1
        if not message.system:
            # Not `chat.overlap.fingerprint`, whose `hash` differs from one process to the next.
            time = 0 if message.time is None else int(seconds(message.time))
            words = zlib.crc32(message.text.encode(errors="replace"))
            piece.said.append((time & 0x7FFF_FFFF) << 32 | words)
    return list(pieces.values())

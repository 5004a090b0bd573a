"""What the model reads of a stretch of chat: plain columns, cheap to send to a worker."""

import datetime as dt
from dataclasses import dataclass
from itertools import compress, pairwise
from operator import is_not, sub

import numpy as np

from unbraid.chat import Message, seconds_between
from unbraid.methods.base import Stretch
from unbraid.methods.model.arrays import Array
from unbraid.methods.model.design import Windows

ID_MARK = "\0"  # Two people can share a name.
NO_TIME = -1
_LONGEST_PAUSE = 365 * 24 * 3600
_HEAD, _TAIL = 300, 100


@dataclass(slots=True)
class Transcript:
    """Consecutive messages. The network gets rows `start` to `stop`; the rest is context."""

    texts: list[str]
    authors: list[str]  # A name, and where the source has one, ID_MARK and an id.
    pauses: Array | list[int]  # Whole seconds since the message before, or NO_TIME.
    links: Array | list[int]  # How far back the source's own parent is, or 0.
    start: int
    stop: int


def excerpt(text: str) -> str:
    """Of a long message, the start and the end say whom it answers and what it asks."""
    return text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]} {text[-_TAIL:]}"


def person(message: Message) -> str:
    if message.who != message.author:
        return f"{message.author}{ID_MARK}{message.who}"
    return message.author


def pauses_of(messages: list[Message]) -> Array:
    times = [message.time for message in messages]
    if not (all_timed := all(times)):
        # Some logs give an action no time, so it borrows that of the message before.
        times = [time or before for before, time in pairwise([None, *times])]
    earlier = times[:1] + times[:-1]
    try:  # Far quicker, but only where all are dates of one kind.
        gaps = np.fromiter(map(dt.timedelta.total_seconds, map(sub, times, earlier)), float)
    except TypeError:
        # The messages of one minute mostly share one object.
        changes = list(compress(range(len(times)), map(is_not, times, earlier)))
        gaps = np.zeros(len(times))
        gaps[changes] = [seconds_between(earlier[row], times[row]) for row in changes]
    pauses = gaps.clip(0, _LONGEST_PAUSE).astype(np.int64)
    if not all_timed:
        pauses[[row for row, time in enumerate(times) if time is None]] = NO_TIME
    return pauses


def transcribe(stretch: Stretch, windows: Windows) -> Transcript:
    """The part of a stretch that can affect its new messages."""
    first, last = max(stretch.start - windows.history, 0), stretch.stop + windows.look_ahead
    messages, anchors = stretch.messages[first:last], stretch.anchors[first:last]
    links = np.zeros(len(messages), dtype=np.int64)
    if any(anchors):
        row_of = {message.id: row for row, message in enumerate(messages)}
        links[:] = [
            row - row_of.get(anchor.id, row) if anchor else 0 for row, anchor in enumerate(anchors)
        ]
    return Transcript(
        [m.text if len(m.text) <= _HEAD + _TAIL else excerpt(m.text) for m in messages],
        [person(m) if m.person else m.author for m in messages],
        pauses_of(messages),
        links.clip(0),
        max(stretch.start - windows.network_context, 0) - first,
        min(stretch.stop + windows.witnesses - first, len(messages)),
    )

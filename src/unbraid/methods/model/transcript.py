"""What the model reads of a stretch of chat: plain columns, cheap to send to a worker."""

from dataclasses import dataclass
from itertools import pairwise

from unbraid.chat import Message, seconds_between
from unbraid.methods.base import Stretch

WINDOW = 100  # A parent is sought among this many earlier messages.
MEMORY = 200  # Names, habits and the rarity of words are learned from this many.
FORESIGHT = 32  # A message's features read this many later ones.
WITNESSES = 8  # The second round hears what the first made of this many later ones.
LOOK_AHEAD = WITNESSES + FORESIGHT
CANDIDATES = 11  # The likeliest of the window, which the network then scores.
SLOTS = CANDIDATES + 1  # The first is the message itself, which starts a conversation.

# The second round reads the first round over a window, which reads a window further back.
NETWORK_CONTEXT = 2 * WINDOW
# A row reads the mentions in its memory, and each of those was found from a memory of its own.
HISTORY = NETWORK_CONTEXT + 2 * MEMORY + 1

NO_TIME = -1
_LONGEST_PAUSE = 365 * 24 * 3600
_HEAD, _TAIL = 300, 100


@dataclass(slots=True)
class Transcript:
    """Consecutive messages. The network gets rows `start` to `stop`; the rest is context."""

    texts: list[str]
    authors: list[str]
    pauses: list[int]  # Whole seconds since the message before, or NO_TIME.
    links: list[int]  # How far back the source's own parent is, or 0.
    start: int
    stop: int


def excerpt(text: str) -> str:
    """Of a long message, the start and the end say whom it answers and what it asks."""
    return text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]} {text[-_TAIL:]}"


def pauses_of(messages: list[Message]) -> list[int]:
    # Some logs give an action no time, so it borrows that of the message before.
    stated = [None, *(message.time for message in messages)]
    times = [time or before for before, time in pairwise(stated)]
    return [
        NO_TIME if later is None else min(int(seconds_between(earlier, later)), _LONGEST_PAUSE)
        for earlier, later in pairwise([None, *times])
    ]


def leading_rows(stretch: Stretch) -> int:
    """How many placed messages the network gets before a stretch's new ones."""
    return min(stretch.start, NETWORK_CONTEXT)


def transcribe(stretch: Stretch) -> Transcript:
    """The part of a stretch that can affect its new messages."""
    first, last = max(stretch.start - HISTORY, 0), stretch.stop + LOOK_AHEAD
    messages, anchors = stretch.messages[first:last], stretch.anchors[first:last]
    links = [0] * len(messages)
    if any(anchors):
        row_of = {message.id: row for row, message in enumerate(messages)}
        links = [
            max(row - row_of.get(anchor.id, row), 0) if anchor else 0
            for row, anchor in enumerate(anchors)
        ]
    return Transcript(
        [excerpt(message.text) for message in messages],
        [message.author for message in messages],
        pauses_of(messages),
        links,
        stretch.start - leading_rows(stretch) - first,
        min(stretch.stop + WITNESSES - first, len(messages)),
    )

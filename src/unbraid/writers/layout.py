"""The settings that a format may look at, and the wording that formats share."""

import datetime as dt
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from unbraid.chat import Message, Thread, Time

Item = TypeVar("Item")

# About 1,000 tokens.
DEFAULT_MAX_CHARS = 4000
LEAST_MAX_CHARS = 20
# A message placed with less confidence than this is marked for the reader.
_UNSURE_BELOW = 0.6


@dataclass(frozen=True, slots=True)
class Layout:
    """Where the output is going, and how long its pieces may be."""

    max_chars: int = DEFAULT_MAX_CHARS
    colour: bool = False
    width: int | None = None  # Of the terminal. None leaves lines as long as they are.
    download: bool = False  # A file that a person will open, as opposed to a pipe.


@dataclass(slots=True)
class Tally:
    """The closing line of a view that leaves system events out."""

    messages: int = 0
    conversations: int = 0
    events: int = 0

    def without_events(self, messages: Iterable[Message]) -> Iterator[Message]:
        for message in messages:
            if message.system:
                self.events += 1
            else:
                yield message

    def add(self, thread: Thread) -> None:
        self.messages += len(thread.messages)
        self.conversations += 1

    def __str__(self) -> str:
        shown = f"{count(self.messages, 'message')} in {count(self.conversations, 'conversation')}"
        return f"{shown} · {count(self.events, 'system event')} not shown" if self.events else shown


def is_unsure(message: Message) -> bool:
    return message.confidence is not None and message.confidence < _UNSURE_BELOW


def blocks(items: Iterable[Item], size: int = 512) -> Iterator[list[Item]]:
    """Consecutive lists of `size` items, the last one shorter."""
    remaining = iter(items)
    while block := list(islice(remaining, size)):
        yield block


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def clock(time: Time | None) -> str:
    """Hours and minutes, or nothing."""
    return "" if time is None else f"{time.hour:02}:{time.minute:02}"


def day(time: Time | None) -> dt.date | None:
    return time.date() if isinstance(time, dt.datetime) else None

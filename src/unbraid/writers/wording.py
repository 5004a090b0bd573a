"""Counts, times and low confidence, as the text, Markdown and HTML outputs show them."""

import datetime as dt
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from unbraid.chat import Message, Thread, Time

# A message placed with less confidence than this is marked for the reader.
_UNSURE_BELOW = 0.6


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


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def clock(time: Time | None) -> str:
    """Hours and minutes, or nothing."""
    return "" if time is None else f"{time.hour:02}:{time.minute:02}"


def day(time: Time | None) -> dt.date | None:
    return time.date() if isinstance(time, dt.datetime) else None

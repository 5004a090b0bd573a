"""What a report holds. Its times are wall-clock times in the reader's zone."""

import datetime as dt
from dataclasses import dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Any

from unbraid.chat import Time

if TYPE_CHECKING:
    from unbraid.triage import State


@dataclass(frozen=True, slots=True)
class Figures:
    """The messages of a period, and the conversations that began in it as they stand now."""

    since: Time | None  # None where the chat has no times.
    until: Time | None
    messages: int
    conversations: int
    asked: int  # The conversations that have a question, whatever their state.
    states: "dict[State, int]"
    share_unanswered: float | None  # Of `asked`.
    median_first_reply_seconds: float | None
    p90_first_reply_seconds: float | None


@dataclass(frozen=True, slots=True)
class Day:
    date: dt.date
    messages: int
    conversations: int
    unanswered: int


@dataclass(frozen=True, slots=True)
class Quote:
    id: str
    author: str
    text: str  # On one line, and shortened.
    url: str | None


@dataclass(frozen=True, slots=True)
class Entry:
    """A conversation in a line or two."""

    key: int  # The store's, which `to_dict` leaves out because another store's would differ.
    channel: str
    thread: str
    state: "State"
    topic: str
    source_topic: str | None  # What its writers named it, as in Zulip or a forum.
    time: Time | None  # Of `opening`.
    messages: int  # In the period, for a main conversation.
    people: list[str]  # Those who wrote most come first.
    opening: Quote  # Its question, or its first message that says something.
    outcome: Quote | None  # Its answer, or the later message that says most.
    waiting_seconds: int
    summary: str | None = None  # Written by an LLM.


@dataclass(frozen=True, slots=True)
class Repeat:
    """A question that keeps coming back."""

    question: Quote
    answer: Quote | None
    count: int
    channel: str  # With `thread`, where it was last asked.
    thread: str


@dataclass(frozen=True, slots=True)
class Answerer:
    name: str
    answers: int


@dataclass(frozen=True, slots=True)
class Report:
    channels: list[str]
    zone: str | None  # None where no time had to be converted.
    figures: Figures
    previous: Figures | None  # None if the chat has nothing from before the period.
    latest: Time | None  # The chat's last message, in or out of the period.
    open: list[Entry]  # The head of the queue.
    open_total: int
    main: list[Entry]  # In order of time.
    recurring: list[Repeat]  # Those asked in the period, as `faq` groups them.
    answerers: list[Answerer]
    days: list[Day]  # Those with messages.
    hours: list[int]  # Messages in each hour of the day.
    week: list[list[int]] | None  # Likewise for each day from Monday. None without dates.

    def to_dict(self) -> dict[str, Any]:
        """The row that `report --to jsonl` prints."""
        return _fields_of(self)


def _fields_of(value: Any) -> dict[str, Any]:
    names = (field.name for field in fields(value) if field.name != "key")
    return {name: _plain(getattr(value, name)) for name in names}


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return _fields_of(value)
    if isinstance(value, dict):
        return {str(name): _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    return str(value) if isinstance(value, str) else value

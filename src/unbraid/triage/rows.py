"""Conversations by priority, each with its state and the reasons in plain words."""

import datetime as dt
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from unbraid.chat import Thread, Time, seconds, seconds_between
from unbraid.errors import UnbraidError
from unbraid.text.titles import title
from unbraid.triage.ranking import (
    DAY,
    ORDERS,
    URGENCY_POINTS,
    aging,
    base_points,
    doubt_points,
    points_of,
    priority,
)
from unbraid.triage.requests import Event, Request
from unbraid.triage.settings import Settings
from unbraid.triage.standing import OPEN_STATES, Standing, State, Update, update_standings

# A store hands over this many of a conversation's first messages, and its question.
_OPENING = 20
_URGENCIES = ("", "sounds blocked or short of time", "sounds serious", "sounds like an emergency")
_SETTLED_BY = {
    Event.REPLIED: "{} got a reply",
    Event.ASKED_BACK: "{} was asked for more",
    Event.CLOSED: "{} said thanks, or that it is solved",
    Event.MARKED: "{}'s question is marked as solved",
}


@dataclass(slots=True)
class Row:
    """One conversation's place in the queue."""

    thread: str
    channel: str
    messages: list[str]
    topic: str
    state: State
    priority: float
    waiting_seconds: int
    reasons: list[str]
    asker: str | None
    question: str | None  # The id of the message that asked.
    answer: str | None = None  # The id of the message that best answers it.
    answer_confidence: float = 0.0  # That it is a real, useful answer.
    requests: list[Request] = field(default_factory=list)  # Everyone's, with the one above.

    def to_dict(self) -> dict[str, Any]:
        """The row that `triage --to jsonl` prints."""
        return {name: getattr(self, name) for name in ROW_FIELDS} | {"state": self.state.value}


ROW_FIELDS = [name for name in Row.__slots__ if name not in ("answer_confidence", "requests")]


def rank(
    threads: Iterable[Thread],
    *,
    at: Time | None = None,
    settings: Settings | None = None,
    order: str = "priority",
) -> list[Row]:
    """A row for every conversation that has a person's message, highest priority first.

    The clock is the last message's time unless `at` is given.
    """
    if order not in ORDERS:
        raise UnbraidError(f'no order is called "{order}". Use {", ".join(ORDERS)}.')
    settings = settings or Settings()
    starts: dict[str, tuple[Time | None, float]] = {}
    ends: dict[str, tuple[float, Time | None]] = {}
    standings: list[tuple[Thread, Standing]] = []

    def updates() -> Iterator[Update]:
        for thread in threads:
            time, clock = starts.get(thread.channel, (None, 0.0))
            clocks: list[float] = []
            for message in thread.messages:
                time, clock = advance(time, clock, message.time)
                if not clocks:
                    starts[thread.channel] = time, clock
                clocks.append(clock)
            if thread.channel not in ends or clock > ends[thread.channel][0]:
                ends[thread.channel] = clock, time
            standings.append((thread, standing := Standing()))
            yield standing, thread.messages, clocks

    update_standings(updates(), settings)
    nows = _clocks(ends, at)
    ranked = [
        (describe(thread, standing, nows[thread.channel], settings), standing)
        for thread, standing in standings
        if standing.people
    ]
    ranked.sort(key=lambda pair: ORDERS[order](pair[0].priority, pair[1].owed_since, pair[1].last))
    return [row for row, _ in ranked]


def assess(thread: Thread, settings: Settings | None = None) -> Row | None:
    """One conversation's row as of its last message, or None if no person wrote in it."""
    return next(iter(rank([thread], settings=settings)), None)


def assess_each(
    threads: Iterable[Thread], settings: Settings | None = None
) -> Iterator[tuple[Thread, Row | None]]:
    """Each conversation with what `assess` gives for it, in order. Many times faster."""
    settings, remaining = settings or Settings(), iter(threads)
    while block := list(islice(remaining, 256)):
        updates = [(Standing(), thread.messages, _own_clocks(thread)) for thread in block]
        update_standings(updates, settings)
        for thread, (standing, _, clocks) in zip(block, updates, strict=True):
            yield (
                thread,
                describe(thread, standing, clocks[-1], settings) if standing.people else None,
            )


def _own_clocks(thread: Thread) -> list[float]:
    time, clock, clocks = None, 0.0, []
    for message in thread.messages:
        time, clock = advance(time, clock, message.time)
        clocks.append(clock)
    return clocks


def advance(previous: Time | None, clock: float, time: Time | None) -> tuple[Time | None, float]:
    """The time and the clock, in seconds, at the next message. It runs on past midnight."""
    if time is None:
        return previous, clock
    if isinstance(time, dt.time) and previous is not None:
        return time, clock + seconds_between(previous, time)
    return time, seconds(time)


def describe(thread: Thread, standing: Standing, now: float, settings: Settings) -> Row:
    """A conversation's row when the clock shows `now`."""
    state, request, ids = standing.state, standing.request, [m.id for m in thread.messages]
    topic = _topic(thread, ids, request, settings)
    row = Row(thread.id, thread.channel, ids, topic, state, 0.0, 0, [], None, None)
    if request:
        row.asker, row.question = request.name, request.question
        row.answer, row.answer_confidence = request.answer, request.confidence
        row.requests = standing.requests
    if request and request.owed_since is not None and state in OPEN_STATES:
        points, since = points_of(request), request.owed_since
        row.priority = round(priority(points, since, standing.last, now, settings), 4)
        row.waiting_seconds = round(max(now - since, 0.0))
        row.reasons = list(_reasons(request, since, standing.last, now, settings))
    elif state is State.DONE or not request:
        row.reasons = ["marked done" if state is State.DONE else "nothing was asked"]
    else:
        row.reasons = [
            _SETTLED_BY.get(Event(request.event), "nothing is owed to {}").format(
                request.name or "the asker"
            )
        ]
    return row


def duration(length: float) -> str:
    """Seconds as a person would say them: "40 s", "12 min", "3 h", "2 days"."""
    for unit, size, least in (("days", DAY, 2), ("h", 3600, 2), ("min", 60, 1)):
        if length >= size * least:
            return f"{length // size:.0f} {unit}"
    return f"{length:.0f} s"


def _topic(thread: Thread, ids: list[str], request: Request | None, settings: Settings) -> str:
    """A title for the conversation, made only from the asker's own words."""
    messages = thread.messages
    if request is None or request.question not in ids:
        return thread.topic
    first, at = messages[0], ids.index(request.question)
    if first.topic and (not at or first.who == request.asker):
        return first.topic
    speakers = map(settings.speaker, messages[at : max(_OPENING, at + 1)])
    return title(speaker[2] for speaker in speakers if speaker and speaker[0] == request.asker)


def _reasons(
    request: Request, owed_since: float, last: float, now: float, settings: Settings
) -> Iterator[str]:
    """Why a request is open, with points that add up to its priority."""
    name = request.name or "the asker"
    why = (
        f"{name} wrote again and needs a reply"
        if request.replied
        else f"nobody has replied to {name}"
    )
    lift, kept = aging(owed_since, last, now, settings)
    if not kept:
        yield from (why, f"lapsed after {duration(now - last)} of silence")
        return
    yield f"{why} (+{base_points(request):g})"
    if request.urgency:
        yield f"{_URGENCIES[request.urgency]} (+{URGENCY_POINTS[request.urgency]:g})"
    if doubt := doubt_points(request):
        yield f"may need no reply ({doubt:g})"
    for word, weight in request.keywords.items():
        yield f'says "{word}" ({weight:+g})'
    if now > owed_since:
        yield f"has waited {duration(now - owed_since)} (+{lift:.2f})"
    if kept < 1:
        lost = (points_of(request) + lift) * (1 - kept)
        yield f"has been silent for {duration(now - last)} (-{lost:.2f})"


def _clocks(ends: dict[str, tuple[float, Time | None]], at: Time | None) -> dict[str, float]:
    """Each channel's "now". Those with dates share one, and each of the others has its own."""
    dated = {channel for channel, (_, time) in ends.items() if isinstance(time, dt.datetime)}
    latest = max((ends[channel] for channel in dated), key=lambda end: end[0], default=(0.0, None))
    nows = {}
    for channel, end in ends.items():
        clock, time = latest if channel in dated else end
        if at is None or time is None:
            nows[channel] = clock
        elif isinstance(at, dt.datetime) and channel in dated:
            nows[channel] = seconds(at)
        else:
            nows[channel] = clock + seconds_between(_time_of_day(time), _time_of_day(at))
    return nows


def _time_of_day(time: Time) -> dt.time:
    return time.time() if isinstance(time, dt.datetime) else time

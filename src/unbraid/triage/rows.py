"""Conversations by priority, each with its state and the reasons in plain words."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from unbraid.chat import Thread, Time, seconds, seconds_between
from unbraid.triage.ranking import DAY as DAY
from unbraid.triage.ranking import ORDERS, aging, priority
from unbraid.triage.settings import Settings
from unbraid.triage.standing import BASE_POINTS, OPEN_STATES, Standing, State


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

    def to_dict(self) -> dict[str, Any]:
        """The row that `triage --to jsonl` prints."""
        return {name: getattr(self, name) for name in self.__slots__} | {"state": self.state.value}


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
    settings = settings or Settings()
    starts: dict[str, tuple[Time | None, float]] = {}
    ends: dict[str, tuple[float, Time | None]] = {}
    standings = []
    for thread in threads:
        standing = Standing()
        time, clock = starts.get(thread.channel, (None, 0.0))
        for message in thread.messages:
            time, clock = advance(time, clock, message.time)
            if message is thread.messages[0]:
                starts[thread.channel] = time, clock
            standing.add(message, clock, settings)
        if thread.channel not in ends or clock > ends[thread.channel][0]:
            ends[thread.channel] = clock, time
        if standing.people:
            standings.append((thread, standing))

    nows = _clocks(ends, at)
    ranked = [
        (describe(thread, standing, nows[thread.channel], settings), standing)
        for thread, standing in standings
    ]
    ranked.sort(key=lambda pair: ORDERS[order](pair[0].priority, pair[1].owed_since, pair[1].last))
    return [row for row, _ in ranked]


def assess(thread: Thread, settings: Settings | None = None) -> Row | None:
    """One conversation's row as of its last message, or None if no person wrote in it."""
    return next(iter(rank([thread], settings=settings)), None)


def advance(previous: Time | None, clock: float, time: Time | None) -> tuple[Time | None, float]:
    """The time and the clock, in seconds, at the next message. It runs on past midnight."""
    if time is None:
        return previous, clock
    if isinstance(time, dt.time) and previous is not None:
        return time, clock + seconds_between(previous, time)
    return time, seconds(time)


def describe(thread: Thread, standing: Standing, now: float, settings: Settings) -> Row:
    """A conversation's row when the clock shows `now`."""
    state, reasons = standing.state, [_explain(standing)]
    waited = 0.0
    if state in OPEN_STATES and standing.owed_since is not None:
        waited = max(now - standing.owed_since, 0.0)
        lift, kept = aging(standing.owed_since, standing.last, now, settings)
        if not kept:
            reasons.append(f"lapsed after {duration(now - standing.last)} of silence")
        else:
            reasons[0] += f" (+{BASE_POINTS[state]:g})"
            reasons += [
                f'says "{word}" ({weight:+g})' for word, weight in standing.keywords.items()
            ]
            if waited:
                reasons.append(f"has waited {duration(waited)} (+{lift:.2f})")
            if kept < 1:
                lost = (standing.points + lift) * (1 - kept)
                reasons.append(f"has been silent for {duration(now - standing.last)} (-{lost:.2f})")
    return Row(
        thread=thread.id,
        channel=thread.channel,
        messages=[message.id for message in thread.messages],
        topic=thread.topic,
        state=state,
        priority=round(
            priority(standing.points, standing.owed_since, standing.last, now, settings), 4
        ),
        waiting_seconds=round(waited),
        reasons=reasons,
        asker=standing.asker_name,
        question=standing.question,
        answer=standing.answer,
    )


def duration(length: float) -> str:
    """Seconds as a person would say them: "40 s", "12 min", "3 h", "2 days"."""
    for unit, size, least in (("days", DAY, 2), ("h", 3600, 2), ("min", 60, 1)):
        if length >= size * least:
            return f"{length // size:.0f} {unit}"
    return f"{length:.0f} s"


def _explain(standing: Standing) -> str:
    asker = standing.asker_name or "the asker"
    match standing.state:
        case State.UNANSWERED:
            return f"nobody has replied to {asker}"
        case State.WAITING:
            return f"{asker} wrote last and needs a reply"
        case State.ANSWERED if standing.satisfied:
            return f"{asker} said thanks, or that it is solved"
        case State.ANSWERED if standing.asked_back:
            return f"{asker} was asked for more"
        case State.ANSWERED:
            return f"{asker} got a reply"
        case State.CHATTER:
            return "nothing was asked"
        case State.DONE:
            return "marked done"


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

"""A period's figures, and its messages by day and by hour on the reader's clock."""

import datetime as dt
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from unbraid.chat import Time, seconds
from unbraid.chat.times import WALL_EPOCH
from unbraid.reports.contents import Day, Figures
from unbraid.reports.period import DATED, DAY, Period, ReadersClock
from unbraid.store import figures
from unbraid.store.figures import QUARTER, Span, Timing
from unbraid.triage import State

_QUARTERS_IN_A_DAY = 96

Integers = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Counts:
    figures: Figures
    days: list[Day]
    hours: list[int]
    week: list[list[int]] | None


def count(
    connection: Connection,
    spans: Sequence[Span],
    reader: ReadersClock,
    since: Time | None,
    until: Time | None,
) -> Counts:
    messages, total = 0, Counter[str]()
    days: dict[dt.date, Counter[str]] = {}
    hours, week = np.zeros(24, np.int64), np.zeros(7 * 24, np.int64)
    for span in spans:
        rows = figures.activity(connection, span)
        quarters, sizes = (np.fromiter((row[n] for row in rows), np.int64) for n in (0, 1))
        messages += int(sizes.sum())
        if span.timing is Timing.INSTANTS:
            quarters = _on_the_wall(quarters, reader)
        if span.timing is not Timing.NONE:
            np.add.at(hours, quarters // 4 % 24, sizes)
        if span.timing not in DATED:
            total.update(figures.states(connection, span))
            continue
        np.add.at(week, (quarters // 4 + WALL_EPOCH.weekday() * 24) % len(week), sizes)
        numbers, which = np.unique(quarters // _QUARTERS_IN_A_DAY, return_inverse=True)
        for number, size in zip(numbers.tolist(), np.bincount(which, sizes).tolist(), strict=True):
            midnight = WALL_EPOCH + min(number, (dt.datetime.max - WALL_EPOCH).days - 1) * DAY
            states = figures.states(connection, _during(span, midnight, reader))
            total.update(states)
            days.setdefault(midnight.date(), Counter()).update(states, messages=int(size))

    timed = (span for span in spans if span.timing is not Timing.NONE)
    waits = np.sort([wait for span in timed for wait in figures.first_replies(connection, span)])
    asked = total["asked"]
    return Counts(
        Figures(
            since,
            until,
            messages,
            _conversations(total),
            asked,
            {state: total[state] for state in State},
            total[State.UNANSWERED] / asked if asked else None,
            *(_percentile(waits, share) for share in (0.5, 0.9)),
        ),
        [
            Day(date, day["messages"], _conversations(day), day[State.UNANSWERED])
            for date, day in sorted(days.items())
        ],
        hours.tolist(),
        week.reshape(7, 24).tolist() if days else None,
    )


def _conversations(states: Counter[str]) -> int:
    return sum(states[state] for state in State)


def _during(span: Span, midnight: dt.datetime, reader: ReadersClock) -> Span:
    [day] = Period(midnight, midnight + DAY).of([span], reader)
    return replace(day, start=max(day.start, span.start), end=min(day.end, span.end))


def _on_the_wall(quarters: Integers, reader: ReadersClock) -> Integers:
    """Convert UTC quarter-hours since 1970 to the reader's local ones."""

    def offset(quarter: int) -> int:
        return round(seconds(reader.wall(quarter * QUARTER)) / QUARTER) - quarter

    days, which = np.unique(quarters // _QUARTERS_IN_A_DAY, return_inverse=True)
    starts = (days * _QUARTERS_IN_A_DAY).tolist()
    early, late = (
        np.array([offset(start + later) for start in starts], np.int64)[which]
        for later in (0, _QUARTERS_IN_A_DAY - 1)
    )
    changing = early != late  # The clocks go forward or back that day.
    early[changing] = [offset(quarter) for quarter in quarters[changing].tolist()]
    return quarters + early


def _percentile(ordered: NDArray[np.float64], share: float) -> float | None:
    if not len(ordered):
        return None
    return round(float(np.interp(share * (len(ordered) - 1), np.arange(len(ordered)), ordered)), 1)

"""The bars of the overview's chart."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

from unbraid.store import Day

_MOST_DAYS = 90
_FEWEST_DAYS = 7


@dataclass(frozen=True, slots=True)
class Bar:
    date: dt.date
    conversations: int
    unanswered: int


def bars(days: Sequence[Day]) -> list[Bar]:
    """One for each of the latest days, quiet ones included."""
    busy = {
        day.date.toordinal(): Bar(day.date, day.conversations, day.unanswered)
        for day in days
        if day.date
    }
    if not busy:
        return []
    last = max(busy)
    first = max(min(*busy, last - _FEWEST_DAYS + 1), last - _MOST_DAYS + 1, 1)
    return [busy.get(n) or Bar(dt.date.fromordinal(n), 0, 0) for n in range(first, last + 1)]

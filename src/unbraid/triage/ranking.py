"""How far up the queue an open conversation stands, and the orders in which a queue is shown."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from unbraid.triage.readings import Urgency
from unbraid.triage.requests import Request
from unbraid.triage.settings import Settings

HOUR, DAY = 3600, 86_400

URGENCY_POINTS = (0.0, 1.5, 5.0, 20.0)
_SURE = 0.8
_LEAST_POINTS = 0.1
_POINTS_FOR_A_DAY = 2.0
# After a silent day the priority decays towards a floor, which keeps an emergency above any wait.
_HALF_LIFE = 1.5 * DAY
_SHARE_KEPT = 0.25


def base_points(request: Request) -> float:
    return 1.0 if request.replied else 2.0


def doubt_points(request: Request) -> float:
    """A request that may need no reply loses up to nine tenths of its base."""
    return -round(base_points(request) * min(2.5 * max(_SURE - request.chance, 0), 0.9), 2)


def points_of(request: Request) -> float:
    """The part of the priority that does not change with time."""
    if request.owed_since is None:
        return 0.0
    points = base_points(request) + doubt_points(request) + URGENCY_POINTS[request.urgency]
    return max(points + sum(request.keywords.values()), _LEAST_POINTS)


def is_urgent(request: Request) -> bool:
    extra = URGENCY_POINTS[request.urgency] + sum(request.keywords.values())
    return extra >= URGENCY_POINTS[Urgency.SERIOUS]


class Aging(NamedTuple):
    """What time does to a conversation's points."""

    lift: float  # Added for waiting.
    kept: float  # The share of the sum that its silence leaves: 0 once it has lapsed.


def aging(owed_since: float, last: float, now: float, settings: Settings) -> Aging:
    waited, silence = max(now - owed_since, 0.0), now - last
    if silence > settings.lapse_days * DAY:
        return Aging(0.0, 0.0)
    if settings.points_per_hour is not None:
        return Aging(waited / HOUR * settings.points_per_hour, 1.0)
    freshness = 0.5 ** (max(silence - DAY, 0.0) / _HALF_LIFE)
    lift = _POINTS_FOR_A_DAY * min(waited / DAY, 1.0)
    return Aging(lift, _SHARE_KEPT + (1 - _SHARE_KEPT) * freshness)


def priority(
    points: float, owed_since: float | None, last: float, now: float, settings: Settings
) -> float:
    """A conversation's priority, from the fields of its standing that have these names."""
    if owed_since is None or not points:
        return 0.0
    lift, kept = aging(owed_since, last, now, settings)
    return (points + lift) * kept


# Keys for `sorted`, from (priority, owed_since, last). What has no priority follows, latest first.
SortKey = Callable[[float, float | None, float], tuple[float, ...]]
ORDERS: Mapping[str, SortKey] = {
    "priority": lambda priority, owed_since, last: (-priority, -last),
    "newest": lambda priority, owed_since, last: (not priority, -last),
    "longest-wait": lambda priority, owed_since, last: (
        not priority,
        (owed_since or 0.0) if priority else 0.0,
        -last,
    ),
}

"""Times and people's actions, as the pages put them."""

import datetime as dt
import time
from contextlib import suppress

from unbraid.chat import Time
from unbraid.store import Action
from unbraid.triage.rows import duration

_DONE = {
    "move": "moved a message",
    "merge": "merged",
    "split": "split",
    "done": "marked done",
    "reopen": "reopened",
    "snooze": "snoozed",
    "wake": "ended the snooze",
    "note": "left a note",
}


def deed(action: Action) -> str:
    if action.count > 1:
        return f"marked {action.count} conversations done"
    if action.kind != "assign":
        return _DONE[action.kind]
    if not action.detail:
        return "unassigned"
    return "claimed" if action.detail == action.who else f"assigned to {action.detail}"


def in_zone(time: Time | None, zone: dt.tzinfo) -> Time | None:
    """A wall-clock time stays as it was written, since its zone is unknown."""
    if isinstance(time, dt.datetime) and time.tzinfo:
        with suppress(OverflowError):
            return time.astimezone(zone)
    return time


def moment(time: Time | float | None, zone: dt.tzinfo) -> str:
    at = dt.datetime.fromtimestamp(time, zone) if isinstance(time, float) else in_zone(time, zone)
    if isinstance(at, dt.datetime):
        return f"{at.day} {at:%b %Y, %H:%M}{' UTC' if at.tzinfo is dt.UTC else ''}"
    return f"{at:%H:%M}" if at else ""


def ago(then: float) -> str:
    seconds = time.time() - then
    return "just now" if seconds < 60 else f"{duration(seconds)} ago"

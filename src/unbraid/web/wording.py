"""Times, chat and people's actions, as the pages put them."""

import datetime as dt
import re
import time
from contextlib import suppress

from markupsafe import Markup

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
# A block of code, or an address without the punctuation that a sentence puts after it.
_SPECIAL = re.compile(r"""```(?:\w*\n)?(.+?)\n?```\n?|(https?://[^\s<>"`]*[\w/=])""", re.DOTALL)


def chat_html(text: str) -> Markup:
    """A message with its code set apart. A link shows the very address that it leads to."""
    parts = _SPECIAL.split(text)
    html = [parts[0]]
    for code, address, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        link = '<a class="link" href="{0}" target="_blank" rel="noreferrer">{0}</a>'
        html += Markup(link if address else "<code>{}</code>").format(address or code), after
    return Markup("").join(html)  # Which escapes what is not markup yet.


def without_sums(reasons: list[str]) -> list[str]:
    """The reasons without their points or the wait, for a list that shows the wait already."""
    told = (
        reason for reason in reasons if not reason.startswith(("has waited", "has been silent"))
    )
    return [re.sub(r" \([-+][\d.]+\)$", "", reason) for reason in told]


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

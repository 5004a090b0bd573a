"""The inbox page: the queue, and its tabs for the other conversations."""

from typing import Any, Literal

from fastapi import APIRouter, Response

from unbraid.triage import OPEN_STATES, State
from unbraid.web.api.schemas import Offset, Order
from unbraid.web.pages.frame import ROWS, TheFrame

router = APIRouter()

_NOT_DONE = [state for state in State if state != State.DONE]


@router.get("/")
def queue_page(
    frame: TheFrame,
    channel: str | None = None,
    state: State | Literal["open", "mine", "snoozed", "lapsed"] = "open",
    order: Order = "priority",
    offset: Offset = 0,
) -> Response:
    inbox = frame.inbox
    mine = {"states": _NOT_DONE, "assignee": frame.reader.name}
    choices: dict[str, dict[str, Any]] = {
        "open": {"only": "due"},
        "mine": mine,
        "snoozed": {"only": "snoozed"},
        "lapsed": {"only": "lapsed"},
        **{each: {"states": [each], "only": "due"} for each in OPEN_STATES},
    }
    choice: dict[str, Any] = {"limit": ROWS, "order": order, "brief": True}
    choice |= choices.get(state, {"states": [state]})
    queue = inbox.queue(channel, offset=offset, **choice)
    if offset and offset >= queue.total:  # The last page has been emptied.
        offset = max(queue.total - 1, 0) // ROWS * ROWS
        queue = inbox.queue(channel, offset=offset, **choice)
    counts: dict[str, int] = {
        "open": sum(queue.due.values()),
        "mine": queue.total
        if state == "mine"
        else inbox.team.count_assigned(frame.reader.name, channel),
        **{each.value: count for each, count in queue.due.items()},
        "snoozed": queue.snoozed,
        "lapsed": queue.lapsed,
        **{each: queue.counts[each] for each in State if each not in OPEN_STATES},
    }
    filters = {"state": None if state == "open" else state}
    filters["order"] = None if order == "priority" else order  # type: ignore[assignment]
    return frame.show(
        "inbox",
        channel,
        queue=queue,
        counts=counts,
        state=state,
        order=order,
        filters=filters,
        offset=offset,
        step=ROWS,
        lapse_days=inbox.settings.lapse_days,
    )

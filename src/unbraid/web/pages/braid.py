"""A channel as it was written."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Response

from unbraid.inbox import Inbox
from unbraid.store import NotFound, Page
from unbraid.web.pages.frame import MESSAGES, TheFrame
from unbraid.web.wording import in_zone
from unbraid.writers.braid import Braid, Label

router = APIRouter()

_MOST_MESSAGES = 600


@router.get("/braid")
def braid(
    frame: TheFrame,
    channel: str | None = None,
    before: str | None = None,
    after: str | None = None,
    around: str | None = None,
    start: str | None = None,
    rows: Annotated[int, Query(ge=1)] = _MOST_MESSAGES,
    pick: str | None = None,
    alone: bool = False,
    only: bool = False,
) -> Response:
    """The braid. An open page refreshes with `start` and `rows`, so new messages don't shift it.

    `pick` is a message of the conversation to highlight, and `alone` hides the others.
    """
    inbox = frame.inbox
    sizes = {each.name: each.messages for each in inbox.channels()}
    if channel is None and not sizes:
        return frame.show("imports", None, imports=[])
    channel = max(sizes, key=sizes.__getitem__) if channel is None else channel
    if channel not in sizes:
        return frame.missing(f'There is no channel "{channel}".')
    picked = None if pick is None else inbox.conversations(channel, [pick]).get(pick)
    thread = picked.excerpt.id if picked and alone else None
    shown = None
    with suppress(NotFound):
        if start is None:
            shown = inbox.page(channel, before, after, around, MESSAGES, thread)
        else:
            shown = _from(inbox, channel, start, min(rows, _MOST_MESSAGES), thread)
    if not (shown and shown.messages):
        with suppress(NotFound):
            shown = inbox.page(channel, before, after, around, MESSAGES, thread)
    if not (shown and shown.messages):
        shown = inbox.page(channel, limit=MESSAGES, thread=thread)
    for message in shown.messages:
        message.time = in_zone(message.time, frame.reader.zone)
    found = inbox.conversations(channel, {m.thread for m in shown.messages if not m.system})
    labels = {id: Label(each.key, each.title, each.size) for id, each in found.items()}
    return frame.show(
        "braid",
        channel if only else None,
        channel=channel,
        shown=shown,
        braid=Braid(shown.messages, labels=labels),
        picked=picked,
        picked_is_shown=picked and picked.excerpt.id in labels,
    )


def _from(inbox: Inbox, channel: str, start: str, rows: int, thread: str | None) -> Page:
    earlier = inbox.page(channel, before=start, limit=1, thread=thread).messages
    rest = inbox.page(channel, after=start, limit=rows - 1, thread=thread)
    first = inbox.message(channel, start)
    own = [first] if thread in (None, first.thread) else []
    return Page(own + rest.messages, bool(earlier), rest.has_later)

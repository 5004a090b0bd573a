"""Read conversations: the queue, one conversation, and figures over all of them."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from unbraid.store.queue import Pile
from unbraid.triage import State
from unbraid.web.api import schemas
from unbraid.web.api.schemas import IdsChannel, Limit, Offset, OnlyChannel, Order
from unbraid.web.dependencies import TheInbox

router = APIRouter(tags=["Conversations"])


@router.get("/threads", response_model=list[schemas.ThreadRow])
def list_threads(
    inbox: TheInbox,
    request: Request,
    response: Response,
    channel: OnlyChannel = None,
    state: Annotated[list[State] | None, Query(description="Only these. Can repeat.")] = None,
    limit: Limit = 100,
    offset: Offset = 0,
    order: Order = "priority",
    only: Annotated[
        Pile | None, Query(description="Only open ones. Due is neither snoozed nor lapsed.")
    ] = None,
    assignee: Annotated[str | None, Query(description="Only this person's.")] = None,
) -> Any:
    """The triage rows, highest priority first.

    The X-Total-Count header counts all that match, and Link gives the next page if there is one.
    """
    queue = inbox.queue(channel, state, limit, offset, order=order, only=only, assignee=assignee)
    response.headers["X-Total-Count"] = str(queue.total)
    if offset + limit < queue.total:
        following = request.url.include_query_params(offset=offset + limit)
        response.headers["Link"] = f'<{following}>; rel="next"'
    return [each.row.to_dict() for each in queue.conversations if each.row]


@router.get("/threads/{id:path}", response_model=schemas.Conversation)
def get_thread(inbox: TheInbox, id: str, channel: IdsChannel = None) -> Any:
    """The conversation that has this message, with all its messages."""
    channel = inbox.channel_of(id, channel)
    found, thread = inbox.conversation(channel, id), inbox.thread(channel, id)
    return {
        "thread": thread.id,
        "channel": thread.channel,
        "triage": found.row and found.row.to_dict(),
        "answer": found.answer,
        "key": found.key,
        "assignee": found.marks.assignee,
        "snoozed": found.marks.snoozed,
        "snoozed_until": found.marks.snoozed_until,
        "notes": [note._asdict() for note in found.marks.notes],
        "messages": [message.to_dict() for message in thread.messages],
    }


@router.get("/channels", response_model=list[schemas.Channel])
def list_channels(inbox: TheInbox) -> Any:
    """Every channel, with its size."""
    return inbox.channels()


@router.get("/overview", response_model=schemas.Overview)
def get_overview(inbox: TheInbox, channel: OnlyChannel = None) -> Any:
    """Conversations a day, the share unanswered, and the time to a first reply."""
    return inbox.overview(channel)


@router.get("/report")
def get_report(
    inbox: TheInbox,
    channel: OnlyChannel = None,
    since: Annotated[str | None, Query(description="As for `report --since`.")] = None,
    until: str | None = None,
    zone: Annotated[str | None, Query(description="Such as Europe/Berlin.")] = None,
) -> dict[str, Any]:
    """The row of `report --to jsonl`."""
    channels = None if channel is None else [channel]
    return inbox.report(since=since, until=until, zone=zone, channels=channels).to_dict()


@router.get("/revision")
def get_revision(inbox: TheInbox) -> int:
    """A number that changes whenever the store does. It is cheap enough to poll."""
    return inbox.revision()

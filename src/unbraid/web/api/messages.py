"""Post, read, search and delete messages."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query

from unbraid.web.api import schemas
from unbraid.web.api.schemas import IdsChannel, Limit, Offset, OnlyChannel
from unbraid.web.dependencies import TheInbox

MAX_MESSAGES_IN_POST = 50_000
MAX_SEARCH_CHARS = 1000

router = APIRouter(tags=["Messages"])


@router.post("/messages", response_model=schemas.Receipt)
def post_messages(
    inbox: TheInbox,
    messages: Annotated[list[schemas.NewMessage], Body(max_length=MAX_MESSAGES_IN_POST)],
) -> Any:
    """Store and place a list of messages: all of them, or none if one is refused.

    Posting the same message twice stores it once, and a known id with new text is an edit.
    """
    receipt = inbox.post([message.model_dump(exclude_unset=True) for message in messages])
    return {
        "added": receipt.added,
        "edited": receipt.edited,
        "unchanged": receipt.unchanged,
        "messages": [message.to_dict() for message in receipt.messages],
    }


@router.get("/messages", response_model=schemas.MessagePage)
def list_messages(
    inbox: TheInbox,
    channel: str = "",
    before: Annotated[str | None, Query(description="End just before this id.")] = None,
    after: Annotated[str | None, Query(description="Start just after this id.")] = None,
    limit: Limit = 200,
) -> Any:
    """A channel in the order in which it was written. By default, its last messages."""
    page = inbox.page(channel, before=before, after=after, limit=limit)
    return {
        "messages": [message.to_dict() for message in page.messages],
        "has_earlier": page.has_earlier,
        "has_later": page.has_later,
    }


@router.get("/messages/{id:path}", response_model=schemas.MessageRow)
def get_message(inbox: TheInbox, id: str, channel: IdsChannel = None) -> Any:
    """One message, in the place that it has now."""
    return inbox.message(inbox.channel_of(id, channel), id).to_dict()


@router.delete("/messages/{id:path}", status_code=204)
def delete_message(inbox: TheInbox, id: str, channel: IdsChannel = None) -> None:
    """Erase a message for good."""
    inbox.delete(inbox.channel_of(id, channel), id)


@router.get("/search", response_model=list[schemas.MessageRow])
def search(
    inbox: TheInbox,
    q: Annotated[str, Query(max_length=MAX_SEARCH_CHARS, description='Words and "phrases".')],
    channel: OnlyChannel = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Any:
    """The messages that have all the words, newest first."""
    return [message.to_dict() for message in inbox.search(q, channel, limit, offset)]

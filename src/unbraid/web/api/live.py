"""Live sources: how they are doing, and the replies that they post."""

import datetime as dt
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from unbraid.inbox.replies import ReplyState
from unbraid.inbox.sources import SourceState
from unbraid.web.api.schemas import Act, OnlyChannel
from unbraid.web.dependencies import TheInbox

router = APIRouter(tags=["Live sources"])


class Source(BaseModel):
    name: str
    state: SourceState
    ok: bool
    detail: str
    since: dt.datetime = Field(description="When it entered this state.")
    problems: list[str] = Field(description="With single channels, or gaps in what was read.")


class NewReply(Act):
    text: str
    key: str = Field(description="Make one up for each reply. One key is never posted twice.")


class Reply(BaseModel):
    key: str
    channel: str
    to: str | None = Field(description="The id of the message that it answers.")
    text: str
    who: str
    time: dt.datetime
    state: ReplyState = Field(description="If it is unsure, look before you send it again.")
    error: str
    id: str | None = Field(description="Of the message that it became.")


@router.get("/sources", response_model=list[Source])
def list_sources(inbox: TheInbox) -> Any:
    """How each live source is doing."""
    return [source.to_dict() for source in inbox.sources()]


@router.post("/replies", response_model=Reply)
def send_reply(inbox: TheInbox, reply: NewReply) -> Any:
    """Post a person's reply to a message. The server must have --allow-replies."""
    channel = inbox.channel_of(reply.id, reply.channel)
    return inbox.send_reply(channel, reply.id, reply.text, key=reply.key, who=reply.who).to_dict()


@router.get("/replies", response_model=list[Reply])
def list_unsent_replies(inbox: TheInbox, channel: OnlyChannel = None) -> Any:
    """The replies that are still being sent or have failed, oldest first."""
    return [reply.to_dict() for reply in inbox.replies(channel)]


@router.delete("/replies", status_code=204)
def discard_reply(inbox: TheInbox, key: str) -> None:
    """Drop a reply that failed, or that may have been posted."""
    inbox.discard_reply(key)

"""Sharing the work: claims, snoozes, notes, kept drafts, and who did what."""

import datetime as dt
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import AwareDatetime, BaseModel, Field

from unbraid.store import KeptDraft
from unbraid.web.api.corrections import outcome
from unbraid.web.api.schemas import (
    Act,
    IdsChannel,
    Limit,
    Offset,
    OnlyChannel,
    Outcome,
    Person,
    Request,
    Seen,
)
from unbraid.web.dependencies import TheInbox

router = APIRouter(prefix="/team", tags=["Team"])


class Assignment(Act):
    to: Person | None = Field(description="A name, or null for nobody.")


class Snooze(Act, Seen):
    until: AwareDatetime | None = Field(None, description="A new message always ends it.")


class NewNote(Act):
    text: str


class Rename(Request):
    who: Person
    to: Person


class OwnDraft(BaseModel):
    text: str
    origin: Literal["", "llm", "llm-cut-off"] = Field("", description="What it began as.")
    redactions: int = Field(
        0, ge=0, le=10**9, description="Send back what you read. It goes up when someone is erased."
    )


class DraftToKeep(Act, OwnDraft):
    pass


class ActionRow(BaseModel):
    number: int
    kind: str = Field(description="move, merge, split, done, reopen, assign, snooze, wake or note.")
    who: str
    time: dt.datetime | None
    channel: str
    message: str | None = Field(description="Null if it has been erased.")
    thread: str | None
    detail: str | None = Field(description="The assignee, or the note.")
    until: dt.datetime | None
    undone: bool


@router.post("/claim")
def claim(inbox: TheInbox, act: Act) -> Outcome:
    """Take a conversation. If someone else has it, the status is 409."""
    channel = inbox.channel_of(act.id, act.channel)
    return outcome(inbox, inbox.team.claim(channel, act.id, who=act.who))


@router.post("/assign")
def assign(inbox: TheInbox, act: Assignment) -> Outcome:
    """Give a conversation to someone, whoever has it."""
    channel = inbox.channel_of(act.id, act.channel)
    return outcome(inbox, inbox.team.assign(channel, act.id, act.to, who=act.who))


@router.post("/snooze")
def snooze(inbox: TheInbox, act: Snooze) -> Outcome:
    """Set a conversation aside, for everyone, until its next message or a time."""
    channel = inbox.channel_of(act.id, act.channel)
    return outcome(inbox, inbox.team.snooze(channel, act.id, act.until, seen=act.seen, who=act.who))


@router.post("/wake")
def wake(inbox: TheInbox, act: Act) -> Outcome:
    """End a snooze now."""
    channel = inbox.channel_of(act.id, act.channel)
    return outcome(inbox, inbox.team.wake(channel, act.id, who=act.who))


@router.post("/note")
def leave_note(inbox: TheInbox, act: NewNote) -> Outcome:
    """Leave a note that only the team sees. Undo removes it."""
    channel = inbox.channel_of(act.id, act.channel)
    return outcome(inbox, inbox.team.note(channel, act.id, act.text, who=act.who))


@router.get("/draft", response_model=OwnDraft | None)
def get_kept_draft(inbox: TheInbox, id: str, channel: IdsChannel = None, who: str = "") -> Any:
    """The reply that a person has begun, or null."""
    return inbox.team.draft(inbox.channel_of(id, channel), id, who=who)


@router.post("/draft", response_model=OwnDraft)
def keep_draft(inbox: TheInbox, act: DraftToKeep) -> Any:
    """Keep a draft. Gives what is kept, which is the old text if someone was erased from it."""
    draft = KeptDraft(act.text, act.origin, act.redactions)
    return inbox.team.keep_draft(inbox.channel_of(act.id, act.channel), act.id, draft, who=act.who)


@router.get("/history", response_model=list[ActionRow])
def list_actions(
    inbox: TheInbox,
    channel: OnlyChannel = None,
    id: Annotated[str | None, Query(description="Only this message's conversation.")] = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Any:
    """Who did what, latest first."""
    channel = channel if id is None else inbox.channel_of(id, channel)
    return inbox.team.history(channel, id, limit, offset)


@router.post("/rename", status_code=204)
def rename(inbox: TheInbox, names: Rename) -> None:
    """Put another name on a person's actions, conversations and drafts."""
    inbox.team.rename(names.who, names.to)

"""Help with a reply."""

from typing import Any

from fastapi import APIRouter

from unbraid.drafting import Draft, draft_reply, find_similar
from unbraid.web.api import schemas
from unbraid.web.api.schemas import IdsChannel
from unbraid.web.dependencies import TheInbox

router = APIRouter(tags=["Drafts"])


@router.get("/similar/{id:path}", response_model=list[schemas.Similar])
def list_similar(inbox: TheInbox, id: str, channel: IdsChannel = None) -> Any:
    """The answered conversations that are most like the one with this message."""
    thread = inbox.thread(inbox.channel_of(id, channel), id)
    found = find_similar(thread, inbox, answers_from=inbox.answers_from)
    return [similar.to_dict() for similar in found]


@router.post("/drafts", response_model=schemas.Draft)
def write_draft(inbox: TheInbox, target: schemas.Target) -> Any:
    """Draft a reply, with the server's LLM if it has one. Nothing is stored or posted."""
    thread = inbox.thread(inbox.channel_of(target.id, target.channel), target.id)
    draft = draft_reply(thread, inbox, inbox.llm, answers_from=inbox.answers_from)
    return draft.to_dict() | {"text": text_to_edit(draft)}


def text_to_edit(draft: Draft) -> str:
    """The LLM's reply, or else an earlier answer that is sure to fit."""
    return draft.reply or draft.suggestion or ""

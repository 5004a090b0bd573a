"""Help with a reply."""

import threading
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request

from unbraid.inbox import drafts
from unbraid.llm import waiting
from unbraid.web.api import schemas
from unbraid.web.api.messages import MAX_SEARCH_CHARS
from unbraid.web.api.schemas import IdsChannel, Limit, OnlyChannel
from unbraid.web.dependencies import TheInbox
from unbraid.web.interruption import until_abandoned

router = APIRouter(tags=["Answers"])

SECONDS_FOR_A_DRAFT = 120


@router.get("/ask", response_model=list[schemas.Match])
def ask(
    inbox: TheInbox,
    q: Annotated[str, Query(max_length=10 * MAX_SEARCH_CHARS, description="The question.")],
    limit: Limit = 5,
    channel: OnlyChannel = None,
) -> Any:
    """How a question was answered before, best first. The list is empty if nothing fits."""
    matches = inbox.ask(q, limit=limit, channels=None if channel is None else [channel])
    return [match.to_dict() for match in matches]


@router.get("/faq")
def faq(inbox: TheInbox, channel: OnlyChannel = None, limit: Limit = 100) -> list[dict[str, Any]]:
    """The rows of `faq --to jsonl`: the questions that keep coming back, most asked first."""
    found = inbox.faq(channels=None if channel is None else [channel], limit=limit)
    return [each.to_dict() for each in found]


@router.get("/similar/{id:path}", response_model=list[schemas.Similar])
def list_similar(inbox: TheInbox, id: str, channel: IdsChannel = None) -> Any:
    """The answered conversations that are most like the one with this message."""
    found = drafts.suggest(inbox, inbox.channel_of(id, channel), id).similar
    return [similar.to_dict() for similar in found]


@router.post("/drafts", response_model=schemas.Draft)
async def write_draft(inbox: TheInbox, request: Request, wanted: schemas.DraftWanted) -> Any:
    """Draft a reply, with the server's LLM if it has one. Nothing is stored or posted.

    To cancel, close the connection.
    """

    def write(abandoned: threading.Event) -> dict[str, Any]:
        channel = inbox.channel_of(wanted.id, wanted.channel)
        with waiting.limit(seconds=SECONDS_FOR_A_DRAFT, cancel=abandoned):
            draft = drafts.write(inbox, channel, wanted.id, again=wanted.again)
        text = draft.suggestion if draft.reply is None else draft.reply
        return draft.to_dict() | {"text": text or "", "cut_off": draft.cut_off}

    return await until_abandoned(request, write)

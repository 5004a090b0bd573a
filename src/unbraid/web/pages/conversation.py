"""One conversation, and the others that its messages could join."""

from contextlib import suppress

from fastapi import APIRouter, Response

from unbraid.inbox import Inbox, drafts
from unbraid.store import Conversation, NotFound
from unbraid.web.pages.frame import MESSAGES, ROWS, TheFrame, Words
from unbraid.web.templating import page

router = APIRouter()

_ACTIONS = 12


@router.get("/conversation")
def conversation(
    frame: TheFrame,
    channel: str,
    id: str,
    key: int | None = None,
    before: str | None = None,
    after: str | None = None,
    only: bool = False,
) -> Response:
    """`key` finds the conversation when the message `id` has gone."""
    inbox = frame.inbox
    try:
        found = inbox.conversation(channel, id, brief=True)
    except NotFound:
        try:
            found = inbox.conversation_with_key(key or 0, brief=True)
        except NotFound:
            return frame.missing("This conversation is not in the store. It may have been erased.")
        channel, id = found.excerpt.channel, found.excerpt.id
    thread = found.excerpt.id
    # A long conversation opens at its end, where the reply is needed.
    around = None if id == thread or found.size <= MESSAGES else id
    shown = None
    with suppress(NotFound):
        if before is not None or after is not None:
            shown = inbox.page(channel, before, after, limit=MESSAGES, thread=thread)
    if not (shown and shown.messages):
        shown = inbox.page(channel, around=around, limit=MESSAGES, thread=thread)
    return frame.show(
        "conversation",
        channel if only else None,
        channel=channel,
        id=id,
        found=found,
        shown=shown,
        # An LLM takes time and money, so it writes only when a button asks it to.
        help=drafts.suggest(inbox, channel, id),
        kept=inbox.team.draft(channel, id, who=frame.reader.name),
        has_llm=inbox.llm is not None,
        history=inbox.team.history(channel, id, _ACTIONS),
        people=inbox.team.people(),
        reply_limit=inbox.reply_limit(channel),
        replies=inbox.replies(channel, thread),
    )


@router.get("/choices")
def choices(frame: TheFrame, channel: str, id: str, q: Words = "") -> Response:
    """The conversations that a message could join: those nearest to it, or those searched for."""
    inbox = frame.inbox
    own = inbox.message(channel, id)
    if q.strip():
        nearest = inbox.search(q, channel, ROWS)
    else:
        messages = inbox.page(channel, around=id, limit=MESSAGES).messages
        middle = next(index for index, message in enumerate(messages) if message.id == id)
        by_distance = sorted(enumerate(messages), key=lambda pair: abs(pair[0] - middle))
        nearest = [message for _, message in by_distance]
    joinable = (m.thread for m in nearest if not m.system and m.section == own.section)
    ids = list(dict.fromkeys(joinable))[:ROWS]
    known = inbox.conversations(channel, ids)
    found = _numbered(inbox, channel, q) + [known[each] for each in ids if each in known]
    others = {each.excerpt.id: each for each in found if each.excerpt.id != own.thread}
    return page("choices.html", conversations=others.values(), reader=frame.reader)


def _numbered(inbox: Inbox, channel: str, typed: str) -> list[Conversation]:
    with suppress(ValueError, NotFound):
        found = inbox.conversation_with_key(int(typed.strip().removeprefix("#")), brief=True)
        return [found] if found.excerpt.channel == channel else []
    return []

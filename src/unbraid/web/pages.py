"""The pages that a person sees. They only read: every change goes through the API."""

import re
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from unbraid.chat import Message, group_threads
from unbraid.drafting import draft_reply
from unbraid.inbox import Inbox
from unbraid.store import NotFound
from unbraid.triage import OPEN_STATES, State
from unbraid.web.api.drafts import text_to_edit
from unbraid.web.api.messages import MAX_SEARCH_CHARS
from unbraid.web.api.schemas import Offset
from unbraid.web.chart import bars
from unbraid.web.dependencies import TheInbox
from unbraid.web.templating import page
from unbraid.writers import FORMATS
from unbraid.writers.braid import Braid

router = APIRouter()

_ROWS = 50
_MESSAGES = 200
_MOST_MESSAGES_WHILE_FOLLOWING = 1000
_EXCERPT = 320

Words = Annotated[str, Query(max_length=MAX_SEARCH_CHARS)]


def _view(inbox: Inbox, view: str, channel: str | None, **values: Any) -> Response:
    """A page inside the frame that all views share."""
    return page(
        f"{view}.html",
        view=view,
        channel=channel,
        channels=inbox.channels(),
        last_correction=inbox.last_action(),
        **{"q": ""} | values,
    )


@router.get("/")
def queue_page(
    inbox: TheInbox,
    channel: str | None = None,
    state: State | Literal["open"] = "open",
    offset: Offset = 0,
) -> Response:
    queue = inbox.queue(channel, OPEN_STATES if state == "open" else [state], _ROWS, offset)
    counts = {"open": sum(queue.counts.get(each, 0) for each in OPEN_STATES)}
    counts |= {each.value: queue.counts.get(each, 0) for each in State}
    return _view(
        inbox, "inbox", channel, queue=queue, counts=counts, state=state, offset=offset, step=_ROWS
    )


@router.get("/conversation")
def conversation(inbox: TheInbox, channel: str, id: str, offset: Offset | None = None) -> Response:
    found, thread = inbox.conversation(channel, id), inbox.thread(channel, id)
    if offset is None:
        offset = [message.id for message in thread.messages].index(id) // _MESSAGES * _MESSAGES
    # An LLM takes time and money, so it writes only when a button asks it to.
    draft = draft_reply(thread, inbox, answers_from=inbox.answers_from)
    return _view(
        inbox,
        "conversation",
        channel,
        found=found,
        thread=thread,
        id=id,
        similar=draft.similar,
        draft=text_to_edit(draft),
        has_llm=inbox.llm is not None,
        offset=offset,
        step=_MESSAGES,
    )


@router.get("/braid")
def braid(
    inbox: TheInbox,
    channel: str | None = None,
    before: str | None = None,
    after: str | None = None,
    around: str | None = None,
    start: str | None = None,
) -> Response:
    if channel is None:
        busiest = max(inbox.channels(), key=lambda each: each.messages, default=None)
        if busiest is None:
            return queue_page(inbox)
        channel = busiest.name
    shown = inbox.page(channel, before=before, after=after, around=around, limit=_MESSAGES)
    messages = shown.messages
    if start is not None and not shown.has_later:
        messages = _from(inbox, channel, start) or messages
    return _view(
        inbox,
        "braid",
        channel,
        shown=shown,
        messages=messages,
        braid=Braid(messages),
        around=around,
    )


def _from(inbox: Inbox, channel: str, start: str) -> list[Message]:
    """A page that follows the channel grows rather than slides, so strands keep their numbers."""
    try:
        rest = inbox.page(channel, after=start, limit=_MOST_MESSAGES_WHILE_FOLLOWING)
        return [] if rest.has_later else [inbox.message(channel, start), *rest.messages]
    except NotFound:
        return []


@router.get("/choices")
def choices(inbox: TheInbox, channel: str, id: str, q: Words = "") -> Response:
    """The conversations that a message could join: those nearest to it, or those searched for."""
    own = inbox.message(channel, id).thread
    if q.strip():
        messages = nearest = inbox.search(q, channel, _ROWS, 0)
    else:
        messages = inbox.page(channel, around=id, limit=_MESSAGES).messages
        middle = next(index for index, message in enumerate(messages) if message.id == id)
        by_distance = sorted(enumerate(messages), key=lambda pair: abs(pair[0] - middle))
        nearest = [message for _, message in by_distance]
    threads = {thread.id: thread for thread in group_threads(messages)}
    ids = dict.fromkeys(m.thread for m in nearest if m.thread != own and not m.system)
    return page("choices.html", threads=[threads[each] for each in ids][:_ROWS])


@router.get("/search")
def search(
    inbox: TheInbox, q: Words = "", channel: str | None = None, offset: Offset = 0
) -> Response:
    found = inbox.search(q, channel, _ROWS + 1, offset)
    # Without their endings, as the index finds "crashed" for "crashing".
    stems = (re.sub(r"(?<=\w{3})(?:ing|ed|e?s)$", "", word) for word in re.findall(r"\w+", q))
    words = "|".join(rf"\b{stem}[a-z]*" if stem.isascii() else stem for stem in stems)
    pattern = re.compile(f"({words or '(?!)'})", re.IGNORECASE)
    return _view(
        inbox,
        "search",
        channel,
        q=q,
        hits=[(message, _excerpt(message.text, pattern)) for message in found[:_ROWS]],
        has_more=len(found) > _ROWS,
        offset=offset,
        step=_ROWS,
    )


def _excerpt(text: str, pattern: re.Pattern[str]) -> list[str]:
    """The text around the first match, in parts of which every second one is a match."""
    match = pattern.search(text) if len(text) > _EXCERPT else None
    start = max(match.start() - _EXCERPT // 4, 0) if match else 0
    end = start + _EXCERPT
    return pattern.split("…" * (start > 0) + text[start:end] + "…" * (end < len(text)))


@router.get("/overview")
def overview(inbox: TheInbox, channel: str | None = None) -> Response:
    figures = inbox.overview(channel)
    chart = bars(figures.days)
    return _view(inbox, "overview", channel, figures=figures, chart=chart, formats=FORMATS)


@router.get("/docs")
def docs(inbox: TheInbox, request: Request) -> Response:
    return _view(inbox, "docs", None, api=request.app.openapi(), server=request.base_url)

"""The pages that a person sees. They only read: every change goes through the API."""

import re
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from unbraid.chat import Message, group_threads
from unbraid.drafting import draft_reply
from unbraid.store import NotFound
from unbraid.triage import OPEN_STATES, State
from unbraid.web.api.drafts import text_to_edit
from unbraid.web.api.messages import MAX_SEARCH_CHARS
from unbraid.web.api.schemas import Offset
from unbraid.web.chart import bars
from unbraid.web.desk import AtDesk, Desk
from unbraid.web.templating import page
from unbraid.writers import FORMATS
from unbraid.writers.braid import Braid

router = APIRouter()

_ROWS = 50
_MESSAGES = 200
_MOST_MESSAGES_WHILE_FOLLOWING = 1000
_EXCERPT = 320

Words = Annotated[str, Query(max_length=MAX_SEARCH_CHARS)]


def _view(desk: Desk, view: str, channel: str | None, **values: Any) -> Response:
    """A page inside the frame that all views share."""
    store = desk.store
    return page(
        f"{view}.html",
        view=view,
        channel=channel,
        channels=store.channels(),
        last_correction=store.last_correction(),
        **{"q": ""} | values,
    )


@router.get("/")
def inbox(
    desk: AtDesk,
    channel: str | None = None,
    state: State | Literal["open"] = "open",
    offset: Offset = 0,
) -> Response:
    queue = desk.store.queue(channel, OPEN_STATES if state == "open" else [state], _ROWS, offset)
    counts = {"open": sum(queue.counts.get(each, 0) for each in OPEN_STATES)}
    counts |= {each.value: queue.counts.get(each, 0) for each in State}
    return _view(
        desk, "inbox", channel, queue=queue, counts=counts, state=state, offset=offset, step=_ROWS
    )


@router.get("/conversation")
def conversation(desk: AtDesk, channel: str, id: str, offset: Offset | None = None) -> Response:
    found = desk.store.conversation(channel, id)
    if offset is None:
        offset = (
            [message.id for message in found.thread.messages].index(id) // _MESSAGES * _MESSAGES
        )
    # An LLM takes time and money, so it writes only when a button asks it to.
    draft = draft_reply(found.thread, desk.store, answers_from=desk.answers_from)
    return _view(
        desk,
        "conversation",
        channel,
        found=found,
        id=id,
        similar=draft.similar,
        draft=text_to_edit(draft),
        has_llm=desk.llm is not None,
        offset=offset,
        step=_MESSAGES,
    )


@router.get("/braid")
def braid(
    desk: AtDesk,
    channel: str | None = None,
    before: str | None = None,
    after: str | None = None,
    around: str | None = None,
    start: str | None = None,
) -> Response:
    store = desk.store
    if channel is None:
        busiest = max(store.channels(), key=lambda each: each.messages, default=None)
        if busiest is None:
            return inbox(desk)
        channel = busiest.name
    shown = store.page(channel, before=before, after=after, around=around, limit=_MESSAGES)
    messages = shown.messages
    if start is not None and not shown.has_later:
        messages = _from(desk, channel, start) or messages
    return _view(
        desk,
        "braid",
        channel,
        shown=shown,
        messages=messages,
        braid=Braid(messages),
        around=around,
    )


def _from(desk: Desk, channel: str, start: str) -> list[Message]:
    """A page that follows the channel grows rather than slides, so strands keep their numbers."""
    try:
        rest = desk.store.page(channel, after=start, limit=_MOST_MESSAGES_WHILE_FOLLOWING)
        return [] if rest.has_later else [desk.store.message(channel, start), *rest.messages]
    except NotFound:
        return []


@router.get("/choices")
def choices(desk: AtDesk, channel: str, id: str, q: Words = "") -> Response:
    """The conversations that a message could join: those nearest to it, or those searched for."""
    own = desk.store.message(channel, id).thread
    if q.strip():
        messages = nearest = desk.store.search(q, channel, _ROWS, 0)
    else:
        messages = desk.store.page(channel, around=id, limit=_MESSAGES).messages
        middle = next(index for index, message in enumerate(messages) if message.id == id)
        by_distance = sorted(enumerate(messages), key=lambda pair: abs(pair[0] - middle))
        nearest = [message for _, message in by_distance]
    threads = {thread.id: thread for thread in group_threads(messages)}
    ids = dict.fromkeys(m.thread for m in nearest if m.thread != own and not m.system)
    return page("choices.html", threads=[threads[each] for each in ids][:_ROWS])


@router.get("/search")
def search(desk: AtDesk, q: Words = "", channel: str | None = None, offset: Offset = 0) -> Response:
    found = desk.store.search(q, channel, _ROWS + 1, offset)
    # Without their endings, as the index finds "crashed" for "crashing".
    stems = (re.sub(r"(?<=\w{3})(?:ing|ed|e?s)$", "", word) for word in re.findall(r"\w+", q))
    words = "|".join(rf"\b{stem}[a-z]*" if stem.isascii() else stem for stem in stems)
    pattern = re.compile(f"({words or '(?!)'})", re.IGNORECASE)
    return _view(
        desk,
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
def overview(desk: AtDesk, channel: str | None = None) -> Response:
    figures = desk.store.overview(channel)
    chart = bars(figures.days)
    return _view(desk, "overview", channel, figures=figures, chart=chart, formats=FORMATS)


@router.get("/docs")
def docs(desk: AtDesk, request: Request) -> Response:
    return _view(desk, "docs", None, api=request.app.openapi(), server=request.base_url)

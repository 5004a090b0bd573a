"""Finding things: messages by their words, and earlier answers by their meaning."""

from functools import partial
from itertools import pairwise

from fastapi import APIRouter, Response

from unbraid.search import spans
from unbraid.web.api.schemas import Offset
from unbraid.web.pages.frame import ROWS, TheFrame, Words

router = APIRouter()

_EXCERPT = 320
_MATCHES = 10
_GROUPED = 2000  # Questions. More would take a page past a fifth of a second.


@router.get("/search")
def search(
    frame: TheFrame, q: Words = "", channel: str | None = None, offset: Offset = 0
) -> Response:
    found = frame.inbox.search(q, channel, ROWS + 1, offset)
    return frame.show(
        "search",
        channel,
        filters={"q": q},
        hits=[(message, _excerpt(q, message.text)) for message in found[:ROWS]],
        has_more=len(found) > ROWS,
        offset=offset,
        step=ROWS,
    )


@router.get("/ask")
def ask(frame: TheFrame, q: Words = "", channel: str | None = None) -> Response:
    channels = None if channel is None else [channel]
    matches = frame.inbox.ask(q, limit=_MATCHES, channels=channels) if q.strip() else []
    return frame.show("ask", channel, filters={"q": q or None}, matches=matches)


@router.get("/faq")
def faq(frame: TheFrame, channel: str | None = None) -> Response:
    channels = None if channel is None else [channel]
    grouping = partial(frame.inbox.faq, channels=channels, limit=ROWS, among_latest=_GROUPED)
    questions = frame.slow_results.get(("faq", channel), grouping)
    return frame.show("faq", channel, questions=questions, grouped=_GROUPED)


def _excerpt(query: str, text: str) -> list[str]:
    """The text around the first match, in parts of which every second one is a match."""
    found = spans(query, text)
    start = max(found[0][0] - _EXCERPT // 4, 0) if found and len(text) > _EXCERPT else 0
    end = start + _EXCERPT
    cuts = [start, *(min(cut, end) for span in found if span[0] < end for cut in span), end]
    parts = [text[a:b] for a, b in pairwise(cuts)]
    parts[0] = "…" * (start > 0) + parts[0]
    parts[-1] += "…" * (end < len(text))
    return parts

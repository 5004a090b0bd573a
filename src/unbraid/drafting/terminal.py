"""A draft as lines for a terminal."""

from collections.abc import Iterator

from unbraid.drafting.reply import Draft
from unbraid.search.terminal import place, said
from unbraid.text.safe import one_line, printable

_LAST_MESSAGES = 6


def report(draft: Draft) -> Iterator[str]:
    """The conversation, the answered ones like it, and last the reply, ready to copy."""
    return map(printable, _lines(draft))


def _lines(draft: Draft) -> Iterator[str]:
    first, *rest = draft.thread.messages
    yield one_line(f"{draft.thread.channel}, thread {draft.thread.id}".removeprefix(", "))
    yield from said(first)
    if len(rest) > _LAST_MESSAGES:
        yield f"    ({len(rest) - _LAST_MESSAGES:,} more)"
    for message in rest[-_LAST_MESSAGES:]:
        yield from said(message)

    yield ""
    yield "Answered before:" if draft.similar else "No answered conversation is like it."
    for similar in draft.similar:
        yield ""
        yield f"{place(similar.thread.channel, similar.thread.id)}, score {similar.score:.2f}"
        yield from said(similar.question)
        for reply in similar.replies:
            yield from said(reply, mark="→" if reply is similar.answer else " ")
        if similar.answer.url:
            yield f"    {one_line(similar.answer.url)}"

    if draft.reply is None and (source := draft.source):
        yield ""
        yield f"Suggestion, from {place(source.thread.channel, source.thread.id)}. Check it first:"
        yield from (f"    {line}" for line in (draft.suggestion or "").splitlines())
    if draft.reply is not None:
        sources = ", ".join(place(each.thread.channel, each.thread.id) for each in draft.drew_on)
        yield ""
        advice = "It was cut off" if draft.cut_off else "Check it before you post"
        yield f"Draft, drawing on {sources or 'this conversation alone'}. {advice}:"
        yield ""
        yield draft.reply

"""A draft as lines for a terminal."""

from collections.abc import Iterator

from unbraid.chat import Message, Thread
from unbraid.drafting.reply import Draft
from unbraid.text.safe import one_line, printable

_LAST_MESSAGES = 6
_LONGEST_TEXT = 600


def report(draft: Draft) -> Iterator[str]:
    """The conversation, the answered ones like it, and last the reply, ready to copy."""
    return map(printable, _lines(draft))


def _lines(draft: Draft) -> Iterator[str]:
    first, *rest = draft.thread.messages
    yield one_line(f"{draft.thread.channel}, thread {draft.thread.id}".removeprefix(", "))
    yield from _said(first)
    if len(rest) > _LAST_MESSAGES:
        yield f"    ({len(rest) - _LAST_MESSAGES:,} more)"
    for message in rest[-_LAST_MESSAGES:]:
        yield from _said(message)

    yield ""
    yield "Answered before:" if draft.similar else "No answered conversation is like it."
    for similar in draft.similar:
        yield ""
        yield one_line(f"{_name(similar.thread)}, {similar.score:.0%} alike")
        yield from _said(similar.question)
        for reply in similar.replies:
            yield from _said(reply, mark="→" if reply is similar.answer else " ")
        if similar.answer.url:
            yield f"    {one_line(similar.answer.url)}"

    if draft.reply is not None:
        sources = ", ".join(_name(similar.thread) for similar in draft.drew_on)
        yield ""
        yield f"Draft, drawing on {sources or 'this conversation alone'}. Check it before you post:"
        yield ""
        yield draft.reply


def _name(thread: Thread) -> str:
    return one_line(f"thread {thread.id}" + (f" in {thread.channel}" if thread.channel else ""))


def _said(message: Message, mark: str = " ") -> Iterator[str]:
    """Every line is indented, so that chat cannot pass for a heading or for the draft."""
    text = message.text[:_LONGEST_TEXT] + "…" * (len(message.text) > _LONGEST_TEXT)
    first, *rest = text.splitlines() or [""]
    yield f"  {mark} {one_line(message.author)}: {first}"
    yield from (f"      {line}" for line in rest)

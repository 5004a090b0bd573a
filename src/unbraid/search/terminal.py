"""Matches and recurring questions as lines for a terminal."""

from collections.abc import Iterator, Sequence

from unbraid.chat import Message, Time
from unbraid.search.results import Match, Recurring
from unbraid.search.written import Written
from unbraid.text.safe import one_line, printable
from unbraid.writers.wording import day

NOTHING_FITS = "No answered conversation fits the question."
NOTHING_RECURS = "No question was asked more than once."
_LONGEST_TEXT = 600


def match_lines(matches: Sequence[Match], written: Written | None = None) -> Iterator[str]:
    for number, match in enumerate(matches, 1):
        if number > 1:
            yield ""
        where = place(match.row.channel, match.row.thread)
        yield _facts(f"[{number}] {where}", day(match.question.time), f"score {match.score:.2f}")
        yield from _exchange(match.question, match.answer)
    if written is not None:
        yield ""
        yield f"Written by the LLM{_caveat(written)}:"
        yield from (f"    {line}" for line in printable(written.text).splitlines())


def recurring_lines(found: Sequence[Recurring]) -> Iterator[str]:
    """Those that have an answer, and then those that never got one."""
    for number, each in enumerate(sorted(found, key=lambda each: each.answer is None)):
        if number:
            yield ""
        never = "never answered" if each.answer is None else None
        where = place(each.question.channel, each.question.thread)
        yield _facts(how_often(each.count, each.last_asked), never, where)
        yield from _exchange(each.question, each.answer)


def how_often(count: int, last_asked: Time | None) -> str:
    date = day(last_asked)
    return f"Asked {count:,} times" + (f", last on {date}" if date else "")


def place(channel: str, thread: str) -> str:
    return printable(one_line(f"thread {thread}" + (f" in {channel}" if channel else "")))


def said(message: Message, mark: str = " ") -> Iterator[str]:
    """Every line is indented, so that chat cannot pass for a heading or for a draft."""
    text = message.text[:_LONGEST_TEXT] + "…" * (len(message.text) > _LONGEST_TEXT)
    first, *rest = printable(text).splitlines() or [""]
    yield f"  {mark} {printable(one_line(message.author))}: {first}"
    yield from (f"      {line}" for line in rest)


def _exchange(question: Message, answer: Message | None) -> Iterator[str]:
    yield from said(question)
    if answer is not None:
        yield from said(answer, "→")
    if url := (answer and answer.url) or question.url:
        yield f"    {printable(one_line(url))}"


def _facts(*facts: object) -> str:
    return " · ".join(str(fact) for fact in facts if fact)


def _caveat(written: Written) -> str:
    if written.cut_off:
        return ", and cut off"
    return ", with no source cited" if written.answers and not written.cited else ""

"""An FAQ as a page for a project's docs. Chat stays text, and its code stays code."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from unbraid.search.results import Recurring
from unbraid.search.terminal import NOTHING_RECURS, how_often
from unbraid.text import titles
from unbraid.text.addressing import unaddressed
from unbraid.text.safe import printable
from unbraid.writers.markdown import escape, line_start, title

_FENCED = re.compile(r"```(?:[\w+#-]*\n)?(.*?)```", re.DOTALL)
_CODE = re.compile(r"(?<!`)(`[^`\n]+`)(?!`)")
_LONGEST_HEADING = 160


def page(found: Sequence[Recurring]) -> str:
    blocks = ["# Frequently asked questions", *([] if found else [NOTHING_RECURS])]
    for each in found:
        if each.answer is not None:
            heading, details = _question(each)
            blocks += [f"## {heading}", *details]
            blocks += _blocks(unaddressed(each.answer.text, each.people))
            blocks.append(_footnote(each, each.answer.url))
    if open_ones := [each for each in found if each.answer is None]:
        items = (
            f"- {_question(each)[0]} {_footnote(each, each.question.url)}" for each in open_ones
        )
        blocks += ["## Asked again and again, and never answered", "\n".join(items)]
    return "\n\n".join(blocks) + "\n"


def _question(each: Recurring) -> tuple[str, list[str]]:
    """Its heading, and the question in full if the heading is not all of it."""
    text = unaddressed(each.question.text, each.people).strip()
    if not each.question.topic and len(text) <= _LONGEST_HEADING and "\n" not in text:
        return line_start(title(text)), []
    quoted = "\n".join(f"> {line}".rstrip() for line in "\n\n".join(_blocks(text)).split("\n"))
    return line_start(title(each.question.topic or titles.title([text]))), [quoted]


def _blocks(text: str) -> Iterator[str]:
    for number, part in enumerate(_FENCED.split(printable(text))):
        if number % 2:
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", part))])
            yield "\n".join([fence, part.strip("\n"), fence])
            continue
        for paragraph in filter(None, map(str.strip, re.split(r"\n\s*\n", part))):
            # Two spaces keep a line break in every dialect, where a backslash does not.
            yield "  \n".join(map(_line, paragraph.split("\n")))


def _line(line: str) -> str:
    pieces = enumerate(_CODE.split(line))
    return line_start("".join(piece if n % 2 else escape(piece) for n, piece in pieces))


def _footnote(each: Recurring, url: str | None) -> str:
    note = f"*{how_often(each.count, each.last_asked)}.*"
    if url and url.startswith(("https://", "http://")):
        return f"{note} [Conversation]({quote(url, safe=':/?#&=%@!+,;~', errors='replace')})"
    return note

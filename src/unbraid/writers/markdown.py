"""A section for each conversation, in which chat text stays text."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from unbraid.chat import Message, Thread
from unbraid.text.safe import one_line, printable
from unbraid.writers.layout import Layout
from unbraid.writers.spool import conversations
from unbraid.writers.wording import Tally, clock, count, day

# An underscore inside a word and a bare ampersand mean nothing, so names and links stay legible.
_INLINE = re.compile(r"[\\`*\[\]<~|$]|&(?=#?\w+;)|_(?<![^\W_]_)|_(?![^\W_])")
_MAY_BE_INLINE = re.compile(r"[\\`*\[\]<~|$&_]")
# What would open a heading, quote, list, rule or table, up to the character to escape.
_BLOCK = re.compile(r"\d+(?=[.)])|(?=[#>+=:-])")


def render(messages: Iterable[Message], layout: Layout) -> Iterator[bytes]:
    tally = Tally()
    channel = ""
    for thread in conversations(tally.without_events(messages)):
        tally.add(thread)
        heading = f"# {title(thread.channel)}\n\n" if thread.channel != channel else ""
        channel = thread.channel
        yield (heading + "\n".join(_section(thread)) + "\n\n").encode(errors="replace")
    yield f"---\n\n{tally}\n".encode()


def _section(thread: Thread) -> Iterator[str]:
    last_day = day(thread.messages[0].time)
    facts = f"Thread {escape(one_line(thread.id))} · {count(len(thread.messages), 'message')}"
    yield f"## {title(thread.topic) or '(no text)'}\n"
    yield f"{facts} · {last_day}\n" if last_day else f"{facts}\n"
    for message in thread.messages:
        time, today = clock(message.time), day(message.time)
        if today and today != last_day:
            time, last_day = f"{today} {time}", today
        lead = f"{time} {_author(message.author)}".strip()
        yield f"- {lead} {_body(message.text)}" if lead else f"- {_body(message.text)}"


def escape(text: str) -> str:
    text = printable(text)
    return _INLINE.sub(r"\\\g<0>", text) if _MAY_BE_INLINE.search(text) else text


def title(text: str) -> str:
    """Chat text on one line, for a heading or for the middle of any other line."""
    text = escape(one_line(text)).strip()
    return f"{text[:-1]}\\#" if text.endswith("#") else text


@lru_cache(maxsize=4096)
def _author(name: str) -> str:
    name = escape(one_line(name)).strip()
    return f"**{name}**:" if name else ""


def _body(text: str) -> str:
    # A backslash at the end of a line keeps the break, even after an empty line.
    return "\\\n  ".join(map(line_start, escape(text).strip().split("\n")))


def line_start(line: str) -> str:
    """An escaped line, made safe to begin a line with."""
    words = line.lstrip(" \t")
    if indent := line[: len(line) - len(words)]:
        return "&nbsp;" * len(indent.expandtabs(4)) + words
    if opening := _BLOCK.match(line):
        return f"{opening[0]}\\{line[opening.end() :]}"
    return line

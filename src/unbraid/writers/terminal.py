"""Conversations for a person at a terminal: a topic line, then the messages on a coloured rail."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

from unbraid.chat import Message, Thread
from unbraid.text.safe import one_line, printable
from unbraid.writers.layout import Layout
from unbraid.writers.spool import conversations
from unbraid.writers.wording import Tally, clock, count, day, is_unsure

# The terminal's own cyan, magenta, yellow, green, blue and red, which suit its background.
_COLOURS = ("36", "35", "33", "32", "34", "31")
_WIDEST_NAME_COLUMN = 16
_NARROWEST_TEXT_COLUMN = 24


def render(messages: Iterable[Message], layout: Layout) -> Iterator[bytes]:
    tally = Tally()
    channel = ""
    unsure = 0
    for thread in conversations(tally.without_events(messages)):
        pen = _Pen(_COLOURS[tally.conversations % len(_COLOURS)], layout)
        heading = f"{pen.bold(_label(thread.channel))}\n\n" if thread.channel != channel else ""
        channel = thread.channel
        yield (heading + "\n".join(_conversation(thread, pen)) + "\n\n").encode(errors="replace")
        tally.add(thread)
        unsure += sum(map(is_unsure, thread.messages))
    summary = f"{tally} · {unsure:,} unsure, marked ?" if unsure else str(tally)
    yield f"{_Pen('', layout).dim(summary)}\n".encode()


class _Pen:
    """Styles the text of one conversation, or leaves it plain."""

    def __init__(self, colour: str, layout: Layout) -> None:
        self._colour = colour
        self._plain = not layout.colour
        self.width = layout.width

    def coloured(self, text: str) -> str:
        return text if self._plain else f"\x1b[{self._colour}m{text}\x1b[0m"

    def bold(self, text: str) -> str:
        return text if self._plain else f"\x1b[1m{text}\x1b[0m"

    def dim(self, text: str) -> str:
        return text if self._plain else f"\x1b[2m{text}\x1b[0m"


def _conversation(thread: Thread, pen: _Pen) -> Iterator[str]:
    messages = thread.messages
    names = {message.author: _label(message.author) for message in messages}
    name_column = min(max(map(_cells, names.values())), _WIDEST_NAME_COLUMN)
    for author, name in names.items():
        names[author] = pen.coloured(name) + " " * (name_column - _cells(name))
    time_column = 6 if any(message.time is not None for message in messages) else 0
    margin = 2 + time_column + name_column + 2
    rail = pen.coloured("│")
    next_line = f"\n{rail}{' ' * (margin - 1)}"

    yield pen.bold(pen.coloured(f"╭ {printable(thread.topic) or '(no text)'}"))
    first_day = last_day = day(messages[0].time)
    for message in messages:
        today = day(message.time)
        if today and today != last_day:
            last_day = today
            yield f"{rail} {pen.dim(today.isoformat())}"
        text = printable(message.text)
        if pen.width:
            overhang = max(_cells(_label(message.author)) - name_column, 0)
            text = wrap(text, max(pen.width - margin, _NARROWEST_TEXT_COLUMN), overhang)
        text = text.replace("\n", next_line)
        time = pen.dim(clock(message.time).ljust(time_column))
        edge = pen.coloured("?") if is_unsure(message) else rail
        yield f"{edge} {time}{names[message.author]}  {text}"
    facts = f"thread {printable(one_line(thread.id))} · {count(len(messages), 'message')}"
    yield f"{pen.coloured('╰')} {pen.dim(f'{facts} · {first_day}' if first_day else facts)}"


@lru_cache(maxsize=4096)
def _label(name: str) -> str:
    return printable(one_line(name))


def _cells(text: str) -> int:
    """The width on screen, where Chinese characters and most emoji take two cells."""
    return len(text) if text.isascii() else sum(map(_cells_of_character, text))


@lru_cache(maxsize=4096)
def _cells_of_character(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def wrap(text: str, width: int, used: int = 0) -> str:
    """Break lines at spaces where there are any. `textwrap` would miscount wide characters."""
    lines = []
    for line in text.expandtabs(4).split("\n"):
        start = 0
        while (end := _fitting(line, start, width - used)) < len(line):
            space = line.rfind(" ", start + 1, end + 1)
            lines.append(line[start : space if space > 0 else end])
            start, used = space + 1 if space > 0 else end, 0
        lines.append(line[start:])
        used = 0
    return "\n".join(lines)


def _fitting(line: str, start: int, width: int) -> int:
    """Where the part of a line that fits in `width` cells ends. At least one character does."""
    end = start + max(width, 1)
    while end > start + 1 and (excess := _cells(line[start:end]) - width) > 0:
        end -= (excess + 1) // 2
    return max(end, start + 1)

"""A channel as it was written, with a coloured strand for each conversation, as HTML.

The exported page and the web inbox both draw it with this module and the files in assets/.
"""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from html import escape
from pathlib import Path
from typing import NamedTuple

from unbraid.chat import Message, Thread
from unbraid.chat.batching import blocks
from unbraid.text.safe import printable, printable_id
from unbraid.writers.wording import clock, count, day, is_unsure

ASSETS = Path(__file__).with_name("assets")

_COLOURS = 8  # As in braid.css. There are as many lanes, so strands side by side can differ.
_LONGEST_GAP = 60  # Rows. A strand that would run on for longer pauses, and frees its lane.
_ROWS_IN_BLOCK = 100  # The browser lays out only the blocks on screen.
_EMPTY_LANE = "<i></i>"


class Label(NamedTuple):
    """How a conversation is known elsewhere, for a braid that shows only a part of it."""

    number: int | None  # None if only bots wrote in it.
    title: str
    size: int


@dataclass(slots=True)
class _Strand:
    thread: Thread
    number: int  # Negative if no number is shown.
    label: Label | None
    rows: list[int] = field(default_factory=list)
    drawn: int = 0
    colour: int = -1

    @property
    def tag(self) -> str:
        return str(self.number) if self.number > 0 else "·"

    @property
    def next_row(self) -> int:
        return self.rows[self.drawn]


class Braid:
    """Consecutive messages of one channel.

    Conversations are numbered from `first_number`, unless `labels` has them by their ids.
    """

    def __init__(
        self,
        messages: Sequence[Message],
        first_number: int = 1,
        labels: Mapping[str, Label] | None = None,
    ) -> None:
        self._strands: dict[str, _Strand] = {}
        self._messages = messages
        for row, message in enumerate(messages):
            if message.system:
                continue
            if message.thread not in self._strands:
                thread = Thread(message.thread, message.channel, [])
                strand = _Strand(thread, first_number + len(self._strands), None)
                if labels and (label := labels.get(thread.id)):
                    number = label.number or -strand.number
                    strand = _Strand(thread, number, label, colour=colour_of(label.number))
                self._strands[thread.id] = strand
            strand = self._strands[message.thread]
            strand.thread.messages.append(message)
            strand.rows.append(row)

        self._lanes: list[_Strand | None] = [None] * _COLOURS
        self._cells = [_EMPTY_LANE] * _COLOURS
        self._width = 1
        self._last_seen = [-_COLOURS] * _COLOURS  # For each colour, its latest row.
        self._gutters = [self._gutter(row, message) for row, message in enumerate(messages)]

    def __len__(self) -> int:
        return len(self._strands)

    def legend(self) -> Iterator[str]:
        """A link for each conversation, which picks it out."""
        for block in blocks(self._strands.values(), _ROWS_IN_BLOCK):
            yield f"<ol>{''.join(map(_legend_entry, block))}</ol>\n"

    def rows(self) -> Iterator[str]:
        """The messages, each beside its part of the strands."""
        digits = max((len(strand.tag) for strand in self._strands.values()), default=1)
        yield f'<div class="braid lanes-{self._width} digits-{digits}">'
        last_day = None
        for block in blocks(zip(self._messages, self._gutters, strict=True), _ROWS_IN_BLOCK):
            rows = []
            for message, (above, gutter) in block:
                today = day(message.time)
                if today and today != last_day:
                    last_day = today
                    date = f"{today:%A} {today.day} {today:%B %Y}"
                    rows.append(f'<li class="day">{_lanes(above)}<p>{date}</p></li>')
                rows.append(self._row(message, _lanes(gutter)))
            yield "<ol>" + "\n".join(rows) + "</ol>\n"
        yield "</div>"

    def _row(self, message: Message, lanes: str) -> str:
        time, text = clock(message.time), as_html(message.text)
        if message.system:
            return f'<li class="event">{lanes}<time>{time}</time><p>{text}</p></li>'
        if url := safe_link(message.url):
            time = f'<a href="{escape(url)}" rel="noreferrer" target="_blank">{time or "link"}</a>'
        strand = self._strands[message.thread]
        anchor = f' id="s{strand.number}"' if strand.thread.messages[0] is message else ""
        mark = ""
        if is_unsure(message):
            mark = f' <small class="unsure">unsure, {message.confidence:.0%}</small>'
        return (
            f'<li class="row c{strand.colour}"{anchor} data-strand="{strand.number}" '
            f'data-id="{attribute(message.id)}">{lanes}<time>{time}</time>'
            f'<span class="tag">{strand.tag}</span>'
            f"<p>{_author(message.author, message.bot)} <bdi>{text}</bdi>{mark}</p></li>"
        )

    def _gutter(self, row: int, message: Message) -> tuple[str, str]:
        """The lanes just above a row, and beside it."""
        above = "".join(self._cells)
        if message.system:
            return above, above
        strand = self._strands[message.thread]
        if strand.colour < 0:
            strand.colour = self._free_colour(message.thread, row)
        self._last_seen[strand.colour] = row
        lane = next((i for i, held in enumerate(self._lanes) if held is strand), None)
        if lane is None:
            lane = self._free_lane()
            shape = "start" if message.id == message.thread else "resume"
        else:
            shape = "on"
        strand.drawn += 1
        if strand.drawn == len(strand.rows):
            shape += " end"
        elif strand.next_row - row > _LONGEST_GAP:
            shape += " pause"

        self._cells[lane] = f'<i class="knot {shape}"></i>'
        gutter = "".join(self._cells)
        runs_on = " " not in shape
        self._lanes[lane] = strand if runs_on else None
        self._cells[lane] = f'<i class="c{strand.colour}"></i>' if runs_on else _EMPTY_LANE
        self._width = max(self._width, lane + 1)
        return above, gutter

    def _free_colour(self, thread: str, row: int) -> int:
        """A colour that no open strand has, and if possible none of the rows just above."""
        # Starting from the id keeps most colours the same from page to page.
        wanted = zlib.crc32(thread.encode(errors="replace"))
        running = {held.colour for held in self._lanes if held}
        choices = ((wanted + step) % _COLOURS for step in range(_COLOURS))
        long_ago = row - _COLOURS
        return min(choices, key=lambda c: (c in running, max(self._last_seen[c], long_ago)))

    def _free_lane(self) -> int:
        """The first empty lane, or else that of the strand which is needed last."""
        if _EMPTY_LANE in self._cells:
            return self._cells.index(_EMPTY_LANE)
        needed = [held.next_row if held else 0 for held in self._lanes]
        return needed.index(max(needed))


def colour_of(number: int | None) -> int:
    """The colour of a conversation that has a permanent number, as in the inbox."""
    return (number or -1) % _COLOURS


def as_html(text: str) -> str:
    return escape(printable(text), quote=False)


def attribute(value: str) -> str:
    """An id as the value of an attribute, which a script can decode."""
    return value if value.isalnum() else escape(printable_id(value))


def safe_link(url: str | None) -> str | None:
    """The address, unless following it could run a script."""
    return printable(url) if url and url.startswith(("https://", "http://")) else None


@lru_cache(maxsize=4096)
def _author(name: str, bot: bool) -> str:
    return f"<b>{as_html(name)}</b>" + (' <small class="bot">bot</small>' if bot else "")


@lru_cache(maxsize=4096)
def _lanes(cells: str) -> str:
    while cells.endswith(_EMPTY_LANE):
        cells = cells.removesuffix(_EMPTY_LANE)
    return f'<span class="lanes">{cells}</span>'


def _legend_entry(strand: _Strand) -> str:
    thread = strand.thread
    _, title, size = strand.label or (None, thread.topic, len(thread.messages))
    return (
        f'<li><a class="c{strand.colour}" href="#s{strand.number}" data-strand="{strand.number}" '
        f'data-thread="{attribute(thread.id)}"><span class="tag">{strand.tag}</span>'
        f"<span><bdi>{as_html(title) or '(no text)'}</bdi>"
        f"<small>{count(size, 'message')}</small></span></a></li>"
    )

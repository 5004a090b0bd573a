"""Write placed messages in one of several formats. Each format has a module."""

import os
import shutil
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypedDict, Unpack

from unbraid.chat import Message, Thread
from unbraid.chat.people import People
from unbraid.errors import UnbraidError, require_extra
from unbraid.output import choose_format, open_output
from unbraid.writers.conversation_filters import Filters, parse_states
from unbraid.writers.layout import DEFAULT_MAX_CHARS, Layout

if TYPE_CHECKING:
    from unbraid.triage import Settings

FORMATS = ("text", "jsonl", "csv", "parquet", "markdown", "html", "chunks", "finetune")
# These take conversations that triage has assessed, and the others take messages.
_OF_CONVERSATIONS = ("chunks", "finetune")

Chat = Iterable[Message] | Iterable[Thread]


class Choices(TypedDict, total=False):
    """What to keep and what to hide: the options of `unbraid split` with these names."""

    state: str | Iterable[str]
    min_size: int
    max_size: int | None
    no_bots: bool
    settings: "Settings | None"
    pseudonyms: bool
    secret: str | bytes | None
    people: People | None  # Those to hide besides the authors of what is written.


def write(
    chat: Chat,
    output: str | Path | None = None,
    *,
    to: str | None = None,
    max_chars: int = DEFAULT_MAX_CHARS,
    inputs: Iterable[str | Path] = (),
    **choices: Unpack[Choices],
) -> None:
    """Write what `stream` or `split` gave to a file, or to standard output.

    The output may not replace any of `inputs`.
    """
    to = choose_format(output, to, FORMATS)
    with open_output(output, inputs, coloured=to == "text") as stream:
        layout = _layout(stream, to, max_chars, download=output not in (None, "-"))
        stream.writelines(render(chat, to, layout, **choices))


def render(chat: Chat, to: str, layout: Layout, **choices: Unpack[Choices]) -> Iterator[bytes]:
    """The output of one format, piece by piece."""
    if to not in FORMATS:
        raise UnbraidError(f'There is no output format "{to}". Choose from {", ".join(FORMATS)}.')
    if to == "parquet":
        require_extra("parquet", "Writing Parquet")
    module = import_module(f"{__name__}.{'terminal' if to == 'text' else to}")
    pieces: Iterator[bytes] = module.render(prepare(chat, to, **choices), layout)
    return pieces


def prepare(
    chat: Chat,
    to: str,
    *,
    state: str | Iterable[str] = (),
    min_size: int = 1,
    max_size: int | None = None,
    no_bots: bool = False,
    settings: "Settings | None" = None,
    pseudonyms: bool = False,
    secret: str | bytes | None = None,
    people: People | None = None,
) -> Iterable[Any]:
    """What the format's module takes: the chosen messages or conversations, with names hidden."""
    filters = Filters(parse_states(state), no_bots, min_size, max_size, settings)
    messages: Iterable[Message] = _messages_of(chat)
    if settings:
        messages = settings.mark_bots(messages)
    if not pseudonyms:
        return (filters.conversations if to in _OF_CONVERSATIONS else filters.messages)(messages)

    from unbraid.writers.pseudonyms import conversations_with_pseudonyms, with_pseudonyms

    # People are noted before the filters, so that those who are left out are hidden too.
    people = people or getattr(chat, "people", None) or People()
    messages = people.noting(messages)
    if to in _OF_CONVERSATIONS:
        return conversations_with_pseudonyms(filters.conversations(messages), secret, people)
    return with_pseudonyms(filters.messages(messages), secret, people)


def _layout(stream: IO[bytes], to: str, max_chars: int, *, download: bool) -> Layout:
    if not stream.isatty():
        return Layout(max_chars, download=download)
    if to == "parquet":
        raise UnbraidError("Parquet is not text. Name a file for it: -o chat.parquet")
    colour = not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb"
    return Layout(max_chars, colour, shutil.get_terminal_size().columns, download)


def _messages_of(chat: Chat) -> Iterator[Message]:
    # Looking at the first item now also means that unreadable input prints no header.
    items: Iterator[Any] = iter(chat)
    first = next(items, None)
    if first is None:
        return items
    items = chain([first], items)
    if isinstance(first, Thread):
        return (message for thread in items for message in thread.messages)
    if not (isinstance(first, Message) and first.thread):
        raise UnbraidError("write() takes what unbraid.split() or unbraid.stream() returns.")
    return items
